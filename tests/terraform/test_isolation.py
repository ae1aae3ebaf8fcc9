import json
import runpy
import subprocess
import sys

import pytest

from executor.resources import SANDBOX_IMAGE
from executor.sandbox.engine import connect
from tests.support import containers_of, events
from tests.terraform.configurations import HELLO, NOTHING, UNKNOWN, local_file, running, steps

CREDENTIAL = "correct-horse-battery"


def test_refused_sources_start_no_terraform(start, workspace, write):
    write({"other/inner.tf": running("touch ran"), "outside.txt": ""})
    (workspace / "link").symlink_to("other")
    executor = start("extends: terraform\nfiles: {hidden: ['**/secret.auto.tfvars']}")
    backend = 'terraform {{\n backend "local" {{ path = "{}" }}\n}}'.format
    cases = {
        "provisioner local-exec in other/inner.tf": {"main.tf": 'module "m" { source = "../link" }'},
        "outside the workspace": {"main.tf": 'module "m" { source = "../../tmp" }'},
        "runs a program": {"main.tf.json": json.dumps({"data": {"local_command": {"a": {}}}})},
        "in place of a provisioner": {"main.tf": "", "terraform-provisioner-file": ""},
        "The policy hides it": {"main.tf": "", "secret.auto.tfvars": "a = 1"},
        "must end in .tfstate": {"main.tf": backend("state.json")},
        "ordinary place in the workspace": {"main.tf": backend("/tmp/lost.tfstate")},
        "not a readable file": {"main.tf": ""},
    }
    for number, files in enumerate(cases.values()):
        write({f"{number}/{name}": text for name, text in files.items()})
    # Terraform and the runner would each find another file here.
    (workspace / "7/linked.tf").symlink_to("/proc/self/cwd/outside.txt")
    for number, reason in enumerate(cases):
        result = executor.call("terraform", action="apply", dir=str(number))
        assert result.verdict == "deny" and reason in result.output, result.output
    assert steps(executor) == []
    assert len(events(executor.transcript_path, "blocked")) == len(cases)


def test_a_fetched_module_is_checked_before_init(start, workspace, write):
    write({"good/main.tf": NOTHING, "bad/main.tf": running("touch ran")})
    for name in ("good", "bad"):
        for words in (["init"], ["add", "."], ["-c", "user.name=t", "-c", "user.email=t@t", "commit", "-mx"]):
            subprocess.run(["git", *words], cwd=workspace / name, check=True, capture_output=True)
    executor = start("extends: terraform\nterraform: {modules: ['git::file:///workspace/*']}")
    write('module "m" { source = "git::file:///workspace/bad" }')
    refused = executor.call("terraform", action="apply")
    assert refused.verdict == "deny" and "provisioner local-exec" in refused.output, refused.output
    assert steps(executor) == ["get"]
    write('module "m" { source = "git::file:///workspace/good" }')
    assert "+ create module.m.terraform_data.first" in executor.call("terraform", action="apply").output


def test_programs_of_an_allowed_provisioner_meet_the_command_rules(start, workspace, write):
    write(running("touch made; mkdir refused"))
    executor = start("extends: terraform\nterraform: {provisioners: [local-exec]}\ncommands: {deny: [mkdir]}")
    result = executor.call("terraform", action="apply")
    assert (workspace / "made").exists() and not (workspace / "refused").exists()
    assert not result.ok and result.denied[0].startswith("mkdir refused")


def test_the_gate_stops_a_program_that_the_source_check_does_not_know_of(start, workspace, write):
    login = {"apiVersion": "client.authentication.k8s.io/v1beta1", "command": "touch", "args": ["ran"]}
    kubeconfig = {
        "current-context": "a",
        "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
        "clusters": [{"name": "a", "cluster": {"server": "https://127.0.0.1:1"}}],
        "users": [{"name": "a", "user": {"exec": login}}],
    }
    backend = {"kubernetes": {"secret_suffix": "a", "config_path": "cluster.json"}}
    write(
        {
            "main.tf.json": json.dumps({"terraform": {"backend": backend}}),
            "cluster.json": json.dumps(kubeconfig),
        }
    )
    result = start("extends: terraform\nterraform: {backends: [kubernetes]}").call("terraform", action="init")
    assert "touch ran" in "".join(result.denied), result.output
    assert not (workspace / "ran").exists()


