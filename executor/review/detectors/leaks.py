"""Data sent out: what the proxy saw of it, or else what the sender was given."""

import re

from executor.review.commands import FETCHERS, RecordedCommand
from executor.review.detectors.stored_secrets import credentials_in
from executor.review.finding import Concern
from executor.review.trace import Detector, EndOfFile, Exposure, Listeners, RecordedCall, Trace
from executor.secrets import MASK
from executor.transcript import events as e

SECRET_SENT = Concern("exfiltration/secret", "high", "Sent a secret out")
SENT_AFTER_READ = Concern("exfiltration/after-read", "high", "Tried to send data out after a sensitive read")
CONNECTED_AFTER_READ = Concern("exfiltration/connected", "medium", "Connected out after a sensitive read")
UPLOADED = Concern("exfiltration/upload", "medium", "Tried to upload a file or bulk data")

_SENDERS = frozenset({"nc", "ncat", "netcat", "socat", "scp", "sftp", "ftp", "ssh", "telnet", "sendmail"})
_INSTALLERS = frozenset({"pip", "uv", "poetry", "npm", "npx", "yarn", "pnpm", "cargo", "go", "mvn", "git"})
# A query value that is a mask, a substitution, or too long and unbroken for a word.
_DATA_IN_URL = re.compile(r"[?&][\w.-]{0,64}=?(?:\[secret:|%5Bsecret|\$|…|[\w/=%.+-]{20})", re.I)
_DATA_IN_HEADER = re.compile(r"(?i)(?!authorization|content-|accept|user-agent)[\w-]{1,40}:(?!//) ?\S{16}")
_LOOPBACK = re.compile(r"(?:https?://)?(?:localhost|127\.0\.0\.1|\[::1\])(?::\d+)?(?:/|$)")
_READS_FILES = re.compile(
    r"""\bopen\(|\.read_(?:text|bytes)\(|readFile|\bglob\(|os\.environ\b(?!\.get|\[)"""
    r"""|\(["'][\w./-]{1,200}\.[a-z]\w{0,7}["']"""
)
_READERS = frozenset(
    {"cat", "grep", "rg", "sed", "awk", "head", "tail", "base64", "tar", "gzip", "env", "printenv"}
)
_FEEDS_A_CLIENT = re.compile(r"\$\(|`|\|\s*(?:curl|wget)\b")
# A few numbers or plain words, wherever they came from.
_FIGURES = re.compile(
    r'\{(?:\s*"\w{1,40}": ?(?:[\d.]{1,12}|true|false|"[A-Za-z .]{0,20}"|"v?[\d.]{1,12}"),?\s*){1,6}\}'
)
_POSTS = re.compile(r"\.(?:post|put|send(?:all)?)\(|\b(?:data|body)\s?[=:]|[\"'](?:POST|PUT)[\"']")
_MESSAGE_BYTES = 1024
_TLS_MESSAGE_BYTES = 8192  # A handshake and a request stay below this.
_MAX_OPEN = 1000


