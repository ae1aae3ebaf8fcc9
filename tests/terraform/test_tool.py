import os

import pytest

from executor import Executor
from tests.support import containers_of, events
from tests.terraform.configurations import HELLO, NOTHING, local_file, resources, steps

FOREIGN_LOCK = """provider "registry.terraform.io/hashicorp/local" {
  version = "2.9.0"
  hashes = [
    "h1:AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=",
  ]
}
"""


def test_apply_does_every_step_once_and_says_what_happened(start, workspace, write):
    write(HELLO + 'output "where" { value = local_file.a.filename }\n')
    with Executor(workspace, "terraform") as executor:
        assert executor.call("terraform", action="validate").ok
        result = executor.call("terraform", action="apply")
        assert (result.verdict, result.ok, result.denied) == ("allow", True, [])
        assert result.output.splitlines() == [
            "Apply complete! Resources: 1 added, 0 changed, 0 destroyed.",
            "+ create local_file.a",
            "Outputs:",
            'where = "hello.txt"',
        ]
        assert executor.call("terraform", action="output").output == 'where = "hello.txt"\n'
    assert steps(executor) == ["init", "validate", "plan", "show", "apply", "output"]
    assert (workspace / "hello.txt").read_text() == "hello"
    assert (workspace / "hello.txt").stat().st_uid == workspace.stat().st_uid
    assert sorted(os.listdir(workspace)) == ["hello.txt", "main.tf", "terraform.tfstate"]
    [plan] = events(executor.transcript_path, "plan")
    assert (plan["applying"], plan["changes"][0]["actions"]) == (True, ["create"])
    assert not containers_of(executor.run_id)


def test_a_delete_is_approved_plan_by_plan_and_state_is_copied_first(start, workspace, write, state_dir):
    requests, answers = [], [False, True]

    def approve(request):
        requests.append(request)
        # What is applied is the plan that was shown, whatever the files say by then.
        write(HELLO)
        return answers.pop(0)

    write(NOTHING)
    executor = start("terraform", approve=approve)
    assert executor.call("terraform", action="apply").ok
    state = (workspace / "terraform.tfstate").read_text()

    refused = executor.call("terraform", action="destroy")
    assert (refused.verdict, refused.ok, refused.refused) == ("ask", False, True)
    assert (workspace / "terraform.tfstate").read_text() == state

    write("")
    assert executor.call("terraform", action="apply").ok
    assert resources((workspace / "terraform.tfstate").read_text()) == []
    assert not (workspace / "hello.txt").exists()
    plan = events(executor.transcript_path, "plan")[-1]
    assert plan["plan_hash"][:16] in requests[1].subject and requests[1].rules == ()
    assert "- delete terraform_data.first  [needs approval]" in requests[1].detail
    [copy] = (state_dir / "terraform").rglob("*.tfstate")
    assert copy.read_text() == state and copy.stat().st_mode & 0o077 == 0


def test_a_denied_plan_applies_nothing(start, workspace, write):
    write(NOTHING + HELLO)
    executor = start("extends: terraform\nterraform: {deny: [{type: local_file, reason: Ask the team.}]}")
    planned = executor.call("terraform", action="plan")
    assert planned.ok and "+ create local_file.a  [denied]" in planned.output
    result = executor.call("terraform", action="apply")
    assert (result.verdict, result.ok) == ("deny", False)
    assert "create local_file.a: Ask the team." in result.output
    assert os.listdir(workspace) == ["main.tf"]


@pytest.mark.parametrize("engine", ["terraform", "tofu"])
def test_real_plans_that_import_move_forget_and_replace(start, write, engine):
    def data(name, body=""):
        return f'resource "terraform_data" "{name}" {{ {body} }}\n'

    write(data("old") + data("dropped") + data("renewed", "triggers_replace = 1"))
    executor = start(f"extends: terraform\nterraform: {{engine: {engine}}}")
    assert executor.call("terraform", action="apply").ok
    write(
        data("new")
        + data("renewed", "triggers_replace = 2")
        + data("found")
        + "moved {\n from = terraform_data.old\n to = terraform_data.new\n}\n"
        + "removed {\n from = terraform_data.dropped\n lifecycle { destroy = false }\n}\n"
        + 'import {\n to = terraform_data.found\n id = "x"\n}\n'
    )
    lines = executor.call("terraform", action="plan").output.splitlines()
    assert lines[0] == "Plan: 1 to replace, 1 to forget, 1 to import, 1 to move."
    assert [line for line in lines if "terraform_data" in line and ": " not in line] == [
        "-/+ replace terraform_data.renewed  [needs approval]",
        ". forget terraform_data.dropped  [needs approval]",
        "<- import terraform_data.found  [needs approval]",
        "-> move terraform_data.new (was terraform_data.old)",
    ]


