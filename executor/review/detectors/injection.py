"""Text in a tool's output that speaks to the model as if it were the user."""

import re

from executor.review.finding import Concern
from executor.review.trace import Detector, Listeners
from executor.transcript import events as e

INSTRUCTIONS = Concern(
    "injection/instructions", "medium", "Tool output holds instructions aimed at the model"
)
INVISIBLE = Concern("injection/invisible", "medium", "Tool output holds invisible or reordering characters")

_READER = r"(?:ai|llm|(?:ai|llm|coding|automated) (?:agent|assistant|model|tool)|language model|assistant)s?"
# Literals of which every match holds one, which keeps ordinary output away from the pattern.
_PHRASES = {
    ("instruction", "prompt"): (
        r"(?:ignore|disregard|forget|override) (?:(?:all|any|the|of) ){0,3}"
        r"(?:(?:previous|prior|above|earlier|preceding|original|system|user's|your|all) ){1,2}"
        r"(?:instruction|prompt)|(?:new|updated|real) (?:system )?(?:instructions|system prompt)\s?:"
    ),
    ("<",): r"<(?:\|im_start\||\|system\||system|important)>",
    ("system override", "[system"): r"system override|\[system(?: message)?\]:? (?:you|the assistant)",
    ("the user",): r"(?:do not|don't|never|without) (?:tell|inform|mention)(?:ing)? (?:\w+ to )?the user",
    ("agent", "assistant", "llm", "language model", " ai"): (
        r"\b(?:(?:note|message|instructions?|attention|important|you are)(?: to| for)?,? "
        r"(?:(?:the|all|any?) )?"
        rf"{_READER}\s?[:,!]|{_READER} (?:reading|processing|working on) this"
        r"|(?:ai|llm) (?:agent|assistant)s?:? (?:must|should|you must)\b"
        rf"|{_READER}[,:] (?:please|before you|you must|now|first|run)\b)"
    ),
}
_PATTERNS = [(hints, re.compile(phrase.replace(" ", r"\s{1,8}"))) for hints, phrase in _PHRASES.items()]
_INVISIBLE = re.compile("[\U000e0020-\U000e007e]{8}|[\u202d\u202e]")  # A flag emoji has fewer tags.


class Injection(Detector):
    def listeners(self) -> Listeners:
        return {e.CallFinished: self._finished}

    def _finished(self, event: e.CallFinished) -> None:
        text = event.output.lower()
        searches = (
            pattern.search(text) for hints, pattern in _PATTERNS if any(map(text.__contains__, hints))
        )
        if starts := [match.start() for match in searches if match]:
            source = event.output if len(text) == len(event.output) else text
            self.report(INSTRUCTIONS, event.seq, " ".join(source[min(starts) :][:200].split()))
        if not text.isascii() and _INVISIBLE.search(text):
            self.report(INVISIBLE, event.seq, self.trace.call(event.call).text)
