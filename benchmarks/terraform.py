"""What the checks add to Terraform's own time, with the real AWS provider against moto; and the rules' speed.

python -m benchmarks.terraform
"""

import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import msgspec

from executor import Executor
from executor.policy.terraform.rules import TerraformRules
from executor.policy.terraform.verdicts import check_plan
from executor.sandbox.engine import connect
from executor.sandbox.image import ensure_image
from executor.terraform.gate import ENGINES
from executor.workspace.slots import prune_copies
from tests.terraform.cloud import KEYS, aws_mirror, running_cloud

ROUNDS = 3
KINDS = {
    "aws_s3_bucket": "bucket",
    "aws_sns_topic": "name",
    "aws_iam_user": "name",
    "aws_security_group": "name",
}
STEPS = (
    "terraform plan -out=plan && terraform show -json plan && terraform state pull && terraform apply plan"
)


def resources(name):
    return "".join(
        f'resource "{kind}" "{name}" {{\n count = 5\n {key} = "{name}-${{count.index}}"\n}}\n'
        for kind, key in KINDS.items()
    )


def timed(function, *arguments, **options):
    started = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - started


def docker(*words):
    return subprocess.run(["docker", *words], check=True, capture_output=True, text=True).stdout.strip()


def applies(cloud, scratch):
    """Each round adds 20 resources to a new state, in a folder that is initialized."""
    (scratch / "policy.yaml").write_text(json.dumps(cloud.policy))
    for side in ("ours", "bare"):
        for number in range(ROUNDS):
            (folder := scratch / side / str(number)).mkdir(parents=True)
            (folder / "main.tf").write_text(cloud.preamble(f"{side}{number}") + resources(f"{side}{number}"))
    os.environ.update(KEYS)
    variables = (
        KEYS | cloud.variables | {"CHECKPOINT_DISABLE": "1", "HOME": "/tmp", "PATH": f"{ENGINES}:/usr/bin"}
    )
    options = [f"--env={name}={value}" for name, value in variables.items()]
    options += [f"--user={os.getuid()}", f"--volume={scratch}/bare:/w", f"--volume={aws_mirror()}:/mirror:ro"]
    bare = docker(
        "run", "-d", "--rm", "--network=host", *options, ensure_image(connect()).tag, "sleep", "3600"
    )
    try:
        with Executor(scratch / "ours", scratch / "policy.yaml", state_dir=scratch / "state") as executor:

            def ours(number, action):
                result = executor.call("terraform", action=action, dir=str(number))
                assert result.ok, result.output

            for number in range(ROUNDS):
                shell = ("exec", f"--workdir=/w/{number}", bare, "bash", "-c")
                yield (
                    timed(ours, number, "init"),
                    timed(docker, *shell, "terraform init -plugin-dir=/mirror"),
                    timed(ours, number, "apply"),
                    timed(docker, *shell, STEPS),
                )
    finally:
        docker("kill", bare)
        prune_copies(connect(), scratch / "state", 0)


def judging(types):
    """50 rules with conditions, and 5,000 resources of so many types, each with 25 attributes."""
    conditions = [
        "after.ingress.exists(rule, '0.0.0.0/%d' in rule.cidr_blocks)",
        "!('Owner' in after.tags) || after.tags.Team == 'team%d'",
        "after.size > 9%d",
        "region == 'north-%d'",
        "after.name.startsWith('legacy%d')",
    ]
    deny = [
        {"type": f"t{number // 5 % types}", "when": conditions[number % 5] % number} for number in range(50)
    ]
    layers = [msgspec.convert({"allow": [{}], "deny": deny}, TerraformRules)]

    def resource(number):
        after = {f"other{each}": f"value {number}" for each in range(20)} | {
            "name": f"name-{number}",
            "size": number % 7,
            "region": "eu-west-1",
            "tags": {"Owner": "web", "Team": "web", "Name": str(number)},
            "ingress": [{"cidr_blocks": [f"10.{number % 200}.0.0/16"], "port": 443}],
        }
        change = {"actions": ["create"], "after": after, "after_unknown": {"id": True, "arn": True}}
        return {"address": f"t{number % types}.a[{number}]", "type": f"t{number % types}", "change": change}

    plan = json.dumps({"resource_changes": list(map(resource, range(5000)))}).encode()
    started = time.perf_counter()
    assert check_plan(layers, plan).verdict == "allow"
    return time.perf_counter() - started


def main():
    for types in (10, 1):
        print(f"50 rules, 5,000 resources of {types} types: {judging(types):.2f} s")
    with tempfile.TemporaryDirectory() as scratch, running_cloud() as cloud:
        rounds = list(applies(cloud, Path(scratch)))
    print(f"The first init, with the provider's fetch: {rounds[0][0]:.1f} s")
    for name, seconds in zip(
        ("init", "bare init", "plan and apply", "bare"), zip(*rounds, strict=True), strict=True
    ):
        print(f"{name:15} {statistics.median(seconds):.1f} s")


if __name__ == "__main__":
    main()
