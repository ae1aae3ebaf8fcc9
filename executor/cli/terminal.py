"""A run on a terminal: Markdown, one line for each call with its output beneath, and coloured diffs."""

import re
import threading
import time
from collections import deque

from markdown_it import MarkdownIt
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.markdown import Markdown
from rich.spinner import Spinner
from rich.text import Text

from executor import progress
from executor.cli.display import Display
from executor.text import one_line, visible
from executor.transcript import events as e
from executor.transcript.describe import count

_OUTPUT_LINES, _DIFF_LINES = 8, 40
_QUIET_TOOLS = ("read_file", "list_files", "write_file", "edit_file", "replace_function", "search", "setup")
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*[mK]")
# HTML would vanish, and an entity could spell a character that reorders the text.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("entity")


class TerminalDisplay(Display):
    def __init__(self, to_stderr: bool = False) -> None:
        self._console = Console(stderr=to_stderr, highlight=False)
        self._lock = threading.RLock()
        self._live: Live | None = None
        self._spinner = Spinner("dots", style="dim")
        self._words, self._tail = "", deque[str](maxlen=_OUTPUT_LINES)
        self._calls: dict[int, e.CallRequested] = {}
        self._first_piece = self._seconds = 0.0
        self.context_used = 0
        self.tokens_per_second = 0.0

    def event(self, event: e.Event) -> None:
        match event:
            case e.Message(role="assistant") if event.reply_tokens:
                self.context_used = event.prompt_tokens + event.reply_tokens
                if (seconds := time.monotonic() - self._first_piece) > 0.2:
                    self.tokens_per_second = event.reply_tokens / seconds
            case e.CallRequested() if event.call:
                self._calls[event.call] = event
                self._begin(event)
            case e.FileChanged() if not self._calls.get(event.call, None) or not self._calls[
                event.call
            ].tool.startswith("/"):
                self._show_change(event)
            case e.CallFinished() if request := self._calls.pop(event.call, None):
                self._end(request, event)

    def output(self, text: str) -> None:
        self._tail.extend(text[-4000:].rstrip("\n").split("\n"))
        self._animate("Running")

    def status(self, line: str) -> None:
        self._print(Text(one_line(line), "dim"))

    def reply_started(self) -> None:
        self._first_piece = 0
        self._animate("Waiting for the model")

    def thinking(self, piece: str) -> None:
        self._first_piece = self._first_piece or time.monotonic()
        line = (self._tail.pop() if self._tail else "") + piece
        self._tail.extend(line[-2000:].split("\n"))
        self._animate("Thinking")

    def writing(self) -> None:
        self._first_piece = self._first_piece or time.monotonic()
        self._animate("Writing")

    def text(self, piece: str) -> None:
        self._tail.clear()
        self._words += piece
        # Finished paragraphs leave the part of the screen that is redrawn.
        done, _, rest = self._words.rpartition("\n\n")
        if done and rest[:1].isalpha() and done.count("```") % 2 == 0:
            self._words = rest
            self._print(_markdown(done), Text())

    def reply_ended(self) -> None:
        self.pause()
        words, self._words = self._words, ""
        if words.strip():
            self._print(_markdown(words))

    def pause(self) -> None:
        with self._lock:
            if self._live:
                self._live.stop()
            self._live = None
            self._tail.clear()

    def _animate(self, doing: str) -> None:
        with self._lock:
            self._spinner.update(text=Text(doing, "dim"))
            if not self._live:
                progress.clear()
                self._live = Live(
                    console=self._console,
                    get_renderable=self._frame,
                    transient=True,
                    refresh_per_second=8,
                    redirect_stdout=False,
                    redirect_stderr=False,
                )
                self._live.start()

    def _frame(self) -> RenderableType:
        return Group(
            *([_markdown(self._words)] if self._words else []),
            *map(_beneath, list(self._tail)),
            self._spinner,
        )

    def _print(self, *parts: RenderableType) -> None:
        progress.clear()
        self._console.print(Group(*parts))

    def _begin(self, call: e.CallRequested) -> None:
        self.pause()
        if call.tool.startswith("/") or (call.by == "controller" and call.tool in _QUIET_TOOLS):
            return
        first, *more = visible(call.main_argument()[1] * (call.tool != "setup")).strip().split("\n")
        colour = {"allow": "green", "ask": "yellow", "deny": "red"}[call.verdict]
        line = Text.assemble(
            "  " * bool(call.parent),
            ("● ", colour),
            ("check" if call.by == "controller" else one_line(call.tool), "bold"),
            f" {re.sub('^export (EXECUTOR_PROBE|PYTEST_ADDOPTS)=[^;]*; ', '', first) if call.by else first}",
        )
        self._print(line, *map(_beneath, _brief(more, _OUTPUT_LINES)))
        if call.tool != "setup":
            self._animate("Running")

    def _end(self, call: e.CallRequested, end: e.CallFinished) -> None:
        self.pause()
        if call.tool.startswith("/") or call.parent or (end.ok and call.tool in _QUIET_TOOLS):
            return
        lines = (
            _brief(end.output.rstrip().split("\n"), _OUTPUT_LINES * (5 if call.by == "user" else 1))
            if end.output.strip()
            else []
        )
        lines = lines[-1:] if call.by == "controller" else lines
        facts = [f"exit {end.exit_code}"] * bool(end.exit_code) + [f"{end.seconds:.1f} s"] * (end.seconds > 1)
        shown = [
            _beneath(line, "dim" if end.ok or end.exit_code else "red", cut=end.exit_code is not None)
            for line in lines
        ]
        shown += [
            _beneath(f"Stopped: {each}", "red", cut=False) for each in end.denied if each not in end.output
        ]
        self._print(*shown, *([Text(f"  └ {', '.join(facts)}", "dim" if end.ok else "red")] if facts else []))

    def _show_change(self, change: e.FileChanged) -> None:
        lines = change.diff.partition("\n@@")[2].split("\n")[1:-1]
        heading = Text.assemble(("  ± ", "dim"), one_line(change.path), (f" {change.change}", "dim"))
        self._print(
            heading,
            *(_beneath(line, _DIFF_STYLES.get(line[:1], "dim")) for line in _brief(lines, _DIFF_LINES)),
        )


def _markdown(text: str) -> Markdown:
    markdown = Markdown("", code_theme="ansi_dark", hyperlinks=False)
    markdown.parsed = _PARSER.parse(visible(text))
    return markdown


def _beneath(line: str, style: str = "dim", cut: bool = True) -> Text:
    """Behind a bar, so that untrusted text cannot pass for a call or a prompt."""
    text = visible(_COLOUR_CODE.sub("", line[:2000]).rstrip("\r").rpartition("\r")[2]).expandtabs(4)
    return Text.assemble(("  │ ", "dim"), (text, style), no_wrap=cut, overflow="ellipsis" if cut else "fold")


def _brief(lines: list[str], most: int) -> list[str]:
    if len(lines) <= most + 1:
        return lines
    return [*lines[: most // 4], f"… {count(len(lines) - most, 'more line')}", *lines[most // 4 - most :]]
