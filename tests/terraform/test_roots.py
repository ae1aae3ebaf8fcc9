"""A rule for prod holds for prod's state, however it is reached; and caps hold for a whole run."""

import shutil

import pytest

from executor import load_policy
from executor.review.replay import replay
from tests.support import events
from tests.terraform.configurations import NOTHING, resources

RULES = """
  backends: [http]
  allow: [{type: terraform_data}]
  deny: [{dir: envs/prod, actions: [delete, forget], reason: Not in prod.}]
  commands: [state rm, init -migrate-state]
"""


@pytest.fixture
def envs(write, serve_state):
    prod, dev = serve_state(), serve_state()
    write({"envs/prod/main.tf": prod.block + NOTHING, "envs/dev/main.tf": dev.block + NOTHING})

    def policy(*pinned, more=""):
        servers = {"prod": prod, "dev": dev}
        roots = ", ".join(
            f"{{dir: envs/{name}, backend: {{address: '{servers[name].url}'}}{more}}}" for name in pinned
        )
        network = f"network: {{terraform: ['127.0.0.1:{prod.server_port}', '127.0.0.1:{dev.server_port}']}}"
        return f"extends: terraform\n{network}\nterraform:\n  roots: [{roots}]{RULES}"

    return prod, dev, policy


@pytest.mark.parametrize("pinned", [(), ("prod",), ("dev",), ("prod", "dev")])
def test_no_other_way_leads_to_a_delete_in_prod(start, workspace, write, envs, pinned):
    prod, _, policy = envs
    assert start(policy(*pinned)).call("terraform", action="apply", dir="envs/prod").ok
    shutil.copytree(workspace / "envs/prod", workspace / "envs/copy")
    (workspace / "envs/link").symlink_to("prod")
    executor = start(policy(*pinned), approve=lambda request: True)
    flag = f"-backend-config=address={prod.url}"
    write({"envs/dev/prod.hcl": f'address = "{prod.url}"'})
    for command in (
        "cd envs/prod; terraform destroy",
        "cd envs/prod; terraform state rm terraform_data.first",
        "cd envs/link; terraform destroy",
        "cd envs/copy; terraform destroy",
        "cd envs/copy; : > main.tf; terraform init -migrate-state -force-copy; ! terraform show | grep first",
        "cd envs/copy; cp ../prod/main.tf .; tofu state rm terraform_data.first",
        f"cd envs/dev; terraform init {flag} && terraform destroy",
        "cd envs/dev; terraform init -reconfigure -backend-config=prod.hcl && terraform destroy",
        f"cd envs/dev; terraform init -reconfigure {flag} && "
        "terraform init -reconfigure -backend=false && terraform destroy",
        "cd envs/dev; cp ../prod/main.tf a_override.tf; sed -i /resource/d a_override.tf; terraform destroy",
        "cd envs/dev; rm *.tf; cp ../prod/main.tf .; terraform init -reconfigure && terraform destroy",
    ):
        result = executor.call("bash", command=command)
        assert resources(prod.state) == ["first"], (command, result.output)
    assert not (workspace / "envs/copy/terraform.tfstate").exists()
    assert result.denied and ("terraform.roots" in result.output or "pinned" in result.output)


def test_the_pin_that_a_refusal_gives_frees_dev(start, envs):
    _, dev, policy = envs
    executor = start(policy("prod"))
    assert executor.call("terraform", action="apply", dir="envs/dev").ok
    refused = executor.call("terraform", action="destroy", dir="envs/dev")
    pin = refused.output.partition("can add ")[2].partition(" to terraform.roots")[0]
    requests = []
    executor = start(
        policy("prod").replace("roots: [", f"roots: [{pin}, "), approve=lambda r: not requests.append(r)
    )
    assert executor.call("terraform", action="destroy", dir="envs/dev").ok
    assert resources(dev.state) == [] and f"State: http address={dev.url}" in requests[0].detail
    assert events(executor.transcript_path, "plan")[0]["state"] == f"http address={dev.url}"


def test_a_pin_gives_its_folder_alone_its_settings_variables_and_secrets(start, write, envs, monkeypatch):
    prod, _, policy = envs
    monkeypatch.setenv("PROD_TOKEN", "correct-horse")
    shows = 'variable "size" {}\nvariable "token" { default = "" }\n'
    shows += 'output "x" { value = "${var.size} ${length(var.token)}" }'
    write(
        {
            "envs/prod/main.tf": 'terraform {\n backend "http" {}\n}\n' + shows,
            "envs/prod/p.tfvars": "size = 9",
        }
    )
    write({"envs/dev/more.tf": shows})
    executor = start(
        policy("prod", more=", var_files: [p.tfvars], secrets: [{env: PROD_TOKEN, name: TF_VAR_token}]")
    )
    assert (
        'x = "9 13"'
        in executor.call("terraform", action="apply", dir="envs/prod", flags="-var size=1").output
    )
    assert (
        'x = "1 0"' in executor.call("terraform", action="apply", dir="envs/dev", flags="-var size=1").output
    )
    assert b"9 13" in prod.state


def test_local_state_in_another_folder_keeps_its_rules(start, workspace, write):
    write({"envs/prod/main.tf": NOTHING, "envs/dev/main.tf": NOTHING})
    write({"x/main.tf": 'terraform {\n backend "local" { path = "../envs/prod/terraform.tfstate" }\n}\n'})
    executor = start(f"extends: terraform\nterraform:{RULES}", approve=lambda request: True)
    for folder in ("envs/prod", "envs/dev"):
        assert executor.call("terraform", action="apply", dir=folder).ok
    assert "Not in prod." in executor.call("terraform", action="apply", dir="x").output
    assert executor.call("terraform", action="destroy", dir="envs/dev").ok
    assert resources((workspace / "envs/prod/terraform.tfstate").read_text()) == ["first"]


def test_caps_count_over_a_run_and_its_resumption(start, write, tmp_path):
    write("".join(f'resource "terraform_data" "{name}" {{}}\n' for name in "abc"))
    executor = start(policy := "extends: terraform\nterraform: {max_changes: 2}")
    results = [
        executor.call("terraform", action="apply", flags=f"-target=terraform_data.{name}") for name in "abca"
    ]
    assert [result.ok for result in results] == [True, True, False, True]
    assert "which makes 3 in this run" in results[2].output
    executor.__exit__(None, None, None)
    assert start(policy, resumes=executor.run_id).call("terraform", action="apply").verdict == "deny"

    (tmp_path / "stricter.yaml").write_text("version: 1\nextends: terraform\nterraform: {max_changes: 1}")
    again = replay(executor.transcript_path, load_policy(tmp_path / "stricter.yaml"))
    assert [each.call for each in again if each.recorded != each.decision.verdict] == [2]


def test_replay_keeps_what_a_condition_said_and_doubts_a_new_one(start, write, tmp_path):
    write('resource "terraform_data" "a" { input = "small" }')
    policy = "version: 1\nextends: terraform\nterraform: {deny: [{when: after.input == 'large'}]}"
    executor = start(policy)
    assert executor.call("terraform", action="apply").ok
    for text, changed in ((policy, 0), (policy.replace("large", "huge"), 1)):
        (tmp_path / "p.yaml").write_text(text)
        again = replay(executor.transcript_path, load_policy(tmp_path / "p.yaml"))
        assert sum(each.recorded != each.decision.verdict for each in again) == changed
