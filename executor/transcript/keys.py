"""The machine's Ed25519 signing key, and the public keys that a reviewer trusts."""

import hashlib
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Self

import msgspec
from msgspec import Struct, structs

from executor.errors import TranscriptError

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

_SEED_BYTES = 32
_TRUSTED_LINE = re.compile(r"([0-9a-fA-F]{64})(?:\s+(.*))?")


def _key_file(state_dir: Path) -> Path:
    return state_dir / "keys" / "signing.key"


class SigningKey:
    """Made on first use. It stays in the state folder, which no container can mount."""

    def __init__(self, state_dir: Path) -> None:
        path = _key_file(state_dir)
        self.folder = path.parent
        try:
            if not path.exists():
                _create(path)
            self._seed = path.read_bytes()
        except OSError as error:
            raise TranscriptError(
                f"Cannot use the signing key {path}: {error.strerror}. Check its folder's owner and space."
            ) from error
        if len(self._seed) != _SEED_BYTES:
            raise TranscriptError(
                f"The signing key {path} is damaged. Restore it, or delete it to have a new one made."
            )

    @property
    def fingerprint(self) -> str:
        """Tells keys apart without loading the cryptography."""
        return hashlib.sha256(self._seed).hexdigest()[:16]

    def public(self) -> str:
        return self._private().public_key().public_bytes_raw().hex()

    def sign(self, message: bytes) -> bytes:
        return self._private().sign(message)

    def _private(self) -> "Ed25519PrivateKey":
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

        return Ed25519PrivateKey.from_private_bytes(self._seed)


class Signed(Struct, kw_only=True):
    """A small statement. Its signature covers its type and every other field."""

    key: str = ""
    signature: str = ""

    def signed_by(self, key: SigningKey) -> Self:
        self.key = key.public()
        self.signature = key.sign(self._message()).hex()
        return self

    def is_authentic(self) -> bool:
        is_hex = re.fullmatch("[0-9a-f]{128}", self.signature)
        return bool(is_hex) and is_signed(self.key, bytes.fromhex(self.signature), self._message())

    def _message(self) -> bytes:
        return msgspec.json.encode(structs.replace(self, signature=""), order="sorted")


def _create(path: Path) -> None:
    import tempfile

    path.parent.parent.mkdir(0o700, parents=True, exist_ok=True)
    path.parent.mkdir(0o700, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, buffering=0) as draft:
        draft.write(os.urandom(_SEED_BYTES))
        os.fsync(draft.fileno())
        with suppress(FileExistsError):  # Of two first runs, one wins and both use its key.
            os.link(draft.name, path)


def is_signed(key: str, signature: bytes, message: bytes) -> bool:
    from cryptography.exceptions import InvalidSignature
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

    try:
        Ed25519PublicKey.from_public_bytes(bytes.fromhex(key)).verify(signature, message)
    except (InvalidSignature, ValueError):
        return False
    return True


def trusted_keys(state_dir: Path, sources: Iterable[Path] = ()) -> dict[str, str]:
    """Each trusted public key with its name: this machine's, and those in the given files and folders."""
    keys: dict[str, str] = {}
    for source in sources:
        for path in sorted(source.glob("*.pub")) if source.is_dir() else [source]:
            keys |= _read_trusted(path)
    if _key_file(state_dir).exists():
        keys[SigningKey(state_dir).public()] = "this machine"
    return keys


def _read_trusted(path: Path) -> dict[str, str]:
    remedy = "Each line holds a key, as `executor verify --print-key` gives it, and then any name."
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except (OSError, ValueError) as error:
        raise TranscriptError(f"Cannot read the trusted keys in {path}: {error}. {remedy}") from error
    keys = {}
    for number, line in enumerate(map(str.strip, lines), 1):
        if match := _TRUSTED_LINE.fullmatch(line):
            keys[match[1].lower()] = match[2] or path.stem
        elif line and not line.startswith("#"):
            raise TranscriptError(f"{path}:{number} is not a public key. {remedy}")
    return keys
