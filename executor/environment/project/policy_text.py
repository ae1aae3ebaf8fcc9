"""A project's needs as a policy that a person can read and change."""

import os
import re
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

import yaml

from executor.environment.project.needs import Needs
from executor.policy.schema import VERSION, Environment
from executor.text import one_line

_Item = TypeVar("_Item")
_WIDTH = 100
_COMMENTS = {
    "packages": "from Debian",
    "toolchains": "from conda-forge",
    "indexes": "as your own settings name them; only the set-up step reaches them",
    "inputs": "it runs again when the dependencies in these change",
    "shadow": "the sandbox has its own",
    "roots": "the state that each folder uses",
    "ask": "a person sees each plan before it is applied",
}


def policy_text(project: str, base: str, parts: list[Needs]) -> str:
    """`base` is the policy to extend."""

    def joined(field: str) -> list[Any]:
        return _unique(item for needs in parts for item in getattr(needs, field))

    setup = {key: joined(key) for key in ("indexes", "run", "inputs")}
    environment = {
        "packages": joined("packages"),
        "toolchains": joined("toolchains"),
        "setup": setup,
        "shadow": [each for each in joined("shadow") if each not in Environment().shadow],
        "variables": {name: value for needs in parts for name, value in needs.variables.items()},
        "test": " && ".join(needs.test for needs in parts if needs.test),
    }
    limits: dict[str, Any] = {"command_seconds": 300, "max_command_seconds": 3600}
    if any(needs.compiles for needs in parts):
        limits |= {
            "command_seconds": 1200,
            "memory": "6g",
            "tmp": "3g",
            "cpus": min(os.cpu_count() or 2, 8),
            "processes": 2048,
        }
    document = {
        "version": VERSION,
        "extends": _unique([base, *joined("rule_sets")]),
        "environment": environment,
        "terraform": {key: value for needs in parts for key, value in needs.terraform.items()},
        "network": {"terraform": joined("terraform_hosts")},
        # An operator's own policy keeps the limits that it has.
        "limits": {} if os.path.isabs(base) else limits,
    }
    heading = (
        f"The policy for {project}: "
        f"{', '.join(needs.title for needs in parts if needs.name) or 'no toolchain'}."
    )
    comments = [heading, "`executor init` wrote it. It is yours to change.", *joined("remarks")]
    return "".join(
        f"{line}\n" for line in (*(f"# {one_line(each)}" for each in comments), *_lines(document, ""))
    )


def with_approved(text: str, rules: Iterable[str]) -> str:
    """A policy's text with these added to `approved`. Its comments and layout stay."""
    earlier = (yaml.safe_load(text) or {}).get("approved") or []
    rest = re.sub(r"^approved:.*\n?(?:[ \t-].*\n?)*", "", text, flags=re.MULTILINE)
    approved = _unique([*([earlier] if isinstance(earlier, str) else earlier), *rules])
    return "\n".join([rest.rstrip(), *_lines({"approved": approved}, ""), ""])


def _unique(items: Iterable[_Item]) -> list[_Item]:
    return list(dict.fromkeys(items))


def _lines(section: dict[str, Any], indent: str) -> Iterator[str]:
    for key, value in section.items():
        comment = f"  # {_COMMENTS[key]}" if key in _COMMENTS else ""
        if isinstance(value, dict) and key not in ("variables", "limits"):
            if inner := list(_lines(value, indent + "  ")):
                yield from (f"{indent}{key}:", *inner)
        elif isinstance(value, list | dict) and value and (key == "run" or len(_inline(value)) > _WIDTH):
            yield f"{indent}{key}:{comment}"
            items = (
                [f"{name}: {_scalar(each)}" for name, each in value.items()]
                if isinstance(value, dict)
                else [f"- {_scalar(each)}" for each in value]
            )
            yield from (f"{indent}  {item}" for item in items)
        elif value:
            yield f"{indent}{key}: {_scalar(value)}{comment}"


def _scalar(value: object) -> str:
    if not isinstance(value, str):
        return _inline(value)
    return yaml.safe_dump([value], width=2**30, default_style=None if value.isprintable() else '"')[
        2:
    ].rstrip("\n")


def _inline(value: object) -> str:
    return yaml.safe_dump([value], default_flow_style=True, sort_keys=False, width=2**30).strip()[1:-1]
