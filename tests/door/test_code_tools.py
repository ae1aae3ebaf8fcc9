import pytest

from tests.workspace.helpers import sh


@pytest.mark.parametrize(
    ("path", "before", "name", "code", "after"),
    [
        (
            "a.py",
            'class A:\n    @cache\n    def f(self):\n        """Doc."""\n        return 1\n\ndef f(): ...\n',
            "A.f",
            "```python\ndef f(self):\n    return 2\n```",
            'class A:\n    @cache\n    def f(self):\n        """Doc."""\n        return 2\n\ndef f(): ...\n',
        ),
        (
            "a.rs",
            "impl A {\n    fn f() {\n    }\n}\n",
            "f",
            "fn f() {\n    g();\n}",
            "impl A {\n    fn f() {\n        g();\n    }\n}\n",
        ),
        ("a.js", "class A {\n  f() {}\n}\n", "f", "f() { g() }", "class A {\n  f() { g() }\n}\n"),
        (
            "a.ts",
            "export const f = () => 1;\r\n",
            "f",
            "export const f = (): number => 2;",
            "export const f = (): number => 2;\r\n",
        ),
        (
            "a.go",
            "package a\nfunc (a A) f() {}\n",
            "f",
            "func (a A) f() { g() }",
            "package a\nfunc (a A) f() { g() }\n",
        ),
        (
            "a.c",
            "int *f(void) { return 0; }\n",
            "f",
            "int *f(void) { return p; }",
            "int *f(void) { return p; }\n",
        ),
        (
            "a.tf",
            'resource "t" "a" {\n}\n',
            "t.a",
            'resource "t" "a" {\n  b = 1\n}',
            'resource "t" "a" {\n  b = 1\n}\n',
        ),
    ],
)
def test_a_function_is_replaced_by_name(start, workspace, path, before, name, code, after):
    (workspace / path).write_bytes(before.encode())
    ex = start()
    assert (
        "has to name one definition" in ex.call("replace_function", path=path, name="other", code=code).output
    )
    assert ex.call("replace_function", path=path, name=name, code=code).ok
    assert (workspace / path).read_bytes() == after.encode()


def test_an_edit_tolerates_indentation_and_never_breaks_the_syntax(start, workspace):
    (file := workspace / "a.py").write_text("def f(a):\n\tif a:\n\t\treturn 1\n\treturn 2\n")
    (workspace / "a.json").write_text('{"a": 1}')
    ex = start()
    assert ex.call(
        "edit_file", path="a.py", old="if a:\n    return 1", new="if a:\n    a += 1\n    return a"
    ).ok
    for path, old, new in (
        ("a.py", "if a:", "if a"),
        ("a.py", "\treturn 2", "   return 2"),
        ("a.json", "1", "1,"),
    ):
        assert "break its syntax" in ex.call("edit_file", path=path, old=old, new=new).output
    assert file.read_text() == "def f(a):\n\tif a:\n\t\ta += 1\n\t\treturn a\n\treturn 2\n"


def test_search_summarises_and_finds_nothing_hidden(start, workspace):
    sh(
        workspace,
        "mkdir src; echo 'call(x) -- hit' | tee src/a.py .env; seq -f 'hit %g' 500 > log; ln -s /etc out",
    )
    ex = start("extends: protect")
    assert (
        ex.call("search", pattern="call(").output
        == ex.call("search", pattern="-- h", path="src/a.py").output
        == "src/a.py:1:call(x) -- hit\n"
    )
    many = ex.call("search", pattern="hit").output
    assert "501 matches in 2 files" in many and "485 more in this file" in many and "src/a.py:1" in many
    assert ex.call("search", pattern="'; touch /tmp/x #").output == "Nothing matches."
    assert all(ex.call("search", pattern="root", path=path).refused for path in ("out", "/etc", ".env"))
