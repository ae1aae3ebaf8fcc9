"""The format's promises. Never regenerate the files in stored/: they stand for everyone's old transcripts."""

import json
import re
from hashlib import sha256
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from jsonschema import Draft202012Validator

from executor.transcript.export import export
from executor.transcript.keys import trusted_keys
from executor.transcript.reader import read_events, verify
from executor.transcript.schema import line_schema

STORED = Path(__file__).parent / "stored"
PUBLISHED = Path(__file__).parents[2] / "docs" / "transcript.schema.json"


@pytest.mark.parametrize(
    ("name", "length"), [("version-1.jsonl", 16), ("version-1-export.jsonl", 16), ("version-2.jsonl", 17)]
)
def test_a_stored_transcript_opens_and_verifies(tmp_path, name, length):
    assert verify(STORED / name, trusted_keys(tmp_path, [STORED])).state == "intact"
    assert len(list(read_events(STORED / name))) == length


def test_an_export_is_the_same_bytes_in_every_release():
    assert b"".join(export(STORED / "version-1.jsonl")) == (STORED / "version-1-export.jsonl").read_bytes()


def test_the_published_schema_is_current():
    remedy = "python -m executor.transcript.schema > docs/transcript.schema.json"
    assert json.loads(PUBLISHED.read_text()) == json.loads(json.dumps(line_schema())), remedy


def test_lines_fit_the_published_schema(sealed):
    validator = Draft202012Validator(json.loads(PUBLISHED.read_text()))
    stored = (STORED / "version-1.jsonl").read_bytes().splitlines()
    for line in [*sealed.read_bytes().splitlines(), *export(sealed), *stored]:
        validator.validate(json.loads(line))
    call = json.loads(stored[5])
    assert not validator.is_valid(call | {"verdict": "maybe"})
    del call["arguments"]
    assert not validator.is_valid(call)


def test_the_documented_recipe_verifies_without_our_code(sealed):
    previous = b""
    for line in sealed.read_bytes().splitlines():
        body = line[: line.rindex(b',"hash":"')]
        if salted := re.search(rb',"salt":"(\w+):.*', body):
            digest = sha256(salted[0]).hexdigest().encode()
            body = body[: salted.start()] + b',"redacted":"%b:%b"' % (salted[1], digest)
        previous = sha256(previous + body).hexdigest().encode()
        assert json.loads(line)["hash"] == previous.decode()
    seal = json.loads(line)
    key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(seal["key"]))
    key.verify(bytes.fromhex(seal["signature"]), b"executor transcript 1\n" + previous)