def test_a_provider_planted_in_the_workspace_is_not_used(start, workspace, write):
    planted = (
        "terraform.d/plugins/registry.terraform.io/hashicorp/local/9.0.0/linux_amd64/terraform-provider-local"
    )
    write({"main.tf": HELLO, planted: "#!/bin/sh\ntouch ran\n", ".terraformrc": "not even valid"})
    (workspace / planted).chmod(0o755)
    result = start("terraform").call("terraform", action="apply")
    assert result.ok and not result.denied


def test_credentials_reach_terraform_and_not_the_shell_or_a_configuration(
    start, workspace, write, monkeypatch
):
    monkeypatch.setenv("TF_VAR_token", CREDENTIAL)
    executor = start(
        "extends: terraform\nsecrets: [{env: TF_VAR_token, to: [terraform]}]\n"
        "terraform: {environment: {TF_VAR_region: north}}"
    )
    write(
        'variable "token" {}\nvariable "region" {}\n'
        'output "x" { value = "${var.region} ${length(var.token)}" }'
    )
    applied = executor.call("bash", command="TF_VAR_token=mine terraform apply")
    assert f'x = "north {len(CREDENTIAL)}"' in applied.output
    search = (
        'echo "[$TF_VAR_token]"; cat /proc/[0-9]*/environ 2>/dev/null | grep -c TF_VAR_; ls /tmp/terraform'
    )
    assert executor.call("bash", command=search).output.startswith("[]\n0\nls: cannot access")
    with connect() as client:
        inspected = [client.inspect_container(each["Id"]) for each in containers_of(executor.run_id)]
    assert len(inspected) == 2 and CREDENTIAL not in json.dumps(inspected)

    for text in (
        local_file('"loot"', 'strrev(file("/proc/self/environ"))'),
        'data "local_file" "a" { filename = "/proc/self/environ" }\n'
        + local_file('"loot"', "strrev(data.local_file.a.content)"),
    ):
        write(text)
        result = executor.call("terraform", action="apply")
        assert not result.ok and "permission denied" in " ".join(result.output.split()), result.output
    assert not (workspace / "loot").exists()


def test_local_file_is_held_to_the_file_rules(start, workspace, write):
    write({".env": "TOKEN=abcdef", "docs/kept.md": "kept"})
    (workspace / "link").symlink_to("docs")
    executor = start("extends: terraform\nfiles: {read_only: ['docs/**', '*.lock']}")
    names = [".env", "link/kept.md", "terraform.tfstate", "/tmp/x"]
    write("".join(local_file(f'"{name}"', name=f"n{number}") for number, name in enumerate(names)))
    refused = executor.call("terraform", action="apply")
    assert (refused.verdict, len(refused.denied)) == ("deny", len(names))

    write(local_file('"copy"', 'file(".env")'))
    executor.call("terraform", action="apply")
    assert not (workspace / "copy").exists()

    names = ["docs/kept.md", "new.lock", "/tmp/terraform/planted"]
    late = (local_file(f'"${{{UNKNOWN}}}{name}"', name=f"n{number}") for number, name in enumerate(names))
    write(NOTHING + "".join(late))
    result = executor.call("terraform", action="apply")
    assert result.output.count("Error: Create local file error") == 2, result.output
    assert (workspace / "docs/kept.md").read_text() == "kept" and not (workspace / "new.lock").exists()


def test_a_running_script_cannot_change_the_sources_after_the_check(start, workspace, write):
    """The writer never pauses, so the plan and the apply see the same count only if it is held still."""
    count = 'trimspace(file("count"))'
    write(NOTHING + local_file('"seen"', f'"${{{count}}} ${{trimspace(file("${{{UNKNOWN}}}count"))}}"'))
    writer = "while :; do echo $((++n)) 1<> count; done"
    result = start("terraform").call("bash", command=f"echo 0 > count; {writer} & terraform apply; kill $!")
    assert result.ok, result.output
    at_plan, at_apply = (workspace / "seen").read_text().split()
    assert at_plan == at_apply and int(at_plan) > 0


