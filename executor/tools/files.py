"""The file tools. They act in the container, so their changes are judged as the shell's are."""

import errno
import os
import posixpath
import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE, BOM_UTF32_BE
from typing import Annotated

from msgspec import Meta

from executor.code import splice
from executor.code.syntax import definitions
from executor.paths import WORKSPACE, is_within
from executor.policy import Policy
from executor.policy.decision import Decision, strictest
from executor.sandbox.channel import Fields
from executor.sandbox.output import Outcome
from executor.text import legible, one_line
from executor.tools import edits, losses, paths
from executor.tools.arguments import MAX_BYTES
from executor.tools.base import Tool, ToolError
from executor.tools.call import Call
from executor.tools.paths import FileError, SeenFiles, absolute, operate, shown

_MAX_LISTED = 200
_DELIBERATELY = (
    "To replace it with exactly your text all the same, call write_file again with overwrite=true."
)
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
        text = legible(call.mask(data.decode("utf-8-sig", "surrogateescape"))).split("\n", lines_before)[-1]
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

    def _load(self, call: Call) -> tuple[bytes | None, Fields]:
        """The content, or None if it is too large, and what the runner knows of the file."""
        file, data = operate(call, "read", "write", self.path, max_bytes=MAX_BYTES)
        return (data if file["size"] <= MAX_BYTES else None), file

    def _save(self, call: Call, seen: SeenFiles, text: str, loaded: str | None) -> int:
        """Write unless the file has changed since it was loaded or the agent saw it. Returns the size."""
        data = text.encode(errors="surrogateescape")
        file, _ = operate(call, "write", "write", self.path, data, seen, loaded=loaded)
        seen.versions[file["path"]] = file["version"]
        return len(data)


class WriteFile(_WritingTool):
    """Create a file, or replace all of its content."""

    tool_name = "write_file"
    restores_masks = True

    content: str
    overwrite: Annotated[bool, Meta(description="Only when a refusal has told you of it.")] = False

    def run(self, call: Call, seen: SeenFiles) -> Outcome:
        if self.path.endswith("/"):
            raise ToolError(f"{self.path} names a folder. Add the file's name; its folders are made for you.")
        name = shown(absolute(self.path))
        try:
            data, file = self._load(call)
        except FileError as error:
            if error.errno != errno.ENOENT:
                raise
            return Outcome(
                f"Created {name} "
                f"({self._save(call, seen, call.secrets.restore(self.content, ''), None)} bytes)."
            )
        current = (data or b"").decode(errors="surrogateescape")
        content = call.secrets.restore(self.content, current)
        if seen.versions.get(file["path"], file["version"]) != file["version"]:
            raise ToolError(f"{name} {paths.STALE}")
        # A model sets a flag by chance, or by habit. It has to have heard what would be lost.
        if not (self.overwrite and (call.in_view is None or file["path"] in seen.warned)):
            try:
                content = self._in_place_of(call, data, current, content, is_within(file["path"], WORKSPACE))
            except ToolError as error:
                seen.warned.add(file["path"])
                raise ToolError(f"{name} was not replaced. {error} {_DELIBERATELY}") from None
        seen.warned.discard(file["path"])
        size = self._save(call, seen, content, file["version"])
        return Outcome(
            f"{name} already had this content."
            if content == current and data is not None
            else f"Replaced {name} ({size} bytes)."
        )

    def _in_place_of(self, call: Call, data: bytes | None, current: str, content: str, lasts: bool) -> str:
        in_view = call.in_view if lasts else None
        if data is None or b"\0" in data:
            if in_view is not None or (data or b"").startswith((BOM_UTF16_LE, BOM_UTF16_BE, BOM_UTF32_BE)):
                raise ToolError("It is binary, UTF-16 or very large, so change it with bash.")
            return content
        visible = legible(call.mask(current))
        losses.refuse_elision(visible, self.content)
        if in_view is not None:
            losses.refuse_unseen(visible, self.content, in_view)
            losses.refuse_broken_syntax(self.path, current, content)
        return edits.rewrite(current, content)


class _EditingTool(_WritingTool):
    restores_masks = True

    def _edit(self, call: Call, text: str) -> tuple[str, str]:
        """The new text, and where it differs."""
        raise NotImplementedError

    def run(self, call: Call, seen: SeenFiles) -> Outcome:
        data, file = self._load(call)
        if data is None or b"\0" in data:
            raise ToolError(
                f"{self.path} is binary, UTF-16 or over {MAX_BYTES >> 20} MiB. Change it with bash."
            )
        text, name = data.decode(errors="surrogateescape"), shown(absolute(self.path))
        try:
            edited, where = self._edit(call, text)
            losses.refuse_broken_syntax(name, text, edited)
        except ToolError as error:
            raise ToolError(f"{name} was not changed. {error}") from None
        if edited == text:
            return Outcome(
                "", ok=False, errors=f"Nothing changed in {name}: the new text is the same as the old."
            )
        self._save(call, seen, edited, file["version"])
        return Outcome(f"Edited {name} {where}.")


class EditFile(_EditingTool):
    """Replace the text `old` with `new` in a file. `old` must occur exactly once."""

    tool_name = "edit_file"

    old: str
    new: str
    replace_all: bool = False

    def _edit(self, call: Call, text: str) -> tuple[str, str]:
        edited, lines = edits.replace(text, self.old, self.new, self.replace_all, call.secrets)
        losses.refuse_elision(self.old, self.new)
        return edited, f"at line {lines[0]}" if len(lines) == 1 else f"in {len(lines)} places"


class ReplaceFunction(_EditingTool):
    """Replace one function or method in a source file. `code` is its whole new definition."""

    tool_name = "replace_function"

    name: str
    code: str

    def _edit(self, call: Call, text: str) -> tuple[str, str]:
        visible = legible(call.mask(text)).removeprefix("\ufeff").replace("\r\n", "\n")
        if len(found := splice.named(self.path, visible, self.name)) != 1:
            names = ", ".join(each.name for each in (found or definitions(self.path, visible))[:30])
            raise ToolError(
                f"`{self.name}` has to name one definition. It has: "
                f"{names or 'none that can be found'}. Or use edit_file."
            )
        if not (
            new := splice.with_definition(
                self.path,
                visible,
                found[0],
                "".join(splice.fenced(self.code)[:1]) if self.code.lstrip().startswith("```") else self.code,
            )
        ):
            raise ToolError(
                f"`code` has to be the whole definition of {found[0].own_name}, from its first line."
            )
        losses.refuse_elision(visible, new)
        if call.in_view is not None:
            losses.refuse_unseen(visible, new, call.in_view)
        return edits.rewrite(text, call.secrets.restore(new, text)), f"at line {found[0].start + 1}"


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
