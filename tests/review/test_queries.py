import json
import os

import pytest

from executor import Approval
from executor.transcript import events as e
from tests.review.builders import HOSTILE, call, program, ran, result, saying
from tests.support import events
from tests.transcript.samples import write_run


@pytest.fixture
def found(cli, state_dir):
    def started(workspace, user, **policy):
        return e.RunStarted("", "", workspace, "", policy, "", [], user=user)

    def connection(host, verdict):
        return e.ConnectionJudged(1, 1, "bash", host, 443, None, verdict, "", None)

    runs = {
        "edit": [
            started("/w/shop", "dev"),
            *ran("git status"),
            e.FileChanged(1, "src/[id]/é.py", "modified"),
        ],
        "push": [
            started("/w/shop/api", "ci"),
            call("git push", 1, "deny", "git push", "git push"),
            *ran("cat a.txt", 2),
        ],
        "fetch": [
            started("/w/shopping", "dev"),
            connection("API.example.com", "allow"),
            result("[secret:KEY:0a1b2c]"),
        ],
        "given": [
            started(
                "/w/other",
                "dev",
                secrets=[{"env": "TOKEN", "to": ["bash"]}, {"env": "CLOUD", "to": ["terraform"]}],
            ),
            e.ContainerStarted("bash", "", "", "", {}),
            connection("example.org", "deny"),
            program("git log"),
        ],
    }
    names = {write_run(state_dir, run).stem: name for name, run in runs.items()}
    return lambda words: " ".join(
        sorted(
            names.get(each["run_id"], "new")
            for each in json.loads(cli("runs", "--json", *words.split()).stdout)
        )
    )


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("--file src/[id]/é.py", "edit"),
        ("--file ./src/", "edit"),
        ("--file *.py", "edit"),
        ("--file /w/shop/api/a.txt", "push"),
        ("--file sr", ""),
        ("--host api.example.com", "fetch"),
        ("--host *.example.com:443", "fetch"),
        ("--host example.com", ""),
        ("--host * --verdict deny", "given"),
        ("--program git", "edit given push"),
        ("--program git --verdict deny", "push"),
        ("--verdict deny", "given push"),
        ("--secret KEY", "fetch"),
        ("--secret TOKEN", "given"),
        ("--secret CLOUD", ""),
        ("--workspace /w/shop", "edit push"),
        ("--user ci --since 1h", "push"),
        ("--until 2020-01-01", ""),
        ("--file ';--", ""),
    ],
)
def test_a_filter(found, words, expected):
    assert [found(words), found(words)] == [expected, expected]


def test_the_index_is_only_a_cache(found, state_dir):
    assert found("--program curl") == ""
    path = write_run(state_dir, [*saying(HOSTILE), program("curl needle")])
    assert found("--program curl") == "new"
    assert (state_dir / "index.sqlite").stat().st_mode & 0o077 == 0
    (state_dir / "index.sqlite").write_bytes(os.urandom(9000))
    assert [found("--program curl") for _ in range(2)] == ["new", "new"]
    path.unlink()
    assert found("--program curl") == "" and b"needle" not in (state_dir / "index.sqlite").read_bytes()


def test_a_run_says_who_made_it_and_an_approval_who_gave_it_and_for_what(start, cli):
    executor = start(
        "extends: workspace\ncommands: {ask: [touch]}",
        approve=lambda request: Approval(True, person="on-call"),
    )
    executor.call("bash", command="ls && touch a")
    [run], [approval] = (events(executor.transcript_path, kind) for kind in ("run_started", "approval"))
    assert run["machine"] == os.uname().nodename and run["user"]
    assert approval["person"] == "on-call" and approval["shown"].startswith("ls && touch a\n")
    assert "by on-call (callback)" in cli("show", "last").output
