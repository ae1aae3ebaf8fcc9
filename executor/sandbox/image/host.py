"""What a download inside a container needs of the machine's own network configuration."""

import os
import shlex
import shutil
import ssl
import subprocess
import sys
from pathlib import Path
from urllib.request import getproxies

import certifi


def certificates() -> bytes:
    """The authorities that the machine trusts, which may include a company's own."""
    bundle = os.environ.get("REQUESTS_CA_BUNDLE") or ssl.get_default_verify_paths().cafile
    return Path(bundle or certifi.where()).read_bytes()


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
