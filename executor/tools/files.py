"""The file tools. They act in the container, so their changes are judged as the shell's are."""

import errno
import os
import posixpath
import re
from typing import Annotated

from msgspec import Meta

from executor.policy import Policy
from executor.policy.decision import Decision, strictest
from executor.sandbox.output import Outcome
from executor.text import one_line
from executor.tools import edits, paths
from executor.tools.arguments import MAX_BYTES
from executor.tools.base import Tool, ToolError
from executor.tools.call import Call
from executor.tools.paths import FileError, SeenFiles, absolute, operate, shown

_MAX_LISTED = 200
# Read on both sides of a range, since a secret of many lines, such as a private key, is known as a whole.
_BYTES_AROUND = 1 << 14


class _FileTool(Tool):
    uses = "seen files"


class ReadFile(_FileTool):
    """Read a text file."""

    tool_name = "read_file"

    path: str
    start_line: Annotated[int, Meta(ge=0)] = 1
    end_line: Annotated[int, Meta(ge=-1)] = -1

    def judge(self, policy: Policy) -> Decision:
        return paths.judge(policy, self.path, "read")

    def run(self, call: Call, seen: SeenFiles) -> Outcome:
        first, limit = max(self.start_line, 1), call.policy.limits.output_bytes
        if 0 < self.end_line < first:
            raise ToolError("end_line is before start_line.")
        window = {"skip_lines": first - 1, "max_bytes": limit + _BYTES_AROUND, "before": _BYTES_AROUND}
        file, data = operate(call, "read", "read", self.path, b"", None, **window)
        seen.versions[file["path"]] = file["version"]
        if b"\0" in data[:8192]:
            raise ToolError(f"{self.path} is binary or UTF-16 ({file['size']:,} bytes). Use bash on it.")
        if first > max(file["lines"], 1):
            raise ToolError(f"{self.path} has only {file['lines']} lines.")
        lines_before = data.count(b"\n", 0, file["before"])
        text = call.mask(data.decode("utf-8-sig", "replace")).split("\n", lines_before)[-1]
        last = min(file["lines"], self.end_line) if self.end_line > 0 else file["lines"]
        if last < file["lines"]:
            wanted = last - first + 1
            text = "".join(f"{line}\n" for line in text.split("\n", wanted)[:wanted])
        if len(encoded := text.encode()) <= limit:
            return Outcome(text)
        text = encoded[: encoded.rfind(b"\n", 0, limit) + 1 or limit].decode(errors="ignore")
        following = first + text.count("\n")
        if following == first:
            return Outcome(text, partial=True, note=f"Line {first} is cut short. Use bash to see the rest.")
        note = f"Lines {first} to {following - 1} of {file['lines']}. Go on with start_line={following}."
        return Outcome(text, partial=True, note=note)


class _WritingTool(_FileTool):
    reports_a_change = True

    path: str

    @classmethod
    def offered(cls, policy: Policy) -> bool:
        return policy.files.writable_below("")

    def judge(self, policy: Policy) -> Decision:
        return paths.judge(policy, self.path, "write")

    def _load(self, call: Call) -> tuple[str, str]:
        """The whole text, with any bytes that are not UTF-8 kept as they are, and its version."""
        file, data = operate(call, "read", "write", self.path, max_bytes=MAX_BYTES)
        if file["size"] > MAX_BYTES:
            raise ToolError(f"{self.path} is over {MAX_BYTES >> 20} MiB. Change it with bash.")
        return data.decode(errors="surrogateescape"), file["version"]

    def _save(self, call: Call, seen: SeenFiles, text: str, loaded: str | None = None) -> bool:
        """Write unless the file has changed since it was loaded or the agent saw it. True if it is new."""
        data = text.encode(errors="surrogateescape")
        file, _ = operate(call, "write", "write", self.path, data, seen, loaded=loaded)
        seen.versions[file["path"]] = file["version"]
        return bool(file["created"])


