"""Runs the host's git on a user's repository, with none of that repository's settings, hooks or filters."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from executor.checkpoints.tree import Tree
from executor.errors import GitError
from executor.paths import is_within
from executor.workspace.git.layout import Repository

_LOG = "log --stdin --raw -t -c --root -z --no-abbrev --no-renames --full-history --sparse"


class GitReader:
    def __init__(self, repository: Repository, scratch: Path, workspace: str) -> None:
        """`scratch` stands in for the common folder. Git reads its settings there, and writes only there."""
        folders = [each for each in os.get_exec_path() if not is_within(os.path.realpath(each), workspace)]
        program = shutil.which("git", path=os.pathsep.join(filter(os.path.isabs, folders)))
        if not program:
            raise GitError("git is not installed on this machine")
        self._program, self.scratch, self._prefix = program, scratch, repository.prefix
        shutil.rmtree(scratch, ignore_errors=True)
        for name in ("objects/info", "objects/pack", "refs", "empty", "info"):
            (scratch / name).mkdir(parents=True)
        common = Tree(repository.common)
        (scratch / "objects/info/alternates").write_bytes(os.fsencode(f"{repository.common}/objects\n"))
        (scratch / "theirs").write_bytes(common.start_of("config"))
        if common.status("shallow"):
            (scratch / "shallow").write_bytes(b"".join(common.read("shallow")))
        self._env = dict.fromkeys(
            ("GIT_CONFIG_NOSYSTEM", "GIT_NO_REPLACE_OBJECTS", "GIT_LITERAL_PATHSPECS"), "1"
        )
        self._env |= {"HOME": str(scratch), "GIT_DIR": os.devnull}
        listed = self.run("config", "--file", str(scratch / "theirs"), "--no-includes", "--list", "-z")
        self.settings = [each.partition("\n")[::2] for each in os.fsdecode(listed).split("\0") if each]
        """The repository's own, as mere data."""
        found = dict(self.settings)
        self.algorithm = "sha256" if found.get("extensions.objectformat") == "sha256" else "sha1"
        self.has_reftable = found.get("extensions.refstorage") == "reftable"
        named = found.get("core.worktree") if repository.own == repository.common else None
        if named and os.path.realpath(os.path.join(repository.own, named)) != repository.work_tree:
            raise GitError("it names the repository of another folder")
        self.format = f"[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = {self.algorithm}\n"
        (scratch / "config").write_text(self.format + "refstorage = reftable\n" * self.has_reftable)
        self._env |= {"GIT_DIR": repository.own, "GIT_COMMON_DIR": str(scratch), "GIT_WORK_TREE": "."}
        self._env["GIT_INDEX_FILE"] = str(scratch / "index")

    def run(self, *arguments: str, lines: Iterable[str] = (), may_fail: bool = False) -> bytes:
        return b"".join(self._stream(arguments, lines, may_fail))

    def _stream(
        self, arguments: Iterable[str], lines: Iterable[str], may_fail: bool = False
    ) -> Iterator[bytes]:
        with (
            tempfile.TemporaryFile(dir=self.scratch) as given,
            tempfile.TemporaryFile(dir=self.scratch) as errors,
        ):
            given.writelines(os.fsencode(line) + b"\n" * (not line.endswith("\0")) for line in lines)
            given.seek(0)
            command, folder = [self._program, *arguments], self.scratch / "empty"
            with subprocess.Popen(
                command, stdin=given, stdout=subprocess.PIPE, stderr=errors, cwd=folder, env=self._env
            ) as git:
                assert git.stdout
                while chunk := git.stdout.read(1 << 20):
                    yield chunk
            if git.returncode and not may_fail:
                errors.seek(0)
                raise GitError(f"git says: {errors.read(300).decode(errors='replace').strip()}")

    def references(self) -> dict[str, str]:
        """With HEAD, each as an object's id or as `ref: ` and another's name."""
        listed = self.run(
            "for-each-ref",
            "--format=%(refname) %(if)%(symref)%(then)ref: %(symref)%(else)%(objectname)%(end)",
        )
        found = {
            name: value
            for name, _, value in (line.partition(" ") for line in os.fsdecode(listed).split("\n")[:-1])
        }
        branch = os.fsdecode(self.run("symbolic-ref", "-q", "HEAD", may_fail=True)).strip()
        found["HEAD"] = f"ref: {branch}" if branch else self.run("rev-parse", "HEAD").decode().strip()
        return {name: value for name, value in found.items() if not name.startswith("refs/replace/")}

    def describe(self, names: Iterable[str]) -> dict[str, tuple[str, str]]:
        """The id and type of each of these objects that exists."""
        names = list(names)
        lines = self.run("cat-file", "--batch-check", "--buffer", lines=names).split(b"\n") if names else []
        found = zip(names, (os.fsdecode(line).split(" ") for line in lines), strict=False)
        return {name: (words[0], words[1]) for name, words in found if words[-1].isdigit()}

    def history(self, revisions: Iterable[str], *options: str) -> Iterator[tuple[str, str, str]]:
        """("commit", id, tree and parents), then ("blob" or "tree", id, path) for what it changes."""
        fields = self._fields(
            [*_LOG.split(), "--format=%H %T %P", *options, "--", *filter(None, [self._prefix])], revisions
        )
        for field in fields:
            words = field.split()
            if words and not words[0].startswith(":"):
                yield "commit", words[0], " ".join(words[1:])
            elif words:
                parents, path = words[0].count(":"), next(fields)
                kind = {"04": "tree", "10": "blob", "12": "blob"}.get(words[parents][:2])
                if kind and f"{path}/".startswith(self._prefix):
                    yield kind, words[2 * parents + 1], path[len(self._prefix) :]

    def _fields(self, arguments: list[str], lines: Iterable[str]) -> Iterator[str]:
        rest = b""
        for chunk in self._stream(arguments, lines):
            *fields, rest = (rest + chunk).split(b"\0")
            yield from map(os.fsdecode, fields)
