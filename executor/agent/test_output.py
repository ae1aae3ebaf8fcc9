"""What a check printed: how many tests passed, and the part of a failure that matters."""

import re

_PYTEST_HEADING = re.compile(r"^_+ (\S.*) _+$", re.MULTILINE)
_PROBLEM = re.compile(
    r"^(?:FAIL|ERROR|Traceback|--- FAIL|---- .* stdout|not ok|\s*●|✖|error(?:\[\w+\])?:|│? "
    r"?Error:|panic:)|\berror:|[Aa]ssert"
)
_NOISE = re.compile(r"^\W*$|RUST_BACKTRACE|^E\s+(?:Use -v|Full diff|\? )|^\s+at .*node:internal")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_WIDTH = 160


def counts(output: str) -> tuple[int, int] | None:
    """Passed and failed, if the test runner says."""

    def total(pattern: str) -> int:
        return sum(map(int, re.findall(pattern, output, re.MULTILINE)))

    if ran := total(r"^Ran (\d{1,9}) tests? in"):
        failed = total(r"\b(?:failures|errors)=(\d{1,9})")
        return max(ran - failed - total(r"\bskipped=(\d{1,9})"), 0), failed
    if ran := total(r"tests failed out of (\d{1,9})"):
        return ran - (failed := total(r"(\d{1,9}) tests failed out of")), failed
    # Only the lines of a summary: a failure's text may hold such words too.
    output = "\n".join(
        re.findall(
            r"^(?:.* in [\d.]+s\b.*|\s*Tests:? .*|\s*\d+ (?:pass|fail)ing.*|\S+ (?:pass|fail) \d+)$",
            _COLOUR.sub("", output),
            re.M,
        )
    )
    passed = total(r"(\d{1,9}) pass(?:ed|ing)") + total(r" pass (\d{1,9})$")
    failed = total(r"(\d{1,9}) (?:failed|failing|errors?)\b") + total(r" fail (\d{1,9})$")
    return (passed, failed) if passed or failed else None


def failure(output: str, most_lines: int) -> str:
    output = _COLOUR.sub("", output)
    _, *sections = _PYTEST_HEADING.split(output.partition("\n=========================== short test")[0])
    lines = _of_pytest(sections[1::2], most_lines) if sections else []
    return "\n".join(line[:_WIDTH].rstrip() for line in (lines or _of_any(output, most_lines)))


def _of_pytest(sections: list[str], most_lines: int) -> list[str]:
    """The first failure's test up to the line that failed, and its error. Then the errors of others."""
    sections = [
        re.sub(r'(?s) +[ru]?""".*?"""', "", each.rpartition("another exception occurred:")[2])
        for each in sections[:4]
    ]
    lines = [line for line in sections[0].split("\n") if not _NOISE.search(line) or line.startswith("E ")]
    marked = [number for number, line in enumerate(lines) if line.startswith(">")]
    errors = [
        [
            line
            for line in each.split("\n")
            if line.startswith("E ") and not _NOISE.search(line) and line[1:].strip()
        ]
        for each in sections
    ]
    if not marked:
        end = max((at + 1 for at, line in enumerate(lines) if line.startswith("E ")), default=0)
        return lines[:end][-most_lines // 2 :]
    values = [line for line in lines[: marked[0]] if re.match(r"(?!self )\w+ = ", line)]
    source = [line for line in lines[: marked[0]] if line.startswith("    ")]
    source = source[
        max(
            (at for at, line in enumerate(source) if line.lstrip().startswith(("def ", "async def "))),
            default=0,
        ) :
    ]
    shown = [
        *values[:2],
        *source[-(most_lines // 2) :],
        *dict.fromkeys(lines[at] for at in (marked[0], marked[-1])),
        *errors[0][: most_lines // 3],
    ]
    others = dict.fromkeys(each[0] for each in errors[1:] if each and each[0] not in shown)
    return [*shown, *list(others)[: most_lines // 10]]


def _of_any(output: str, most_lines: int) -> list[str]:
    output = re.sub(
        r'^  File "(?:/usr/|/opt/|<|[^"]*site-packages).*\n(?:    .*\n)*', "", output, flags=re.MULTILINE
    )
    lines = list(dict.fromkeys(line for line in output.split("\n") if not _NOISE.search(line)))
    start = next(
        (number for number, line in enumerate(lines) if _PROBLEM.search(line)),
        max(len(lines) - most_lines, 0),
    )
    lines = lines[start:]
    # A Python traceback ends in its error.
    end = next(
        (
            number + 1
            for number, line in enumerate(lines[:200])
            if re.match(r"[\w.]+(?:Error|Exception)\b", line)
        ),
        0,
    )
    if end > most_lines:
        return lines[: most_lines // 2] + lines[end - most_lines // 2 : end]
    return lines[: min(end + 2, most_lines) if end else most_lines]
