"""Finds a policy, merges what it extends, puts it under the machine's ceiling and runs its tests."""

import os
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec import structs

from executor.errors import PolicyError
from executor.policy import decision
from executor.policy.commands.launches import LaunchDecision
from executor.policy.examples import ExampleResult, run_examples
from executor.policy.files import STATE_PATTERNS
from executor.policy.policy import Policy
from executor.policy.reader import read_policy_file, read_policy_text, suggestion
from executor.policy.schema import FOLLOWING_LIMITS, SHIPPED, Document, Environment
from executor.resources import POLICIES

__all__ = ["LaunchDecision", "Policy", "extended", "load_policy", "shipped_names", "try_policy"]

MACHINE_POLICY = Path(decision.MACHINE_POLICY)
MAX_EXTENDS_DEPTH = 32
_CAPS = frozenset({"max_changes", "max_deletes"})


def shipped_names() -> list[str]:
    return sorted(path.stem for path in POLICIES.glob("*.yaml"))


def load_policy(name_or_path: str | os.PathLike[str]) -> Policy:
    """Load a shipped policy by name, or a policy file. Raises PolicyError if it or a test of it is wrong."""
    families = [_Family(_locate(name_or_path, Path()))]
    if _machine_policy_exists():
        families.append(_Family(MACHINE_POLICY))
    for family in families:
        # The project's own suite runs the shipped policies' tests, which keeps them off the start-up path.
        failures = [each.describe() for each in family.outcomes(shipped=False) if not each.passed]
        if failures:
            raise PolicyError("\n".join([*failures[:10], "Correct the rule or the test."]))
    layers = [family.document() for family in families]
    for ceiling, family in zip(layers[1:], families[1:], strict=True):
        own, stated = layers[0].limits, family.merged().get("limits", {})
        capped = {name: min(getattr(own, name), getattr(ceiling.limits, name)) for name in stated}
        layers[0] = structs.replace(layers[0], limits=structs.replace(own, **capped))
    for path in (path for layer in layers for path in layer.terraform.rego):
        if not os.path.exists(path):
            raise PolicyError(
                f"{path}, under terraform.rego, does not exist. Correct it, from the policy's folder."
            )
    files = list(dict.fromkeys(path for family in families for path in (*family.files, *family.named)))
    return Policy(_label(families[0].root, short=True), layers, files)


def try_policy(name_or_path: str | os.PathLike[str]) -> tuple[Policy, list[ExampleResult]]:
    """The policy on its own, and the outcome of every test in it and in the files that it extends."""
    family = _Family(_locate(name_or_path, Path()))
    policy = Policy(_label(family.root, short=True), (family.document(),), tuple(family.files))
    return policy, family.outcomes(shipped=_is_shipped(family.root))


@cache
def shipped_set(name: str) -> Document:
    return _Family(POLICIES / f"{name}.yaml").document()


def extended(policy: Policy, text: str) -> Policy:
    """A policy that is given as text, under the same ceiling."""
    return Policy(policy.name, (_Family(Path("the draft"), text.encode()).document(), *policy.layers[1:]), ())


def _machine_policy_exists() -> bool:
    try:
        MACHINE_POLICY.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return False
    except OSError as error:  # A ceiling that cannot be seen must not count as no ceiling.
        raise PolicyError(f"Cannot read {MACHINE_POLICY}: {error.strerror}. Make it readable.") from error
    return True


def _is_shipped(path: Path) -> bool:
    return path.parent == POLICIES.resolve()


def _label(path: Path, *, short: bool = False) -> str:
    if not _is_shipped(path):
        return str(path)
    return path.stem if short else SHIPPED + path.name


def _locate(reference: str | os.PathLike[str], folder: Path, where: str = "") -> Path:
    """A shipped name wins over a file of that name, which the agent could have written."""
    text = os.fspath(reference)
    if isinstance(reference, str) and "/" not in text and os.path.isfile(POLICIES / f"{text}.yaml"):
        return (POLICIES / f"{text}.yaml").resolve()
    path = folder / os.path.expanduser(text)
    if os.path.isdir(path):
        raise PolicyError(f"{where}{path} is a folder. Name a policy file, or a shipped policy.")
    if os.path.exists(path):
        return path.absolute()
    if "/" in text or "." in text:
        raise PolicyError(f"{where}The policy file {path} does not exist. Check the path.")
    raise PolicyError(
        f"{where}No shipped policy or file is called `{text}`. {suggestion(text, shipped_names())}"
    )


