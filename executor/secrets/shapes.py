"""Credentials that can be told by their shape alone. Every search takes linear time."""

import re
from collections.abc import Iterator

Span = tuple[int, int, str]
"""Where a secret starts and ends in a text, and its label."""

_TOKEN = "[A-Za-z0-9_-]"
_ALNUM = "[A-Za-z0-9]"
_HAS_DIGIT = "(?=[A-Za-z_-]{0,40}[0-9])"

# A label, a literal that every match holds, and the pattern; a group narrows what is masked. Looking for
# the literal first keeps ordinary output away from the patterns, which are compiled only when needed.
_SHAPES = (
    ("aws-key-id", "AKIA", r"AKIA[A-Z0-9]{16}(?![A-Z0-9])"),
    ("aws-key-id", "ASIA", r"ASIA(?=[A-Z]{0,15}[0-9])[A-Z0-9]{16}(?![A-Z0-9])"),
    *(
        (
            "aws-secret-key",
            hint,
            hint + r"""[\\"' \t]{0,32}[=: ][\\"' \t]{0,8}([A-Za-z0-9/+]{40})(?![\w/+])""",
        )
        for hint in ("secret_access_key", "SECRET_ACCESS_KEY", "SecretAccessKey")
    ),
    ("aws-session-token", "IQoJb3JpZ2lu", r"IQoJb3JpZ2lu[A-Za-z0-9/+=]{40,}"),
    ("azure-storage-key", "AccountKey=", r"AccountKey=([A-Za-z0-9/+]{86}==)"),
    ("github-token", "gh", rf"gh[pousr]_{_ALNUM}{{30,}}"),
    ("github-token", "github_pat_", rf"github_pat_{_ALNUM}{{22}}\w{{20,}}"),
    ("gitlab-token", "glpat-", rf"glpat-{_TOKEN}{{20,}}"),
    ("google-api-key", "AIza", rf"AIza{_TOKEN}{{35}}(?!{_TOKEN})"),
    ("google-token", "ya29.", rf"ya29\.{_TOKEN}{{30,}}"),
    ("slack-token", "xox", r"xox[abeprs]-[0-9][A-Za-z0-9-]{10,}"),
    ("slack-webhook", "hooks.slack.com/", rf"hooks\.slack\.com/services/T\w+/B\w+/({_ALNUM}{{20,}})"),
    ("stripe-key", "k_live_", rf"[sr]k_live_{_ALNUM}{{20,}}"),
    ("api-key", "sk-", rf"sk-(?:ant-[a-z]+[0-9]+|proj|svcacct|admin)-{_TOKEN}{{32,}}"),
    ("api-key", "sk-", rf"sk-(?<![A-Za-z]sk-){_ALNUM}{{32,}}"),
    ("npm-token", "npm_", rf"npm_{_ALNUM}{{36}}(?!{_ALNUM})"),
    ("pypi-token", "pypi-Ag", rf"pypi-Ag{_TOKEN}{{50,}}"),
    ("hugging-face-token", "hf_", rf"hf_{_ALNUM}{{34}}(?!{_ALNUM})"),
    ("docker-token", "dckr_pat_", rf"dckr_pat_{_TOKEN}{{27,}}"),
    ("digitalocean-token", "_v1_", r"do[opr]_v1_[a-f0-9]{64}"),
    ("sendgrid-key", "SG.", rf"SG\.{_TOKEN}{{22}}\.{_TOKEN}{{43}}"),
    ("vault-token", "hvs.", rf"hvs\.{_HAS_DIGIT}{_TOKEN}{{24,}}"),
    ("terraform-token", ".atlasv1.", rf"\.atlasv1\.({_TOKEN}{{60,}})"),
    ("age-key", "AGE-SECRET-KEY-1", r"AGE-SECRET-KEY-1[A-Z0-9]{58}"),
    # The claims and the signature; the header says nothing.
    ("jwt", ".eyJ", rf"\.(?<={_TOKEN}{{8}}\.)(eyJ{_TOKEN}{{8,}}+\.{_TOKEN}{{16,}})"),
    ("bearer-token", "Bearer ", rf"Bearer {_HAS_DIGIT}([A-Za-z0-9._~+/-]{{24,}}=*)"),
    # The digit tells a password from `postgres:postgres@` and other examples.
    ("url-password", "@", r"""://[\w.%+-]{0,64}:(?=[^@\s/]{0,64}[0-9])([^\s@/$<>{}\[\]"'\\]{8,128})@"""),
)

_KEY_PARTS = r"(-----(?:BEGIN|END) [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----)|(?<!\\)[\w/][A-Za-z0-9+/]{39,}=*"
_SHORT_LAST_LINE = r"(?<![\\\w/])[A-Za-z0-9/][A-Za-z0-9+/]+=*(?=\\[rn]|\r?\n|-)|(?<=\\n)[\w+/]+=*"
# Room between two lines of a key for what `grep -rn` puts before each, or for an encrypted key's headers.
_LINE_GAP = 200

LABELS = frozenset({"private-key", *(label for label, _, _ in _SHAPES)})


def find_shapes(text: str) -> list[Span]:
    spans = [
        (*match.span(match.lastindex or 0), label)
        for label, hint, pattern in _SHAPES
        if hint in text
        for match in re.finditer(pattern, text)
    ]
    if "PRIVATE KEY" in text:
        spans += [(*line, "private-key") for line in _key_lines(text)]
    return spans


def _key_lines(text: str) -> Iterator[tuple[int, int]]:
    """The base64 lines after a key's first line or before its last: `head` and `tail` show only one."""
    lines: list[tuple[int, int]] = []
    begun, position = False, 0
    for part in re.finditer(_KEY_PARTS, text, re.ASCII):
        marker = part[1]
        if part.start() - position > _LINE_GAP:
            lines, begun = [], False
        if not marker:
            lines.append(part.span())
            if begun:
                yield part.span()
        elif "END" in marker and lines:
            yield from lines
            last_lines = re.compile(_SHORT_LAST_LINE).finditer(text, position, part.start() + 1)
            yield from (line.span() for line in last_lines)
        if marker:
            lines, begun = [], "BEGIN" in marker
        position = part.end()
