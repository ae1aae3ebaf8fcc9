import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from executor.policy.terraform.roots import Site
from executor.policy.terraform.rules import TerraformRules
from executor.policy.terraform.sources import judge_module, judge_reads, read_module
from executor.policy.terraform.verdicts import SiteJudge

USUAL = {"providers": ["hashicorp/local", "hashicorp/external"], "allow": [{"type": "*"}]}
PROVISIONER = 'resource "terraform_data" "a" {\n  provisioner "local-exec" { command = "id" }\n}\n'


def refusals(files, engine="terraform", **section):
    if not isinstance(files, dict):
        files = {"main.tf": files}
    encoded = {name: text if isinstance(text, bytes) else text.encode() for name, text in files.items()}
    layers = [msgspec.convert(USUAL | section, TerraformRules)]
    module = read_module(encoded, engine)
    decisions = [*judge_module(layers, module), *judge_reads(SiteJudge(layers, Site()), module, "")]
    return [decision.subject for decision in decisions]


def settings(text):
    return f"terraform {{\n{text}\n}}\n"


def requiring(name, source):
    return settings(f'required_providers {{\n{name} = {{ source = "{source}" }}\n}}')


GUARDED = [
    (PROVISIONER, "provisioner local-exec", {"provisioners": ["local-exec"]}),
    (
        'removed {\n from = a.b\n provisioner "local-exec" { when = destroy }\n}',
        "provisioner local-exec",
        {"provisioners": ["local-exec"]},
    ),
    (
        "resource terraform_data a {\n provisioner remote-exec {}\n}",
        "provisioner remote-exec",
        {"provisioners": ["remote-exec"]},
    ),
    ('data "external" "a" {}', "read data.external.a", {"allow": [{"type": "external"}]}),
    ('data "ext\\u0065rnal" "a" {}', "read data.external.a", {"allow": [{"type": "external"}]}),
    ('check "c" {\n data "external" "a" {}\n}', "read data.external.a", {"allow": [{"type": "external"}]}),
    ('data "local_command" "a" {}', "read data.local_command.a", {"allow": [{"type": "local_command"}]}),
    (
        'ephemeral "local_command" "a" {}',
        "read ephemeral.local_command.a",
        {"allow": [{"type": "local_command"}]},
    ),
    (
        'action "local_command" "a" {}',
        "invoke action.local_command.a",
        {"allow": [{"type": "local_command"}]},
    ),
    ('resource "aws_vpc" "a" {}', "provider hashicorp/aws", {"providers": ["hashicorp/*"]}),
    ('provider "aws" {}', "provider hashicorp/aws", {"providers": ["aws"]}),
    ('resource "local_file" "a" { provider = aws.eu }', "provider hashicorp/aws", {"providers": ["*"]}),
    (settings('required_providers { aws = "~> 5" }'), "provider hashicorp/aws", {"providers": ["aws"]}),
    (requiring("local", "Acme/local"), "provider acme/local", {"providers": ["acme/local"]}),
    (
        requiring("local", "example.com/hashicorp/local"),
        "provider example.com/hashicorp/local",
        {"providers": ["example.com/*/*"]},
    ),
    ('module "m" { source = "acme/vpc/aws" }', "module acme/vpc/aws", {"modules": ["acme/*"]}),
    ('module "m" { source = "/etc" }', "module /etc", {"modules": ["/etc"]}),
    (settings('backend "s3" {}'), "backend s3", {"backends": ["s3"]}),
    (settings('backend "remote" {}'), "backend remote", {"backends": ["remote"]}),
    (settings("cloud {}"), "backend cloud", {"backends": ["cloud"]}),
    ('data "terraform_remote_state" "a" { backend = "http" }', "backend http", {"backends": ["http"]}),
    (
        settings('encryption {\n key_provider "external" "a" {}\n}'),
        "key provider external",
        {"key_providers": ["external"]},
    ),
    (
        settings('encryption {\n method "external" "a" {}\n}'),
        "key provider external",
        {"key_providers": ["external"]},
    ),
]


@pytest.mark.parametrize(("text", "subject", "permission"), GUARDED)
def test_refused_until_the_policy_lists_it(text, subject, permission):
    assert refusals(text) == [f"{subject} in main.tf"]
    assert refusals(text, **permission) == []


@pytest.mark.parametrize("name", ["a.tf", "a.tofu", "override.tf", "a_override.tofu"])
@pytest.mark.parametrize("engine", ["terraform", "tofu"])
def test_every_file_form_is_read(name, engine):
    as_json = json.dumps({"resource": {"terraform_data": {"a": {"provisioner": [{"local-exec": {}}]}}}})
    assert refusals({name: PROVISIONER}, engine) == [f"provisioner local-exec in {name}"]
    assert refusals({f"{name}.json": as_json}, engine) == [f"provisioner local-exec in {name}.json"]


