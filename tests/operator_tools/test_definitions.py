import pytest

from executor import load_policy
from executor.errors import PolicyError
from executor.tools.operator.definitions import operator_tools


@pytest.fixture
def define(tmp_path):
    def define(source, allow="'*'"):
        (tmp_path / "tools.py").write_bytes(source.encode())
        (tmp_path / "policy.yaml").write_text(f"version: 1\ntools: {{file: tools.py, allow: [{allow}]}}")
        return [tool.spec() for tool in operator_tools(load_policy(tmp_path / "policy.yaml"), ["bash"])]

    return define


@pytest.mark.parametrize(
    ("annotation", "schema"),
    [
        ("int", {"type": "integer"}),
        ("'pathlib.Path'", {"type": "string"}),
        ("Optional[bool]", {"anyOf": [{"type": "boolean"}, {"type": "null"}]}),
        ("list[float]", {"type": "array", "items": {"type": "number"}}),
        ("dict", {"type": "object"}),
        ("Size", {"enum": ["large", "small"]}),
        ("Colour", {"enum": ["red"]}),
        ("Annotated[str, 'A name.']", {"type": "string", "description": "A name."}),
    ],
)
def test_an_annotation_becomes_a_schema(define, annotation, schema):
    types = "Size = typing.Literal['small', 'large']\nclass Colour(enum.Enum):\n    RED = 'red'\n"
    [spec] = define(f"{types}def pick(role: {annotation}):\n    'Pick.'")
    assert schema.items() <= spec.parameters["properties"]["role"].items()


def test_a_docstring_describes_the_tool_and_its_parameters(define):
    source = '''\ufeffasync def greet(name: str, *, times: int = 2 * 3):
        """Say héllo.

        Args:
            name (str): Whom to
                greet.
            times: How often.
        """'''
    [spec] = define(source.replace("\n", "\r\n"))
    assert (spec.description, spec.parameters["required"]) == ("Say héllo.", ["name"])
    assert spec.parameters["properties"] == {
        "name": {"type": "string", "description": "Whom to greet."},
        "times": {"type": "integer", "description": "How often."},
    }


def test_helpers_are_no_tools(define):
    source = "from os import system\ndef _hidden(): 'Doc.'\ndef main(): pass\ndef shown(): 'Doc.'"
    assert [spec.name for spec in define(source)] == ["shown"]


@pytest.mark.parametrize(
    ("source", "name", "complaint"),
    [
        ("def f(:", "f", "line 1"),
        ("def restart(): 'Doc.'", "restrat", "no function restrat. Name one of: restart"),
        ("\ndef f(): pass", "f", "tools.py:2: f cannot be a tool: it has no docstring"),
        ("def f(a): 'Doc.'", "f", "parameter a needs a type"),
        ("A = list[A]\ndef f(a: A): 'Doc.'", "f", "parameter a needs a type"),
        ("def f(a: list[int] | list[str]): 'Doc.'", "f", "ambiguous"),
        ("def f(*a: int): 'Doc.'", "f", "Name each parameter"),
        ("def bash(): 'Doc.'", "bash", "built-in"),
    ],
)
def test_a_named_function_that_cannot_be_a_tool_is_explained(define, source, name, complaint):
    with pytest.raises(PolicyError, match=complaint):
        define(source, allow=name)