class _Family:
    """A policy file with everything that it extends."""

    def __init__(self, root: Path, text: bytes | None = None) -> None:
        """`text` stands for the root's content."""
        self.root, self._text = Path(os.path.realpath(root)), text
        self.named = [root]
        """Each file as it was named, since a link to one must be protected as well."""
        self.files: dict[Path, dict[str, Any]] = {}
        self._lineages: dict[Path, list[Path]] = {}
        self._read(self.root, ())

    def _read(self, path: Path, children: tuple[Path, ...]) -> list[Path]:
        """The file's ancestors, each once and after its own parents, and then the file."""
        if path not in self._lineages:
            if self._text and not children:
                data, origins = read_policy_text(self._text, path.name, path.parent)
            else:
                data, origins = read_policy_file(path, _label(path))
            lineage: list[Path] = []
            chain = (*children, path)
            for reference in data.pop("extends", ()):
                where = f"{origins['extends']}: "
                self.named.append(_locate(reference, path.parent, where))
                parent = self.named[-1].resolve()
                if parent in chain or len(chain) > MAX_EXTENDS_DEPTH:
                    steps = " -> ".join(each.name for each in (*chain, parent))
                    fault = "forms a cycle" if parent in chain else "goes too deep"
                    raise PolicyError(f"{where}`extends` {fault}: {steps}. Remove one of these steps.")
                lineage += self._read(parent, chain)
            self.files[path] = data
            self._lineages[path] = [*dict.fromkeys(lineage), path]
        return self._lineages[path]

    def merged(self, path: Path | None = None) -> dict[str, Any]:
        lineage = self._lineages[path or self.root]
        data: dict[str, Any] = {}
        for member in lineage:
            data = _merge(data, self.files[member])
        # A parent's tests describe the parent, and a child may well be stricter.
        data["tests"] = self.files[lineage[-1]].get("tests", [])
        if data.get("environment", {}).get("shadow"):  # A list adds to the default; an empty one drops it.
            data = _merge({"environment": {"shadow": list(Environment().shadow)}}, data)
        if limits := data.get("limits"):
            data["limits"] = {
                name: limits[by] for name, by in FOLLOWING_LIMITS.items() if by in limits
            } | limits
        sets = {member.stem for member in lineage if _is_shipped(member)}
        exposed = [rule["path"] for rule in data.get("files", {}).get("expose", ())]
        data["files"] = {
            key: [
                _excepting(rule, exposed if key == "hidden" else [])
                for rule in rules
                if rule.get("unless") not in sets
            ]
            for key, rules in data.get("files", {}).items()
        }
        return _merge(data, _state_protection())

    def document(self, path: Path | None = None) -> Document:
        return msgspec.convert(self.merged(path), Document, strict=False)

    def outcomes(self, *, shipped: bool) -> list[ExampleResult]:
        return [
            outcome
            for path, data in self.files.items()
            if data.get("tests") and (shipped or not _is_shipped(path))
            for outcome in run_examples(Policy(str(path), (self.document(path),), ()))
        ]


def _merge(parent: dict[str, Any], child: dict[str, Any]) -> dict[str, Any]:
    merged = parent | child
    for key in parent.keys() & child.keys():
        if isinstance(child[key], dict):
            merged[key] = _merge(parent[key], child[key])
        elif isinstance(child[key], list):
            merged[key] = parent[key] + child[key]
        elif key in _CAPS:
            merged[key] = min(parent[key], child[key], key=float)
    return merged


def _excepting(rule: dict[str, Any], exposed: list[str]) -> dict[str, Any]:
    """Only what a shipped set hides can be exposed. An operator's own rule means what it says."""
    if not exposed or not rule["origin"].startswith(SHIPPED):
        return rule
    return rule | {"except": [*rule.get("except", ()), *exposed]}


def _state_protection() -> dict[str, Any]:
    """Every policy has this. State holds secrets in the clear, and losing it orphans real infrastructure."""
    reason = "It is Terraform's state, which only the terraform tool may use."
    rules = [{"path": pattern, "reason": reason, "origin": "built in"} for pattern in STATE_PATTERNS]
    return {"files": {"hidden": rules}}
