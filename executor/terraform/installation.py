"""Which engine runs, where it gets its providers, and the lock file that it sees."""

import json
import posixpath
import re

from executor.policy import Policy
from executor.policy.terraform.rules import Engine
from executor.terraform.container import Folder, TerraformContainer
from executor.terraform.gate import MIRROR

_LOCK_ENTRY = re.compile(rb'(provider\s+"([^"]+)"\s*\{[^{}]*?)hashes\s*=\s*\[[^\[\]]*\]')


def choose_engine(policy: Policy, root: Folder, lock: bytes) -> Engine:
    if chosen := policy.layers[0].terraform.engine:
        return chosen
    tofu_files = any(file.path.endswith((".tofu", ".tofu.json")) for file in root.files)
    return "tofu" if tofu_files or b'"registry.opentofu.org/' in lock else "terraform"


class Providers:
    def __init__(self, container: TerraformContainer, policy: Policy, mirrored: dict[str, str]) -> None:
        self._policy, self._mirrored = policy, mirrored
        if not self._mirrored:
            names = container.names_below(MIRROR)
            self._mirrored.update(posixpath.split(name[:-1]) for name in names if name.count("/") == 4)

    def settings(self) -> bytes:
        """Terraform's CLI configuration. Naming the sources also stops it from trusting `terraform.d`."""
        # Asking a registry that cannot be reached is an error, even for a provider that the mirror has.
        offline = [
            address
            for address in self._mirrored
            if self._policy.check_host(address.split("/")[0], 443, "terraform").verdict != "allow"
        ]
        return (
            "provider_installation {\n"
            f'  filesystem_mirror {{ path = "{MIRROR}" }}\n'
            f"  direct {{ exclude = {json.dumps(offline)} }}\n"
            "}\n"
        ).encode()

    def unhashed(self, lock: bytes) -> bytes:
        """The image's builds of a provider have other checksums than a registry's. Versions stay pinned."""
        return _LOCK_ENTRY.sub(
            lambda entry: entry[1] if entry[2].decode("latin-1") in self._mirrored else entry[0], lock
        )

    def advice(self) -> str:
        have = {f"{address.partition('/')[2]} {version}" for address, version in self._mirrored.items()}
        return (
            f"The sandbox has {', '.join(sorted(have))}; `init -upgrade` picks these over locked versions. "
            "Any other provider needs its registry's hosts in the policy's network.terraform."
        )
