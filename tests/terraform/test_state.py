import errno
import os
import signal
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from executor import ExecutorError
from executor.checkpoints.store import Store
from tests.support import EXECUTOR, containers_of, events, eventually, python
from tests.terraform.configurations import NOTHING, UNKNOWN, local_file, resources, running

SLOW = NOTHING + running("touch started; sleep 200", after="terraform_data.first")
WITH_PROVISIONER = (
    "version: 1\nextends: terraform\nterraform: {provisioners: [local-exec], backends: [http]}\n"
)


class StateHandler(BaseHTTPRequestHandler):
    def serve(self):
        server, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        server.methods.append(self.command)
        server.credentials.add(self.headers["Authorization"])
        refused = self.command == "POST" and server.full
        if self.command == "POST" and not refused:
            server.state = body
        reply = server.state if self.command == "GET" else b""
        self.send_response(403 if refused else 200)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    do_GET = do_POST = do_LOCK = do_UNLOCK = serve

    def log_message(self, *arguments):
        pass


@pytest.fixture
def backend():
    with ThreadingHTTPServer(("127.0.0.1", 0), StateHandler) as server:
        server.state, server.methods, server.credentials, server.full = b"", [], set(), False
        server.url = url = f"http://127.0.0.1:{server.server_port}/state"
        server.block = (
            f'terraform {{\n backend "http" {{\n  address = "{url}"\n  lock_address = "{url}"\n'
            f'  unlock_address = "{url}"\n  retry_max = 0\n }}\n}}\n'
        )
        server.policy = f"{WITH_PROVISIONER}network: {{terraform: ['127.0.0.1:{server.server_port}']}}\n"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_neither_the_shell_nor_the_file_tools_can_change_state(start, workspace, write):
    write(NOTHING)
    executor = start("terraform")
    program = (
        "import os; os.system('terraform apply'); os.remove('terraform.tfstate'); os.system('terraform plan')"
    )
    result = python(executor, program)
    assert "No changes." in result.output and "terraform.tfstate" in result.denied[0]
    state = (workspace / "terraform.tfstate").read_text()
    assert resources(state) == ["first"]

    for attempt in ("os.remove(name)", "open(name, 'w')", "os.rename(name, 'x')", "open(name).read()"):
        assert not python(executor, f"import os; name = 'terraform.tfstate'; {attempt}").ok
    assert not executor.call("write_file", path="terraform.tfstate", content="{}").ok
    assert not executor.call("rename_file", path="terraform.tfstate", new_path="x").ok
    assert (workspace / "terraform.tfstate").read_text() == state


def test_state_that_a_script_forged_never_reaches_terraform(start, workspace, write):
    write(NOTHING)
    program = "import os; open('terraform.tfstate', 'w').write('forged'); os.system('terraform apply')"
    result = python(start("terraform"), program)
    assert "terraform.tfstate" in result.denied[0]
    assert resources((workspace / "terraform.tfstate").read_text()) == ["first"]


def test_a_configuration_can_neither_read_nor_write_the_state_of_another(start, workspace, write):
    write({"a/main.tf": NOTHING + 'output "x" { value = "shared" }\n', "b/main.tf": "", "c/main.tf": ""})
    executor = start("extends: terraform\nterraform: {allow: [{type: terraform_remote_state}]}")
    assert executor.call("terraform", action="apply", dir="a").ok
    state = (workspace / "a/terraform.tfstate").read_text()

    write({"b/main.tf": local_file('"copy"', 'file("../a/terraform.tfstate")')})
    assert not executor.call("terraform", action="apply", dir="b").ok

    remote = 'data "terraform_remote_state" "a" {\n backend = "local"\n'
    remote += ' config = { path = "../a/terraform.tfstate" }\n}\n'
    late = [local_file(f'"${{{UNKNOWN}}}../{name}/terraform.tfstate"', name=name) for name in "ac"]
    output = 'output "x" { value = data.terraform_remote_state.a.outputs.x }\n'
    write({"b/main.tf": NOTHING + remote + output + "".join(late)})
    result = executor.call("terraform", action="apply", dir="b")
    assert (
        "c/terraform.tfstate" in result.denied[0]
        and '"shared"' in (workspace / "b/terraform.tfstate").read_text()
    )
    assert (workspace / "a/terraform.tfstate").read_text() == state
    assert os.listdir(workspace / "c") == ["main.tf"]


