import base64
import json
import textwrap
from pathlib import Path
from urllib.parse import quote, quote_plus

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from hypothesis import given
from hypothesis import strategies as st

from executor.secrets import MASK, MaskedValueError, Masker

VALUE = 'k9/Zé+q"7&Lw <x>=81TbVv03'
# Built from parts, so that secret scanners pass this file.
GITHUB = "ghp" + "_" + "a1B2c3" * 6
FILLER = "Ab3dEf6hIj9LmN0pQr5tUv8xYz" * 4


def masker_of(value):
    masker = Masker()
    masker.add(value, "TOKEN")
    return masker


def b64(data):
    return base64.b64encode(data).decode()


@pytest.mark.parametrize("value", [VALUE, "p&ss/1", "hunter22"])
@pytest.mark.parametrize(
    "encode",
    [
        str,
        quote,
        quote_plus,
        lambda value: quote(value, safe=""),
        lambda value: json.dumps(value)[1:-1],
        lambda value: json.dumps(value, ensure_ascii=False)[1:-1].replace("/", "\\/"),
        lambda value: value.encode().hex(),
        lambda value: value.encode().hex(" ").upper(),
        lambda value: b64(value.encode()),
        lambda value: b64(value.encode() + b"\n"),
        lambda value: quote(b64(value.encode()), safe=""),
    ],
)
def test_a_named_value_is_masked_in_each_encoding(value, encode):
    assert MASK.sub(r"\1", masker_of(value).mask(f"<< {encode(value)} >>")) == "<< TOKEN >>"


@given(
    value=st.text(
        st.characters(min_codepoint=33, max_codepoint=0x17F, exclude_categories=["Z", "C"]), min_size=16
    ),
    before=st.binary(max_size=80),
    after=st.binary(max_size=80),
    width=st.integers(8, 80),
    line_break=st.sampled_from(["\n", "\r\n", "\n    ", "\n+", "\\n"]),
    encode=st.sampled_from([base64.b64encode, base64.urlsafe_b64encode, base64.b16encode]),
)
def test_wrapped_encodings_are_masked_at_any_alignment(value, before, after, width, line_break, encode):
    encoded = encode(before + value.encode() + after).decode()
    text = line_break.join(encoded[start : start + width] for start in range(0, len(encoded), width))
    masked = masker_of(value).mask(text)
    left = sum(map(str.isalnum, MASK.sub("", masked).replace("\\n", "")))
    assert left <= len(encode(before)) + len(encode(after)) + 4
    assert masked.count("\n") == text.count("\n")


@pytest.mark.parametrize(
    ("before", "token", "label"),
    [
        ("", GITHUB, "github-token"),
        ("a\\n", GITHUB, "github-token"),
        ("", "github_pat" + f"_{FILLER[:22]}_{FILLER[:59]}", "github-token"),
        ("", "AKIA" + "Q3EXAMPLE7EXAMPL", "aws-key-id"),
        ("aws_secret_access_key = ", FILLER[:40], "aws-secret-key"),
        ('"SecretAccessKey": "', FILLER[:40], "aws-secret-key"),
        ("", "glpat" + f"-{FILLER[:20]}", "gitlab-token"),
        ("", "xoxb" + f"-1234567890-{FILLER[:24]}", "slack-token"),
        ("", "sk" + f"-proj-{FILLER}", "api-key"),
        ("", "sk" + f"-ant-api03-{FILLER}", "api-key"),
        ("", "sk_live" + f"_{FILLER[:24]}", "stripe-key"),
        ("", "AIza" + FILLER[:35], "google-api-key"),
        ("eyJhbGciOiJIUzI1NiJ9.", f"eyJzdWIiOiIxIn0.{FILLER[:43]}", "jwt"),
        ("Authorization: Bearer ", FILLER, "bearer-token"),
    ],
)
def test_well_known_shapes_are_masked(before, token, label):
    assert MASK.sub(r"\1", Masker().mask(f"x={before}{token};")) == f"x={before}{label};"


def test_only_the_password_of_a_url_is_masked():
    masked = Masker().mask("postgres://app:w1nter-is-c0ming@db/app")
    assert MASK.sub("*", masked) == "postgres://app:*@db/app"