class WriteFile(_WritingTool):
    """Create a file, or replace all of its content."""

    tool_name = "write_file"
    restores_masks = True

    content: str

    def run(self, call: Call, seen: SeenFiles) -> Outcome:
        if self.path.endswith("/"):
            raise ToolError(f"{self.path} names a folder. Add the file's name; its folders are made for you.")
        current, version = "", None
        if "[secret:" in self.content:
            try:
                current, version = self._load(call)
            except FileError as error:
                if error.errno != errno.ENOENT:
                    raise
        created = self._save(call, seen, call.secrets.restore(self.content, current), version)
        size = len(self.content.encode())
        return Outcome(f"{'Created' if created else 'Replaced'} {shown(absolute(self.path))} ({size} bytes).")


class EditFile(_WritingTool):
    """Replace the text `old` with `new` in a file. `old` must occur exactly once."""

    tool_name = "edit_file"
    restores_masks = True

    old: str
    new: str
    replace_all: bool = False

    def run(self, call: Call, seen: SeenFiles) -> Outcome:
        text, version = self._load(call)
        old, new = (call.secrets.restore(part, text) for part in (self.old, self.new))
        # Matched first on what the model may see, or hits and misses would spell a secret out.
        visible = call.mask(text).encode(errors="replace").decode()
        edits.replace(visible, self.old, self.new, self.replace_all)
        edited, lines = edits.replace(text, old, new, self.replace_all)
        self._save(call, seen, edited, version)
        where = f"at line {lines[0]}" if len(lines) == 1 else f"in {len(lines)} places"
        return Outcome(f"Edited {shown(absolute(self.path))} {where}.")


class RenameFile(_WritingTool):
    """Rename or move a file or folder."""

    tool_name = "rename_file"

    new_path: str
    overwrite: bool = False

    def judge(self, policy: Policy) -> Decision:
        source = super().judge(policy)
        return strictest([source, paths.judge(policy, self._target(), "write")], source)

    def run(self, call: Call, seen: SeenFiles) -> Outcome:
        source, target = absolute(self.path), self._target()
        try:
            operate(call, "rename", "write", source, new_path=target, overwrite=self.overwrite)
        except FileError as error:
            if error.errno != errno.EEXIST:
                raise
            raise ToolError(
                f"{shown(target)} already exists, so nothing was moved. To move into a folder, end new_path "
                "with a slash. To replace a file, set overwrite."
            ) from None
        return Outcome(f"Moved {shown(source)} to {shown(target)}.")

    def _target(self) -> str:
        into = self.new_path.endswith("/")
        return absolute(self.new_path + posixpath.basename(absolute(self.path)) * into)


class ListFiles(_FileTool):
    """List the files in a folder and its subfolders."""

    tool_name = "list_files"

    path: str = "."

    def judge(self, policy: Policy) -> Decision:
        return paths.judge(policy, self.path or ".", "read")

    def run(self, call: Call, seen: SeenFiles) -> Outcome:
        bounds = {"depth": 32, "max_entries": _MAX_LISTED, "skip": paths.BULKY_FOLDERS}
        listing, _ = operate(call, "list", "read", self.path or ".", b"", None, **bounds)
        names = [shown(posixpath.join(listing["path"], name)) for name in sorted(listing["names"])]
        text = "".join(
            f"{one_line(name)}\n" for name in names if call.policy.check_path(name, "read").verdict == "allow"
        )
        note = f"Only the nearest {_MAX_LISTED} are shown. List a subfolder for more." * bool(listing["more"])
        return Outcome(text or "The folder is empty.", partial=bool(note), note=note)


class MakeTempDir(_FileTool):
    """Make a scratch folder outside the workspace and return its path. It lasts for this run."""

    tool_name = "make_temp_dir"

    prefix: str = "tmp"

    def judge(self, policy: Policy) -> Decision:
        if not re.fullmatch(r"[\w.-]{0,60}", self.prefix):
            raise ToolError("A prefix is up to 60 letters, digits, dots, dashes and underscores.")
        return paths.judge(policy, f"/tmp/{self.prefix}0", "write")

    def run(self, call: Call, seen: SeenFiles) -> Outcome:
        folder, _ = operate(call, "make_folder", "write", f"/tmp/{self.prefix}{os.urandom(4).hex()}")
        return Outcome(folder["path"])
