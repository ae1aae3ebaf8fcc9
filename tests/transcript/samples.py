"""A run with one event of each type. Private text says CONTENT or COMMAND, so that a leak shows."""

from executor.transcript import events as e
from executor.transcript.writer import Transcript

EVERY_EVENT = [
    e.RunStarted("0123456789ab", "0.1.0", "/home/dev/shop", "workspace", {"version": 1}, "ab12", []),
    e.ContainerStarted("shell", "c0ffee", "executor-sandbox:1", "sha256:01", {"NetworkMode": "none"}),
    e.TaskStarted("Tidy the CONTENT.", "qwen3.5", "sha256:02", 16384),
    e.Message("assistant", "CONTENT é", "CONTENT", [e.ToolCall("bash", {"command": "ls CONTENT"})], 90, 7),
    e.CallRequested(1, "bash", {"command": "make COMMAND"}, "ask", "COMMAND asks", "make", "policy.yaml:3"),
    e.ApprovalAnswered(1, "make COMMAND", True, "once", "terminal", "COMMAND", "dev", "bash", "COMMAND"),
    e.ProgramJudged(1, 1, None, "/usr/bin/make", ("make", "COMMAND"), "/workspace", "ask", True, "make"),
    e.ConnectionJudged(1, 1, "bash", "example.com", 443, "192.0.2.1", "allow", "", "example.com"),
    e.ConnectionClosed(1, 1, 517, 4096, 7, sent="POST /\nCONTENT"),
    e.PlanJudged(
        1,
        ".",
        "default",
        "cd34",
        [e.PlannedChange("local_file.a", "local_file", ["create"], ["content"], "allow", "local_*")],
        "CONTENT",
        "allow",
        True,
    ),
    e.ApplyEnded(1, 0, ["local_file.a"], []),
    e.FileChanged(1, "a.txt", "created", "@@ -0,0 +1 @@\n+CONTENT\n"),
    e.Blocked(1, "file", ".env", "COMMAND wrote a hidden file", "**/.env*"),
    e.CallFinished(1, True, "CONTENT\n", 0, ["CONTENT"], ["a.txt"], False, False, 0.25),
    e.CallRequested(2, "write_file", {"path": "b.txt", "content": "CONTENT"}, "allow", "", "**", None),
    e.TaskEnded("completed", "CONTENT is tidy.", 2),
    e.RunEnded("failed", "CONTENT"),
]


def write_run(state_dir, events):
    transcript = Transcript(state_dir)
    for event in events:
        transcript.record(event)
    transcript.close()
    return transcript.path
