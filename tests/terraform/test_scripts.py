import json

import pytest

from executor.terraform.command_line import parse_command_line
from executor.tools.base import ToolError
from tests.terraform.configurations import NOTHING, resources

ECHO = 'variable "word" {}\noutput "word" { value = var.word }\n'


def bash(executor, command):
    return executor.call("bash", command=command)


@pytest.mark.parametrize("engine", ["terraform", "tofu"])
def test_a_script_gets_the_usual_output_and_exit_codes(start, write, engine):
    script = f"""set -e
cd live
{engine} init -input=false > /dev/null
TF_VAR_word=hi {engine} plan -detailed-exitcode -out=tfplan > /dev/null || echo "changes $?"
test -f tfplan
{engine} show -json tfplan | jq -r '.resource_changes[].address'
{engine} apply -auto-approve tfplan | grep complete!
cd ..
echo "[$({engine} -chdir=live output -raw word)]"
{engine} -chdir=live apply tfplan 2>&1 > /dev/null | grep -o stale
"""
    write({"live/main.tf": NOTHING + ECHO, "tf.sh": script})
    result = bash(start("terraform"), "bash tf.sh")
    assert result.output.splitlines()[:5] == [
        "changes 2",
        "terraform_data.first",
        "Apply complete! Resources: 1 added, 0 changed, 0 destroyed.",
        "[hi]",
        "stale",
    ]
    assert result.ok and not result.denied


def test_a_script_meets_the_same_gate(start, workspace, write):
    write({"main.tf": NOTHING, "forged": "a plan from elsewhere"})
    executor = start("terraform")
    assert bash(executor, "terraform apply").ok
    for command, reason in {
        "terraform destroy -auto-approve": "Not approved",
        "terraform plan -destroy -out=x && terraform apply x": "Not approved",
        "TF_CLI_ARGS_apply=-destroy terraform apply": "Not approved",
        "TF_CLI_ARGS=-state-out=/tmp/x terraform apply": "not available",
        "terraform apply forged": "not saved",
        "terraform state rm terraform_data.first": "terraform.commands",
        "terraform state pull": "not available",
        "terraform import terraform_data.first x": "terraform.commands",
        "terraform test": "terraform.commands",
        "terraform force-unlock -force 1": "terraform.commands",
        "terraform init -force-copy": "terraform.commands",
    }.items():
        result = bash(executor, command)
        assert not result.ok and reason in result.denied[0], command
    assert not bash(executor, "/opt/executor/terraform/bin/terraform destroy -auto-approve").ok
    assert resources((workspace / "terraform.tfstate").read_text()) == ["first"]


def test_workspaces_are_remembered_and_listed_commands_run(start, workspace, write, state_dir):
    write(NOTHING)
    executor = start("extends: terraform\nterraform: {commands: [state list, state rm, workspace delete]}")
    assert bash(executor, "terraform workspace new dev && terraform apply").ok
    assert (
        bash(executor, "terraform workspace show; terraform state list").output
        == "dev\nterraform_data.first\n"
    )
    assert bash(executor, "terraform state rm terraform_data.first").ok
    result = bash(executor, "terraform workspace select default && terraform workspace delete dev")
    assert result.ok, result.output
    assert not (workspace / "terraform.tfstate.d/dev").exists()
    copies = [json.loads(path.read_text()) for path in (state_dir / "terraform").rglob("*.tfstate")]
    assert any(copy["resources"] for copy in copies)


def test_flags_reach_terraform_in_one_spelling():
    argv = ["-chdir=a", "apply", "--var", "x=-destroy", "-auto-approve", "saved", "-lock=false"]
    line = parse_command_line("tofu", argv, "/workspace", {"TF_VAR_a": "1", "TF_LOG": "trace"})
    assert (line.folder, line.command, line.operands) == ("/workspace/a", "apply", ("saved",))
    assert line.words() == ["-var=x=-destroy", "-lock=false"]
    assert parse_command_line("tofu", ["-version"], "/tmp", {}).folder == "/workspace"
    assert line.variables == {"TF_VAR_a": "1"}


@pytest.mark.parametrize(
    "command",
    [
        "console",
        "login",
        "state push x",
        "providers mirror x",
        "init -plugin-dir=x",
        "init -from-module=x",
        "plan -generate-config-out=x",
        "apply -backup=-",
        "apply -- -state=x",
        "validate -test-directory=x",
        "plan -var",
        "workspace new ../x",
    ],
)
def test_what_is_never_passed_on(command):
    with pytest.raises(ToolError):
        parse_command_line("terraform", command.split(), "/workspace", {})