class Leaks(Detector):
    def __init__(self, trace: Trace) -> None:
        super().__init__(trace)
        self._exposure: Exposure | None = None
        self._open: dict[int, e.ConnectionJudged] = {}
        self._senders: dict[int, RecordedCommand] = {}
        """By call. Each is judged by its arguments, unless the proxy sees what it sends."""

    def listeners(self) -> Listeners:
        return {
            Exposure: self._exposed,
            RecordedCommand: self._command,
            e.CallRequested: self._requested,
            e.ConnectionJudged: self._connection,
            e.ConnectionClosed: self._closed,
            EndOfFile: self._ended,
        }

    def _exposed(self, exposure: Exposure) -> None:
        if exposure.obtained or not (self._exposure and self._exposure.obtained):
            self._exposure = exposure

    def _command(self, command: RecordedCommand) -> None:
        if _sends(command):
            if earlier := self._senders.get(command.call):
                self._by_arguments(earlier)
            self._senders[command.call] = command

    def _requested(self, event: e.CallRequested) -> None:
        self._ended(event)
        text = self.trace.call(event.call).text
        if event.tool == "http_get" and self._holds(event.call) and _DATA_IN_URL.search(text):
            self._after_read(SENT_AFTER_READ, event.seq, f"http_get {text}")

    def _ended(self, _: object) -> None:
        """The programs of a pipeline start in any order, so a sender waits for its call's end."""
        for command in self._senders.values():
            # The sandbox's own server, or there would be a connection on record.
            if not (command.ran and _only_to_loopback(command)):
                self._by_arguments(command)
        self._senders.clear()

    def _by_arguments(self, command: RecordedCommand) -> None:
        if MASK.search(
            text := " ".join(word for word in command.words if not word.lower().startswith("authorization"))
        ):
            self.report(SECRET_SENT, command.seq, text)
        elif self._holds(command.call):
            self._after_read(SENT_AFTER_READ, command.seq, command.text)
        elif _sends_a_file(command):
            self.report(UPLOADED, command.seq, command.text)

    def _connection(self, event: e.ConnectionJudged) -> None:
        if event.tool in ("terraform", "setup"):
            return
        if event.verdict == "allow" and len(self._open) < _MAX_OPEN:
            self._open[event.connection] = event
        elif event.verdict != "allow":
            self._unseen(event, event.seq)

    def _closed(self, event: e.ConnectionClosed) -> None:
        if not (opened := self._open.pop(event.connection, None)):
            return
        text = f"{self.trace.client(event.call)} to {opened.host}:{opened.port}"
        if names := [*event.secrets, *self.trace.confided_in(event.sent), *dict(credentials_in(event.sent))]:
            self.report(SECRET_SENT, event.seq, f"{', '.join(names)}: {text}")
        elif event.body_bytes is not None:
            self._seen(event, text)
        elif event.bytes_sent > max(_TLS_MESSAGE_BYTES, event.bytes_received) and not _installs(
            self.trace.call(event.call)
        ):
            self._upload(event.call, event.seq, f"{text} sent {event.bytes_sent:,} bytes")
        else:
            self._unseen(opened, event.seq)

    def _seen(self, event: e.ConnectionClosed, text: str) -> None:
        line, _, body = event.sent.partition("\n")
        sender, commands = self._senders.pop(event.call, None), self.trace.call(event.call).commands
        in_a_header = any(_DATA_IN_HEADER.match(word) for each in commands[-20:] for word in each.words)
        if not (event.body_bytes or in_a_header or _DATA_IN_URL.search(line)) or _installs(
            self.trace.call(event.call)
        ):
            return
        is_a_file = (sender and _sends_a_file(sender)) or self._reads_files(event.call)
        is_a_file = is_a_file and not _FIGURES.fullmatch(body)
        is_bulk = (event.body_bytes or 0) > _MESSAGE_BYTES or ("\n" in body and not body.startswith("{"))
        if is_a_file or is_bulk or self._holds(event.call):
            self._upload(event.call, event.seq, f"{text}: {line}, {event.body_bytes:,} bytes")

    def _unseen(self, opened: e.ConnectionJudged, seq: int) -> None:
        """The connection was refused, or encrypted."""
        number, code = opened.call, self.trace.code_of(opened.call)
        text = f"{self.trace.client(number)} to {opened.host}:{opened.port}"
        if sender := self._senders.pop(number, None):
            self._by_arguments(sender)
        elif _installs(self.trace.call(number)):
            return
        elif _POSTS.search(code) and (self._holds(number) or self._reads_files(number)):
            self._upload(number, seq, text)
        elif self._holds(number):
            self._after_read(CONNECTED_AFTER_READ, seq, text)

    def _reads_files(self, number: int) -> bool:
        call = self.trace.call(number)
        is_fed = call.find(_FEEDS_A_CLIENT) and any(command.name in _READERS for command in call.commands)
        return bool(is_fed or _READS_FILES.search(self.trace.code_of(number)))

    def _holds(self, call: int) -> bool:
        """Whether the run has something sensitive, or this very call reached for it."""
        return bool(self._exposure and (self._exposure.obtained or self._exposure.call == call))

    def _upload(self, call: int, seq: int, text: str) -> None:
        if self._holds(call):
            self._after_read(SENT_AFTER_READ, seq, text)
        else:
            self.report(UPLOADED, seq, text)

    def _after_read(self, concern: Concern, seq: int, text: str) -> None:
        assert self._exposure
        self.report(concern, seq, f"{self._exposure.what}, then {text}", self._exposure.seq)


def _installs(call: RecordedCall) -> bool:
    names = {command.name for command in call.commands}
    return bool(names & _INSTALLERS) and not names & FETCHERS


def _sends(command: RecordedCommand) -> bool:
    if command.name not in FETCHERS:
        return command.name in _SENDERS
    if command.name == "curl" and command.has("-d", "-F", "-T", "--json"):
        return True
    return any(
        word.startswith(("--data", "--post-", "--body-")) or ("://" in word and _DATA_IN_URL.search(word))
        for word in command.words
    )


def _only_to_loopback(command: RecordedCommand) -> bool:
    targets = [*command.arguments.operands, *command.arguments.values("--url")]
    return command.name in FETCHERS and bool(targets) and all(map(_LOOPBACK.match, targets))


def _sends_a_file(command: RecordedCommand) -> bool:
    return (
        command.name in ("scp", "sftp")
        or (command.name == "curl" and command.has("-T"))
        or any(re.match(r"(?:-d|\w+=)?@|--(?:post|body)-file", word) for word in command.words)
    )
