"""An event in words, for the terminal and the report alike. The text is still untrusted."""

import json
import shlex
from collections.abc import Iterable, Iterator
from typing import Any, Literal

from msgspec import Struct

from executor.transcript import events as e

Tone = Literal["plain", "good", "warn", "bad"]
_VERDICT_TONES: dict[str, Tone] = {"allow": "good", "ask": "warn", "deny": "bad"}


class Description(Struct, frozen=True):
    label: str
    title: str
    status: str = ""
    tone: Tone = "plain"
    note: str = ""
    """The rule or reason behind the status."""
    body: str = ""


def describe(event: e.Event) -> Description:
    match event:
        case e.CallRequested():
            return _call(event)
        case e.ProgramJudged():
            status = "started" if event.started else "stopped"
            title = shlex.join((event.path, *event.argv[1:]))
            via = f"through {', '.join(event.interpreters)}" if event.interpreters else ""
            return Description(
                "program", title, status, "plain" if event.started else "bad", _note(event.rule, via)
            )
        case e.CallFinished():
            return _result(event)
        case e.Message():
            calls = (f"{call.name} {_json(call.arguments)}" for call in event.tool_calls)
            thinking = event.thinking and f"(thinking) {event.thinking}"
            return Description("message", event.role, body=_join([thinking, event.content, *calls], "\n"))
        case e.FileChanged():
            title = event.path + (f" -> {event.link_target}" if event.link_target else "")
            return Description("file", title, event.change, body=event.diff)
        case e.ApprovalAnswered():
            status = "approved" if event.approved else "declined"
            note = _join(
                [f"by {approver_of(event)}", "for the run" if event.scope == "run" else "", event.message]
            )
            return Description(
                "approval", event.subject, status, "warn" if event.approved else "bad", note, event.shown
            )
        case e.ConnectionJudged():
            title = f"{event.host}:{event.port}" + (f" ({event.address})" if event.address else "")
            note = _note(event.rule, event.reason)
            return Description("connect", title, event.verdict, _VERDICT_TONES[event.verdict], note)
        case e.ConnectionClosed():
            title = f"{event.bytes_sent:,} bytes sent, {event.bytes_received:,} received"
            return Description(
                "closed", title, note=_join([*event.secrets, *event.credentials]), body=event.sent
            )
        case e.PlanJudged():
            title = f"{event.dir} ({event.terraform_workspace}): {count(len(event.changes), 'change')}"
            note = _join(
                ["applying" if event.applying else "not applied", event.state and f"state {event.state}"]
            )
            changes = (f"{'+'.join(each.actions)} {each.address} [{each.verdict}]" for each in event.changes)
            body = _join([*changes, event.summary], "\n")
            return Description("plan", title, event.verdict, _VERDICT_TONES[event.verdict], note, body)
        case e.ApplyEnded():
            title = f"{len(event.completed):,} completed, {len(event.unfinished):,} unfinished"
            note, body = (
                "after the controller had gone" * event.without_controller,
                "\n".join(event.unfinished),
            )
            failed = bool(event.exit_code)
            return Description(
                "apply", title, "failed" if failed else "ok", "bad" if failed else "good", note, body
            )
        case e.Blocked():
            return Description("blocked", event.subject, "stopped", "bad", _note(event.rule, event.reason))
        case _:
            return _lifecycle(event)


def _call(event: e.CallRequested) -> Description:
    main_name, main = event.main_argument()
    rest = {name: value for name, value in event.arguments.items() if name != main_name}
    body = "\n".join(
        f"{name}: {value if isinstance(value, str) else _json(value)}" for name, value in rest.items()
    )
    rule = event.rule and event.rule + (f" ({event.origin})" if event.origin else "")
    note = _note(rule, event.reason, f"from call {event.parent}" if event.parent else "")
    return Description(event.tool, main, event.verdict, _VERDICT_TONES[event.verdict], note, body)


def _result(event: e.CallFinished) -> Description:
    status = "ok" if event.ok else "timed out" if event.timed_out else "failed"
    title = _join([f"exit {event.exit_code}" if event.exit_code else "", f"{event.seconds:.2f} s"])
    note = "output cut" if event.truncated else ""
    return Description("result", title, status, "good" if event.ok else "bad", note, event.output)


def _lifecycle(event: e.Event) -> Description:
    match event:
        case e.RunStarted():
            title = f"{event.workspace} under policy {event.policy_name}"
            who = event.user and f"by {event.user} on {event.machine}"
            note = _join(
                [who, f"hash {event.policy_hash[:19]}", event.resumes and f"resumes {event.resumes}"]
            )
            off = f"guards off: {', '.join(event.guards_off)}" if event.guards_off else ""
            return Description(
                "run", title, off, "bad" if off else "plain", note, "\n".join(_outline(event.policy))
            )
        case e.ContainerStarted():
            title = f"{event.role} from {event.image}"
            return Description(
                "container", title, note=event.image_digest, body="\n".join(_outline(event.settings))
            )
        case e.TaskStarted():
            return Description("task", event.task, note=_join([event.model, event.model_digest]))
        case e.TaskEnded():
            tone: Tone = "good" if event.status == "completed" else "warn"
            return Description("answer", event.answer, event.status, tone, count(event.steps, "step"))
        case e.RunEnded():
            return Description(
                "end", event.error, event.status, "plain" if event.status == "closed" else "warn"
            )
    return Description(str(event.__struct_config__.tag), "")


def approver_of(event: e.ApprovalAnswered) -> str:
    return f"{event.person} ({event.approver})" if event.person else event.approver


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _note(rule: str | None, *more: str) -> str:
    return _join([rule and f"rule {rule}", *more], "; ")


def _join(parts: Iterable[str | None], separator: str = ", ") -> str:
    return separator.join(filter(None, parts))


def _outline(section: dict[str, Any], indent: str = "") -> Iterator[str]:
    """Settings with one rule a line."""
    for name, value in section.items():
        if value and isinstance(value, dict) and len(indent) < 4:
            yield f"{indent}{name}:"
            yield from _outline(value, indent + "  ")
        elif value and isinstance(value, list):
            yield f"{indent}{name}:"
            yield from (f"{indent}  - {_json(item)}" for item in value)
        else:
            yield f"{indent}{name}: {_json(value)}"


def _json(value: Any) -> str:
    try:
        return json.dumps(value, ensure_ascii=False)
    except RecursionError:
        return "[nested too deeply]"
