"""The three-way decision, and what the host accepts as a report."""

import stat

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from executor.checkpoints.entry import Entry, is_folder, same
from executor.paths import parent
from executor.workspace.merge import Proposal, resolve
from executor.workspace.volume import Reported

FOLDER = Entry(stat.S_IFDIR | 0o755, 0, 0, 0, 0, 0, 0, 1, b"")
FILES = st.sampled_from([Entry(stat.S_IFREG | 0o644, 0, 0, 1, 0, 0, 0, 1, key) for key in (b"1", b"2", b"3")])
NESTED = st.recursive(FILES, lambda inner: st.dictionaries(st.sampled_from("abc"), inner), max_leaves=8)


def flat(nested, folder=""):
    found = {}
    for name, each in nested.items():
        found[folder + name] = FOLDER if isinstance(each, dict) else each
        found |= flat(each, f"{folder}{name}/") if isinstance(each, dict) else {}
    return found


TREES = st.dictionaries(st.sampled_from("abc"), NESTED).map(flat)


def merged(base, ours, theirs, forbidden=(), moves=None):
    proposals = [
        Proposal(
            path,
            *(tree.get(path) for tree in (base, ours, theirs)),
            obstacle="refused" if path in forbidden else None,
            source=(moves or {}).get(path),
            has_folder=not parent(path) or is_folder(theirs.get(parent(path))),
            names=[each.rpartition("/")[2] for each in theirs if parent(each) == path],
        )
        for path in base.keys() | ours.keys()
        if not same(base.get(path), ours.get(path))
    ]
    applied = {
        path: ours.get(path) for path, resolution in resolve(proposals).items() if resolution == "apply"
    }
    return {path: entry for path, entry in (theirs | applied).items() if entry}


@given(TREES, TREES, TREES, st.data())
def test_the_result_is_a_tree_with_all_the_users_changes_and_no_forbidden_one(base, ours, theirs, data):
    paths = sorted(base.keys() | ours.keys()) or ["a"]
    forbidden = data.draw(st.sets(st.sampled_from(paths), max_size=2))
    moves = data.draw(st.dictionaries(st.sampled_from(paths), st.sampled_from(paths), max_size=2))
    result = merged(base, ours, theirs, forbidden, moves)
    assert all(not parent(path) or is_folder(result.get(parent(path))) for path in result)
    for path in {*base, *ours, *theirs}:
        if path in forbidden or not same(base.get(path), theirs.get(path)):
            assert result.get(path) == theirs.get(path)
    for target, source in moves.items():
        if (
            target in ours
            and source not in ours
            and ours[target] not in (result.get(target), base.get(target))
        ):
            assert result.get(source) == theirs.get(source)


@given(TREES, TREES)
def test_with_the_user_idle_everything_arrives(base, ours):
    assert merged(base, ours, base) == ours


@pytest.mark.parametrize(
    "report",
    [
        *(
            [path, 0, False]
            for path in ("", "/etc/passwd", "../a", "a/../b", "a//b", "a/", ".", "a\0", "d/" * 200 + "a")
        ),
        ["\udcc3\udca9", 0, False],
        ["\ud800", 0, False],
        ["a", stat.S_IFCHR | 0o666, False],
        ["a", stat.S_IFREG, False, [1, 1], -1],
        ["a", stat.S_IFREG, False, [1 << 70, 1]],
    ],
)
def test_a_report_that_no_runner_would_make_is_refused(report):
    with pytest.raises(ValueError):
        msgspec.convert(report, Reported)
