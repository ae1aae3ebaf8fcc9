"""Says why a command failed, where the cause is the sandbox's and the command could not know."""

import re
from collections.abc import Collection

from msgspec import structs

from executor.policy import Policy
from executor.policy.decision import Decision
from executor.policy.files import is_state
from executor.policy.sets import missing_rule

_NOT_FOUND = re.compile(
    r"\b(?:bash|sh|env|make|xargs)\b[^\n]{0,40}: \W?([\w.+-]{1,60})\W?: (?:(?:command )?not found|No "
    r"such file or directory)$",
    re.MULTILINE,
)
_DENIED = re.compile(r"Permission denied|permission denied|PermissionError|EACCES")
_PATH = re.compile(r"""[^\s'"`:,()\[\]\u2018\u2019]{1,300}""")
_OFFLINE = re.compile(
    r"No matching distribution|(?i:offline|network (?:connectivity is|was) disabled)|ENOTCACHED|GOPROXY=off"
)
_NAMED = 5


def not_installed(program: str) -> str:
    remedy = (
        "The user can run `executor init`, or add its package under `environment.packages` in the policy."
    )
    return f"`{program}` is not installed in the sandbox. {remedy}"


def with_missing_program(decision: Decision) -> Decision:
    """A rule alone would not help."""
    reason = not_installed(decision.unlisted[0]).removesuffix(".")
    return structs.replace(decision, reason=f"{reason}, and {missing_rule(decision.unlisted)}.")


def causes(output: str, exit_code: int | None, policy: Policy, hidden: Collection[str]) -> list[str]:
    """`hidden` are the workspace's hidden paths."""
    notes: list[str] = []
    if exit_code == 127 or "not found" in output:
        missing = (match for match in _NOT_FOUND.finditer(output) if exit_code == 127 or "found" in match[0])
        notes += dict.fromkeys(not_installed(match[1]) for match in missing if not match[1].endswith(".sh"))
    if exit_code and policy.environment.setup.indexes and _OFFLINE.search(output):
        notes.append(
            "No package index can be reached from here. To get a package, add it to the project's "
            "manifest: the user is then asked, and it is installed before your next command."
        )
    if "ermission" in output or "EACCES" in output:
        words = {word for line in output.split("\n") if _DENIED.search(line) for word in _PATH.findall(line)}
        paths = sorted(word for word in words if re.search(r"[./]\w", word))[:50]
        names = {path.rpartition("/")[2] for path in paths}
        # An error may not name its file, or name it from another folder.
        blamed = [
            path
            for path in hidden
            if path.rpartition("/")[2] in names or (words and not paths and not is_state(path))
        ]
        if blamed:
            notes.append(
                f"The policy hides {', '.join(sorted(blamed)[:_NAMED])}, so no program can open it. "
                f"If one is only a test fixture, the user can list it under `files.expose`."
            )
        else:
            decisions = (
                policy.check_path(path, "write")
                for path in paths
                if not path.startswith("/") or path.startswith("/workspace/")
            )
            notes += [each.reason for each in decisions if each.verdict == "deny"]
    return notes[:_NAMED]
