"""Where a failure's cause is likely to be."""

import re
from collections import defaultdict
from collections.abc import Mapping

from msgspec import Struct

from executor.agent.sources import Sources, words
from executor.code.splice import lines_of
from executor.code.syntax import Definition, definitions
from executor.code.test_files import is_test, part_for_tests

_LOCATION = re.compile(r"""([\w./@+-]{1,200}\.\w{1,4})(?:", line |:| line )(\d{1,7})""")
_MISSING = re.compile(
    r"cannot import name '(\w+)' from '([\w.]+)'|module '([\w.]+)' has no attribute '(\w+)'"
)
_AROUND = 6
_MOST = 8


class Place(Struct, frozen=True):
    path: str
    text: str
    """The whole file."""
    definition: Definition
    """With no name, a stretch of lines outside any function. With no lines, a function that is missing."""
    score: float
    lines: dict[int, float]
    """By index, how suspicious each line is that a failing test ran. Empty if that is not known."""


def locate(
    sources: Sources, task: str, output: str, excerpt: str, suspicion: Mapping[tuple[str, int], float]
) -> list[Place]:
    """The best first. `excerpt` is the part of the check's `output` that tells of the first failure."""
    if missing := _missing(sources, output):
        return [missing]
    scores: dict[tuple[str, Definition], float] = defaultdict(float)
    ran: dict[tuple[str, Definition], dict[int, float]] = defaultdict(dict)
    for (path, number), score in suspicion.items():
        if (function := _at(sources, path, number - 1)) and function.name and number > function.body:
            ran[path, function][number - 1] = score
    highest = max((score for lines in ran.values() for score in lines.values()), default=1)
    for place, lines in ran.items():
        scores[place] = 3 * (max(lines.values()) / highest) ** 2

    named = words(excerpt)
    pointed: list[tuple[str, Definition]] = []
    for mention, line in dict.fromkeys(_LOCATION.findall(output)[:60]):
        path = sources.resolve(mention)
        if function := _at(sources, path, int(line) - 1):
            pointed.append((path, function))
            for near in range(int(line) - 3, int(line) + 1):
                if near in ran.get((path, function), ()):
                    ran[path, function][near] = 1.2 * highest
        elif path and not pointed and len(named) < 60:  # A test: what does it call?
            named |= words("".join(lines_of(sources.text(path))[max(int(line) - 4, 0) : int(line)]))
    for place in set(pointed):
        scores[place] += 0.5 if ran else 2

    # What the task or the failing test names, and then what that calls.
    for names, weight, also in ((words(task), 1.0, 0.3), (named, 0.8, 0.7)):
        found = sources.functions_named(names)
        called = sources.functions_named(set().union(*(words(sources.body(*place)) for place in found[:10])))
        for places, share in ((found, weight), ([each for each in called if each not in found], also)):
            for place in places:
                namesakes = sum(other.own_name == place[1].own_name for _, other in places)
                if not _is_for_tests(sources, *place) and (place in ran or not ran):
                    scores[place] += share / (1 if ran else namesakes)
    if not scores:
        scores.update(_shared_by_tested_files(sources, output))
    if not scores:
        paths = [path for path in sources.paths if not is_test(path)]
        paths = [path for path in paths if path.rpartition("/")[2] in task] or paths
        everything = [
            (path, each)
            for path in paths[:_MOST]
            for each in definitions(path, sources.text(path))
            if each.is_function
        ]
        scores.update(dict.fromkeys(everything if len(everything) <= _MOST else (), 1))
    for path, each in scores:
        # A function that only passes its work on has little room for a fault.
        scores[path, each] *= min(0.7 + 0.1 * (each.end - each.body), 1) * (
            1.2 if path.rpartition("/")[2] in task else 1
        )
    ranked = sorted(scores, key=lambda place: -scores[place])[:_MOST]
    return [
        Place(path, sources.text(path), each, scores[path, each], ran.get((path, each), {}))
        for path, each in ranked
    ]


def _shared_by_tested_files(sources: Sources, output: str) -> dict[tuple[str, Definition], float]:
    """Tests that lie beside their code may name none of it. What all the failing files call is suspect."""
    scores: dict[tuple[str, Definition], float] = defaultdict(float)
    paths = dict.fromkeys(sources.resolve(mention) for mention, _ in _LOCATION.findall(output))
    for path in [path for path in paths if path and not is_test(path)][:_MOST]:
        own = [(path, each) for each in definitions(path, sources.text(path)) if each.is_function]
        own = [place for place in own if not _is_for_tests(sources, *place)]
        called = sources.functions_named(set().union(*(words(sources.body(*place)) for place in own)))
        for place in called:
            if not _is_for_tests(sources, *place):
                scores[place] += 1 / sum(other.own_name == place[1].own_name for _, other in called)
    # A long function has more room for a fault.
    return {place: score * min(place[1].end - place[1].body, 40) / 40 for place, score in scores.items()}


def _at(sources: Sources, path: str, line: int) -> Definition | None:
    """The function around a line, or else the lines near it. None in a test."""
    if path not in sources.paths or is_test(path):
        return None
    text = sources.text(path)
    around = (each for each in definitions(path, text) if each.is_function and each.start <= line < each.end)
    start = max(line - _AROUND, 0)
    found = next(around, Definition("", start, min(line + _AROUND, len(lines_of(text))), start, False))
    return None if found.end <= found.start or _is_for_tests(sources, path, found) else found


def _is_for_tests(sources: Sources, path: str, definition: Definition) -> bool:
    text = sources.text(path)
    return definition.end > text.count("\n") - part_for_tests(path, text).count("\n") + 1 or is_test(path)


def _missing(sources: Sources, output: str) -> Place | None:
    if not (match := _MISSING.search(output)):
        return None
    name, module = (match[1], match[2]) if match[1] else (match[4], match[3])
    path = sources.resolve(f"{module.replace('.', '/')}.py") or sources.resolve(
        f"{module.replace('.', '/')}/__init__.py"
    )
    if not path or is_test(path):
        return None
    text = sources.text(path).rstrip("\n") + "\n\n\n" if sources.text(path).strip() else ""
    end = text.count("\n")
    return Place(path, text, Definition(name, end, end, end, True), 1, {})
