import os
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from executor.secrets import Masker
from executor.text import legible
from executor.tools import edits, losses
from executor.tools.base import ToolError


@pytest.fixture
def ex(start):
    return start()


def test_read_by_ranges(start, workspace):
    lines = [f"line {number}\n" for number in range(1, 30001)]
    (workspace / "long.txt").write_text("".join(lines))
    (workspace / "saved.txt").write_bytes("\ufeffé\r\nlast".encode())
    (workspace / "empty").touch()
    ex = start("extends: workspace\nlimits: {output_bytes: 1024}")
    for first, last in [(1, 1), (3, 5), (7000, 7002), (29999, 30000), (29999, 99999)]:
        result = ex.call("read_file", path="long.txt", start_line=first, end_line=last)
        assert (result.output, result.truncated) == ("".join(lines[first - 1 : last]), False)
    cut = ex.call("read_file", path="long.txt")
    assert cut.truncated
    assert cut.output == "".join(lines[:125]) + "[Lines 1 to 125 of 30000. Go on with start_line=126.]\n"
    assert ex.call("read_file", path="/workspace/saved.txt").output == "é\r\nlast"
    assert ex.call("read_file", path="saved.txt", start_line="2").output == "last"
    assert ex.call("read_file", path="empty").ok
    assert "only 2 lines" in ex.call("read_file", path="saved.txt", start_line=3).output


def test_what_cannot_be_read_is_explained(ex, workspace):
    (workspace / "src").mkdir()
    (workspace / "src/config.yaml").touch()
    (workspace / "image").write_bytes(b"\x89PNG\0\0")
    (workspace / "loop").symlink_to("loop")
    os.mkfifo(workspace / "pipe")
    for path, words in [
        ("config.yaml", "Did you mean src/config.yaml?"),
        ("src/confg.yaml", "Did you mean src/config.yaml?"),
        ("src", "is a folder"),
        ("image", "binary"),
        ("pipe", "cannot be used"),
        ("loop", "loop of links"),
        ("", "A path has"),
        ("~/notes", "Only the shell expands"),
        ("a\0b", "no NUL"),
    ]:
        result = ex.call("read_file", path=path)
        assert not result.ok
        assert words in result.output, path


def test_write_is_atomic_and_keeps_the_mode(ex, workspace):
    script = workspace / "run.sh"
    script.write_text("old")
    script.chmod(0o750)
    with script.open() as reader:
        result = ex.call("write_file", path="run.sh", content="new é")
        assert reader.read() == "old"
    assert (result.changed, script.read_text(), script.stat().st_mode & 0o777) == (["run.sh"], "new é", 0o750)
    assert ex.call("write_file", path="a/b/large", content="x" * 5_000_000).ok
    assert (workspace / "a/b/large").stat().st_size == 5_000_000
    assert sorted(os.listdir(workspace)) == ["a", "run.sh"]


def test_edit_keeps_line_ends_mode_and_foreign_bytes(ex, workspace):
    file = workspace / "notes.txt"
    file.write_bytes(b"\xef\xbb\xbfone\r\ntwo\r\ncaf\xe9\r\n")
    file.chmod(0o640)
    assert ex.call("edit_file", path="notes.txt", old="one\ntwo", new="1\n2\n3").ok
    assert file.read_bytes() == b"\xef\xbb\xbf1\r\n2\r\n3\r\ncaf\xe9\r\n"
    assert file.stat().st_mode & 0o777 == 0o640


def test_edit_explains_a_missed_or_ambiguous_match(ex, workspace):
    file = workspace / "code.py"
    file.write_text("x = 1\nif x:\n    print(x)\nx = 1\n")
    missed = ex.call("edit_file", path="code.py", old="if x :\n  print(x)", new="")
    assert "from line 2, is:\nif x:\n    print(x)" in missed.output
    assert "2 times (lines 1, 4)" in ex.call("edit_file", path="code.py", old="x = 1", new="x = 2").output
    assert file.read_text().count("x = 1") == 2
    assert ex.call("edit_file", path="code.py", old="x = 1", new=r"x = '\1'", replace_all=True).ok
    assert file.read_text().count(r"x = '\1'") == 2


