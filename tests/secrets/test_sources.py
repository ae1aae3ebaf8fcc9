import pytest

from executor.errors import PolicyError
from executor.policy.schema import Secret
from executor.secrets import MASK, Secrets, sources


@pytest.fixture
def fetch(tmp_path):
    (tmp_path / "project").mkdir()

    def fetch(to=("bash",), argv=None, folder=tmp_path, **given):
        source = Secret(name="TOKEN", to=tuple(to), command=argv and tuple(argv), folder=str(folder), **given)
        return Secrets([source], in_reach=lambda path: path.is_relative_to(tmp_path / "project"))

    return fetch


def test_only_the_named_tool_gets_a_secret_and_it_is_masked_for_all(fetch, monkeypatch):
    monkeypatch.setenv("TOKEN", "swordfish")
    secrets = fetch(env="TOKEN", to=["terraform"])
    assert secrets.env_for("bash") == {}
    assert MASK.fullmatch(secrets.mask("swordfish"))
    assert secrets.env_for("terraform") == {"TOKEN": "swordfish"}


def test_a_file_is_read_as_editors_save_it(fetch, tmp_path):
    (tmp_path / "token").write_bytes("\ufeffswördfish\r\n".encode())
    assert fetch(file=str(tmp_path / "token")).env_for("bash") == {"TOKEN": "swördfish"}


def test_a_command_runs_again_once_its_value_is_old(fetch, monkeypatch):
    secrets = fetch(argv=["sh", "-c", "echo >> count; echo lease-$(wc -l < count)"])
    assert secrets.env_for("bash") == {"TOKEN": "lease-1"}
    monkeypatch.setattr(sources, "FRESH_SECONDS", 0)
    assert secrets.env_for("bash") == {"TOKEN": "lease-2"}
    assert MASK.sub("*", secrets.mask("lease-1 lease-2")) == "* *"


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        ({"env": "NOT_SET_ANYWHERE"}, "NOT_SET_ANYWHERE is not set"),
        ({"file": "/no/such/file"}, "No such file"),
        ({"argv": ["no-such-program"]}, "No such file"),
        ({"argv": ["sh", "-c", "echo log in >&2; exit 3"]}, r"exited with 3 \(log in\)"),
        ({"argv": ["echo", "ab"]}, "environment.variables"),
        ({"argv": ["printf", r"abcd\377"]}, "not UTF-8"),
    ],
)
def test_an_unusable_source_is_explained(fetch, source, complaint):
    with pytest.raises(PolicyError, match=complaint):
        fetch(**source)


def test_nothing_that_the_agent_can_change_is_read_or_run(fetch, tmp_path):
    script = tmp_path / "project" / "token.sh"
    script.write_text("echo swordfish")
    (tmp_path / "link").symlink_to(script)
    for source in (
        {"file": str(script)},
        {"file": str(tmp_path / "link")},
        {"argv": ["sh", "-c", "sh 'project/token.sh' | cat"]},
    ):
        with pytest.raises(PolicyError, match="the agent can get at"):
            fetch(**source)


def test_a_command_never_runs_in_the_workspace(fetch, tmp_path):
    secrets = fetch(argv=["sh", "-c", "echo in:$PWD"], folder=str(tmp_path / "project"))
    assert secrets.env_for("bash") == {"TOKEN": "in:/"}
