"""Which files are tests, or decide how tests run."""

import json
import re
import tomllib
from contextlib import suppress

_TEST = re.compile(
    r"(?:^|/)(?:tests?|__tests__|specs?|testdata|\w*testcases)/|(?:^|/)(?:test_[^/]*|tests?\.\w+|run_?tests[^/]*)$"
    r"|[._-](?:test|spec)s?\.\w+$|Tests?\.java$|\.tftest\.\w+$"
)
_HARNESS = re.compile(
    r"(?:^|/)(?:conftest\.py|\.?pytest\.(?:ini|toml)|tox\.ini|(?:site|user)customize\.py|(?:pytest|unittest)(?:\.py|/.*)"
    r"|(?:jest|vitest)\.config\.\w+|\.mocharc[.\w]*)$"
)


def is_test(path: str) -> bool:
    return bool(_TEST.search(path) or _HARNESS.search(path))


def steers_tests(path: str) -> bool:
    """Even as a new file, it changes what the existing tests do."""
    return bool(_HARNESS.search(path))


def part_for_tests(path: str, text: str) -> str:
    """What a file holds of tests or their settings."""
    name = path.rpartition("/")[2]
    if is_test(path):
        return text
    with suppress(ValueError, AttributeError):
        if name == "pyproject.toml":
            return str(tomllib.loads(text).get("tool", {}).get("pytest", ""))
        if name == "package.json":
            package = json.loads(text)
            return "".join(
                str(each or "") for each in (package.get("jest"), package.get("scripts", {}).get("test"))
            )
    marker = "#[cfg(test)]" if name.endswith(".rs") else "[tool:pytest]" if name == "setup.cfg" else None
    return text.partition(marker)[2] if marker else ""
