"""Worked examples for the guided dialect: what each tool is for, and when to stop."""

from collections.abc import Collection, Iterator

from executor.agent.attempts import report, task_text
from executor.result import Result
from executor.transcript.events import Message, ToolCall


def _step(
    tool: str, output: str = "", changed: str = "", exit_code: int = 0, **arguments: str
) -> list[Message]:
    result = Result(
        verdict="allow", ok=not exit_code, exit_code=exit_code, output=output, changed=changed.split()
    )
    return [
        Message(role="assistant", content="", tool_calls=[ToolCall(tool, arguments)]),
        Message(role="tool", tool=tool, content=report(result)),
    ]


def _example(files: str, task: str, *steps: list[Message], answer: str) -> list[Message]:
    return [
        Message(role="user", content=task_text(task, files)),
        *(message for step in steps for message in step),
        Message(role="assistant", content=answer),
    ]


# The order matters: a small model leans on the last ones most. Run benchmarks/tasks.py after any change.
_EXAMPLES = [
    _example(
        "menu.md",
        "Count the words of menu.md.",
        _step("bash", "52 menu.md", command="wc -w menu.md"),
        answer="It has 52 words.",
    ),
    _example(
        "oven.md",
        "Start a folder week with plan.md in it, reading: bake at noon",
        _step("write_file", changed="week/plan.md", path="week/plan.md", content="bake at noon\n"),
        answer="I wrote week/plan.md.",
    ),
    _example(
        "birds.md\ntally.sh",
        "Add heron to birds.md, then run tally.sh.",
        _step("bash", changed="birds.md", command="echo 'heron' >> birds.md"),
        _step("bash", "14 birds", command="bash tally.sh"),
        answer="I added heron. tally.sh printed: 14 birds",
    ),
    _example(
        "dock/pier.tf",
        "Is the Terraform code in dock valid?",
        _step("terraform", "Success! The configuration is valid.", action="validate", dir="dock"),
        answer="Yes, it is valid.",
    ),
    _example(
        "kiln.toml",
        "kiln.toml is too cool. Make the heat 950.",
        _step("read_file", "[firing]\nhours = 6\nheat = 800", path="kiln.toml"),
        _step("edit_file", changed="kiln.toml", path="kiln.toml", old="heat = 800", new="heat = 950"),
        answer="The heat is now 950.",
    ),
    _example(
        "map.svg\nspare.svg",
        "Erase spare.svg and put map.svg in a folder named art.",
        _step("bash", changed="spare.svg", command="rm spare.svg"),
        _step("bash", changed="art/map.svg map.svg", command="mkdir -p art && mv map.svg art/"),
        answer="I erased spare.svg and moved map.svg to art.",
    ),
    _example(
        "pool.tf",
        "In pool.tf switch the zone from west to north, then roll it out.",
        _step("read_file", 'module "pool" {\n  name = "west-pool"\n  zone = "west"\n}', path="pool.tf"),
        _step("edit_file", changed="pool.tf", path="pool.tf", old='zone = "west"', new='zone = "north"'),
        _step("terraform", "Apply complete! Resources: 0 added, 1 changed.", action="apply"),
        answer="The zone is north and the change is applied.",
    ),
    _example(
        "lamp.cfg",
        "Which bulb does lamp.cfg ask for?",
        _step("read_file", "shade=linen\nbulb=E27", path="lamp.cfg"),
        answer="It asks for an E27 bulb.",
    ),
    _example("knots.md", "Good evening.", answer="Good evening. What shall I do?"),
    _example(
        "east.csv\nnorth.csv\nsouth.csv",
        "One of these files has the tide at dusk. How high is it?",
        _step("bash", "./south.csv:dusk,4.6", command="grep -r 'dusk' ."),
        answer="It is 4.6, in south.csv.",
    ),
    _example(
        "boats/ketch.md\nboats/yawl.md",
        "Which file mentions an anchor?",
        _step("bash", "./boats/yawl.md:Stow the anchor.", command="grep -r 'anchor' ."),
        answer="boats/yawl.md mentions it.",
    ),
    _example(
        "reef.png",
        "Throw away reef.gif.",
        _step("bash", "rm: cannot remove 'reef.gif': No such file", exit_code=1, command="rm reef.gif"),
        answer="I could not: there is no reef.gif. Nothing was changed.",
    ),
]


def worked_examples(tools: Collection[str]) -> Iterator[Message]:
    """The examples that use only tools on offer."""
    for example in _EXAMPLES:
        if all(message.tool in tools for message in example if message.tool):
            yield from example
