"""Random edits, and what a tree looks like. The sandbox runs this file too, as the agent."""

import contextlib
import os
import random
import shutil
import stat
import sys
from collections import defaultdict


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


def random_edits(root, rng: random.Random, count):
    """Does to a tree what commands do. An edit that the tree does not allow just fails."""
    for _ in range(count):
        paths = [os.path.join(root, name) for name in picture(root) if name != "."]
        plain = [path for path in paths if not os.path.islink(path)]
        new = os.path.join(rng.choice([str(root), *filter(os.path.isdir, plain)]), rng.choice(NAMES))
        old = rng.choice(paths or [new])
        file = rng.choice([*filter(os.path.isfile, plain)] or [new])
        with contextlib.suppress(OSError):
            _edit(rng.randrange(12), rng, new, old, file)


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
            os.utime(old, (1, 1), follow_symlinks=False)


if __name__ == "__main__":
    random_edits(".", random.Random(sys.argv[1]), int(sys.argv[2]))
    print(ascii({path: found for path, found in picture(".").items() if path != "."}))
