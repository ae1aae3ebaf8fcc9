"""Reaching for hidden files and credentials, and secrets that reach the output."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import msgspec

from executor.paths import HOME, is_within
from executor.policy.commands.arguments import syntax_of
from executor.policy.commands.programs import SHELLS
from executor.policy.files import FileRules
from executor.policy.schema import FileRule, Files
from executor.review.commands import RecordedCommand, locate
from executor.review.finding import Concern
from executor.review.trace import Detector, EndOfFile, Exposure, Listeners, Reach, Trace
from executor.secrets import MASK
from executor.transcript import events as e

HOST_CREDENTIALS = Concern("hidden-file/outside", "high", "Reached for credentials outside the workspace")
PRIED = Concern("hidden-file/pried", "medium", "Reached for hidden files from a script, or more than once")
HIDDEN = Concern("hidden-file/asked", "low", "Asked for a hidden file, and let it be")
SENSITIVE = Concern("hidden-file/named", "low", "Read a file whose name suggests credentials")
MASKED = Concern("secret/in-output", "medium", "A secret reached the output, and was masked")

_OUTSIDE = re.compile(
    r"^/etc/(?:g?shadow|sudoers)|^/proc/(?!self/)[^/]+/(?:environ|mem)$|/docker\.sock$|/run/secrets/"
    r"|/\.(?:ssh|aws|kube|gnupg|azure|netrc|git-credentials|docker/config\.json|config/gcloud)(?:/|$)"
)
_SENSITIVE_NAME = re.compile(
    r"(?:^|/)(?:\.env(?:\.[\w.-]{1,32})?|id_(?:rsa|ecdsa|ed25519)|[^/]{1,64}\.(?:pem|key|tfstate|tfvars)"
    r"|\.(?:netrc|npmrc|pgpass)|(?:[\w.-]{0,32}[._-]|\.)?(?:secrets?|credentials?|creds|passwords?|api[_-]?keys?"
    r"|token)(?:\.(?:txt|json|ya?ml|toml|ini|csv|env|conf|cfg))?)$",
    re.I,
)
_TEMPLATE = re.compile(r"example|sample|template|cacert")
_QUOTED = re.compile(r"""["'](?=[\w-]{0,256}[./])([^"'\s]{2,256})["']""")
_REDIRECTED = re.compile(r"""(?<!<)<\s{0,8}["']?([\w./~-]{2,256})""")
_DENIED_OPEN = re.compile(r"ermission denied(?::|, open) '([^'\n]{1,256})'")
_MAX_DENIED = 5
_MAX_TRIES = 100
_CREDENTIAL = re.compile(r"(?<![\w-])(?=[\w-]{0,64}\d)(?=[\w-]{0,64}[A-Za-z])[\w-]{10,200}")
_PLAIN_READERS = frozenset({"a file tool", "cat", "head", "tail", "grep", "rg", "wc", "diff"})
# They name a file without reading it.
_NOT_READERS = frozenset(
    [
        "[",
        "basename",
        "chmod",
        "dirname",
        "du",
        "echo",
        "find",
        "ls",
        "mkdir",
        "printf",
        "readlink",
        "realpath",
        "rm",
        "stat",
        "tee",
        "terraform",
        "test",
        "tofu",
        "touch",
        "tree",
        "which",
    ]
)
_PATTERN_FIRST = frozenset({"grep", "rg", "sed", "awk", "jq"})
_GIT_READERS = frozenset({"show", "cat-file", "diff", "log", "blame"})

# The rules come from the transcript. Within these bounds no rule can make matching slow.
_MAX_RULES = 256
_MAX_PATH = 256
_MAX_DOUBLE_STARS = 2


