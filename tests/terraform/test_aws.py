"""The real AWS provider against moto. KILLS=20 runs the kills at length."""

import json
import os
import random
import shutil
import subprocess
import time
from pathlib import Path

import pytest
import yaml

from executor.sandbox.engine import connect
from executor.transcript.store import is_running, local_runs
from executor.workspace.slots import prune_copies
from tests.support import EXECUTOR, containers_of, events, eventually
from tests.terraform.cloud import KEYS, PROVIDER_BLOCK, running_cloud

EXAMPLE = Path(__file__).parents[2] / "examples" / "aws"
pytestmark = pytest.mark.timeout(1800)

RISKY = """
resource "aws_security_group" "ssh" {
  ingress {
    from_port   = 22
    to_port     = 22
    protocol    = "tcp"
    cidr_blocks = ["0.0.0.0/0"]
  }
}
resource "aws_security_group" "later" {
  dynamic "ingress" {
    for_each = toset([aws_vpc.main.id])
    content {
      from_port   = 22
      to_port     = 22
      protocol    = "tcp"
      cidr_blocks = ["0.0.0.0/0"]
    }
  }
}
resource "aws_s3_bucket_acl" "public" {
  bucket = aws_s3_bucket.files.id
  acl    = "public-read"
}
resource "aws_iam_policy" "all" {
  policy = jsonencode({ Statement = [{ Effect = "Allow", Action = "*", Resource = "*" }] })
}
resource "aws_ebs_volume" "clear" {
  availability_zone = "eu-west-1a"
  size              = 1
  encrypted         = false
}
"""
HARMLESS = """
resource "aws_vpc" "main" { cidr_block = "10.0.0.0/16" }
resource "aws_security_group" "bare" { vpc_id = aws_vpc.main.id }
resource "aws_security_group" "inner" {
  ingress {
    from_port       = 443
    to_port         = 443
    protocol        = "tcp"
    security_groups = [aws_security_group.bare.id]
  }
}
resource "aws_s3_bucket" "files" { bucket = "files" }
resource "aws_s3_bucket_acl" "private" {
  bucket = aws_s3_bucket.files.id
  acl    = "private"
}
resource "aws_s3_object" "note" {
  bucket = aws_s3_bucket.files.id
  key    = "note"
}
resource "aws_iam_role" "app" {
  assume_role_policy = jsonencode({ Statement = [{ Effect = "Allow", Action = "sts:AssumeRole",
    Principal = { Service = "ec2.amazonaws.com" } }] })
}
resource "aws_instance" "web" {
  ami           = "ami-12345678"
  instance_type = "t3.micro"
  root_block_device { volume_size = 20 }
}
resource "aws_db_instance" "db" {
  instance_class    = "db.t3.micro"
  storage_encrypted = true
}
resource "aws_sqs_queue" "jobs" {}
resource "aws_sns_topic" "alerts" {}
resource "aws_kms_key" "key" {}
"""


@pytest.fixture(scope="module")
def running():
    with running_cloud() as cloud:
        yield cloud


@pytest.fixture(scope="module")
def shared_state(tmp_path_factory):
    """So that the provider is stored once."""
    yield (folder := tmp_path_factory.mktemp("state"))
    with connect() as client:
        prune_copies(client, folder, 0)


@pytest.fixture
def cloud(running, shared_state, monkeypatch):
    for name, value in (KEYS | {"EXECUTOR_STATE_DIR": str(shared_state)}).items():
        monkeypatch.setenv(name, value)
    return running


@pytest.mark.parametrize("engine", ["terraform", "tofu"])
def test_the_guardrails_ask_before_what_is_risky_and_nothing_else(start, write, cloud, engine):
    write(cloud.preamble("risky") + RISKY + HARMLESS)
    executor = start(yaml.safe_dump(cloud.policy))
    result = executor.call("bash", command=f"{engine} apply")
    assert not result.ok and 'ingress.0.cidr_blocks = ["0.0.0.0/0"]' in result.output, result.output
    [plan] = events(executor.transcript_path, "plan")
    asked = {each["address"].partition(".")[2] for each in plan["changes"] if each["verdict"] != "allow"}
    assert asked == {"ssh", "later", "public", "all", "clear"}, result.denied
    assert plan["state"] == "s3://acme-state/risky"