@given(st.text("ab\n", max_size=12), st.text("ab\n", min_size=1, max_size=3), st.text("c\n", max_size=3))
def test_an_edit_is_the_same_whatever_the_line_ends(text, old, new):
    once = sum(text.startswith(old, index) for index in range(len(text))) == 1
    for ending in ("\n", "\r\n") if "\n" in text else ("\n",):
        saved = text.replace("\n", ending)
        if once:
            assert edits.replace(saved, old, new, False, Masker())[0] == text.replace(old, new).replace(
                "\n", ending
            )
        else:
            with pytest.raises(ToolError):
                edits.replace(saved, old, new, False, Masker())


@pytest.mark.parametrize(
    ("saved", "content", "expected"),
    [
        (b"caf\xe9\nold\n", "caf\ufffd\nnew\n", b"caf\xe9\nnew\n"),
        (b"a = 'caf\xe9'\n", "b = 'caf\ufffd'\nmore\n", b"b = 'caf\xe9'\nmore\n"),
        (b"\x83\x5c\x82\xa0\nold", "\ufffd\\\ufffd\ufffd\nnew", b"\x83\x5c\x82\xa0\nnew"),
        (b"\xef\xbb\xbfa\r\nb\r\n", "a\nnew\nb\n", b"\xef\xbb\xbfa\r\nnew\r\nb\r\n"),
        (b"a\r\nb\nc\r\nd\n", "a\nB\nc\nd\n", b"a\r\nB\nc\r\nd\n"),
        (b"a\rb\r", "a\nc\n", b"a\rc\r"),
        (b"a\n", "a\r\n", b"a\r\n"),
        (b"caf\xe9\nold\n", "caf\ufffd\n\xe9\n", "not UTF-8"),
        (b"caf\xe9\n", "caf\xe9\n", "not UTF-8"),
        ("text\n".encode("utf-16"), "new\n", "UTF-16"),
    ],
)
def test_a_write_keeps_the_bytes_that_it_did_not_mean_or_is_refused(ex, workspace, saved, content, expected):
    (file := workspace / "f").write_bytes(saved)
    result = ex.call("write_file", path="f", content=content)
    if isinstance(expected, str):
        assert not result.ok and expected in result.output and file.read_bytes() == saved
        assert ex.call("write_file", path="f", content=content, overwrite=True).ok
    assert file.read_bytes() == (content.encode() if isinstance(expected, str) else expected)


@given(
    st.lists(st.sampled_from([b"a", b"b", b"\xe9", b"\xc3\xa9", b"\n", b"\r\n"]), max_size=20), st.booleans()
)
def test_writing_back_what_was_read_changes_no_byte(pieces, bom):
    text = "\ufeff" * bom + b"".join(pieces).decode(errors="surrogateescape")
    read = legible(text).removeprefix("\ufeff")
    assert edits.rewrite(text, read) == edits.rewrite(text, read.replace("\r\n", "\n")) == text


def test_an_edit_in_another_encoding(ex, workspace):
    (file := workspace / "f").write_bytes(b"name = caf\xe9\nsize = 1\n")
    assert "not UTF-8" in ex.call("edit_file", path="f", old="1", new="\xe9").output
    hint = ex.call("edit_file", path="f", old="name = cafe", new="x").output.rpartition("\n")[2]
    assert ex.call("edit_file", path="f", old=hint, new=hint.replace("name", "title")).ok
    assert file.read_bytes() == b"title = caf\xe9\nsize = 1\n"
    same = ex.call("edit_file", path="f", old="size", new="size")
    assert "Nothing changed" in same.output and not same.ok


FUNCTIONS = "".join(f"def f{number}():\n    return {number}\n\n" for number in range(100))


