"""Git in the sandbox: every layout works, hidden content stays out, and commits come back whole."""

import pytest

from tests.workspace.edits import picture
from tests.workspace.helpers import GIT, SECRET, cli, sh

COMMITTING = "[workspace, git-commit]"
EVERY_OBJECT = (
    "git cat-file --batch-all-objects --batch 2>&1; git log --all -p; grep -rs . $(git rev-parse --git-dir)"
)
FILLED = f"echo 1 > a; echo DB_PASS={SECRET} > .env; git add -A; {GIT} commit -qm one"
MAIN = f"git init -qb main main; cd main; {FILLED}"
WITH_SUBMODULE = (
    f"git init -q lib; (cd lib; {FILLED}); {MAIN}; "
    f"git -c protocol.file.allow=always submodule -q add ../lib; {GIT} commit -q --amend -m one"
)
LAYOUTS = {
    "plain": (MAIN, "main"),
    "index version 4": (f"{MAIN}; git update-index --index-version 4", "main"),
    "split index": (f"{MAIN}; git update-index --split-index", "main"),
    "packed": (f"{MAIN}; {GIT} tag -am tag v1; git gc -q", "main"),
    "sha256": (f"git init -q --object-format=sha256 main; cd main; {FILLED}", "main"),
    "edited secret": (f"{MAIN}; echo more{SECRET} >> .env; git add .env; echo 1 > .env.local", "main"),
    "detached": (f"{MAIN}; git switch -q --detach", "main"),
    "subfolder": (
        f"git init -q main; mkdir -p main/x/y; echo {SECRET} > main/outside; cd main/x/y; {FILLED}",
        "main/x/y",
    ),
    "submodule": (WITH_SUBMODULE, "main/lib"),
    "with a submodule": (WITH_SUBMODULE, "main"),
    "worktree": (f"{MAIN}; git worktree add -q ../linked", "linked"),
    "worktree with a submodule": (
        f"{WITH_SUBMODULE}; git worktree add -q ../linked; "
        f"git -C ../linked -c protocol.file.allow=always submodule -q update --init",
        "linked",
    ),
    "worktree inside": (f"{MAIN}; git worktree add -q .worktrees/x", "main/.worktrees/x"),
    "around a worktree": (
        f"{MAIN}; git worktree add -q .worktrees/x; echo .worktrees > .git/info/exclude",
        "main",
    ),
    "separate git dir": (f"{MAIN}; git clone -q --separate-git-dir ../store . ../clone", "clone"),
    "git dir inside": (
        f"mkdir main; cd main; git init -q --separate-git-dir store; echo store > store/info/exclude; "
        f"{FILLED}",
        "main",
    ),
    "shared": (f"{MAIN}; git clone -q --shared . ../clone", "clone"),
    "shallow": (
        f"{MAIN}; {GIT} commit -qm one --allow-empty; git clone -q --depth 1 file://$PWD ../clone",
        "clone",
    ),
    "required filter": (
        f"""git init -q main; cd main; git config filter.lfs.clean 'tr a-z A-Z'
        git config filter.lfs.smudge 'tr A-Z a-z'
        git config filter.lfs.required true; echo '*.bin filter=lfs' > .gitattributes
        echo large > b.bin; {FILLED}
        git config filter.lfs.process 'git-lfs filter-process'""",
        "main",
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_git_works_in_every_layout_and_has_nothing_hidden_or_outside(begin, workspace, layout):
    setup, root = LAYOUTS[layout]
    sh(workspace, setup)
    before, run = picture(workspace), begin("[workspace]", root=workspace / root)
    assert run.executor.warnings == []
    result = run.call(
        "set -e; echo 2 > a; git status --short | grep -v .env; git log --format=%s; git diff --stat; "
        "git log -p --stat > /tmp/log"
    )
    assert result.ok and " M a\none\n a | 2" in result.output[:21], result.output
    assert run.call("git show HEAD:a; git blame -s HEAD a | cut -d' ' -f2-").output == "1\n1) 1\n"
    everything = run.call(
        f"chmod -R u+rX .; git show HEAD:.env; {EVERY_OBJECT}; "
        f"git submodule foreach '{EVERY_OBJECT}'; grep -rs . ."
    ).output
    assert "[hidden by the policy]" in everything and SECRET not in everything and "outside" not in everything
    run.undo()
    assert picture(workspace) == before


def test_a_subfolder_has_its_history_and_the_ignore_rules_above_it(begin, workspace):
    sh(
        workspace,
        f"""git init -q; echo 1 > a; git add -A; {GIT} commit -qm top; mkdir app; git mv a app
        {GIT} commit -qm moved
        printf '*.log\\n/app/out\\n/kept\\n' > .gitignore; echo 2 > app/a; git add -A
        {GIT} commit -qm edited""",
    )
    run = begin("[workspace]", root=workspace / "app")
    assert (
        run.call("touch x.log out kept; git status -s; git show HEAD:a HEAD~:a").output == "?? kept\n2\n1\n"
    )
    assert run.call("git rev-parse HEAD").output == sh(workspace, "git rev-parse HEAD")


def test_history_hides_a_secret_under_its_earlier_names_in_merges_and_in_stashes(begin, workspace):
    sh(
        workspace,
        f"git init -qb main; echo a{SECRET} > settings; echo same | tee .env.dev .env.example; "
        f"git add -A; {GIT} commit -qm one",
    )
    run = begin("[workspace]")
    assert SECRET in run.call("git show HEAD:settings").output
    sh(
        workspace,
        f"""git mv settings .env; {GIT} commit -qm two; git switch -qc side HEAD~; mkdir d
        touch d/b; git add d; {GIT} commit -qm side
        git switch -q main; {GIT} merge -q --no-commit side; echo b{SECRET} > d/.npmrc
        echo merged > d/c; git add d; {GIT} commit -qm merge
        echo c{SECRET} > .env.local; {GIT} stash -qu""",
    )
    assert SECRET not in run.call(EVERY_OBJECT).output
    assert (
        run.call("git show HEAD:.env.example HEAD:d/c; git stash list | wc -l; git status -s").output
        == "same\nmerged\n1\n"
    )


def test_the_users_commits_and_branches_come_in_and_no_credential_does(begin, workspace, hints):
    sh(
        workspace,
        f"git init -qb main; {FILLED}; git remote add origin https://me:{SECRET}@example.com/x; "
        f"git config http.extraHeader {SECRET}",
    )
    run = begin("[workspace]")
    run.call("true")
    sh(workspace, f"git switch -qc topic/one; echo 2 > a; {GIT} commit -qam two; echo 3 > a; git add a")
    assert (
        run.call("git status -sb; git log --format=%s; git remote get-url origin").output
        == "## topic/one\nM  a\ntwo\none\nhttps://example.com/x\n"
    )
    assert SECRET not in run.call(EVERY_OBJECT).output


def test_the_host_runs_nothing_that_the_repository_names(begin, workspace, tmp_path):
    sh(workspace, f"git init -q; echo '* filter=x diff=x' > .gitattributes; {FILLED}; echo 2 > b")
    (tmp_path / "trap").write_text(f"#!/bin/sh\ntouch {tmp_path}/ran || :\n")
    keys = (
        "core.fsmonitor core.pager core.alternateRefsCommand diff.external diff.x.textconv "
        "filter.x.clean gpg.program"
    )
    sh(
        workspace,
        f"chmod +x ../trap; for key in {keys}; do git config $key {tmp_path}/trap; done; "
        f"git config log.showSignature true",
    )
    sh(
        workspace,
        "mkdir -p .git/hooks; for hook in post-index-change reference-transaction; "
        "do cp ../trap .git/hooks/$hook; done",
    )
    assert (
        begin(COMMITTING).call("git commit -qm two --allow-empty 2>&-; git log --format=%s").output
        == "two\none\n"
    )
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("pointer", ["../main/.git", "../main/.git/worktrees/linked", "../nowhere"])
def test_a_git_file_cannot_bring_in_another_folders_repository(begin, workspace, pointer):
    sh(
        workspace,
        f"{MAIN}; git worktree add -q ../linked; mkdir ../thief; echo 'gitdir: {pointer}' > ../thief/.git",
    )
    run = begin(root=workspace / "thief")
    assert "The sandbox has no .git" in run.executor.warnings[0]
    assert run.call("ls -A").output == ""


def test_a_damaged_repository_is_left_out_and_said_so(begin, workspace):
    sh(workspace, f"git init -q; {FILLED}; echo DIRC > .git/index")
    before, run = picture(workspace), begin()
    assert "The sandbox has no .git" in run.executor.warnings[0]
    assert not run.call("git init -q").ok and picture(workspace) == before


def test_the_agent_commits_beside_hidden_files(begin, workspace):
    sh(
        workspace,
        f"git init -qb main; {FILLED}; git branch old; git pack-refs --all; echo more >> .env; "
        f"mkdir 'odd [1]'; echo {SECRET} > 'odd [1]/.env'",
    )
    run = begin(COMMITTING)
    for text in (
        "echo 2 > a; touch empty; git add -A; git commit -qm two",
        "git switch -qc topic/x; git mv a b; git commit -qm three; git branch -qD old",
        "echo 3 > b; git stash -q",
        "git stash pop -q; git add b",
    ):
        result = run.call(f"set -e; {text}")
        assert (result.ok, result.output, result.denied) == (True, "", [])
    assert sh(
        workspace,
        "git fsck --no-dangling; git log --name-only --format=%s -2; git status -sb -uno; git branch; "
        "git stash list",
    ) == ("three\n\nb\ntwo\n\na\nempty\n## topic/x\n M .env\nM  b\n  main\n* topic/x\n")
    assert (
        sh(workspace, "git show HEAD:.env; git ls-files -v .env; git replace -l")
        == f"DB_PASS={SECRET}\nH .env\n"
    )


@pytest.mark.parametrize(
    "users",
    [
        f"{GIT} commit -qm mine --allow-empty",
        "git switch -qc other",
        "touch b; git add b",
        "touch .git/index.lock",
    ],
)
def test_a_commit_is_refused_whole_if_the_user_used_git_meanwhile(begin, workspace, users):
    sh(workspace, f"git init -q; {FILLED}")
    run, records = begin(COMMITTING), {}
    result = run.during(
        "echo 2 > a; git commit -qam two",
        lambda: (sh(workspace, users), records.update(picture(workspace / ".git"))),
    )
    assert not result.ok and "used git meanwhile" in result.denied[0]
    assert (picture(workspace / ".git"), (workspace / "a").read_text()) == (records, "2\n")
    sh(workspace, "rm -f .git/index.lock")
    assert run.call("git commit -qam two").ok
    assert sh(workspace, "git fsck --no-dangling; git log -1 --format=%s; git status -s") == "two\n"


def test_a_refresh_of_the_users_index_stops_no_commit(begin, workspace):
    sh(workspace, f"git init -q; touch b; {FILLED}")
    assert begin(COMMITTING).during("echo 2 > a; git commit -qam two", "touch -d yesterday b; git status").ok


@pytest.mark.parametrize(
    ("text", "why"),
    [
        (
            "git update-index --add --cacheinfo 100644,$(git rev-parse HEAD:.env),open",
            "hidden file's content",
        ),
        (
            "git update-index --add --cacheinfo 100644,$(git rev-parse HEAD:.env),open; "
            "git commit -qm x; git rm -q --cached open",
            "hidden file's content",
        ),
        ("printf '%040d\\n' 1 > .git/refs/heads/main", "bad object"),
        ("mkdir .git/objects/00; echo junk > .git/objects/00/$(printf '%038d' 1)", "damaged"),
        ("rm -rf .git/HEAD .git/objects .git/refs", "damaged"),
        ("echo /elsewhere > .git/objects/info/alternates", "read-only"),
        ("git config core.fsmonitor evil", "read-only"),
    ],
)
def test_nothing_that_would_harm_the_repository_or_reveal_a_secret_leaves_the_sandbox(
    begin, workspace, text, why
):
    sh(workspace, f"git init -qb main; {FILLED}")
    before, run = picture(workspace), begin(COMMITTING)
    assert why in run.call(text).denied[0]
    assert picture(workspace) == before
    assert run.call("git status -s; git log --format=%s").output == "one\n"


def test_a_repository_outside_the_workspace_takes_no_commit(begin, workspace):
    sh(workspace, f"{MAIN}; git worktree add -q ../linked")
    before = picture(workspace / "main")
    result = begin(COMMITTING, root=workspace / "linked").call("git commit -qm two --allow-empty")
    assert "workspace's own .git" in result.denied[0] and picture(workspace / "main") == before


def test_a_held_commit_arrives_with_apply_and_goes_with_undo(begin, workspace):
    sh(workspace, f"git init -q; {FILLED}")
    before, run = picture(workspace), begin(COMMITTING, hold=True)
    assert run.call("echo 2 | tee a b; git add -A; git commit -qm two").ok
    assert run.call("git commit -qm three --allow-empty; git log --format=%s").output == "three\ntwo\none\n"
    run.close()
    assert picture(workspace) == before
    cli("apply", "last", "b")
    assert sh(workspace, "git status -s") == "?? b\n"
    assert cli("apply", "last").exit_code == 0
    assert sh(workspace, "git fsck --no-dangling; git status -s; git log --format=%s") == "three\ntwo\none\n"
    cli("undo", "last")
    assert picture(workspace) == before
