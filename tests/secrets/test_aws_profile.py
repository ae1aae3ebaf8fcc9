import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from executor.errors import PolicyError
from executor.policy.schema import Secret
from executor.secrets import MASK, Secrets

START = "https://sso.example/start"
CONFIG = f"""[profile sso]
sso_start_url = {START}
sso_region = eu-west-1
sso_account_id = 123456789012
sso_role_name = deploy
[profile empty]
"""


class SingleSignOn(BaseHTTPRequestHandler):
    def do_GET(self):
        keys = {"accessKeyId": "short-id", "secretAccessKey": "short-secret", "sessionToken": "short-token"}
        self.send_response(200 if self.headers["x-amz-sso_bearer_token"] == "login" else 401)
        self.end_headers()
        self.wfile.write(json.dumps({"roleCredentials": keys | {"expiration": 4e12}}).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def fetch(tmp_path, monkeypatch):
    (tmp_path / ".aws/sso/cache").mkdir(parents=True)
    (tmp_path / ".aws/config").write_text(CONFIG)
    with HTTPServer(("127.0.0.1", 0), SingleSignOn) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("HOME", str(tmp_path))
        for name in ("AWS_ENDPOINT_URL", "AWS_EC2_METADATA_SERVICE_ENDPOINT"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{server.server_port}")
        yield lambda profile, in_reach=False: Secrets(
            [Secret(aws_profile=profile, to=("terraform",))], lambda _: in_reach
        )
        server.shutdown()


def test_single_sign_on_gives_short_lived_keys_and_keeps_its_token(fetch, tmp_path):
    with pytest.raises(PolicyError, match="aws sso login --profile sso"):
        fetch("sso")
    cached = tmp_path / f".aws/sso/cache/{hashlib.sha1(START.encode()).hexdigest()}.json"
    cached.write_text(json.dumps({"accessToken": "login", "expiresAt": "2099-01-01T00:00:00Z"}))
    secrets = fetch("sso")
    assert sorted(secrets.env_for("terraform").values()) == ["short-id", "short-secret", "short-token"]
    assert MASK.fullmatch(secrets.mask("short-token")) and secrets.env_for("bash") == {}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent"], "could not be found"),
        (["empty"], "has no credentials"),
        (["sso", True], "agent can get at"),
    ],
)
def test_a_profile_that_cannot_be_used(fetch, arguments, cause):
    with pytest.raises(PolicyError, match=cause):
        fetch(*arguments)