@pytest.mark.parametrize(
    "remark",
    [
        "# ... rest unchanged ...",
        "// existing code",
        "...",
        "<!-- omitted -->",
        "# der Rest bleibt",
        "[\u2026]",
    ],
)
def test_a_remark_never_takes_the_place_of_code(ex, workspace, remark):
    (file := workspace / "f").write_text(FUNCTIONS)
    short = f"def f0():\n    return 0\n\n{remark}\n"
    for result in (
        ex.call("write_file", path="f", content=short),
        ex.call("edit_file", path="f", old=FUNCTIONS, new=short),
    ):
        assert "would be lost" in result.output and file.read_text() == FUNCTIONS


@pytest.mark.parametrize(
    "after",
    [
        "def f0():\n    return 0\n",
        FUNCTIONS + "# ... and so on\n",
        FUNCTIONS.replace("    return 7\n", "    # Handle the remaining items...\n    return -7\n"),
        "".join(f"# {line}\n" for line in FUNCTIONS.splitlines()),
        "# One function is enough.\ndef f(n):\n    return n\n",
    ],
)
def test_deleting_and_commenting_are_no_elision(after):
    assert losses.refuse_elision(FUNCTIONS, after) is None


def test_an_edit_never_reaches_inside_a_mask(start, workspace, monkeypatch):
    monkeypatch.setenv("PASSWORD", "xy-8080-secret")
    (file := workspace / "f").write_text("port = 8080\npass = xy-8080-secret\nnote = secret\nalt = 8080\n")
    ex = start("extends: workspace\nsecrets: [{env: PASSWORD, to: [bash]}]")
    assert ex.call("edit_file", path="f", old="8080", new="90", replace_all=True).ok
    assert ex.call("edit_file", path="f", old="secret", new="plain").ok
    assert not ex.call("edit_file", path="f", old="= [secret", new="").ok
    assert file.read_text() == "port = 90\npass = xy-8080-secret\nnote = plain\nalt = 90\n"


def test_arguments_that_are_not_text_are_refused(ex, workspace):
    for content in (b"hello\n", bytearray(2), object(), "\udce9"):
        assert not ex.call("write_file", path="f", content=content).ok
    assert ex.call("write_file", path=Path("g"), content="x").changed == ["g"] == os.listdir(workspace)


def test_an_edit_keeps_hard_links_and_the_owner(start, workspace):
    (file := workspace / "f").write_text("old")
    os.link(file, workspace / "twin")
    owner = os.getuid() or 1234
    os.chown(file, owner, -1)
    ex = start()
    assert ex.call("edit_file", path="f", old="old", new="new").ok
    assert file.samefile(workspace / "twin") and (file.read_text(), file.stat().st_uid) == ("new", owner)
    assert ex.call("read_file", path="twin").output == "new"


def test_a_write_over_what_the_user_changed_since_the_read_is_refused(ex, workspace):
    file = workspace / "shared.txt"
    file.write_text("first\n")
    assert ex.call("read_file", path="shared.txt").ok
    assert ex.call("bash", command="echo agent >> shared.txt").ok
    assert ex.call("edit_file", path="shared.txt", old="agent", new="mine").ok
    assert ex.call("bash", command="echo more >> shared.txt").ok
    file.write_text("first\nthe user's\n")
    for tool, arguments in [
        ("write_file", {"content": "lost"}),
        ("edit_file", {"old": "first", "new": "lost"}),
    ]:
        assert "changed since you read it" in ex.call(tool, path="shared.txt", **arguments).output
    assert file.read_text() == "first\nthe user's\n"
    assert ex.call("read_file", path="shared.txt").ok
    assert ex.call("write_file", path="shared.txt", content="merged").ok


def test_rename_never_overwrites_silently(ex, workspace):
    (workspace / "a").write_text("a")
    (workspace / "b").write_text("b")
    assert "already exists" in ex.call("rename_file", path="a", new_path="b").output
    assert (workspace / "b").read_text() == "b"
    assert ex.call("rename_file", path="a", new_path="b", overwrite=True).ok
    assert ex.call("rename_file", path="b", new_path="new/folder/").ok
    assert ex.call("rename_file", path="new/folder/b", new_path="/tmp/b").ok
    assert ex.call("read_file", path="/tmp/b").output == "a"
    assert not (workspace / "new/folder/b").exists()


