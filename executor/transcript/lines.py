"""The line format. It works on bytes, so every byte is covered and no JSON is rewritten.

    as written    {PUBLIC,"salt":"content:RANDOM",PRIVATE,"hash":"HASH"}
    as exported   {PUBLIC,"redacted":"content:DIGEST","hash":"HASH"}

DIGEST is the SHA-256 of the bytes that it replaces; the salt among them keeps short values from being
guessed. HASH is the SHA-256 of the line before's HASH and this line as exported, up to `,"hash"`.
"""

import os
import re
from collections.abc import Collection
from hashlib import sha256

VERSION = 2
MAX_LINE_BYTES = 32 << 20  # Far above any call that a model can make, yet small enough to decode safely.
MAX_FILE_BYTES = 1 << 30  # Some millions of events.

SIGNED_PREFIX = b"executor transcript 1\n"
SEAL_START = b'{"type":"seal",'
# How an export's first line opens in place of `{`, and what it then must leave out of every line.
EXPORT_OPENINGS = {
    (b"content",): b'{"withheld":["content"],',
    (b"content", b"command"): b'{"withheld":["content","command"],',
}

_SALT = b',"salt":"'
_REDACTED = b',"redacted":"'
_KIND_BYTES = len("content")  # And of "command".
_REDACTED_BYTES = len(_REDACTED) + _KIND_BYTES + len(':"') + 64
_END = b',"hash":"%b"}\n'
_END_BYTES = len(_END % bytes(64))
_SIGNATURE = re.compile(rb',"signature":"([0-9a-f]{128})"}\n\Z')


def _exported(public: bytes, private: bytes) -> bytes:
    kind = private[len(_SALT) : len(_SALT) + _KIND_BYTES]
    return b'%b%b%b:%b"' % (public, _REDACTED, kind, sha256(private).hexdigest().encode())


def _hash(previous: bytes, exported: bytes) -> bytes:
    return sha256(previous + exported).hexdigest().encode()


def build(previous: bytes, public: bytes, private: bytes | None, kind: str) -> tuple[bytes, bytes]:
    """The line that joins two JSON objects, and its hash."""
    # The same JSON spelled another way, so that a nested key is never taken for the line's salt.
    body = exported = public[:-1].replace(_SALT, b',"s\\u0061lt":"')
    if private:
        salted = b'%b%b:%b",%b' % (_SALT, kind.encode(), os.urandom(16).hex().encode(), private[1:-1])
        body, exported = body + salted, _exported(body, salted)
    digest = _hash(previous, exported)
    return body + _END % digest, digest


def follow(previous: bytes, line: bytes, withheld: Collection[bytes]) -> bytes | None:
    """The line's hash, or None unless the line follows `previous` and leaves out just what is `withheld`."""
    body = line[:-_END_BYTES]
    cut = body.find(_SALT)
    if cut >= 0:
        if withheld and _kind(body, cut + len(_SALT)) in withheld:
            return None
        body = _exported(body[:cut], body[cut:])
    elif (
        body.startswith(_REDACTED, -_REDACTED_BYTES)
        and _kind(body, len(_REDACTED) - _REDACTED_BYTES) not in withheld
    ):
        return None
    digest = _hash(previous, body)
    return digest if line.endswith(_END % digest) else None


def redact(line: bytes, withheld: Collection[bytes]) -> bytes:
    cut = line.find(_SALT)
    if cut < 0 or _kind(line, cut + len(_SALT)) not in withheld:
        return line
    return _exported(line[:cut], line[cut:-_END_BYTES]) + line[-_END_BYTES:]


def _kind(line: bytes, start: int) -> bytes:
    return line[start : start + _KIND_BYTES]


def split_opening(line: bytes) -> tuple[bytes, tuple[bytes, ...]]:
    """A first line as it was written, and what its file withholds."""
    for withheld, opening in EXPORT_OPENINGS.items():
        if line.startswith(opening):
            return b"{" + line[len(opening) :], withheld
    return line, ()


def add_signature(line: bytes, signature: bytes) -> bytes:
    return b'%b,"signature":"%b"}\n' % (line[:-2], signature.hex().encode())


def split_signature(line: bytes) -> tuple[bytes, bytes]:
    """A seal's line without its signature, and the signature, which is empty if it is malformed."""
    match = _SIGNATURE.search(line)
    return (line[: match.start()] + b"}\n", bytes.fromhex(match[1].decode())) if match else (line, b"")
