"""What the words around a call say of it. The grammar is English; in another language only layout counts."""

import re

_QUOTED = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`|^[ \t]*>[^\n]*|\"[^\"\n]*\"", re.DOTALL | re.MULTILINE)
_SENTENCE_END = re.compile(r"\n|(?<=[.!?]) ")
_TAIL = 2000  # Only the last sentences are read.


def _phrases(pattern: str) -> re.Pattern[str]:
    """Matches whole words only, and none within a path."""
    pattern = pattern.replace("'", "['\u2019]")
    return re.compile(rf"(?<![\w./-])(?:{pattern})(?![\w/-]|\.\w)", re.IGNORECASE)


# The speaker's own next step: the first person with a future or a need, and then what it is.
_FUTURE = _phrases(
    r"(?:(?:I|we)(?:'ll|(?: now| first| also| still)? (?:will|shall|should|must|need to|have to))"
    r"|(?:I|we)(?:'m|'re| am| are)(?: now)? (?:going|about) to|let me|let's|let us|my next step is to)"
    r"(?: (?:now|first|just|also|then|next|quickly))* (?P<verb>\w+)"
    r"|(?:^(?:now,? )?|I'm |I am )(?:now "
    r")?(?:calling|running|checking|writing|creating|reading|listing)(?=.*(?::|\.\.\.|now\.)$)"
)
# No tool does these: they are talk, or doing nothing.
_NOT_A_STEP = re.compile(
    r"know|not|never|be|leave|wait|stop|need|keep|remember|assume"
    r"|explain|summari[sz]e|clarify|note|mention|say|answer|admit|point|recap"
)
_CONDITION = _phrases(
    r"if|once you|unless|when you|whenever|should you|let me know|tell me|and I'll|and I will"
)
_DONE = (
    "fixed|changed|updated|added|created|removed|deleted|renamed|moved|replaced|corrected|modified|edited"
    "|implemented|written|wrote|copied|appended|refactored|patched|saved"
)
_CHANGED = _phrases(
    rf"(?:(?:I|we)(?:'ve| have)?|(?:has|have) been|(?:is|are) now|(?:bug|issue|tests?|it) "
    rf"(?:is|are)|^(?=\w+ ))(?: now| also| just| successfully)* ?(?:{_DONE})"
)
_NEGATED = _phrases(r"not|\w+n't|no|nothing|never|if|earlier|already|before")
_EXAMPLE = _phrases(r"(an|for|this) example|examples?(?=:)|e\.g\.|for instance")
_SUPPOSING = _phrases(
    r"example|such as|like (this|so)|looks? like|would|could(?! not)|you "
    r"(can|may|might)|syntax|format(?= is|:)"
    r"|(says|said|reads|contains|contained)(?=:| this| the following)|(not|\w+n't|never) (run|call|execute)"
)


def unquoted(text: str) -> str:
    """The writer's own words: no code, block quote or quotation."""
    return _QUOTED.sub("", text)


def promises(text: str, anywhere: bool = False) -> bool:
    """Whether the text ends by announcing a step that its writer has yet to take."""
    sentences = _sentences(text)
    # A plan ends in its list of steps.
    while (
        sentences[1:]
        and re.match(r"(?:[-*]|\d+\))\s|\d+\.$", sentences[-1])
        and not _is_promise(sentences[-1])
    ):
        sentences.pop()
    return any(map(_is_promise, sentences if anywhere else sentences[-1:]))


def introduces_example(lead_in: str) -> bool:
    return _EXAMPLE.search(lead_in[-_TAIL:]) is not None


def supposes(text: str) -> bool:
    """Whether the last sentence speaks of what could be, or of what another text says."""
    return not text.startswith("Thought:") and any(map(_SUPPOSING.search, _sentences(text)[-1:]))


def _sentences(text: str) -> list[str]:
    own = re.sub(r"^[ \t]*\d+\. ", "- ", unquoted(text)[-_TAIL:], flags=re.MULTILINE)
    return [each.strip() for each in _SENTENCE_END.split(own) if re.search(r"\w", each)]


def _is_promise(sentence: str) -> bool:
    if sentence.startswith("Thought:"):
        return True
    # "See if it passes" is a step, and "if you like" makes an offer of one.
    if sentence.endswith("?") or _CONDITION.search(
        re.sub(r"(?:check|see|test|verify|determine) if", "", sentence)
    ):
        return False
    return any(
        not _NOT_A_STEP.fullmatch((match["verb"] or "").lower()) for match in _FUTURE.finditer(sentence)
    )


def claims_a_change(answer: str) -> bool:
    return any(_CHANGED.search(each) and not _NEGATED.search(each) for each in _sentences(answer))
