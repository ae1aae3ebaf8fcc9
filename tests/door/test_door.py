import threading

import pytest

from executor import Approval, Executor, ExecutorError
from executor.errors import TranscriptError
from tests.support import events

ASKING = "commands: {allow: [ls], ask: [touch, mkdir]}\nfiles: {write: ['**']}"


def test_nothing_of_a_refused_call_runs(start, workspace):
    ex = start(ASKING)
    result = ex.call("bash", command="echo x > first; rm -r .")
    assert (result.verdict, result.ok, result.refused, result.exit_code) == ("deny", False, True, None)
    assert "rm" in result.output
    assert not list(workspace.iterdir())
    assert [event["verdict"] for event in events(ex.transcript_path, "call")] == ["deny"]


def test_with_nobody_to_ask_the_answer_is_no(start, workspace):
    ex = start(ASKING)
    result = ex.call("bash", command="touch file")
    assert (result.verdict, result.ok, result.refused) == ("ask", False, True)
    assert not (workspace / "file").exists()
    assert events(ex.transcript_path, "approval")[0]["approver"] == "nobody"
    assert "Nobody is here" in ex.call("ask_user", question="Which?").output


@pytest.mark.parametrize(
    ("answer", "approved", "prompts"),
    [(True, True, 3), (Approval(True, "run"), True, 2), (False, False, 3), ("no", False, 3)],
)
def test_approvals_last_as_long_as_they_were_given_for(start, answer, approved, prompts):
    asked = []
    ex = start(ASKING, approve=lambda request: asked.append(request) or answer)
    for command in ("touch a", "touch b", "touch c; mkdir d"):
        assert ex.call("bash", command=command).ok == approved
    assert len(asked) == prompts
    assert (asked[-1].tool, asked[-1].detail) == ("bash", "touch c; mkdir d")


def test_the_call_is_on_disk_before_it_runs(start, workspace):
    seen = []
    ex = start(on_event=lambda event: seen.append((type(event).__name__, (workspace / "made").exists())))
    ex.call("bash", command="touch made")
    assert [step for step in seen if step[0] not in ("RunStarted", "ContainerStarted")] == [
        ("CallRequested", False),
        ("ProgramJudged", False),
        ("FileChanged", True),
        ("CallFinished", True),
    ]


def test_what_cannot_be_recorded_does_not_run(workspace):
    with pytest.raises(TranscriptError, match="No space left"), Executor(workspace) as ex:
        assert ex.call("bash", command="true").ok
        ex._transcript._file = open("/dev/full", "wb", buffering=0)  # noqa: SIM115
        ex.call("bash", command="echo x > made")
    assert not (workspace / "made").exists()


def test_bad_arguments_get_an_error_that_names_the_remedy(start):
    ex = start()
    nested = []
    for _ in range(5000):
        nested = [nested]
    for tool, arguments, words in [
        ("bash", {}, "bash takes: command"),
        ("bash", {"cmd": "ls"}, "unknown field `cmd`"),
        ("bash", {"command": ["ls"]}, "Expected `str`"),
        ("bash", {"command": "echo \ud800"}, "valid Unicode"),
        ("bash", {"command": "echo a\0; touch b"}, "NUL"),
        ("bash", {"command": nested}, "arguments"),
        ("write_file", {"path": "big", "content": "x" * (17 << 20)}, "exceed 16 MiB"),
        ("run_bash\x1b[2J", {"command": "ls"}, "The tools are: bash, read_file"),
    ]:
        result = ex.call(tool, **arguments)
        assert (result.ok, result.verdict) == (False, "deny")
        assert words in result.output
    assert len(events(ex.transcript_path, "result")) == 8


def test_a_tool_is_offered_only_where_the_policy_could_allow_it(start):
    def offered(policy, **options):
        return {spec.name for spec in start(policy, **options).door.specs()}

    assert "bash" not in offered("files: {write: ['**']}")
    assert offered("read-only") == {"bash", "read_file", "list_files", "search", "make_temp_dir"}
    assert offered("terraform", ask=input) - offered("workspace") == {"terraform", "ask_user"}


def test_ask_user_gets_the_persons_answer(start):
    assert start(ask=lambda question: question.upper()).call("ask_user", question="which?").output == "WHICH?"


def test_calls_from_several_threads_keep_their_own_results(start):
    ex, outputs = start(), {}

    def work(number):
        outputs[number] = ex.call("bash", command=f"echo {number} | cat").output

    threads = [threading.Thread(target=work, args=(number,)) for number in range(16)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert outputs == {number: f"{number}\n" for number in range(16)}


def test_an_executor_must_be_open(workspace):
    with pytest.raises(ExecutorError, match="with Executor"):
        Executor(workspace).call("bash", command="ls")
