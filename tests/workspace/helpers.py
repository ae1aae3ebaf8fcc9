import contextlib
import os
import random
import shutil
import stat
import subprocess
import uuid
from collections import defaultdict

from click.testing import CliRunner

from executor.cli import main
from executor.workspace import Workspace
from executor.workspace.history import open_history
from executor.workspace.undo import redo, undo

GIT = "git -c user.name=Test -c user.email=test@example.invalid -c gc.auto=0 -c maintenance.auto=false"


def sh(folder, script):
    done = subprocess.run(["bash", "-ec", script], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def cli(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)


def picture(root, hard_links=False):
    """Everything about a tree that undo has to restore, read without the code under test."""
    found, names = {}, defaultdict(list)
    paths = [
        os.path.join(folder, name) for folder, folders, files in os.walk(root) for name in folders + files
    ]
    for path in sorted([str(root), *paths]):
        info, content = os.lstat(path), None
        if stat.S_ISLNK(info.st_mode):
            content = os.readlink(path)
        elif stat.S_ISREG(info.st_mode):
            with open(path, "rb") as file:
                content = file.read()
        name = os.path.relpath(path, root)
        names[info.st_ino].append(name)
        found[name] = (oct(info.st_mode), info.st_uid, info.st_gid, content)
    return (found, sorted(names.values())) if hard_links else found


class HostRun:
    """Drives a Workspace as the door does. No mount binds its calls, so they do only what mounts allow."""

    def __init__(self, root, state_dir, policy, shadowed=(), run_id=None, **options):
        self.root, self.state_dir, self.id, self.calls = root, state_dir, run_id or uuid.uuid4().hex, 0
        self.workspace = Workspace(root, state_dir, self.id, policy, **options)
        self.workspace.start(shadowed)
        self.mounts = self.workspace.mounts()

    def call(self, action, trusted=False, **options):
        self.calls += 1
        if self.workspace.before_call(self.calls, trusted):
            self.mounts = self.workspace.mounts(trusted)
        sh(self.root, action) if isinstance(action, str) else action()
        return self.workspace.after_call(self.calls, trusted, **options)

    def covers(self):
        """The mounts for the next call, by workspace path."""
        self.call(lambda: None)
        return {
            os.path.relpath(mount.target, "/workspace"): (
                "stand-in" if mount.source.startswith(str(self.state_dir)) else mount.mode
            )
            for mount in self.mounts
        }

    def close(self):
        return self.workspace.close()

    def undo(self, **options):
        self.close()
        return undo_run(self.state_dir, self.id, **options)

    def redo(self, **options):
        with open_history(self.state_dir, self.id) as history:
            return redo(history, **options)


def undo_run(state_dir, run_id, **options):
    with open_history(state_dir, run_id) as history:
        return undo(history, **options)


def changed(changes):
    return {event.path: event.change for event in changes.files}


NAMES = [
    "a",
    "b",
    "c",
    "sp ace",
    "new\nline",
    "-rf",
    "é",
    "caf\udce9",
    'q"\\',
    "*",
    "tab\t",
    ".hidden",
    "x" * 250,
]
CONTENTS = [
    b"",
    b"one\n",
    b"two\n",
    b"one\ntwo\nthree",
    b"\0\1\xff",
    b"crlf\r\n",
    b"caf\xe9\n",
    b"line\n" * 40,
]


def random_edits(root, rng: random.Random, count, specials=True):
    """Does to a tree what commands do. An edit that the tree does not allow just fails."""
    for _ in range(count):
        paths = [os.path.join(root, name) for name in picture(root) if name != "."]
        plain = [path for path in paths if not os.path.islink(path)]
        new = os.path.join(rng.choice([str(root), *filter(os.path.isdir, plain)]), rng.choice(NAMES))
        old = rng.choice(paths or [new])
        file = rng.choice([*filter(os.path.isfile, plain)] or [new])
        with contextlib.suppress(OSError):
            _edit(rng.randrange(14 if specials else 11), rng, new, old, file)


def _edit(kind, rng, new, old, file):
    def write(path, flags):
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | flags, 0o644), "wb") as stream:
            stream.write(rng.choice(CONTENTS))

    match kind:
        case 0 | 1 | 2:
            write(new, os.O_EXCL)
        case 3:
            write(file, os.O_NOFOLLOW | os.O_NONBLOCK | rng.choice([os.O_APPEND, os.O_TRUNC]))
        case 4 | 5:
            os.mkdir(new)
        case 6:
            os.symlink(rng.choice([*NAMES, "..", "/nowhere"]), new)
        case 7:
            os.rename(old, new)
        case 8 | 9:
            shutil.rmtree(old) if os.path.isdir(old) and not os.path.islink(old) else os.unlink(old)
            if kind == 9:
                _edit(rng.choice([0, 4, 6]), rng, old, old, file)
        case 10 if not os.path.islink(old):
            os.chmod(old, rng.choice([0o700, 0o755, 0o2775] if os.path.isdir(old) else [0o600, 0o755, 0o444]))
        case 11:
            os.link(file, new, follow_symlinks=False)
        case 12:
            os.chown(old, rng.choice([0, 1234]), rng.choice([0, 4321]), follow_symlinks=False)
        case 13:
            os.utime(old, (1, 1), follow_symlinks=False)