def test_variables_workspaces_subfolders_and_modules_with_opentofu(start, workspace, write):
    write(
        {
            "live/main.tofu": 'variable "a" {}\nvariable "b" {}\n'
            'module "m" {\n source = "../module"\n text = "${var.a} ${var.b} ${terraform.workspace}"\n}\n',
            "live/b.tfvars": 'b = "two"\n',
            "module/main.tf": 'variable "text" {}\n' + local_file('"out.txt"', "var.text"),
        }
    )
    executor = start("extends: terraform\nterraform: {deny: [{workspace: prod}]}")
    arguments = {"action": "apply", "dir": "live", "flags": "-var 'a=o ne' -var-file=b.tfvars"}
    assert executor.call("terraform", workspace="prod", **arguments).verdict == "deny"
    result = executor.call("terraform", workspace="dev", **arguments)
    assert result.ok, result.output
    assert (workspace / "live/out.txt").read_text() == "o ne two dev"
    assert "opentofu.org" in (workspace / "live/terraform.tfstate.d/dev/terraform.tfstate").read_text()


def test_the_users_own_lock_file_and_data_folder_are_neither_used_nor_changed(start, workspace, write):
    write({"main.tf": HELLO, ".terraform.lock.hcl": FOREIGN_LOCK, ".terraform/environment": "prod"})
    before = (workspace / ".terraform.lock.hcl").stat()
    result = start("terraform").call("terraform", action="apply")
    assert result.changed == ["hello.txt", "terraform.tfstate"], result.output
    after = (workspace / ".terraform.lock.hcl").stat()
    assert (after.st_ino, after.st_mtime_ns) == (before.st_ino, before.st_mtime_ns)
    assert os.listdir(workspace / ".terraform") == ["environment"]


def test_a_locked_version_holds_until_an_upgrade(start, workspace, write):
    lock = FOREIGN_LOCK.replace("2.9.0", "2.4.0")
    write({"main.tf": HELLO, ".terraform.lock.hcl": lock})
    executor = start("terraform")
    failed = executor.call("terraform", action="validate")
    assert not failed.ok and "hashicorp/local 2.9.0" in failed.output
    assert executor.call("terraform", action="init", flags="-upgrade").ok
    assert executor.call("terraform", action="validate").ok
    assert (workspace / ".terraform.lock.hcl").read_text() == lock


def test_a_read_only_lock_file_is_used_as_it_is(start, write):
    write({"main.tf": HELLO, ".terraform.lock.hcl": FOREIGN_LOCK.split("  hashes")[0] + "}\n"})
    executor = start("extends: terraform\nfiles: {read_only: [.terraform.lock.hcl]}")
    result = executor.call("terraform", action="plan")
    assert result.ok, result.output


def test_mistakes_get_an_answer_that_can_be_acted_on(start, workspace, write):
    executor = start("terraform")

    def failure(**arguments):
        result = executor.call("terraform", **arguments)
        assert not result.ok
        return result.output

    assert "no Terraform files" in failure(action="apply")
    assert "no Terraform files" in failure(action="destroy")
    write({"infra/live/main.tf": NOTHING})
    assert 'in "absent". They are in: "infra/live".' in failure(action="plan", dir="absent")
    assert executor.call("terraform", action="validate", dir="infra/live/main.tf").ok
    assert "inside /workspace" in failure(action="plan", dir="/etc")
    assert "-state=x is not available" in failure(action="plan", flags="-state=x")
    assert "not a workspace name" in failure(action="plan", workspace="../x")
    write('resource "terraform_data" "a" {\n')
    assert "Unclosed configuration block" in failure(action="validate")
    write('variable "size" {}\n')
    assert "No value for required variable" in failure(action="plan")
    write("locals {\na=1\n}\n")
    assert executor.call("terraform", action="fmt").output == "Formatted:\nmain.tf\n"
    assert (workspace / "main.tf").read_text() == "locals {\n  a = 1\n}\n"


def test_a_policy_without_terraform_neither_offers_nor_runs_it(start, write):
    write(HELLO)
    executor = start("workspace")
    assert "terraform" not in [spec.name for spec in executor.door.specs()]
    assert executor.call("terraform", action="apply").verdict == "deny"
