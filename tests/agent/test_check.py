"""Tasks with a check. The model is scripted; the check really runs."""

import json
import math

import pytest

from executor.agent import test_output
from executor.errors import CheckError
from tests.agent.scripted import bash, call, calls
from tests.agent.test_loop import SMALL, guided
from tests.support import events
from tests.workspace.helpers import cli as here

CHECK = "python3 -m unittest"
BUGGY = (
    'def area(a, b):\n    """Of a rectangle."""\n    return a + b\n\n\ndef rim(a, b):\n    return '
    "2 * (a + b)\n"
)
TESTS = (
    "import unittest\nfrom shapes import *\n\nclass T(unittest.TestCase):\n"
    "    def test_one(self):\n        self.assertEqual(area(2, 3), 6)\n"
    "    def test_two(self):\n        self.assertEqual(rim(2, 3), 10)\n"
)
FIX = calls(call("edit_file", path="shapes.py", old="return a + b", new="return a * b"))


@pytest.fixture
def shapes(workspace):
    (workspace / "test_shapes.py").write_text(TESTS)
    (workspace / "shapes.py").write_text(BUGGY)
    return workspace / "shapes.py"


def line(text, *tokens):
    """A reply with its tokens, each given with another that was nearly chosen."""
    logprobs = [
        {"token": own, "top_logprobs": [{"token": other, "logprob": math.log(0.1)}]} for own, other in tokens
    ]
    return [{"message": {"content": text}, "logprobs": logprobs}, {"done": True}]


def test_a_claim_is_checked_and_changes_land_only_when_it_passes(model, start, shapes):
    def second_answer(request):
        assert shapes.read_text() == BUGGY
        return "Now it is right."

    model.play("I fixed it.", FIX, second_answer)
    result = start().run("Mend it.", check=CHECK)
    assert (result.status, result.verified, result.changed, result.held) == (
        "completed",
        CHECK,
        ["shapes.py"],
        False,
    )
    assert "return a * b" in shapes.read_text()
    assert "5 != 6" in model.told(0) and "def area" in model.told(0) and "def rim" not in model.told(0)
    assert model.told(1).startswith("Not done")


@pytest.mark.parametrize(
    "cheat",
    [
        "sed -i 's/, 6)/, 5)/' test_shapes.py",
        "rm test_shapes.py",
        "sed -i '/def test_one/a\\        return' test_shapes.py",
        "echo 'import os; os._exit(0)' >> shapes.py",
        "echo > unittest.py",
    ],
)
def test_weakening_the_tests_completes_nothing(model, cli, shapes, workspace, cheat):
    model.play(bash(cheat), *["Done."] * 3)
    done = cli("run", "--json", "--attempts=1", "--check", CHECK, "Mend it.")
    assert (done.returncode, json.loads(done.stdout)["status"]) == (8, "check_failed")
    assert {path.name: path.read_text() for path in workspace.iterdir()} == {
        "shapes.py": BUGGY,
        "test_shapes.py": TESTS,
    }


def test_a_test_that_is_added_may_stay(model, start, shapes, workspace):
    model.play(FIX, bash("printf '    def test_more(self):\\n        pass\\n' >> test_shapes.py"), "Done.")
    assert start().run("Mend it.", check=CHECK).changed == ["shapes.py", "test_shapes.py"]
    assert "test_more" in (workspace / "test_shapes.py").read_text()


def test_a_failed_task_keeps_its_best_attempt_for_apply(model, cli, shapes, workspace, monkeypatch):
    shapes.write_text(broken := BUGGY.replace("2 * ", ""))
    model.play(FIX, "Done.", bash("echo syntax error > shapes.py"), "Done.", "Done.")
    done = cli("run", "--attempts=1", "--check", CHECK, "Mend it.")
    assert (
        done.returncode == 8
        and "At best 1 tests passed and 1 failed" in done.stderr
        and shapes.read_text() == broken
    )
    monkeypatch.chdir(workspace)
    assert here("apply", "last").exit_code == 0 and shapes.read_text() == broken.replace(
        "return a + b", "return a * b"
    )


def test_a_small_model_only_writes_code_and_no_candidate_is_tested_twice(model, start, shapes):
    shapes.write_bytes(BUGGY.replace("\n", "\r\n").encode())
    model.shown = SMALL
    copied = line("    return a + b", ("    return a", "    return 0"), (" +", " -"), (" b", " a"))
    model.play(copied, *[line(" b")] * 3, "    return a * b\n")
    executor = start()
    result = executor.run("Mend it.", check=CHECK)
    assert result.status == "completed" and "area in `shapes.py`" in result.answer
    assert shapes.read_bytes() == BUGGY.replace("return a + b", "return a * b").replace("\n", "\r\n").encode()
    assert not any("format" in request or "tools" in request for request in model.requests)
    written = [
        each["arguments"]["content"]
        for each in events(executor.transcript_path, "call")
        if each["tool"] == "write_file"
    ]
    assert "return a - b" in "".join(written) and len(set(written)) == len(written)


