"""What a download inside a container needs of the machine's own network configuration."""

import os
import re
import shlex
import shutil
import ssl
import subprocess
import sys
from pathlib import Path
from urllib.request import getproxies

import certifi

_BUNDLE_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "PIP_CERT")
_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----")


def certificates() -> bytes:
    """The authorities that the machine trusts, which may include a company's own."""
    bundles = {os.environ.get(name, "") for name in _BUNDLE_VARIABLES}
    bundles.add(ssl.get_default_verify_paths().cafile or certifi.where())
    text = b"".join(Path(bundle).read_bytes() for bundle in sorted(bundles) if os.path.isfile(bundle))
    # A PEM file may hold a private key as well.
    return b"".join(block + b"\n" for block in dict.fromkeys(_CERTIFICATE.findall(text)))


def host_files() -> dict[str, bytes]:
    """The files of /build/host; install/common.sh reads `env`."""
    variables = {f"{scheme}_proxy": url for scheme, url in getproxies().items() if scheme.isidentifier()}
    variables |= dict.fromkeys(("SSL_CERT_FILE", "PIP_CERT"), "/build/host/ca.pem")
    variables["APT_CONFIG"] = "/build/host/apt.conf"
    variables["PIP_INDEX_URL"] = os.environ.get("PIP_INDEX_URL") or _output(
        sys.executable, "-m", "pip", "config", "get", "global.index-url"
    )
    variables["CONDA_CHANNEL_ALIAS"] = os.environ.get("CONDA_CHANNEL_ALIAS", "")
    exports = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in variables.items() if value)
    apt = _output("apt-config", "dump", "Acquire::http::Proxy", "Acquire::https::Proxy")
    apt += '\nAcquire::https::CaInfo "/build/host/ca.pem";\nAcquire::Retries "3";\n'
    return {
        "host/env": exports.encode(),
        "host/ca.pem": certificates(),
        "host/apt.conf": apt.encode(),
    }


def _output(*command: str) -> str:
    """What a program prints; nothing if it is not installed."""
    if not shutil.which(command[0]):
        return ""
    # The current folder may be a workspace, and `python -m` would import from it.
    return subprocess.run(command, capture_output=True, text=True, cwd="/").stdout.strip()
