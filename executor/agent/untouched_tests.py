"""A check counts only with the tests as the user wrote them."""

from collections.abc import Callable, Collection

from msgspec.structs import replace

from executor.agent.check import CheckResult
from executor.checkpoints.entry import Change, Entry
from executor.checkpoints.history import RunChanges
from executor.code.test_files import part_for_tests, steers_tests
from executor.session.door import Door

_MAX_BYTES = 4 << 20


def with_users_tests(door: Door, start: int, run: Callable[[], CheckResult]) -> CheckResult:
    """Puts back each test that was changed after call `start`. Tests that were only added to may
    then stay."""
    with door.changes() as history:
        sides = {each.path: _tests_in(history, each) for each in history.since(start)}
    touched = [path for path, (old, new) in sides.items() if old != new and (old or steers_tests(path))]
    if not touched:
        return run()
    # In a file that holds code too, going back would take the fix with it.
    added_to = [
        path for path in touched if sides[path][0] and _is_within(*sides[path]) and not steers_tests(path)
    ]
    inline = [path for path in added_to if path.endswith(".rs")]
    as_written = door.latest_call
    _rewind(door, start, set(touched) - set(inline))
    result = run()
    if result.passed and (separate := set(added_to) - set(inline)):
        as_checked = door.latest_call
        _rewind(door, as_written, separate)
        if not run().passed:
            _rewind(door, as_checked, separate)
    names = ", ".join(sorted(set(touched) - set(inline))[:5])
    return replace(
        result, remark=f"The tests have to stay as they are, so {names} was put back." * bool(names)
    )


def _rewind(door: Door, to: int, paths: Collection[str]) -> None:
    if paths:
        arguments = {"to": to, "paths": sorted(paths)}
        door.act(
            "/rewind",
            arguments,
            "controller",
            lambda workspace, number: workspace.rewind(to, number, sorted(paths)),
        )


def _tests_in(history: RunChanges, change: Change) -> tuple[str, str]:
    def part(entry: Entry | None) -> str:
        if not entry or entry.is_folder:
            return ""
        text = (
            history.read(entry).decode(errors="replace") if entry.size < _MAX_BYTES else repr(entry.content)
        )
        return part_for_tests(change.path, text)

    return part(change.before), part(change.after)


def _is_within(old: str, new: str) -> bool:
    """Every line is still there, in order."""
    remaining = iter(new.split("\n"))
    return all(line in remaining for line in old.split("\n") if line.strip())
