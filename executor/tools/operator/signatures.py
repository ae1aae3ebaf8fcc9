"""Reads the functions of an operator's file from its syntax alone. None of it runs on the host."""

import ast
import operator
import re
from functools import reduce
from typing import Annotated, Any, Literal, get_args

from msgspec import NODEFAULT, UNSET, Meta, Struct

_SCALARS = {"str": str, "int": int, "float": float, "bool": bool, "Any": Any, "Path": str}
_LISTS = ("list", "List", "Sequence")
_DICTS = ("dict", "Dict", "Mapping")
_SECTION = re.compile(r"^(?:(?:Args|Arguments|Parameters|Returns|Raises):?$|:param )", re.MULTILINE)

Function = ast.FunctionDef | ast.AsyncFunctionDef


class Unsuitable(Exception):
    """Why a function cannot be a tool."""


class Signature(Struct):
    description: str
    parameters: dict[str, tuple[Any, Any]]
    """Each one's type and default. UNSET leaves the default to the function."""


class ToolsFile:
    def __init__(self, source: bytes, path: str) -> None:
        statements = ast.parse(source, path).body
        self.functions = {
            node.name: node
            for node in statements
            if isinstance(node, Function) and not node.name.startswith("_")
        }
        self._definitions: dict[str, ast.expr] = {}
        for node in statements:
            match node:
                case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(
                    ast.Name(name), _, ast.expr() as value
                ):
                    self._definitions[name] = value
                case ast.ClassDef(name, bases) if any(_last_name(base).endswith("Enum") for base in bases):
                    members = [member.value for member in node.body if isinstance(member, ast.Assign)]
                    self._definitions[name] = ast.Subscript(ast.Name("Literal"), ast.Tuple(members))

    def signature(self, function: Function) -> Signature:
        docstring, parameters = ast.get_docstring(function), function.args
        if not docstring:
            raise Unsuitable("it has no docstring. Add one that tells the model what it does")
        if parameters.vararg or parameters.kwarg or parameters.posonlyargs:
            raise Unsuitable("it takes *args, **kwargs or positional-only parameters. Name each parameter")
        required = len(parameters.args) - len(parameters.defaults)
        defaults = [None] * required + parameters.defaults + parameters.kw_defaults
        signature = Signature(_SECTION.split(docstring)[0].strip(), {})
        for parameter, default in zip(parameters.args + parameters.kwonlyargs, defaults, strict=True):
            kind = self._parameter_type(parameter)
            fallback = None if type(None) in get_args(kind) else NODEFAULT
            described = _described(kind, parameter.arg, docstring)
            signature.parameters[parameter.arg] = described, UNSET if default else fallback
        return signature

    def _parameter_type(self, parameter: ast.arg) -> Any:
        try:
            return self._type(parameter.annotation)
        except (ValueError, TypeError, SyntaxError, RecursionError):
            raise Unsuitable(
                f"its parameter {parameter.arg} needs a type made of str, int, float, bool, Path, list, "
                "dict, Literal, an Enum or None"
            ) from None

    def _type(self, node: ast.expr | None) -> Any:
        match node:
            case ast.Constant(None):
                return type(None)
            case ast.Constant(str(quoted)):
                return self._type(ast.parse(quoted, mode="eval").body)
            case ast.BinOp(left, ast.BitOr(), right):
                return self._type(left) | self._type(right)
            case ast.Subscript(generic, ast.Tuple(arguments)):
                return self._generic(_last_name(generic), arguments)
            case ast.Subscript(generic, argument):
                return self._generic(_last_name(generic), [argument])
            case ast.Name(name) if name in self._definitions:
                return self._type(self._definitions[name])
            case ast.Name(name) | ast.Attribute(_, name):
                return _SCALARS.get(name) or self._generic(name, [])
        raise ValueError

    def _generic(self, name: str, arguments: list[ast.expr]) -> Any:
        match name, arguments:
            case "Literal", [_, *_]:
                return Literal[tuple(map(ast.literal_eval, arguments))]
            case "Annotated", [kind, ast.Constant(str(description)), *_]:
                return Annotated[self._type(kind), Meta(description=description)]
            case "Annotated", [kind, *_]:
                return self._type(kind)
            case "Optional", [kind]:
                return self._type(kind) | None
            case "Union", [_, *_]:
                return reduce(operator.or_, map(self._type, arguments))
        item = self._type(arguments[-1]) if arguments else Any
        if name in _LISTS:
            return list[item]  # type: ignore[valid-type]
        if name in _DICTS:
            return dict[str, item]  # type: ignore[valid-type]
        raise ValueError


def _last_name(node: ast.expr) -> str:
    """`Literal` for both `Literal` and `typing.Literal`."""
    return ast.unparse(node).rpartition(".")[2]


def _described(kind: Any, name: str, docstring: str) -> Any:
    # `name: text`, `name (type): text` or `:param name: text`, and any deeper lines after it.
    match = re.search(rf"^( *)(?::param )?{name}(?: \(.*?\))?: +(.+(?:\n\1 +.+)*)", docstring, re.MULTILINE)
    return Annotated[kind, Meta(description=" ".join(match[2].split()))] if match else kind