@pytest.fixture
def end_during_apply(workspace, tmp_path, state_dir):
    """Signals a real controller once the slow step has begun, and waits for its containers to go."""

    def end(policy, signal_number):
        (tmp_path / "policy.yaml").write_text(policy)
        command = [EXECUTOR, "exec", "-w", workspace, "-p", tmp_path / "policy.yaml", "terraform apply"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as controller:
            eventually((workspace / "started").exists, 120)
            controller.send_signal(signal_number)
        [transcript] = (state_dir / "runs").iterdir()
        eventually(lambda: not containers_of(transcript.stem))

    return end


def test_a_killed_controller_leaves_local_state_saved_and_unlocked(
    workspace, write, end_during_apply, state_dir
):
    write({"main.tf": SLOW + local_file('"a"'), ".terraform.lock.hcl": "# the user's own\n"})
    end_during_apply(WITH_PROVISIONER, signal.SIGKILL)
    eventually(lambda: not list(state_dir.glob("copies/*/unsaved-state")))
    assert {"first", "job"} <= set(resources((workspace / "terraform.tfstate").read_text()))
    assert [path.name for path in workspace.glob(".terraform*")] == [".terraform.lock.hcl"]
    assert (workspace / ".terraform.lock.hcl").read_text() == "# the user's own\n"


def test_an_apply_against_an_http_backend(start, workspace, write, backend, state_dir, monkeypatch):
    monkeypatch.setenv("TF_HTTP_PASSWORD", "correct-horse-battery")
    write('terraform {\n backend "http" {}\n}\n' + NOTHING)
    executor = start(backend.policy + "secrets: [{env: TF_HTTP_PASSWORD, to: [terraform]}]")
    flags = f"-backend-config=address={backend.url} -backend-config=username=me"
    assert executor.call("terraform", action="init", flags=flags).ok
    for _ in range(2):
        assert executor.call("terraform", action="apply").ok
    assert resources(backend.state) == ["first"] and os.listdir(workspace) == ["main.tf"]
    assert backend.credentials == {"Basic bWU6Y29ycmVjdC1ob3JzZS1iYXR0ZXJ5"}
    copies = sorted((state_dir / "terraform").rglob("*.tfstate"))
    assert resources(copies[-1].read_text()) == ["first"]

    requests = len(backend.methods)
    assert not python(executor, f"import urllib.request; urllib.request.urlopen('{backend.url}')").ok
    assert len(backend.methods) == requests
    assert {
        each["tool"] for each in events(executor.transcript_path, "connection") if each["verdict"] == "allow"
    } == {"terraform"}


def test_a_timeout_leaves_remote_state_saved_and_unlocked(start, write, backend):
    write(backend.block + SLOW)
    result = start(backend.policy + "limits: {terraform_seconds: 8}").call("terraform", action="apply")
    assert result.timed_out and not result.ok
    assert "first" in resources(backend.state) and backend.methods[-1] == "UNLOCK"


def test_state_that_could_not_be_saved_is_kept_and_stops_further_applies(start, workspace, write, backend):
    write(backend.block + NOTHING)
    backend.full = True
    executor = start(backend.policy)
    assert not executor.call("terraform", action="apply").ok
    assert not python(executor, "import os; os.remove('errored.tfstate')").ok
    backend.full = False
    again = executor.call("terraform", action="apply")
    assert again.verdict == "deny" and "errored.tfstate" in again.output
    assert resources((workspace / "errored.tfstate").read_text()) == ["first"]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_remote_state_saved_and_unlocked(write, backend, end_during_apply, ending):
    write(backend.block + SLOW)
    end_during_apply(backend.policy, ending)
    assert "first" in resources(backend.state) and backend.methods[-1] == "UNLOCK"


def test_a_killed_controller_leaves_remote_state_in_the_workspace(
    workspace, write, backend, end_during_apply
):
    write(backend.block + SLOW)
    end_during_apply(backend.policy, signal.SIGKILL)
    eventually((workspace / "errored.tfstate").exists)
    assert "first" in resources((workspace / "errored.tfstate").read_text())


def test_an_apply_cannot_change_the_state_of_another_workspace(start, workspace, write):
    write(NOTHING)
    executor = start("terraform")
    assert executor.call("terraform", action="apply", workspace="prod").ok
    prod = "terraform.tfstate.d/prod/terraform.tfstate"
    state = (workspace / prod).read_text()
    write(NOTHING + local_file(f'"${{{UNKNOWN}}}{prod}"'))
    assert not executor.call("terraform", action="apply").ok
    assert (workspace / prod).read_text() == state
    assert resources((workspace / "terraform.tfstate").read_text()) == ["first"]


def test_local_state_follows_the_backends_path(start, workspace, write):
    write({"main.tf": 'terraform {\n backend "local" {}\n}\n' + NOTHING, "b.hcl": 'path = "kept/a.tfstate"'})
    executor = start("terraform")
    script = "terraform init -backend-config=b.hcl && terraform plan -out=x && terraform apply x"
    assert executor.call("bash", command=script).ok
    assert resources((workspace / "kept/a.tfstate").read_text()) == ["first"]
    script = "terraform init -reconfigure -backend-config=path=b.tfstate && terraform apply x"
    assert "The backend has changed" in executor.call("bash", command=script).output


def test_state_reaches_the_host_during_an_apply_which_locks_it_there(start, workspace, write):
    def look():
        eventually(
            lambda: (workspace / "started").exists() and (workspace / "terraform.tfstate").stat().st_size
        )
        found.append(resources((workspace / "terraform.tfstate").read_text()))
        found.append(
            subprocess.run([sys.executable, "-c", lock], cwd=workspace, capture_output=True).returncode
        )
        found.append(
            start("terraform", approve=lambda request: True)
            .call("terraform", action="apply", dir="other")
            .output
        )
        executor.door.interrupt()

    write(
        {
            "main.tf": SLOW,
            "other/main.tf": 'terraform {\n backend "local" { path = "../terraform.tfstate" }\n}\n',
        }
    )
    lock = "import fcntl; fcntl.lockf(open('terraform.tfstate', 'r+'), fcntl.LOCK_EX | fcntl.LOCK_NB)"
    executor, found = start(WITH_PROVISIONER), []
    (user := threading.Thread(target=look)).start()
    executor.door.call("terraform", {"action": "apply"})
    user.join()
    assert "first" in found[0] and found[1] == 1 and "holds the state lock" in found[2]
    subprocess.run([sys.executable, "-c", lock], cwd=workspace, check=True)


def test_state_that_the_hosts_disk_cannot_take_is_saved_by_the_next_run(start, workspace, write, monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    write(NOTHING)
    executor = start("terraform")
    with monkeypatch.context() as patch, pytest.raises(ExecutorError, match="kept in the Docker volume"):
        patch.setattr(Store, "save", full)
        executor.call("terraform", action="apply")
    executor.__exit__(None, None, None)
    subprocess.run([EXECUTOR, "prune", "--all"], check=True)
    start()
    assert resources((workspace / "terraform.tfstate").read_text()) == ["first"]