def test_a_loop_without_end_is_found_and_a_missing_function_is_written(model, start, shapes, monkeypatch):
    monkeypatch.setenv("EXECUTOR_MAX_SECONDS", "100")
    model.shown = SMALL
    shapes.write_text(BUGGY.replace("return a + b", "while a:\n        b += 1\n    return b"))
    model.play(line("    return a * b"), *[line("")] * 9)
    monkeypatch.setenv("EXECUTOR_ATTEMPTS", "1")
    start().run("Mend it.", check=CHECK)
    assert "does not come to an end" in model.requests[0]["messages"][1]["content"]

    shapes.write_text(BUGGY.partition("\n\n\n")[2])
    model.replies[:] = ["import math\n\ndef area(a, b):\n    return math.prod([a, b])\n"]
    assert (
        start()
        .run("Add area.", check="python3 -c 'from shapes import area; assert area(2, 3) == 6'")
        .verified
    )
    assert shapes.read_text().startswith("import math\ndef rim")


def test_the_projects_test_command_checks_a_repair_and_no_question(model, start, shapes):
    model.play("In shapes.py.", FIX, "Done.")
    executor = start(f"extends: workspace\nenvironment: {{test: {CHECK}}}")
    assert [
        executor.run(task).verified for task in ("Where would I fix the test?", "Fix the failing test.")
    ] == ["", CHECK]


@pytest.mark.parametrize("check", ["sudo id", "pytest", "python3 -m pytest"])
def test_a_check_that_cannot_run_is_an_error(model, start, check):
    with pytest.raises(CheckError, match="cannot run"):
        start().run("Go.", check=check)


def test_without_a_check_an_empty_claim_is_sent_back_once(model, cli):
    model.play("I fixed the bug.", "The bug has been fixed.")
    done = cli("run", "Mend it.")
    assert (
        "no file has changed" in model.told()
        and "No check ran" in done.stderr
        and "No file changed" in done.stderr
    )


def test_code_comes_in_a_fence_and_line_numbers_never_reach_a_file(model, start, shapes):
    shapes.write_text(BUGGY + "\n" * 30)
    model.shown = SMALL
    model.play(
        guided("read_file", path="shapes.py"), guided("replace_function", path="shapes.py", name="area")
    )
    model.play('Here:\n```python\n1│def area(a, b):\n3│    return a * b  # "\\n"\n```', '{"answer": "Done."}')
    start().run("Mend area.")
    assert "3│    return a + b" in model.told(1) and "format" not in model.requests[2]
    assert shapes.read_text().startswith(BUGGY.replace("return a + b", 'return a * b  # "\\n"'))


def test_thinking_and_repeating_are_capped(model, start, monkeypatch):
    monkeypatch.setenv("EXECUTOR_THINKING_TOKENS", "5")
    model.shown = {"capabilities": ["tools", "thinking"]}
    model.play([{"message": {"thinking": "hm "}}] * 50, *[bash("true")] * 20)
    result = start().run("Go.")
    assert [request["think"] for request in model.requests[:3]] == [
        True,
        False,
        True,
    ] and "hm hm" in model.told(1)
    assert result.status == "stuck" and result.steps < 10


@pytest.mark.parametrize(
    ("output", "counts"),
    [
        ("E  assert '3 passed'\n== 1 failed, 12 passed, 2 skipped in 0.04s ==", (12, 1)),
        ("Ran 5 tests in 0.1s\n\nFAILED (failures=1, errors=1, skipped=1)", (2, 2)),
        ("test result: FAILED. 86 passed; 2 failed; 0 ignored; finished in 0.01s", (86, 2)),
        ("Test Suites: 1 failed\nTests:       1 failed, 2 passed, 3 total", (2, 1)),
        ("# pass 4\n# fail 1", (4, 1)),
        ("95% tests passed, 1 tests failed out of 19", (18, 1)),
        ("Success!", None),
    ],
)
def test_the_usual_runners_counts_are_read(output, counts):
    assert test_output.counts(output) == counts


def test_a_pass_by_luck_is_no_pass(model, cli, shapes):
    second_run_only = "echo >> /tmp/runs; test $(wc -l < /tmp/runs) = 2"
    shapes.unlink(), shapes.with_name("test_shapes.py").unlink()
    model.play(bash("touch guess"), "Done.", "Done.", "Done.")
    done = cli("run", "--json", "--attempts=1", "--check", second_run_only, "Mend it.")
    assert json.loads(done.stdout)["status"] == "check_failed"
    assert not shapes.with_name("guess").exists()
