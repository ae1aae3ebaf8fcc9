"""The files, hosts, programs and secrets that a run had to do with, each with its verdict."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, Literal
from urllib.parse import urlsplit

from executor.policy.decision import Verdict
from executor.policy.terraform.sensitive import child
from executor.review.commands import RecordedCommand, commands_in, locate, recorded_command
from executor.secrets import MASK
from executor.transcript import events as e

Subject = Literal["file", "host", "program", "secret", "any"]
Fact = tuple[Subject, str, Verdict]


class RunFacts:
    def __init__(self) -> None:
        self.facts: set[Fact] = set()
        self._secrets: list[Any] = []

    def add(self, event: e.Event) -> None:
        verdict: Verdict = getattr(event, "verdict", None) or (
            "deny" if isinstance(event, e.Blocked) else "allow"
        )
        self.facts.update((subject, value, verdict) for subject, value in self._of(event) if value)
        self.facts.add(("any", "", verdict))

    def _of(self, event: e.Event) -> Iterator[tuple[Subject, str]]:
        match event:
            case e.RunStarted():
                self._secrets = listed if isinstance(listed := event.policy.get("secrets"), list) else []
            case e.ContainerStarted():
                for secret in self._secrets:
                    if event.role in str(child(secret, "to")):
                        yield (
                            "secret",
                            str(
                                child(secret, "name") or child(secret, "env") or child(secret, "aws_profile")
                            ),
                        )
            case e.CallRequested():
                yield from _of_call(event)
            case e.ProgramJudged():
                yield from _of_command(recorded_command(event))
                yield from (("program", name) for program in event.programs for name in program.names)
            case e.ConnectionJudged():
                yield from (
                    ("host", f"{host}:{event.port}".lower()) for host in (event.host, event.address) if host
                )
            case e.ConnectionClosed():
                yield from (("secret", name) for name in (*event.secrets, *event.credentials))
            case e.FileChanged():
                yield "file", event.path
            case e.Blocked() if event.kind == "file":
                yield "file", event.subject
            case e.PlanJudged():
                yield from (("secret", name) for name in event.secrets)
        for name in event.private:
            if isinstance(text := getattr(event, name), str) and "[secret:" in text:
                yield from (("secret", label) for label in MASK.findall(text))


def _of_call(event: e.CallRequested) -> Iterator[tuple[Subject, str]]:
    texts = {name: value for name, value in event.arguments.items() if isinstance(value, str)}
    yield from (("file", locate(texts[name])) for name in ("path", "new_path") if name in texts)
    if event.subject.startswith(("read ", "write ")):
        yield "file", locate(event.subject.partition(" ")[2])
    urls = [texts.get("url", "")]
    if event.tool == "bash" and event.verdict != "allow":  # It may have no program on record.
        for command in commands_in(event.subject[:4096], event.seq, event.call, ran=False):
            yield from _of_command(command)
            urls += command.words
    for url in urls:
        try:
            if (parts := urlsplit(url)).hostname:
                yield "host", f"{parts.hostname}:{parts.port or (80 if parts.scheme == 'http' else 443)}"
        except ValueError:
            continue


def _of_command(command: RecordedCommand) -> Iterator[tuple[Subject, str]]:
    yield from (("program", name) for name in (command.name, command.path, command.path.rpartition("/")[2]))
    paths = (command.locate(word.lstrip("@")) for word in command.arguments.operands if len(word) < 256)
    yield from (("file", path) for path in paths if path != "." and "\n" not in path)


class Activity:
    """What a team's overview adds up."""

    def __init__(self) -> None:
        self.hosts: dict[str, Counter[str]] = {}
        self.refusals: Counter[str] = Counter()

    def add(self, event: e.Event) -> None:
        refusing: list[str | None] = []
        if isinstance(event, e.ConnectionJudged):
            self.hosts.setdefault(f"{event.host[:253]}:{event.port}", Counter())[event.verdict] += 1
        if isinstance(event, e.PlanJudged):
            refusing = [change.rule for change in event.changes if change.verdict == "deny"]
        elif isinstance(event, e.CallRequested | e.ProgramJudged | e.ConnectionJudged):
            refusing = [event.rule] * (event.verdict == "deny")
        elif isinstance(event, e.Blocked):
            refusing = [event.rule]
        self.refusals.update((rule or "(no rule allows it)")[:200] for rule in refusing)
