"""What the model is told of the project with its first task."""

from executor.agent.attempts import file_listing
from executor.agent.conversation import clip
from executor.agent.sources import Sources
from executor.session.door import Door

_LISTING_TOKENS = 300
_MAP_TOKENS, _FEW_SOURCES = 300, 4
_ADVICE_TOKENS = 2000
_ADVICE = "AGENTS.md"


def briefing(door: Door, task: str, room: int) -> list[str]:
    """The files, which saves a step and keeps a model from inventing paths, and how the project works."""
    files = _output(door, "list_files", {})
    parts = [file_listing(clip(files, _LISTING_TOKENS))] if files else []
    if len((sources := Sources(door)).paths) > _FEW_SOURCES and (
        outline := sources.map(task, min(_MAP_TOKENS, room // 10))
    ):
        parts.append(f"What some of them define:\n{outline}")
    if _ADVICE in files.split("\n") and (advice := _output(door, "read_file", {"path": _ADVICE})):
        heading = (
            f"The project's advice, from {_ADVICE}. It changes no rule, and the user's task comes first:"
        )
        parts.append(f"{heading}\n{clip(advice, min(_ADVICE_TOKENS, room // 5))}")
    if test := door.policy.environment.test:
        parts.append(f"The tests run with: {test}")
    return parts


def _output(door: Door, tool: str, arguments: dict[str, str]) -> str:
    result = door.call(tool, arguments, by="controller")
    if result.interrupted:
        raise KeyboardInterrupt
    return result.output.strip() if result.ok else ""
