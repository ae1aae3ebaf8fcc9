"""What Terraform's output says of how an apply is going. Addresses and times are taken, and no value."""

import re
from collections.abc import Collection

_STEP = re.compile(
    r'(?:^|"@message":")((?:[\w.-]|\[\d+\]|\[\\?".*?"\])+)(?: \(deposed object \w+\))?: '
    r"((?:Still )?\w+ing\.\.\.|\w+ complete(?: after \w+)?)(?:.*?\b(\w+ elapsed)\])?",
    re.MULTILINE,
)


def progress_lines(stdout: str) -> str:
    return "".join(
        f"{address}: {step}{f' [{elapsed}]' * bool(elapsed)}\n"
        for address, step, elapsed in _STEP.findall(stdout)
    )


def outcome(stdout: str, planned: Collection[str]) -> tuple[list[str], list[str]]:
    """Of the planned addresses, those whose last step completed, and those whose last step did not."""
    last = {address.replace('\\"', '"'): "complete" in step for address, step, _ in _STEP.findall(stdout)}
    return [each for each in planned if last.get(each)], [each for each in planned if last.get(each) is False]
