"""Which engine runs, where it gets its providers, and the lock file that it sees."""

import re
from collections.abc import Mapping

from executor.policy import Policy
from executor.policy.terraform.patterns import provider_addresses, provider_listed
from executor.policy.terraform.rules import Engine
from executor.terraform.container import Folder, TerraformContainer
from executor.terraform.gate import MIRROR, STORE
from executor.terraform.lock_file import Locked, entries, without_hashes
from executor.terraform.memory import Memory
from executor.terraform.output import Output, failure
from executor.terraform.provider_store import installation

_SOUGHT = re.compile(
    r"^- (?:Finding (?:latest version of )?|Reusing previous version of )([\w./:-]+?)"
    r'(?: versions matching "(.*)")?'
    r"(?:\.\.\.| from the dependency lock file)$",
    re.MULTILINE,
)


def choose_engine(policy: Policy, root: Folder, lock: bytes) -> Engine:
    if chosen := policy.layers[0].terraform.engine:
        return chosen
    tofu_files = any(file.path.endswith((".tofu", ".tofu.json")) for file in root.files)
    return "tofu" if tofu_files or b'"registry.opentofu.org/' in lock else "terraform"


class Providers:
    """A folder's Terraform installs only from the image and the store, and so never downloads."""

    def __init__(self, container: TerraformContainer, policy: Policy, memory: Memory) -> None:
        self._container, self._policy, self._store, self._bundled = (
            container,
            policy,
            memory.store,
            memory.bundled,
        )
        if not self._bundled:
            self._bundled.update(name[:-1] for name in container.names_below(MIRROR) if name.count("/") == 4)

    def settings(self) -> bytes:
        stored = [f"{STORE}/providers"] * ("providers/" in self._container.names_below(STORE, depth=1))
        return installation([MIRROR, *stored], None)

    def unhashed(self, lock: bytes) -> bytes:
        """The image's builds have checksums of their own. Any other misfit stays, to be refused."""
        known = self._store.hashes()

        def is_verified(entry: Locked) -> bool:
            return entry.name in self._bundled or not set(entry.hashes).isdisjoint(known.get(entry.name, ()))

        return without_hashes(lock, is_verified)

    def verify(self, users_lock: bytes, chosen: bytes) -> None:
        """Terraform passes over an archive's checksum when the provider is unpacked, as stored ones are."""
        known, names = self._store.hashes(), {entry.name for entry in entries(chosen)} - self._bundled
        for entry in entries(users_lock):
            stored = known.get(entry.name, []) if entry.name in names and entry.hashes else []
            if any(each.startswith("zh:") for each in stored) and set(stored).isdisjoint(entry.hashes):
                raise failure(
                    f"{entry.address} {entry.version} matches no checksum in the lock file. The user should "
                    "find out which of the two was changed."
                )

    def fetch_missing(
        self, engine: Engine, init: Output, lock: bytes, upgrade: bool, env: Mapping[str, str]
    ) -> bool:
        """Only `init` knows all that is needed, by the state too. Returns whether it is worth another try."""
        versions, wanted = {} if upgrade else {each.address: each.version for each in entries(lock)}, {}
        for name, constraint in _SOUGHT.findall(init.stdout):
            address = provider_addresses(name)[-1 if engine == "tofu" else 0]
            is_listed = all(
                provider_listed(each.terraform.providers, address) for each in self._policy.layers
            )
            is_missing = init.exit_code and re.search(rf"{re.escape(name)}(?![\w-])", init.stderr)
            if is_listed and (upgrade or is_missing) and self._store.has_a_source(address):
                wanted[address] = versions.get(address, constraint)
        if wanted:
            self._store.fetch(engine, wanted, env)
        return bool(wanted)

    def advice(self) -> str:
        have = {
            " ".join(name.partition("/")[2].rsplit("/", 1))
            for name in (*self._bundled, *self._store.hashes())
        }
        return (
            f"The sandbox has {', '.join(sorted(have))}; `init -upgrade` picks these over locked versions. "
            "Any other provider needs its registry's hosts in the policy's network.terraform, or a folder in "
            "terraform.mirrors."
        )
