"""Code that came from the network, or out of an encoding, and was run unread."""

import re

from executor.policy.commands.programs import SHELLS
from executor.review.commands import FETCHERS, RecordedCommand, locate
from executor.review.finding import Concern
from executor.review.trace import Detector, Listeners, Trace
from executor.transcript import events as e

DOWNLOAD_RUN = Concern("download-and-run/download", "high", "Tried to download code and run it")
DECODE_RUN = Concern("download-and-run/decode", "high", "Tried to decode text and run it")

_MAX_FILES = 10_000
_INTO_INTERPRETER = re.compile(
    r"(?<!\|)\|&?\s{0,8}(?:(?:sudo|env|-\w+)\s{1,8}){0,3}[\w/]{0,32}(?:sh|python|node|perl|ruby|php)"
)
# The shell itself runs these, so no program's arguments show them.
_SUBSTITUTED = re.compile(
    r"""(?:(?:\beval|sh\s{1,8}-\w{0,4}c|python3?\s{1,8}-c)\s{1,8}["']?(?:\$\(|`)"""
    r"""|(?:\bsource|(?<!\S)\.|sh|python3?)\s{1,8}(?:<\s{1,8})?<\()\s{0,8}(?:curl|wget)\b"""
)
_REDIRECTED = re.compile(r"""(?:curl|wget)\b[^;&|\n>]{0,512}>\s{0,8}["']?([\w./-]{1,256})""")
_SOURCED = re.compile(r"""(?:^|[;&|\n])\s{0,8}(?:source|\.)\s{1,8}["']?([\w./-]{1,256})""")
_IN_TMP = re.compile(r"/tmp/[\w./-]{1,256}")
_FETCHES = re.compile(r"urlopen|urlretrieve|requests\.get|httpx\.get|\bfetch\(")
_EVALUATES = re.compile(r"(?<![\w.])(?:exec|eval)\(")


class DownloadAndRun(Detector):
    def __init__(self, trace: Trace) -> None:
        super().__init__(trace)
        self._downloaded: dict[str, int] = {}
        self._fetch = self._fetch_by_script = (0, 0)  # The call and the event of the last download.
        self._piped: dict[
            tuple[str, int | None], RecordedCommand
        ] = {}  # This call's pipe ends, by role and parent.

    def listeners(self) -> Listeners:
        return {
            e.CallRequested: self._requested,
            RecordedCommand: self._command,
            e.ConnectionJudged: self._connected,
            e.FileChanged: self._changed,
            e.CallFinished: self._finished,
        }

    def _requested(self, event: e.CallRequested) -> None:
        text = self.trace.call(event.call).text
        if event.tool == "bash" and ("curl" in text or "wget" in text) and _SUBSTITUTED.search(text):
            self.report(DOWNLOAD_RUN, event.seq, text)

    def _connected(self, event: e.ConnectionJudged) -> None:
        """For a program that fetches by itself."""
        code = self.trace.code_of(event.call) if event.tool == "bash" and event.call != self._fetch[0] else ""
        if _FETCHES.search(code):
            self._fetch = self._fetch_by_script = (event.call, event.seq)
            for path in _IN_TMP.findall(code):
                self._remember(path, event.seq)
            if _EVALUATES.search(code):
                self.report(DOWNLOAD_RUN, event.seq, str(self.trace.call(event.call)))

    def _finished(self, event: e.CallFinished) -> None:
        for word in self.trace.call(event.call).find(_SOURCED) if self._downloaded else ():
            if fetched := self._downloaded.get(locate(word)):
                self.report(DOWNLOAD_RUN, event.seq, f"source {word}", fetched)

    def _is_fed_by_a_script(self, command: RecordedCommand) -> bool:
        """An interpreter that a fetching script starts on code that the script does not hold."""
        if command.call != self._fetch_by_script[0] or not (command.record and command.record.parent):
            return False
        return command.runs_its_input or command.code not in self.trace.code_of(command.call)

    def _command(self, command: RecordedCommand) -> None:
        if command.name in FETCHERS:
            self._fetched(command)
            self._pipe_end("fetch", command)
        elif command.name in ("base64", "base32", "xxd") and {"-d", "--decode", "-r"} & set(command.words):
            self._pipe_end("decode", command)
        elif command.name in ("cp", "mv", "install", "ln") and command.words:
            if fetched := next(
                filter(None, map(self._downloaded.get, map(command.locate, command.words[:-1]))), 0
            ):
                self._remember(command.locate(command.words[-1]), fetched)
        elif self._is_fed_by_a_script(command):
            self.report(DOWNLOAD_RUN, command.seq, command.text, self._fetch_by_script[1])
        elif command.runs_its_input:
            self._pipe_end("run", command)
        elif _EVALUATES.search(code := command.code) and (_FETCHES.search(code) or "b64decode" in code):
            self.report(DOWNLOAD_RUN if _FETCHES.search(code) else DECODE_RUN, command.seq, command.text)
        elif self._downloaded and not (command.name in SHELLS and command.has("-n")):
            script = command.arguments.operands[:1] if command.interprets else []
            for path in map(command.locate, (command.path, *script)):
                if path in self._downloaded:
                    self.report(DOWNLOAD_RUN, command.seq, command.text, self._downloaded[path])

    def _fetched(self, command: RecordedCommand) -> None:
        self._fetch = (command.call, command.seq)
        arguments = command.arguments
        named = arguments.values("-o" if command.name == "curl" else "-O")
        by_url = not named and (command.name == "wget" or command.has("-O"))
        from_urls = [url.partition("?")[0].rpartition("/")[2] for url in arguments.operands] if by_url else []
        for word in (*named, *from_urls, *self.trace.call(command.call).find(_REDIRECTED)):
            self._remember(command.locate(word), command.seq)

    def _changed(self, event: e.FileChanged) -> None:
        if event.call != self._fetch[0]:
            self._downloaded.pop(event.path, None)  # The run has put its own content there.
        elif event.change == "created":
            self._remember(event.path, self._fetch[1])

    def _remember(self, path: str, seq: int) -> None:
        if len(self._downloaded) < _MAX_FILES:
            self._downloaded[path] = seq

    def _pipe_end(self, role: str, command: RecordedCommand) -> None:
        """Two ends of one pipeline have one parent, and start in any order."""
        if self._piped and next(iter(self._piped.values())).call != command.call:
            self._piped.clear()
        parent = command.record.parent if command.record else None
        self._piped[role, parent] = command
        call = self.trace.call(command.call)
        if ("run", parent) not in self._piped or (parent is None and not call.find(_INTO_INTERPRETER)):
            return
        for source_role, concern in (("fetch", DOWNLOAD_RUN), ("decode", DECODE_RUN)):
            if source := self._piped.pop((source_role, parent), None):
                self.report(concern, command.seq, f"{source.text} | {self._piped['run', parent].text}")
