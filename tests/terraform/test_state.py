import errno
import os
import signal
import subprocess
import sys
import threading
from contextlib import closing, suppress

import pytest

from executor import ExecutorError
from executor.checkpoints.store import Store
from executor.network.gateway import ConnectionLog, Gateway
from executor.network.target import Target
from executor.policy import Policy
from executor.policy.schema import Document, HostRule, Network
from executor.sandbox.engine import connect
from executor.terraform.carrier.traffic import Traffic
from executor.transcript.reader import verify
from tests.support import EXECUTOR, containers_of, events, eventually, python
from tests.terraform.configurations import NOTHING, SLOW, UNKNOWN, WITH_PROVISIONER, local_file, resources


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
        return transcript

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


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_an_apply_outlives_its_controller(workspace, write, backend, end_during_apply, ending):
    write(backend.block + SLOW)
    transcript = end_during_apply(backend.policy, ending)
    assert "first" in resources(backend.state) and backend.methods[-1] == "UNLOCK"
    assert not (workspace / "errored.tfstate").exists()
    [end] = events(transcript, "apply_ended")
    assert (end["completed"], end["unfinished"]) == (["terraform_data.first"], ["terraform_data.job"])
    assert end["without_controller"] == (ending == signal.SIGKILL)
    assert verify(transcript, {}).state == ("unsealed" if ending == signal.SIGKILL else "unknown signer")
    assert len(events(transcript, "connection")) >= backend.connections


def test_recover_unlocks_and_pushes_after_a_lost_container(workspace, write, backend, tmp_path, state_dir):
    def recover(*options):
        return subprocess.run([EXECUTOR, "recover", *options], cwd=workspace, capture_output=True, text=True)

    write(backend.block + SLOW)
    (tmp_path / "policy.yaml").write_text(backend.policy)
    command = [EXECUTOR, "exec", "-p", tmp_path / "policy.yaml", "terraform apply"]
    with subprocess.Popen(
        command, cwd=workspace, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as controller:
        eventually((workspace / "started").exists, 120)
        [transcript] = (state_dir / "runs").iterdir()
        with connect() as client:
            client.kill(events(transcript, "container_started")[-1]["container_id"])
        said = controller.stdout.read()
    assert "terraform_data.first: Creation complete" in said and "executor recover" in said
    assert "no known end" in (unapproved := recover()).stderr and unapproved.returncode and backend.lock
    done = recover("--yes")
    assert "is released" in done.stdout and "  terraform_data.job" in done.stdout and not backend.lock, done

    write(backend.block + NOTHING)
    backend.full = True
    assert subprocess.run(command, cwd=workspace, capture_output=True).returncode
    backend.full = False
    done = recover("--yes")
    assert done.returncode == 0 and resources(backend.state) == ["first"], done
    assert not (workspace / "errored.tfstate").exists() and list(
        state_dir.glob("terraform/*/errored.tfstate")
    )


def test_only_the_user_can_recover(start, write):
    write(NOTHING)
    result = start("terraform").call("recover", dir=".", workspace="default", flags=[], creating=[])
    assert result.refused and "no tool named" in result.output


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


def test_a_request_that_is_held_at_the_interrupt_never_reaches_the_server(backend):
    def request():
        link = traffic.connect(Target("127.0.0.1", backend.server_port), "tcp")
        link.abandoned = lambda: cancelled.is_set() and link is links[1]
        links.append(link)
        return link

    def send(link, method):
        with suppress(BrokenPipeError), closing(link):
            link.write(f"{method} / HTTP/1.0\r\n\r\n".encode())
            link.read()

    def interrupt():
        send(request(), "POST")  # Terraform saves first.
        cancelled.set()

    network = Network(terraform=(HostRule(f"127.0.0.1:{backend.server_port}"),))
    gateway = Gateway(Policy("", [Document(1, network=network)], ()), ConnectionLog(id, str), "terraform")
    traffic, links, cancelled = Traffic(gateway), [], threading.Event()
    request().write(b"GET / HTTP/1.0\r\n\r\n")
    (stopping := threading.Thread(target=traffic.interrupt_between_requests, args=[interrupt])).start()
    eventually(lambda: traffic._holding)
    (late := threading.Thread(target=send, args=[request(), "LOCK"])).start()
    eventually(lambda: traffic._held)
    assert not cancelled.is_set()
    links[0].read(), stopping.join(), late.join()
    assert backend.methods == ["GET", "POST"]
