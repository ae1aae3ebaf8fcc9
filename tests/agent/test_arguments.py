import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from executor.agent.arguments import coerce, substitute
from executor.tools.base import ToolError
from executor.transcript.events import ToolCall


@pytest.mark.parametrize(
    ("kind", "given_value", "meant"),
    [
        ("integer", "12", 12),
        ("integer", "twelve", "twelve"),
        ("integer", "1.5", "1.5"),
        ("number", "1.5", 1.5),
        ("boolean", "False", False),
        ("boolean", "maybe", "maybe"),
        ("array", '["a"]', ["a"]),
        ("string", 42, "42"),
        ("string", "007", "007"),
        ("string", {"é": True}, '{"é": true}'),
        ("string", ["ls", "-l"], ["ls", "-l"]),
        (["integer", "null"], "3", 3),
    ],
)
def test_a_type_is_mended_only_where_the_meaning_is_plain(kind, given_value, meant):
    assert coerce({"x": given_value}, {"properties": {"x": {"type": kind}}}) == {"x": meant}


def test_empty_optional_arguments_are_left_out():
    schema = {"properties": {"a": {"type": "integer"}, "b": {"type": "string"}, "c": {"type": "string"}}}
    assert coerce({"a": "", "b": None, "c": ""}, schema) == {"c": ""}


@pytest.mark.parametrize("reference", ["city", "$city", "${city}", "{city}", "{{ city }}"])
def test_an_output_is_used_by_name(reference):
    call = ToolCall("look_up", {"names": [reference], "note": "the city of $HOME"})
    assert substitute(call, {"city": "Oslo\n"}) == {"names": ["Oslo"], "note": "the city of $HOME"}


def test_a_missing_output_stops_the_call():
    with pytest.raises(ToolError, match="needs city"):
        substitute(ToolCall("look_up", {"name": "{{city}}"}), {"city": None})


@given(st.text().filter(lambda text: not text.endswith(("\n", "\r"))), st.sampled_from(["", '"', "'"]))
def test_an_output_inside_a_command_stays_one_word(output, quote):
    call = ToolCall("bash", {"command": f"echo {quote}<{{{{x}}}}>{quote} end"})
    assert shlex.split(substitute(call, {"x": output})["command"]) == ["echo", f"<{output}>", "end"]