def test_list_leaves_out_hidden_files_and_is_bounded(start, workspace):
    for name in ("a.txt", ".env", "src/b.py", *(f"many/x/{number}" for number in range(300))):
        (workspace / name).parent.mkdir(parents=True, exist_ok=True)
        (workspace / name).touch()
    subprocess.run(["git", "init", "-q", workspace], check=True)
    ex = start()
    listing = ex.call("list_files")
    names = listing.output.splitlines()
    assert {"a.txt", "src/b.py", ".git/"} <= set(names)
    assert not {".env", ".git/HEAD"} & set(names)
    assert listing.truncated
    assert ex.call("list_files", path="src").output == "src/b.py\n"


def test_a_temp_dir_is_usable_and_outside_the_workspace(ex):
    made = ex.call("make_temp_dir", prefix="build-")
    assert made.output.startswith("/tmp/build-")
    assert ex.call("bash", command=f"touch {made.output}/file").changed == []
    assert ex.call("make_temp_dir", prefix="../workspace/").verdict == "deny"


def test_links_and_dots_lead_nowhere_that_the_rules_close(start, workspace, tmp_path):
    (tmp_path / "outside").write_text("on the host")
    (workspace / ".env").write_text("hidden value")
    (workspace / ".git").mkdir()
    (workspace / "real.txt").write_text("real")
    links = {
        "env": ".env",
        "git": ".git",
        "host": tmp_path / "outside",
        "fd": "/proc/self/fd",
        "ok": "real.txt",
    }
    for name, target in links.items():
        (workspace / name).symlink_to(target)
    ex = start()
    for path in ("env", "sub/../.env", "//workspace/.env", "host", "../outside", "fd/0", "/proc/1/environ"):
        result = ex.call("read_file", path=path)
        assert not result.ok, path
    for path in ("git/config", "fd/1", "/etc/passwd"):
        assert not ex.call("write_file", path=path, content="x").ok, path
    assert not ex.call("rename_file", path="real.txt", new_path="git/hooks").ok
    assert ex.call("write_file", path="ok", content="through").ok
    assert (workspace / "real.txt").read_text() == "through"
    assert (workspace / "ok").is_symlink()
    assert not list((workspace / ".git").iterdir())


def test_a_secret_is_masked_in_any_range_and_never_written_back(start, workspace, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "hunter2-hunter2")
    file = workspace / "settings.ini"
    file.write_text("debug = 0\ntoken = hunter2-hunter2\n")
    ex = start("extends: workspace\nsecrets: [{env: API_TOKEN, to: [bash]}]")
    shown = ex.call("read_file", path="settings.ini").output
    assert "hunter2" not in shown + ex.call("read_file", path="settings.ini", start_line=2).output
    assert ex.call("write_file", path="settings.ini", content=shown.replace("= 0", "= 1")).ok
    assert file.read_text() == "debug = 1\ntoken = hunter2-hunter2\n"
    right, wrong = (
        ex.call("edit_file", path="settings.ini", old=f"= {guess}", new="") for guess in ("hu", "xx")
    )
    assert right.output == wrong.output
    assert not ex.call("write_file", path="copy.ini", content=shown).ok
    assert "hunter2" not in ex.transcript_path.read_text()


def test_a_hidden_files_credentials_are_masked_wherever_they_turn_up(start, workspace):
    (workspace / ".env").write_text(
        'API_KEY="s3cr3t-value"\r\nexport DB_PASSWORD=correcthorsebatterystaple\n'
        "PORT=8080\nPG_PASSWORD=postgres\n"
    )
    (workspace / "log").write_bytes((workspace / ".env").read_bytes())
    ex = start()
    shown = ex.call("bash", command="cat log").output
    assert "PORT=8080\nPG_PASSWORD=postgres" in shown
    for secret in ("s3cr3t", "correcthorse"):
        assert secret not in shown + ex.transcript_path.read_text()