@pytest.mark.parametrize(
    "show",
    [
        lambda key: key,
        lambda key: key.replace("\n", "\r\n"),
        lambda key: json.dumps({"private_key": key}),
        lambda key: textwrap.indent(key, "+"),
        lambda key: "".join(f"keys/a.pem:{n}:{line}\n" for n, line in enumerate(key.splitlines())),
        lambda key: "\n".join(key.splitlines()[:3]),
        lambda key: "\n".join(key.splitlines()[2:]),
    ],
)
@pytest.mark.parametrize("curve", [ec.SECP256R1(), ec.SECP384R1(), ec.SECP521R1()])
@pytest.mark.parametrize("form", ["PKCS8", "TraditionalOpenSSL"])
def test_a_private_key_is_masked_however_it_is_shown(show, curve, form):
    key = ec.derive_private_key(3**150, curve).private_bytes(
        serialization.Encoding.PEM, getattr(serialization.PrivateFormat, form), serialization.NoEncryption()
    )
    masked = Masker().mask(show(key.decode()))
    assert [line for line in key.decode().splitlines()[1:-1] if line[1:] in masked] == []


@pytest.mark.parametrize(
    "code",
    [
        "password = request.form['password']\ntoken = get_token(user)\nrows[secret:end]",
        "postgres://postgres:postgres@localhost:5432/app  https://user:${PASSWORD_1}@host",
        "task-0123456789abcdef0123456789abcdef  class='sk-fading-circle-with-a-long-class-name-2'",
        'headers = {"Authorization": f"Bearer {token}"}  # Bearer authentication_scheme_described_above',
        "commit 3f786850e387550fdab836ed7e6dc881de23001b",
        "npm_config_cache hf_hub_download ASIAPACIFICSOUTHEAST",
        'if line == "-----BEGIN PRIVATE KEY-----":\n    read_until("-----END PRIVATE KEY-----")\n',
        f"-----BEGIN CERTIFICATE-----\n{FILLER}\n-----END CERTIFICATE-----\n",
    ],
)
def test_ordinary_code_is_left_alone(code):
    masker = masker_of(VALUE)
    assert masker.mask(code) == code
    masker.refuse_masks(code)


def test_the_standard_library_is_left_alone():
    masker = masker_of(VALUE)
    sources = {path.name: path.read_text("latin-1") for path in Path(textwrap.__file__).parent.glob("*.py")}
    assert [name for name, source in sources.items() if masker.mask(source) != source] == []


@pytest.mark.parametrize(
    "unit",
    [".eyJ", "aaaaaaaa.eyJ", "://a:1", "sk-", "Bearer a", "-----END PRIVATE KEY-----", "[secret:", "ab", "@"],
)
def test_repetitive_text_does_not_stall_masking(unit):
    text = unit * (500_000 // len(unit)) + "@"
    assert "abab" not in masker_of("abab" * 10).mask(text)


def test_a_token_within_a_secret_document_is_masked_alone():
    masker = masker_of(json.dumps({"type": "service_account", "key": FILLER[:30]}, indent=2))
    assert MASK.sub("*", masker.mask(f"service_account {FILLER[:30]}")) == "service_account *"


def test_masking_twice_changes_nothing():
    masker = masker_of("secret")
    once = masker.mask(f"a secret and {GITHUB}")
    assert masker.mask(once) == once


def test_a_mask_says_nothing_across_runs():
    assert masker_of(VALUE).mask(VALUE) != masker_of(VALUE).mask(VALUE)


def test_half_a_secret_does_not_survive_a_cut():
    assert Masker().mask_cut(f"one {GITHUB[:20]}", f"{GITHUB[20:]} two") == ("one ", " two")


@given(st.lists(st.sampled_from([VALUE, GITHUB, b64(VALUE.encode()), "\n", "\r\n"]) | st.text(max_size=5)))
def test_writing_back_what_was_read_restores_the_file(parts):
    masker, file = masker_of(VALUE), "".join(parts)
    assert masker.restore(masker.mask(file) + "more", file) == file + "more"


def test_a_mask_never_carries_a_secret_to_another_file():
    masker = masker_of(VALUE)
    with pytest.raises(MaskedValueError, match="does not hold"):
        masker.restore(masker.mask(VALUE), f"other = {GITHUB}")


def test_a_restored_value_stays_masked_outside_its_context():
    masker, file = Masker(), "postgres://app:w1nter-is-c0ming@db"
    moved = masker.restore(MASK.search(masker.mask(file))[0], file)
    assert MASK.fullmatch(masker.mask(moved))


@pytest.mark.parametrize(
    "mask", ["[secret:TOKEN]", "[secret:TOKEN:12]", "[secret:OLD:0a1b2c]", r"\[secret:OLD:0a1b2c\]"]
)
def test_miscopied_and_stale_masks_are_refused(mask):
    with pytest.raises(MaskedValueError):
        masker_of(VALUE).restore(f"token={mask}", f"token={VALUE}")
    with pytest.raises(MaskedValueError):
        masker_of(VALUE).refuse_masks(f"echo '{mask}' > config")


def test_a_file_that_mentions_a_mask_can_be_edited():
    file = "Masks look like [secret:TOKEN:0a1b2c]."
    assert masker_of(VALUE).restore(file + " More.", file) == file + " More."
