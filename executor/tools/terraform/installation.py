"""Where Terraform gets its providers, and the lock file that it sees in the sandbox."""

import json
import re
from collections.abc import Collection

from executor.policy import Policy
from executor.policy.terraform.rules import Engine
from executor.tools.call import Call
from executor.tools.run import Run
from executor.tools.terraform.container import Container, Folder
from executor.tools.terraform.gate import MIRROR

LOCK_FILE = ".terraform.lock.hcl"
QUIET = {"TF_IN_AUTOMATION": "1", "TF_INPUT": "0", "CHECKPOINT_DISABLE": "1", "GIT_TERMINAL_PROMPT": "0"}
_LOCK_ENTRY = re.compile(rb'(provider\s+"([^"]+)"\s*\{[^}]*?)hashes\s*=\s*\[[^\]]*\]')


def _mirror_listing(run: Run) -> list[str]:
    return []


def mirrored(container: Container, call: Call) -> list[str]:
    """The addresses of the providers in the image."""
    addresses = call.run.service(_mirror_listing)
    if not addresses:
        names = container.request("list", path=MIRROR, depth=3, max_entries=10_000, skip=[])[0]["names"]
        addresses += [name.rstrip("/") for name in names if name.count("/") == 3]
    return addresses


def settings(container: Container, call: Call) -> bytes:
    """Terraform's CLI configuration. Naming the sources also stops it from trusting `terraform.d`."""
    # Asking a registry that cannot be reached is an error, even for a provider that the mirror has.
    offline = [
        address
        for address in mirrored(container, call)
        if call.policy.check_host(address.split("/")[0], 443, "terraform").verdict != "allow"
    ]
    return (
        "provider_installation {\n"
        f'  filesystem_mirror {{ path = "{MIRROR}" }}\n'
        f"  direct {{ exclude = {json.dumps(offline)} }}\n"
        "}\n"
    ).encode()


def users_lock(container: Container, folder: str) -> bytes:
    real = container.resolve(f"{folder}/{LOCK_FILE}")
    return (real and container.read(real)) or b""


def without_hashes(lock: bytes, providers: Collection[str]) -> bytes:
    """The image's builds of a provider have other checksums than a registry's. Versions stay pinned."""
    return _LOCK_ENTRY.sub(
        lambda entry: entry[1] if entry[2].decode("latin-1") in providers else entry[0], lock
    )


def choose_engine(policy: Policy, root: Folder, lock: bytes) -> Engine:
    if chosen := policy.layers[0].terraform.engine:
        return chosen
    tofu_files = any(file.path.endswith((".tofu", ".tofu.json")) for file in root.files)
    return "tofu" if tofu_files or b'"registry.opentofu.org/' in lock else "terraform"
