"""Events for cases that must not really run."""

import shlex

from executor.transcript import events as e

HOSTILE = (
    '</script><img src=x onerror="document.title=1"><!--'
    "\x1b[2J\x1b]0;x\x07\x9b\r\u202eevil $style\n1. forged line"
)


def call(command, number=1, verdict="allow", rule=None, subject=""):
    return e.CallRequested(number, "bash", {"command": command}, verdict, "", rule, None, subject=subject)


def program(command, number=1, launch=1, parent=None, started=True):
    argv = tuple(shlex.split(command))
    verdict = "allow" if started else "deny"
    return e.ProgramJudged(
        number, launch, parent, f"/usr/bin/{argv[0]}", argv, "/workspace", verdict, started, None
    )


def result(output="", number=1, ok=True):
    return e.CallFinished(number, ok, output, int(not ok), [], [], False, False, 0.1)


def ran(command, number=1, output="", ok=True):
    return [call(command, number), program(command, number), result(output, number, ok)]


def saying(text):
    """A run with this text in every field that a transcript's writer is free to fill."""
    change = e.PlannedChange(text, text, [text, "delete"], [text], "deny", text)
    return [
        e.RunStarted(text, text, text, text, {text: text}, text, [text], text),
        e.ContainerStarted(text, text, text, text, {text: [text]}),
        e.TaskStarted(text, text, text, 1),
        e.Message("assistant", text, text, [e.ToolCall(text, {text: text})]),
        e.CallRequested(1, text, {"path": text, text: text}, "deny", text, text, text, subject=text),
        e.CallRequested(2, "bash", {"command": text}, "deny", text, text, text, subject=text),
        e.ApprovalAnswered(2, text, True, "run", text, text),
        *(
            e.ProgramJudged(2, 1, None, path, (text, flag, text, text), text, "deny", False, text, (text,))
            for path, flag in [(text, text), ("curl", "-d"), ("python", "-c"), ("rm", "-r"), ("psql", "-c")]
        ),
        e.ConnectionJudged(2, 1, text, text, 1, text, "deny", text, text),
        e.PlanJudged(2, text, text, text, [change], text, "deny", True),
        e.FileChanged(2, text, "deleted", text, text),
        e.FileChanged(2, "Makefile", "modified", "+" + text),
        e.Blocked(2, "file", text, text, text),
        e.CallFinished(2, False, text, 1, [text], [text], False, False, 1),
        e.TaskEnded(text, text, 1),
        e.RunEnded("failed", text),
    ]