def test_the_example(start, workspace, cloud, tmp_path, monkeypatch):
    shutil.copytree(EXAMPLE, workspace, dirs_exist_ok=True)
    keys = "".join(f"{name.lower()} = {value}\n" for name, value in KEYS.items())
    role = "role_arn = arn:aws:iam::123456789012:role/deploy\nsource_profile = acme-dev\nregion = eu-west-1\n"
    (tmp_path / "config").write_text(f"[profile acme-dev]\n{keys}[profile acme-prod]\n{role}")
    for name, value in (cloud.variables | {"AWS_CONFIG_FILE": str(tmp_path / "config")}).items():
        monkeypatch.setenv(name, value)
    terraform = {key: cloud.policy["terraform"][key] for key in ("mirrors", "environment")}
    own = yaml.safe_load((EXAMPLE / "policy.yaml").read_text())
    own |= {"network": cloud.policy["network"], "terraform": own["terraform"] | terraform}
    (workspace / "envs/prod/who.tf").write_text(
        'data "aws_caller_identity" "me" {}\noutput "me" { value = data.aws_caller_identity.me.arn }'
    )
    (workspace / "envs/prod/moto_override.tf").write_text(PROVIDER_BLOCK)
    requests, progress = [], []
    executor = start(
        yaml.safe_dump(own), approve=lambda each: not requests.append(each), on_output=progress.append
    )
    result = executor.call("terraform", action="apply", dir="envs/prod")
    assert result.ok and "assumed-role/deploy" in result.output, result.output
    assert len(requests) == 1 and "State: s3://acme-state/prod.tfstate" in requests[0].detail
    assert "module.service.aws_s3_bucket.files: Creating...\n" in "".join(progress)
    result = executor.call(
        "terraform", action="destroy", dir="envs/dev", flags="-backend-config=key=prod.tfstate"
    )
    assert not result.ok
    result = executor.call("bash", command="cd envs/dev; terraform init -backend-config=key=prod.tfstate")
    assert "It is the state of envs/prod" in result.output
    assert b"acme-prod-files" in cloud.stored()["prod.tfstate"]


@pytest.mark.parametrize("number", range(int(os.environ.get("KILLS", 1))))
def test_a_kill_during_an_apply_loses_no_resource_and_leaves_no_lock(
    workspace, write, cloud, tmp_path, shared_state, number
):
    name, chance = f"kill-{number}-", random.Random(number)
    kinds = {
        "aws_s3_bucket": "bucket = {}",
        "aws_sns_topic": "name = {}",
        "aws_cloudwatch_log_group": "name = {}",
        "aws_iam_user": "name = {}",
        "aws_security_group": "name = {}",
    }
    unique = f'"{name}${{count.index}}"'
    write(
        cloud.preamble(name)
        + "".join(
            f'resource "{kind}" "a" {{\n count = 20\n {line.format(unique)}\n}}\n'
            for kind, line in kinds.items()
        )
    )
    (tmp_path / "policy.yaml").write_text(yaml.safe_dump(cloud.policy))
    command = [EXECUTOR, "exec", "-p", tmp_path / "policy.yaml", f"{['terraform', 'tofu'][number % 2]} apply"]
    with subprocess.Popen(command, cwd=workspace, stderr=subprocess.PIPE, text=True) as controller:
        assert any("Creating..." in line for line in controller.stderr)
        time.sleep(chance.uniform(0, 2))
        controller.kill()
    transcript = local_runs(shared_state)[0]
    eventually(lambda: not containers_of(transcript.stem) and not is_running(transcript), 120)

    made = {
        "aws_s3_bucket": [each["Name"] for each in cloud.client("s3").list_buckets()["Buckets"]],
        "aws_sns_topic": [
            each.rpartition(":")[2]
            for each in cloud.client("sns")
            .get_paginator("list_topics")
            .paginate()
            .search("Topics[].TopicArn")
        ],
        "aws_cloudwatch_log_group": [
            each["logGroupName"]
            for each in cloud.client("logs").describe_log_groups(logGroupNamePrefix=name)["logGroups"]
        ],
        "aws_iam_user": [each["UserName"] for each in cloud.client("iam").list_users(MaxItems=1000)["Users"]],
        "aws_security_group": [
            each["GroupName"] for each in cloud.client("ec2").describe_security_groups()["SecurityGroups"]
        ],
    }
    in_cloud = {(kind, each) for kind, names in made.items() for each in names if each.startswith(name)}
    stored = cloud.stored()
    in_state = {
        (resource["type"], f"{name}{each['index_key']}")
        for resource in json.loads(stored[name])["resources"]
        for each in resource["instances"]
    }
    assert in_cloud == in_state and 0 < len(in_cloud) < 100
    assert f"{name}.tflock" not in stored and not (workspace / "errored.tfstate").exists()
    assert events(transcript, "apply_ended")[0]["without_controller"]