@pytest.mark.parametrize(
    "text",
    [
        '{"data": {"external": {"a": {}}}, "data": {}}',
        '{"data": {"external": {"a": {}}, "external": {}}}',
        '[{"data": [{"external": [{"a": [{}]}]}]}]',
        '{"d\\u0061ta": {"external": {"a": {}}}, "//": "a comment"}',
    ],
)
def test_json_with_repeated_keys_and_lists(text):
    assert refusals({"a.tf.json": text}) == ["read data.external.a in a.tf.json"]


def test_modules_named_in_test_files_are_checked():
    text = 'run "a" {\n module { source = "acme/x/y" }\n}'
    assert refusals({"a.tftest.hcl": text}) == ["module acme/x/y in a.tftest.hcl"]


def test_a_file_that_the_engine_skips_cannot_rename_a_provider():
    use, alias = 'resource "aws_vpc" "a" {}', requiring("aws", "hashicorp/local")
    assert refusals({"a.tf": use, "b.tofu": alias}, "tofu") == []
    assert refusals({"a.tf": use, "b.tofu": alias}, "terraform") == ["provider hashicorp/aws in a.tf"]
    assert refusals({"a.tf": use, "b.tf": alias, "b.tofu": ""}, "tofu") == ["provider hashicorp/aws in a.tf"]


def test_a_module_pattern_does_not_match_a_source_that_climbs_out():
    text = 'module "m" { source = "git::https://example.com/acme/../other/x" }'
    assert len(refusals(text, modules=["git::https://example.com/acme/*"])) == 1


@pytest.mark.parametrize(
    "text",
    [
        'resource "local_file" "a" {',
        b"# caf\xe9",
        "# comment\rdata external a {}",
        'module "m" { source = var.source }',
        'module "m" { source = "./${var.name}" }',
        'module "m" { source = true ? "./a" : "b/c/d" }',
        'data "terraform_remote_state" "a" { backend = var.kind }',
        settings('required_providers {\n a = { (var.key) = "x/y" }\n}'),
        settings('state_store "a" {}'),
        "invented {}",
        "locals { a = " + "{ a = " * 2000 + "1" + "}" * 2000 + " }",
        # Terraform ends this heredoc at the line with the no-break space.
        "locals {\na = <<E\n\u00a0E\n}\n" + PROVISIONER + "locals {\nb = <<E\nE\n}\n",
    ],
)
def test_what_cannot_be_read_with_certainty_is_refused(text):
    assert refusals(text) == ["main.tf"]


def test_ordinary_files_pass():
    text = (
        '\ufeff# café: provisioner "local-exec"\n'
        'module "m" { source = "../m" }\n'
        'resource "local_file" "a" {\n'
        '  content = <<-EOT\n    data "external" "a" {}\n    $${HOME} %{ if true }${1e3}%{ endif }\n  EOT\n'
        '  filename = provider::local::direxists("x") ? "a" : [for k, v in var.m : v if k != ""][0]\n'
        "}\n"
    )
    assert refusals(text) == refusals(text.replace("\n", "\r\n")) == refusals("") == []


fragments = st.sampled_from(
    ["E", " ", "#", "//", "/*", "*/", "{", "}", "$${", "%%{", "$$${", "é", "<<E", "1e3"]
)
filler = st.lists(fragments, max_size=6).map("".join)
noise = st.one_of(
    filler.map(lambda text: f"# {text}\n"),
    filler.map(lambda text: f"/* {text.replace('*/', '')} */\n"),
    filler.map(lambda text: f'locals {{ a = "{text}" }}\n'),
    filler.map(lambda text: f"locals {{\na = <<E\n E.{text}\nE\n}}\n"),
)


@given(st.lists(noise, max_size=3), st.lists(noise, max_size=3))
def test_no_comment_or_string_hides_a_block_or_invents_one(before, after):
    assert refusals("".join([*before, PROVISIONER, *after])) == ["provisioner local-exec in main.tf"]
    assert refusals("".join([*before, *after])) == []


json_values = st.recursive(
    st.none() | st.integers() | st.sampled_from(["", "${x}", "./a"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["terraform", "required_providers", "module", "source", "data", "provider"]),
            inner,
        )
    ),
)


@given(st.binary(max_size=40) | json_values.map(json.dumps), st.sampled_from(["a.tf", "a.tf.json"]))
def test_any_content_gets_a_verdict(content, name):
    assert all(name in subject for subject in refusals({name: content}))
