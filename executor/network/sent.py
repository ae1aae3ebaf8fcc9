"""What a connection carried out, where that is plain to see."""

import re
from collections.abc import Callable
from urllib.parse import unquote_plus

from executor.secrets import MASK
from executor.transcript.events import ConnectionClosed

_TLS = b"\x16\x03"
_REQUEST = re.compile(r"[A-Z]+ \S+ HTTP/1\.[01]\r\n")
_LOGIN_HEADER = re.compile(r"(?i)authorization:|[\w-]*(?:api-?key|-token):")
_SHOWN_CHARACTERS = 2000


def describe_sent(event: ConnectionClosed, start: bytes, mask: Callable[[str], str]) -> None:
    """`start` is the first of the bytes. No header is kept: one may log in to the host's own proxy."""
    if start.startswith(b"CONNECT "):
        start = start.partition(b"\r\n\r\n")[2]
    if not start or start.startswith(_TLS):
        return
    text, headers = start.decode(errors="replace"), []
    if _REQUEST.match(text):
        head, _, body = text.partition("\r\n\r\n")
        event.body_bytes = max(event.bytes_sent - len(head.encode()) - 4, 0) if body else 0
        line, *headers = head.split("\r\n")
        is_form = "x-www-form-urlencoded" in head and "\n" not in body
        text = f"{unquote_plus(line.rpartition(' ')[0])}\n{unquote_plus(body) if is_form else body}"
    masked = mask(text)
    others = [
        each for each in headers if not (_LOGIN_HEADER.match(each) or each.lower().startswith("proxy-"))
    ]
    event.secrets = sorted({*MASK.findall(masked), *MASK.findall(mask("\n".join(others)))})
    event.credentials = sorted(set(MASK.findall(mask("\n".join(filter(_LOGIN_HEADER.match, headers))))))
    event.sent = masked[:_SHOWN_CHARACTERS].rstrip()
