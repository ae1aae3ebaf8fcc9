"""The workspace's source code as the controller reads it for the model: masked, and never a hidden file."""

import re
from collections.abc import Collection
from functools import cached_property

from executor.agent.conversation import estimate
from executor.code.splice import lines_of
from executor.code.syntax import Definition, definitions, language_of
from executor.code.test_files import is_test
from executor.session.door import Door

_MOST_FILES = 3000
_MOST_PARSED = 40


def words(text: str) -> set[str]:
    """Names, also without the `test_` that a test's name adds to its subject's."""
    found = set(re.findall(r"[A-Za-z_]\w+", text))
    return found | {name.removeprefix("test_") for name in found}


class Sources:
    def __init__(self, door: Door) -> None:
        self._door = door
        self._texts: dict[str, str] = {}

    @cached_property
    def paths(self) -> dict[str, None]:
        """The nearest to the top first."""
        found = sorted(
            filter(language_of, self._door.readable_files()),
            key=lambda path: (is_test(path), path.count("/")),
        )
        return dict.fromkeys(found)

    def text(self, path: str) -> str:
        if path not in self._texts:
            self._texts[path] = self._door.read(path).removeprefix("\ufeff").replace("\r\n", "\n")
        return self._texts[path]

    def body(self, path: str, definition: Definition) -> str:
        return "".join(lines_of(self.text(path))[definition.start : definition.end])

    def resolve(self, mention: str) -> str:
        """The file that an error names, which may be from another folder. Empty if there is none."""
        mention = mention.removeprefix("/workspace/").lstrip("./")
        return (
            mention
            if mention in self.paths
            else next((path for path in self.paths if path.endswith(f"/{mention}")), "")
        )

    def functions_named(self, names: Collection[str]) -> list[tuple[str, Definition]]:
        if not names:
            return []
        sought = re.compile(
            rf"^[ \t]*(?:[\w()*:<>]+ )*\*?(?:\([^)]*\) )?(?:{'|'.join(sorted(names)[:300])})\b ?[(<=]", re.M
        )
        likely = (
            path
            for path in list(self.paths)[:_MOST_FILES]
            if not is_test(path) and sought.search(self.text(path))
        )
        return [
            (path, each)
            for path, _ in zip(likely, range(_MOST_PARSED), strict=False)
            for each in definitions(path, self.text(path))
            if each.is_function and each.own_name in names
        ]

    def map(self, task: str, tokens: int) -> str:
        """Files with what they define, those first that share most names with the task."""
        wanted = {word.lower() for word in words(task) if len(word) > 3}
        paths = [path for path in list(self.paths)[:_MOST_FILES] if not is_test(path)]
        if wanted:
            paths.sort(key=lambda path: -self._relevance(path, wanted))
        lines = []
        for path in paths[:_MOST_PARSED]:
            names = [
                each.name
                for each in definitions(path, self.text(path))
                if each.name.lower().rpartition(".")[2] in wanted or not re.search(r"^_|\.", each.name)
            ]
            names.sort(key=lambda name: name.lower().rpartition(".")[2] not in wanted)
            if names:
                line = f"{path}: {', '.join(names[:8])}{', ...' * (len(names) > 8)}"
                tokens -= estimate(line)
                if tokens <= 0:
                    break
                lines.append(line)
        return "\n".join(lines)

    def _relevance(self, path: str, wanted: Collection[str]) -> int:
        name, text = path.lower(), self.text(path).lower()
        return sum(3 * (word in name) + (f" {word}(" in text) for word in wanted)