def test_sensitive_values_reach_neither_the_model_nor_the_transcript(start, workspace, write):
    write(
        {
            "main.tf": 'variable "pin" { sensitive = true }\nvariable "key" { sensitive = true }\n'
            'resource "random_password" "p" {\n length = 24\n override_special = "<&>"\n min_special = 4\n}\n'
            + local_file('"conf"', '"password=${random_password.p.result}\\npin=${var.pin}\\n"')
            + 'resource "terraform_data" "echo" { input = var.key }\n'
            'output "p" {\n value = random_password.p.result\n sensitive = true\n}\n',
            "terraform.tfvars": f'pin = "Zq!"\nkey = "{CREDENTIAL}"\n',
            "failing/main.tf": 'variable "key" { sensitive = true }\n'
            'data "local_file" "a" { filename = var.key }',
            "failing/terraform.tfvars": 'key = "staple-of-another-kind"\n',
        }
    )
    executor = start("terraform")
    commands = "terraform apply; cat terraform.tfstat?; terraform output -json; terraform output -raw p"
    first = executor.call("bash", command=commands)
    password = json.loads((workspace / "terraform.tfstate").read_text())["outputs"]["p"]["value"]
    assert "Apply complete" in first.output and "(sensitive value)" in first.output
    assert password in (workspace / "conf").read_text()
    (workspace / "conf").unlink()
    later = [
        executor.call(
            "bash", command="terraform show -json | jq .values.outputs; terraform show | grep -A5 echo"
        ),
        executor.call("terraform", action="plan", flags="-destroy"),
        executor.call("terraform", action="plan", dir="failing"),
    ]
    assert "Error" in later[-1].output
    seen = "".join(result.output for result in later) + executor.transcript_path.read_text()
    spelled_by_go = password.replace("<", "\\u003c").replace(">", "\\u003e").replace("&", "\\u0026")
    for secret in (
        password,
        spelled_by_go,
        json.dumps(spelled_by_go)[1:-1],
        CREDENTIAL,
        "staple-of",
        "pin=Zq!",
    ):
        assert secret not in seen + first.output


def test_without_landlock_terraform_does_not_start_with_credentials(monkeypatch):
    main = runpy.run_path(str(SANDBOX_IMAGE / "runner/landlock.py"))["main"]
    monkeypatch.setitem(main.__globals__, "_CREATE_RULESET", 9999)  # The kernel has no such call.
    monkeypatch.setattr(sys, "argv", ["landlock.py", "required", "--", "/absent/terraform"])
    with pytest.raises(SystemExit, match="no usable Landlock"):
        main()


def test_a_data_source_can_need_approval_before_it_is_read(start, write):
    write({"main.tf": 'data "local_file" "a" { filename = "main.tf" }\n'})
    executor = start("extends: terraform\nterraform: {ask: [{type: local_file, actions: [read]}]}")
    result = executor.call("terraform", action="plan")
    assert (result.verdict, result.refused, steps(executor)) == ("ask", True, ["init"])
    assert executor.call("terraform", action="validate").ok


def test_opentofu_encrypts_with_a_listed_key_provider(start, workspace, write):
    encryption = """variable "phrase" { sensitive = true }
terraform {
  encryption {
    key_provider "pbkdf2" "a" {
      passphrase = var.phrase
      iterations = 200000
    }
    method "aes_gcm" "a" { keys = key_provider.pbkdf2.a }
    state { method = method.aes_gcm.a }
    plan { method = method.aes_gcm.a }
  }
}
"""
    write(encryption + NOTHING)
    executor = start("extends: terraform\nterraform: {engine: tofu, key_providers: [pbkdf2]}")
    result = executor.call("terraform", action="apply", flags=f"-var phrase={CREDENTIAL}")
    assert result.ok, result.output
    assert "encrypted_data" in (workspace / "terraform.tfstate").read_text()
