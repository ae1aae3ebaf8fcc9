"""Puts code that a model wrote into a file, at the file's own indentation."""

import re
import textwrap

from executor.code.syntax import Definition, definitions, language_of

_FENCE = re.compile(r"^[ \t]*(`{3,})[^\n`]*\n(.*?)(?:^[ \t]*\1[ \t]*$|\Z)", re.DOTALL | re.MULTILINE)
_DOCSTRING = re.compile(r"""[ \t]*[rRuU]?(\"\"\"|''').*?\1[^\n]*\n""", re.DOTALL)
_IMPORT = re.compile(r"^(?:import [\w., ]+|from [\w.]+ import [\w, ]+)$", re.MULTILINE)


def fenced(reply: str) -> list[str]:
    """The content of each code fence. The last may be unclosed."""
    return [match[2] for match in _FENCE.finditer(reply)]


def lines_of(text: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def indentation(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def docstring_end(path: str, lines: list[str], function: Definition) -> int:
    """The function's first line after its signature and docstring."""
    match = language_of(path) == "python" and _DOCSTRING.match("".join(lines[function.body : function.end]))
    return function.body + (match[0].count("\n") if match else 0)


def named(path: str, text: str, name: str) -> list[Definition]:
    found = definitions(path, text)
    return [each for each in found if each.name == name] or [
        each for each in found if each.name.endswith(f".{name}")
    ]


def with_definition(path: str, text: str, target: Definition, code: str) -> str | None:
    """`text` with `code`'s version of the target, and any helper or import that is new. None if it has none.

    A docstring that `code` leaves out stays.
    """
    code, lines = textwrap.dedent(code).rstrip() + "\n", lines_of(text)
    indent, written = indentation("".join(lines[target.start : target.start + 1])), definitions(path, code)
    if not written and "." in target.name and language_of(path) in ("javascript", "typescript", "java"):
        written = definitions(path, code := f"class A {{\n{code}}}\n")  # A method does not parse on its own.
    new = next((each for each in written if each.own_name == target.own_name), None)
    if not new:
        return None
    source, known = lines_of(code), {each.own_name for each in definitions(path, text)}

    def placed(start: int, end: int, own: str) -> list[str]:
        return [indent + line.removeprefix(own) if line.strip() else "\n" for line in source[start:end]]

    own = indentation(source[new.start])
    result = placed(new.start, new.end, own)
    if target.is_function and docstring_end(path, source, new) == new.body < new.end:
        result[new.body - new.start : new.body - new.start] = lines[
            target.body : docstring_end(path, lines, target)
        ]
    for helper in written:
        beside = helper.name.rpartition(".")[0] == new.name.rpartition(".")[0]
        if (
            beside
            and helper is not new
            and helper.own_name not in known
            and re.search(rf"\b{re.escape(helper.own_name)}\b", "".join(result))
        ):
            result += ["\n" * (1 if indent else 2), *placed(helper.start, helper.end, own)]
    lines[target.start : target.end] = result
    return _with_imports("".join(lines), code) if language_of(path) == "python" else "".join(lines)


def _with_imports(text: str, code: str) -> str:
    missing = "".join(
        f"{line}\n" for line in _IMPORT.findall(code) if not re.search(rf"^{re.escape(line)}\b", text, re.M)
    )
    first = re.search(r"^(?:import |from (?!__future__)|def |class |@)", text, re.M)
    at = first.start() if first else 0
    return text[:at] + missing + text[at:]
