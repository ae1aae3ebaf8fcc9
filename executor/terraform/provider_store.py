"""Providers are fetched once, into a volume that Terraform's container has read-only."""

import hashlib
import json
import os
import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from pathlib import Path

import msgspec
from docker.errors import NotFound
from msgspec import structs

from executor import progress
from executor.environment import mount_source
from executor.locks import exclusive
from executor.network.gateway import Gateway
from executor.policy.hosts import split_port
from executor.policy.terraform.rules import Engine
from executor.sandbox.container import Container
from executor.sandbox.engine import engine_errors
from executor.sandbox.types import Mount
from executor.sandbox.volumes import prepare_volume
from executor.terraform.gate import ENGINES, MIRROR, STORE
from executor.terraform.helpers import Helpers, put, run
from executor.terraform.lock_file import entries
from executor.terraform.output import failure
from executor.workspace.slots import shared_volume

_FETCH_SECONDS = 1800
# A version appears under its name only once it is whole.
_KEEP = """cd /workspace; set -e
for fetched in incoming/providers/*/*/*/*; do
  kept=providers/${fetched#incoming/providers/}
  [ -e "$kept" ] && continue
  rm -rf whole; mkdir -p "${kept%/*}"
  if [ -n "$(find "$fetched" -type l)" ]; then cp -rL "$fetched" whole; else mv "$fetched" whole; fi
  chmod -R a+rX whole; sync -f whole; mv whole "$kept"
done
rm -rf incoming
"""


def installation(mirrors: list[str], excluded: list[str] | None) -> bytes:
    """Terraform's CLI configuration. Naming the sources also stops it from trusting `terraform.d`."""
    sources = [f"filesystem_mirror {{ path = {json.dumps(path)} }}" for path in mirrors]
    sources += [] if excluded is None else [f"direct {{ exclude = {json.dumps(excluded)} }}"]
    return "\n".join(["provider_installation {", *sources, "}", ""]).encode()


class ProviderStore:
    def __init__(self, helpers: Helpers) -> None:
        """What came from a mirror is kept apart from what a policy without that mirror gets."""
        self._helpers, blueprint = helpers, helpers.blueprint
        named = helpers.policy.layers[0].terraform.mirrors
        self._mirrors = [mount_source(path, helpers.root, "terraform.mirrors") for path in named]
        self._folder, self._volume, self._labels = shared_volume(
            Path(blueprint.state_dir), "providers", blueprint.owner, self._mirrors
        )
        self._index = self._folder / "hashes.json"

    def mount(self) -> Mount:
        client = self._helpers.client
        with exclusive(self._folder / "making.lock"), engine_errors("make a volume for providers"):
            try:
                client.inspect_volume(self._volume)
            except NotFound:
                self._index.unlink(missing_ok=True)
                prepare_volume(
                    client, structs.replace(self._helpers.blueprint, volume=self._volume), self._labels
                )
        os.utime(self._folder)
        return Mount(STORE, self._volume, "volume")

    def hashes(self) -> dict[str, list[str]]:
        """By address and version: the checksums that its source gave for each stored provider."""
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode(self._index.read_bytes(), type=dict[str, list[str]])
        return {}

    def has_a_source(self, address: str) -> bool:
        host, port = split_port(address.split("/")[0])
        reaches = self._helpers.policy.check_host(host, int(port or 443), "terraform").verdict == "allow"
        return reaches or self._is_mirrored(address)

    def fetch(self, engine: Engine, wanted: Mapping[str, str], env: Mapping[str, str]) -> None:
        """`wanted` has each address with its version constraint. Terraform checks a registry's signatures."""
        helpers = self._helpers
        gateway = Gateway(helpers.policy, helpers.log, "terraform")
        mounts = tuple(
            Mount(f"/opt/executor/mirrors/{number}", path) for number, path in enumerate(self._mirrors)
        )
        blueprint = structs.replace(helpers.blueprint, volume=self._volume, mounts=mounts, exec_gate=False)
        required = {
            f"p{number}": {"source": address} | ({"version": constraint} if constraint else {})
            for number, (address, constraint) in enumerate(wanted.items())
        }
        sources = [MIRROR, "/workspace/providers", *(mount.target for mount in mounts)]
        progress.step(f"Fetching {', '.join(wanted)}")
        with (
            exclusive(self._folder / "fetching.lock"),
            closing(Container(helpers.client, blueprint)) as container,
        ):
            helpers.announce("providers", container)
            gateway.attach(container.channel)
            put(
                container,
                "/tmp/fetch/main.tf.json",
                json.dumps({"terraform": {"required_providers": required}}).encode(),
            )
            put(container, "/tmp/settings.tfrc", installation(sources, [*filter(self._is_mirrored, wanted)]))
            own = {"TF_CLI_CONFIG_FILE": "/tmp/settings.tfrc", "TF_DATA_DIR": "/workspace/incoming"}
            init = shlex.join(
                [f"{ENGINES}/{engine}", "-chdir=/tmp/fetch", "init", "-input=false", "-no-color"]
            )
            self._run(
                container,
                f"rm -rf incoming; mkdir -p providers; {init} >/dev/null",
                {**gateway.env, **env, **own},
            )
            lock = self._run(container, "cat /tmp/fetch/.terraform.lock.hcl")
            fetched = {
                each.name: [*each.hashes, *self._zip_hashes(each.address, each.version)]
                for each in entries(lock)
            }
            self._index.with_suffix(".new").write_bytes(msgspec.json.encode(fetched | self.hashes()))
            self._index.with_suffix(".new").replace(self._index)
            self._run(container, _KEEP)
        progress.clear()

    def _run(self, container: Container, script: str, env: Mapping[str, str] | None = None) -> bytes:
        done = run(container, script, _FETCH_SECONDS, env)
        if done.exit_code or done.stopped:
            cause = {"disk": "The engine's disk is nearly full.", "timeout": "It timed out."}.get(
                done.stopped or ""
            )
            raise failure(
                f"The providers cannot be fetched. {cause or done.head.decode(errors='replace').strip()}"
            )
        return done.head

    def _is_mirrored(self, address: str) -> bool:
        return any(Path(mirror, address).is_dir() for mirror in self._mirrors)

    def _zip_hashes(self, address: str, version: str) -> Iterator[str]:
        """A lock file made on another platform knows a packed provider only by these."""
        for mirror in self._mirrors:
            for archive in Path(mirror, address).glob(f"*_{re.sub('[*?/[]', '', version)}_linux_*.zip"):
                with archive.open("rb") as file:
                    yield f"zh:{hashlib.file_digest(file, 'sha256').hexdigest()}"
