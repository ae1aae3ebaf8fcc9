"""conftest policies, run by the real conftest."""

from tests.support import events

OLD_STYLE = """package main

import data.lib.inputs

deny[msg] {
    inputs[r] == data.limits.forbidden[_]
    msg := sprintf("%s has %s", [r, inputs[r]])
}

warn[msg] {
    inputs[r] == "doubtful"
    msg := sprintf("%s is doubtful", [r])
}
"""
LIBRARY = "package lib\n\ninputs[r.address] = r.change.after.input { r := input.resource_changes[_] }\n"
NOSY = """package main

deny contains msg if {
    print("looking")
    msg := sprintf("variables %v", [object.keys(opa.runtime().env)])
}
"""


def with_input(value):
    return f'resource "terraform_data" "a" {{ input = {value} }}\n'


def test_deny_refuses_and_warn_asks(start, workspace, write):
    write({"rules/main.rego": OLD_STYLE, "rules/lib/lib.rego": LIBRARY})
    write({"limits.yaml": "limits: {forbidden: [bad, hunter2, ab]}"})
    executor = start(f"extends: terraform\nterraform: {{rego: [{workspace}/rules, {workspace}/limits.yaml]}}")
    assert not executor.call("write_file", path="rules/more.rego", content="package main\n").ok
    for value, verdict, message in (
        ('"bad"', "deny", "terraform_data.a has bad"),
        ('sensitive("hunter2")', "deny", "terraform_data.a has (sensitive value)"),
        ('sensitive("ab")', "deny", "terraform_data.a has (sensitive value)"),
        ('"doubtful"', "ask", "terraform_data.a is doubtful"),
        ('"good"', "allow", "Apply complete"),
    ):
        write(with_input(value))
        result = executor.call("terraform", action="apply")
        assert result.verdict == verdict and message in result.output, result.output


def test_rego_has_no_network_and_no_credentials_and_a_fault_refuses(start, write, tmp_path, monkeypatch):
    monkeypatch.setenv("CLOUD_KEY", "correct-horse")
    (rules := tmp_path / "rules.rego").write_text(NOSY)
    write(with_input(1))
    executor = start(
        f"extends: terraform\nterraform: {{rego: [{rules}]}}\nsecrets: [{{env: CLOUD_KEY, to: [terraform]}}]"
    )
    told = executor.call("terraform", action="apply").output
    assert '"HOME"' in told and "CLOUD_KEY" not in told and "proxy" not in told
    settings = events(executor.transcript_path, "container_started")[-1]["settings"]["HostConfig"]
    assert settings["NetworkMode"] == "none"
    for text, complaint in (
        ("package main\ndeny {{", "conftest failed"),
        ("package other\n", "package main"),
    ):
        rules.write_text(text)
        result = executor.call("terraform", action="apply")
        assert result.verdict == "deny" and complaint in result.output, result.output
