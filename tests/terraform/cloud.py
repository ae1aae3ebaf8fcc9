"""AWS on loopback: moto, and the real provider from conda-forge."""

import asyncio
import logging
import shutil
from contextlib import contextmanager

import botocore.session
import rattler
from moto.server import ThreadedMotoServer

from executor.locations import default_cache_dir

PROVIDER = "terraform-provider-aws=6.46"
REGION = "eu-west-1"
# With an account's id, S3 Control would put it in front of moto's address.
PROVIDER_BLOCK = f"""provider "aws" {{
  region                      = "{REGION}"
  skip_requesting_account_id  = true
  skip_credentials_validation = true
}}
"""
KEYS = {"AWS_ACCESS_KEY_ID": "moto-access-key", "AWS_SECRET_ACCESS_KEY": "moto-secret-key"}


def aws_mirror():
    folder = default_cache_dir() / "tests" / PROVIDER
    if not (folder / "mirror").exists():
        records = asyncio.run(
            rattler.solve(["conda-forge"], [PROVIDER], virtual_packages=rattler.VirtualPackage.detect())
        )
        records = [each for each in records if each.name.normalized.endswith("aws")]
        asyncio.run(rattler.install(records, folder / "prefix", show_progress=False))
        binary = max(
            (path for path in folder.rglob("terraform-provider-aws*") if path.is_file()),
            key=lambda p: p.stat().st_size,
        )
        for host in ("registry.terraform.io", "registry.opentofu.org"):
            place = folder / "new" / host / "hashicorp/aws" / str(records[0].version) / "linux_amd64"
            place.mkdir(parents=True, exist_ok=True)
            (place / binary.name).hardlink_to(binary.resolve())
        (folder / "new").rename(folder / "mirror")
        shutil.rmtree(folder / "prefix")
    return folder / "mirror"


class Cloud:
    def __init__(self, port):
        self.url = f"http://127.0.0.1:{port}"
        self.variables = {"AWS_ENDPOINT_URL": self.url, "AWS_EC2_METADATA_DISABLED": "true"}
        self.policy = {
            "version": 1,
            "extends": ["terraform", "aws"],
            "network": {"terraform": [f"127.0.0.1:{port}"]},
            "secrets": [{"env": name, "to": ["terraform"]} for name in KEYS],
            "terraform": {
                "backends": ["s3"],
                "mirrors": [str(aws_mirror())],
                "environment": self.variables,
                "allow": [{"type": "aws_*"}],
            },
        }
        self.client("s3").create_bucket(
            Bucket="acme-state", CreateBucketConfiguration={"LocationConstraint": REGION}
        )

    def client(self, service):
        keys = {name.lower(): value for name, value in KEYS.items()}
        return botocore.session.Session().create_client(service, REGION, endpoint_url=self.url, **keys)

    def preamble(self, key):
        return (
            f'terraform {{\n backend "s3" {{\n  bucket = "acme-state"\n  key = "{key}"\n'
            f'  region = "{REGION}"\n  use_lockfile = true\n }}\n}}\n'
        ) + PROVIDER_BLOCK

    def stored(self):
        s3 = self.client("s3")
        keys = [each["Key"] for each in s3.list_objects_v2(Bucket="acme-state").get("Contents", ())]
        return {key: s3.get_object(Bucket="acme-state", Key=key)["Body"].read() for key in keys}


@contextmanager
def running_cloud():
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    try:
        yield Cloud(server.get_host_and_port()[1])
    finally:
        server.stop()
