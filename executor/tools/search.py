"""Searching the files' content. The container's ripgrep does it."""

import shlex
from collections import defaultdict

from executor.code.test_files import is_test
from executor.policy import Policy
from executor.policy.decision import Decision
from executor.sandbox.output import Outcome
from executor.text import one_line
from executor.tools import paths
from executor.tools.base import Tool, ToolError
from executor.tools.call import Call
from executor.tools.own_programs import only
from executor.tools.supervisor import execute

_OPTIONS = (
    "--no-config --no-messages --hidden --smart-case --line-number --with-filename --null --max-columns 2000"
)
_KEPT_BYTES = 1 << 20
_LINES, _FILES, _WIDTH = 30, 20, 200


class Search(Tool):
    """Find the lines that match a regular expression, in a folder's files or in one file."""

    tool_name = "search"

    pattern: str
    path: str = "."

    def judge(self, policy: Policy) -> Decision:
        if not self.pattern or "\0" in self.pattern or "\n" in self.pattern or len(self.pattern) > 1000:
            raise ToolError("A pattern is one line of 1 to 1,000 characters.")
        return paths.judge(policy, self.path or ".", "read")

    def run(self, call: Call, nothing: None) -> Outcome:
        # The runner tells where a link leads, and that is judged too.
        bounds = {"depth": 1, "max_entries": 0, "skip": paths.BULKY_FOLDERS}
        try:
            real = paths.operate(call, "list", "read", self.path or ".", b"", None, **bounds)[0]["path"]
        except paths.FileError:
            real = paths.operate(call, "read", "read", self.path)[0]["path"]
        skipped = " ".join(f"-g '!{folder}'" for folder in paths.BULKY_FOLDERS)
        command = f"/usr/bin/rg {_OPTIONS} {skipped} -e {shlex.quote(self.pattern)} -- {shlex.quote(real)}"
        for literally in ("", " -F"):  # `f(` is no regular expression, and plainly means itself.
            script = command.replace(" ", f"{literally} ", 1)
            finished = execute(
                call, script, call.policy.limits.command_seconds, keep_bytes=_KEPT_BYTES, check=only("rg")
            )
            if not finished.head.startswith((b"regex parse error", b"rg: regex")):
                break
        found: dict[str, list[str]] = defaultdict(list)
        for line in call.mask(finished.head.decode(errors="replace")).split("\n")[:-1]:
            name, separator, rest = line.partition("\0")
            if separator:
                found[paths.shown(name)].append(rest)
        if finished.stopped or (not found and finished.head):
            raise ToolError(
                f"The search did not finish. Search a smaller folder. "
                f"{finished.head[:200].decode(errors='replace') * (not found)}".strip()
            )
        return _summary(found, complete=not finished.tail)


def _summary(found: dict[str, list[str]], complete: bool) -> Outcome:
    """Every match if they are few. Otherwise a few from each file, and how many there are."""
    total, names = sum(map(len, found.values())), sorted(found, key=lambda name: (is_test(name), name))
    each = total if total <= _LINES else max(_LINES // min(len(names), _FILES), 1)
    lines = []
    for name in names[: _FILES if total > _LINES else None]:
        lines += [f"{one_line(name)}:{line[:_WIDTH].rstrip()}" for line in found[name][:each]]
        lines += [f"({len(found[name]) - each} more in this file)"] * (len(found[name]) > each)
    note = (
        f"{'' if complete else 'Over '}{total:,} matches in {len(names):,} files. Narrow the pattern "
        f"or the path." * (total > _LINES)
    )
    return Outcome(
        "".join(f"{line}\n" for line in lines) or "Nothing matches.", partial=bool(note), note=note
    )
