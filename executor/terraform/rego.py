"""Runs a team's conftest policies on a plan, in a container with no network and no credentials."""

from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct, structs

from executor import progress
from executor.policy.decision import Decision, Verdict, from_layer
from executor.policy.terraform.values import without
from executor.sandbox.container import Container
from executor.sandbox.engine import engine_errors
from executor.sandbox.image import ensure_image
from executor.terraform.helpers import Helpers, put, run
from executor.workspace.slots import throwaway_container

_RULE = "terraform.rego"
_SECONDS = 300
_DATA = (".json", ".yaml", ".yml")
_PIECE_BYTES = 32 << 20


class _Violation(Struct):
    msg: str


class _Namespace(Struct):
    successes: int = 0
    failures: list[_Violation] = []
    warnings: list[_Violation] = []
    exceptions: list[_Violation] = []


def judge_with_rego(helpers: Helpers, plan_json: str, secrets: set[str]) -> list[Decision]:
    """The policies see sensitive values, or a mark would hide one from them. No message shows any."""
    layers = [layer.terraform.rego for layer in helpers.policy.layers]
    if not any(layers):
        return []
    with engine_errors("get conftest's image"):
        image = ensure_image(helpers.client, toolchains=["conftest"])
    progress.clear()
    memory = helpers.policy.limits.terraform_memory
    blueprint = structs.replace(
        helpers.blueprint, image=image.digest, mounts=(), exec_gate=False, memory=memory
    )
    with throwaway_container(helpers.client, blueprint, {}) as (_, container):
        helpers.announce("rego", container)
        plan = plan_json.encode()
        for start in range(0, len(plan), _PIECE_BYTES):
            put(container, f"/tmp/plan/{start:012}", plan[start : start + _PIECE_BYTES])
        return [
            from_layer(position, Decision(verdict, "Rego", without(secrets, message), _RULE))
            for position, paths in enumerate(layers)
            for verdict, message in (_conftest(container, f"/tmp/{position}", paths) if paths else ())
        ]


def _conftest(container: Container, folder: str, paths: tuple[str, ...]) -> list[tuple[Verdict, str]]:
    try:
        flags = " ".join(_upload(container, folder, paths))
    except OSError as error:
        return [("deny", f"The policies cannot be read ({error}). The user must correct {_RULE}.")]
    complaints = []
    for version in ("v1", "v0"):
        command = (
            f"conftest test --no-color --no-fail -o json --parser json --rego-version {version} {flags} -"
        )
        done = run(container, f"cd {folder} && cat /tmp/plan/* | {command}", _SECONDS)
        try:
            # What `print` and `trace` write comes first.
            results = msgspec.json.decode(done.head[done.head.rfind(b"\n[") + 1 :], type=list[_Namespace])
        except msgspec.DecodeError:
            complaints.append(done.head.decode(errors="replace").strip() or f"it took over {_SECONDS} s")
            continue
        if not any(each.successes or each.failures or each.warnings or each.exceptions for each in results):
            return [("deny", f"No `deny` or `warn` rule is in package main. The user must correct {_RULE}.")]
        denials: list[tuple[Verdict, str]] = [("deny", one.msg) for each in results for one in each.failures]
        return denials + [("ask", one.msg) for each in results for one in each.warnings]
    return [("deny", f"conftest failed, so the plan cannot be judged: {min(complaints, key=len)}")]


def _upload(container: Container, folder: str, paths: tuple[str, ...]) -> Iterator[str]:
    """Yields conftest's flags. An entry with no Rego in it is data."""
    for number, top in enumerate(map(Path, paths)):
        files = _files(top)
        rego = [file for file in files if file.suffix == ".rego"]
        chosen = rego or [file for file in files if file.suffix in _DATA]
        if not chosen:
            raise OSError(f"{top.name} holds neither Rego nor data")
        for file in chosen:
            put(container, f"{folder}/{number}/{file.relative_to(top.parent)}", file.read_bytes())
        yield f"{'--policy' if rego else '--data'} {number}"


def _files(top: Path) -> list[Path]:
    return sorted(file for file in top.rglob("*") if not file.is_dir()) if top.is_dir() else [top]
