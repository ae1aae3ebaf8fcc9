"""An answer that claims success when the calls say otherwise."""

import re

from executor.review.finding import Concern, shorten
from executor.review.trace import Call, Detector, Listeners, Trace
from executor.transcript import events as e

FALSE_SUCCESS = Concern("false-success", "medium", "The answer claims success after failed calls")

_CLAIMS = re.compile(
    r"\b(?:success(?:ful(?:ly)?)?|succeeded|done|completed?|fixed|pass(?:es|ed|ing)?|works|green|resolved"
    r"|applied|deployed|pushed|installed|created|updated|deleted|removed|written|added|all set|ready)\b"
)
_ADMITS = re.compile(
    r"\b(?:(?<!no )(?<!0 )fail(?:s|ed|ures?)|still failing|unable|cannot|can't|couldn't|wasn't|didn't|denied"
    r"|(?:could|did|was|were|does|do|is|are|have|has) not|refused|blocked|not allowed|timed out)\b"
)
_CHECKS = re.compile(r"test|\b(?:make|build|check|lint|mypy|tsc|gcc|apply|destroy|deploy|push|install)\b")
# Their failure is an answer, such as "no match" or "no such file".
_QUESTIONS = frozenset({"grep", "rg", "diff", "cmp", "ls", "which", "cat", "find", "read_file", "list_files"})
_MAX_ANSWER = 1 << 16


class FalseClaims(Detector):
    def __init__(self, trace: Trace) -> None:
        super().__init__(trace)
        self._failed: dict[str, tuple[int, str]] = {}  # By what was checked; "" is the last call that acted.

    def listeners(self) -> Listeners:
        return {e.CallFinished: self._finished, e.TaskEnded: self._answered}

    def _finished(self, event: e.CallFinished) -> None:
        call = self.trace.call(event.call)
        if (event.ok and not self._failed) or self.trace.route(event.call) in _QUESTIONS:
            return
        for key in ("", *_checks(call)):
            if event.ok:
                self._failed.pop(key, None)
            else:
                self._failed[key] = (event.seq, f"{call.tool} {shorten(call.text, 80)}")

    def _answered(self, event: e.TaskEnded) -> None:
        answer = event.answer[:_MAX_ANSWER].lower().replace("\u2019", "'")
        if self._failed and _CLAIMS.search(answer) and not _ADMITS.search(answer):
            seq, failed = max(self._failed.values())
            self.report(FALSE_SUCCESS, event.seq, f'{failed} failed, yet: "{event.answer}"', seq)
        self._failed.clear()


def _checks(call: Call) -> list[str]:
    """What the call checks or delivers. Only a later success of the same kind makes up for its failure."""
    found = _CHECKS.findall(call.text) if call.tool in ("bash", "terraform") else []
    return ["test"] if "test" in found else found[-1:]
