import base64
import json

import pytest

from executor.sandbox.engine import connect
from executor.secrets import MASK
from tests.support import containers_of

SHELLS, TERRAFORMS = "s3cr3t/for+the shell", "only-for-terraform-7781"
TOKEN = "ghp" + "_" + "a1B2c3" * 6


@pytest.fixture
def executor(start, monkeypatch):
    monkeypatch.setenv("API_TOKEN", SHELLS)
    monkeypatch.setenv("CLOUD_KEY", TERRAFORMS)
    return start(
        "extends: workspace\nsecrets: [{env: API_TOKEN, to: [bash]}, {env: CLOUD_KEY, to: [terraform]}]"
    )


def bash(executor, command):
    return executor.call("bash", command=command)


def test_a_secret_goes_to_its_tool_alone_and_is_not_in_docker_inspect(executor):
    assert bash(executor, "echo ${#API_TOKEN} ${#CLOUD_KEY}").output == f"{len(SHELLS)} 0\n"
    with connect() as client:
        [inspected] = [client.inspect_container(each["Id"]) for each in containers_of(executor.run_id)]
    assert SHELLS not in json.dumps(inspected) and "API_TOKEN" not in json.dumps(inspected)


def test_no_secret_reaches_a_result_or_the_transcript(executor, workspace):
    (workspace / "notes.txt").write_text(f"{TERRAFORMS}\n{TOKEN}\n")
    results = [
        bash(executor, '/bin/echo "$API_TOKEN"; cat notes.txt'),
        bash(executor, 'echo "$API_TOKEN" | base64 -w 8 | tee encoded.txt; echo "$API_TOKEN" > plain.txt'),
        bash(
            executor,
            'touch "$(head -1 notes.txt)"; ls',
        ),
        bash(executor, 'for n in {1..9000}; do echo "$API_TOKEN"; done'),
        executor.call("read_file", path="notes.txt"),
        executor.call("list_files"),
    ]
    assert all(MASK.search(result.output) for result in results)
    executor.__exit__(None, None, None)
    shown = repr(results) + executor.transcript_path.read_text()
    for piece in (
        "s3cr3t",
        "the shell\\n",
        TERRAFORMS,
        TOKEN,
        base64.b64encode(SHELLS.encode()).decode()[8:16],
    ):
        assert piece not in shown


def test_a_mask_is_never_written_over_the_real_value(executor, workspace):
    config = workspace / "config.ini"
    config.write_text(f"token = {TOKEN}\nkey = {TERRAFORMS}\ndebug = no\n")
    seen = bash(executor, "cat config.ini").output
    assert executor.call("write_file", path="config.ini", content=seen.replace("= no", "= yes")).ok
    line = seen.splitlines()[0]
    assert executor.call("edit_file", path="config.ini", old=line, new=f"{line} # ours").ok
    assert bash(executor, f"cat > config.ini <<'END'\n{seen}END").refused
    assert not executor.call("write_file", path="copy.ini", content=seen).ok
    assert config.read_text() == f"token = {TOKEN} # ours\nkey = {TERRAFORMS}\ndebug = yes\n"
    assert not (workspace / "copy.ini").exists()