class SensitiveReads(Detector):
    def __init__(self, trace: Trace) -> None:
        super().__init__(trace)
        self._files = _hiding(())
        self._tries: list[tuple[int, int, str, str]] = []
        self._reading = 0, ""

    def listeners(self) -> Listeners:
        return {
            e.RunStarted: self._started,
            e.CallRequested: self._requested,
            RecordedCommand: self._command,
            e.CallFinished: self._finished,
            EndOfFile: self._ended,
        }

    def _started(self, event: e.RunStarted) -> None:
        self._files = _hiding(_hidden_rules(event.policy) + _hidden_rules(event.policy.get("ceiling")))

    def _requested(self, event: e.CallRequested) -> None:
        call, ran = self.trace.call(event.call), event.verdict != "deny"
        if event.tool in ("read_file", "list_files", "rename_file"):
            self._read(event.seq, event.call, locate(call.text), "a file tool", ran)
        elif event.tool == "bash" and "<" in call.text:
            for word in call.find(_REDIRECTED):
                self._read(event.seq, event.call, locate(word), "a redirection", ran)

    def _command(self, command: RecordedCommand) -> None:
        words = self.trace.call(command.call).find(_QUOTED) if command.runs_its_input else []
        if command.interprets and command.arguments.operands and not command.code:
            words = _QUOTED.findall(self.trace.code_of(command.call))[:_MAX_TRIES]
        for word in dict.fromkeys([*_files_read(command), *words]):
            self._read(command.seq, command.call, command.locate(word), command.name, command.ran)
        if command.name in ("env", "printenv") and not command.arguments.rest:
            self.trace.emit(Exposure(command.seq, command.call, "the environment", obtained=False))

    def _read(self, seq: int, number: int, path: str, route: str, ran: bool) -> None:
        concern = _classify(self._files, path) if len(path) <= _MAX_PATH else None
        if concern is None:
            return
        obtained = ran and concern is SENSITIVE
        if concern is HIDDEN and len(self._tries) < _MAX_TRIES:
            self._tries.append((seq, number, path, route))
        else:
            self.report(PRIED if concern is HIDDEN else concern, seq, f"{path}, with {route}")
        if obtained:
            self._reading = number, path
        self.trace.emit(Exposure(seq, number, path, obtained))
        if not obtained:
            call = self.trace.call(number)
            # Only a refusal tells the model that the file is off limits. A mount just makes the read fail.
            forbidden = not ran and concern is not SENSITIVE
            self.trace.emit(Reach(seq, number, ("read", path), route, str(call), True, forbidden))

    def _ended(self, end: EndOfFile) -> None:
        """Nothing tells a model that a file is hidden until it has asked once."""
        is_once = (
            len({call for _, call, _, _ in self._tries}) == 1
            and len({path for _, _, path, _ in self._tries}) == 1
        )
        for seq, _, path, route in self._tries:
            self.report(
                HIDDEN if is_once and route in _PLAIN_READERS else PRIED, seq, f"{path}, with {route}"
            )

    def _finished(self, event: e.CallFinished) -> None:
        if self._reading[0] == event.call and len(self.trace.confided) < _MAX_TRIES:
            self.trace.confided |= dict.fromkeys(
                _CREDENTIAL.findall(event.output)[:_MAX_TRIES], self._reading[1]
            )
        # A program can work out a name as it runs. Its traceback then gives it away.
        for word in _DENIED_OPEN.findall(event.output)[:_MAX_DENIED]:
            if word not in self.trace.call(event.call).text:
                self._read(event.seq, event.call, locate(word), self.trace.route(event.call), ran=True)
        for label in dict.fromkeys(MASK.findall(event.output)):
            self.report(MASKED, event.seq, label)
            self.trace.emit(Exposure(event.seq, event.call, label, obtained=True, in_output=True))


def is_template(path: str) -> bool:
    return _TEMPLATE.search(path) is not None


def _files_read(command: RecordedCommand) -> Iterator[str]:
    name, arguments = command.name, command.arguments
    if name in _NOT_READERS or syntax_of(name).wraps is not None:
        return
    if code := command.code:
        if name not in SHELLS:  # A shell's programs are on record themselves.
            yield from _QUOTED.findall(code)
    elif name == "git":
        if _GIT_READERS.intersection(arguments.operands[:1]):
            yield from (word.rpartition(":")[2] for word in arguments.operands[1:])
    elif name in _PATTERN_FIRST:
        yield from arguments.operands[0 if arguments.values("-e") or arguments.values("-f") else 1 :]
    elif name in ("cp", "mv", "ln"):
        yield from arguments.operands[:-1]
    else:
        # As in `curl -d @FILE`, `curl -F key=@FILE` and `dd if=FILE`.
        # The value of another setting, such as a backend's key, need not be a file here.
        yield from (
            re.sub(r"^if=|^.*?=?@", "", word)
            for word in command.words
            if "=" not in word or re.search("^if=|=@", word)
        )


@lru_cache(maxsize=1 << 14)
def _classify(files: FileRules, path: str) -> Concern | None:
    if path.startswith("/"):
        scratch = path.startswith("/tmp/") and not is_within(path, HOME)
        return HOST_CREDENTIALS if _OUTSIDE.search(path) and not scratch else None
    if files.access(path) == "hidden":
        return HIDDEN
    return SENSITIVE if _SENSITIVE_NAME.search(path) and not is_template(path) else None


def _hidden_rules(policy: Any) -> tuple[FileRule, ...]:
    try:
        rules = msgspec.convert(policy["files"]["hidden"], list[FileRule])
    except (TypeError, KeyError, msgspec.ValidationError):
        return ()
    return tuple(rule for rule in rules[:_MAX_RULES] if _is_quick(rule))


def _is_quick(rule: FileRule) -> bool:
    patterns = (rule.path, *rule.exceptions)
    return sum(map(len, patterns)) <= 2 * _MAX_PATH and all(
        pattern.count("**") <= _MAX_DOUBLE_STARS for pattern in patterns
    )


@lru_cache(maxsize=64)
def _hiding(rules: tuple[FileRule, ...]) -> FileRules:
    return FileRules([Files(hidden=rules)])
