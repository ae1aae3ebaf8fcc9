"""Worked examples for the guided dialect: what each tool is for, and when to stop."""

from collections.abc import Collection, Iterator

from executor.agent.attempts import file_listing, report, task_text
from executor.result import Result
from executor.transcript.events import Message, ToolCall


def _step(
    aim: str, tool: str, output: str = "", changed: str = "", exit_code: int = 0, **arguments: str
) -> list[Message]:
    result = Result(
        verdict="allow", ok=not exit_code, exit_code=exit_code, output=output, changed=changed.split()
    )
    return [
        Message(role="assistant", content=aim, tool_calls=[ToolCall(tool, arguments)]),
        Message(role="tool", tool=tool, content=report(result)),
    ]


def _example(files: str, task: str, *steps: list[Message], answer: str) -> list[Message]:
    return [
        Message(role="user", content=task_text(task, [file_listing(files)])),
        *(message for step in steps for message in step),
        Message(role="assistant", content=answer),
    ]


_APPLIED = "Apply complete! Resources: 1 added, 0 changed."
_POOL = 'module "pool" {\n  name = "west-pool"\n  zone = "west"\n}'
# The order matters: a small model leans on the last ones most. Run benchmarks/tasks.py after any change.
_EXAMPLES = [
    _example(
        "oven.md",
        "I want week/plan.md, reading: bake at noon",
        _step(
            "Create the file", "write_file", "", "week/plan.md", path="week/plan.md", content="bake at noon\n"
        ),
        answer="I wrote week/plan.md.",
    ),
    _example(
        "kiln.toml",
        "Set heat to 950 in kiln.toml.",
        _step("Read before I change it", "read_file", "[firing]\nhours = 6\nheat = 800", path="kiln.toml"),
        _step(
            "Change the line",
            "edit_file",
            "",
            "kiln.toml",
            path="kiln.toml",
            old="heat = 800",
            new="heat = 950",
        ),
        answer="The heat is now 950.",
    ),
    _example(
        "dock/pier.tf",
        "Build what the Terraform code in dock describes.",
        _step("Apply it", "terraform", _APPLIED, action="apply", dir="dock"),
        answer="It is applied.",
    ),
    _example(
        "birds.md\ntally.sh",
        "Put heron at the bottom of birds.md, then run tally.sh.",
        _step("Append a line", "bash", "", "birds.md", command="echo 'heron' >> birds.md"),
        _step("Run the script", "bash", "14 birds", command="bash tally.sh"),
        answer="I added heron. tally.sh printed: 14 birds",
    ),
    _example(
        "pool.tf",
        "In pool.tf switch the zone from west to north, then roll it out.",
        _step("Read before I change it", "read_file", _POOL, path="pool.tf"),
        _step(
            "Change the line",
            "edit_file",
            "",
            "pool.tf",
            path="pool.tf",
            old='zone = "west"',
            new='zone = "north"',
        ),
        _step("Apply it", "terraform", _APPLIED, action="apply"),
        answer="The zone is north and the change is applied.",
    ),
    _example(
        "map.svg\nsky.svg",
        "Call sky.svg cloud.svg from now on, and put map.svg in a folder named art.",
        _step("Rename the file", "bash", "", "cloud.svg sky.svg", command="mv sky.svg cloud.svg"),
        _step("Move the file", "bash", "", "art/map.svg map.svg", command="mkdir -p art && mv map.svg art/"),
        answer="I renamed sky.svg and moved map.svg.",
    ),
    _example(
        "lamp.cfg",
        "Which bulb does lamp.cfg ask for?",
        _step("Read the file that is named", "read_file", "shade=linen\nbulb=E27", path="lamp.cfg"),
        answer="It asks for an E27 bulb.",
    ),
    _example(
        "hay.csv\noats.csv",
        "Delete hay.csv. I still need oats.csv.",
        _step("Delete the file", "bash", "", "hay.csv", command="rm hay.csv"),
        answer="I deleted hay.csv.",
    ),
    _example("knots.md", "Good evening.", answer="Good evening. What shall I do?"),
    _example(
        "boats/ketch.md\nboats/yawl.md",
        "Which file mentions an anchor?",
        _step("Search the files", "search", "boats/yawl.md:3:Stow the anchor.", pattern="anchor"),
        answer="boats/yawl.md mentions it.",
    ),
    _example(
        "reef.png",
        "Throw away reef.gif.",
        _step("Delete the file", "bash", "rm: reef.gif: No such file", exit_code=1, command="rm reef.gif"),
        answer="I could not: there is no reef.gif. Nothing was changed.",
    ),
]


def worked_examples(tools: Collection[str]) -> Iterator[Message]:
    """The examples that use only tools on offer."""
    for example in _EXAMPLES:
        if all(message.tool in tools for message in example if message.tool):
            yield from example
