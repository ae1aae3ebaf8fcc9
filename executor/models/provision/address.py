"""OLLAMA_HOST, read the way Ollama's own clients read it."""

import ipaddress
from urllib.parse import urlsplit

from executor.errors import ModelError

_PORTS = {"": 11434, "http": 80, "https": 443}


def ollama_url(host: str) -> str:
    scheme, _, rest = host.strip().rpartition("://")
    try:
        parts = urlsplit(f"//{rest}")
        port = parts.port or _PORTS[scheme]
        if scheme not in _PORTS or " " in rest or not rest.isprintable():
            raise ValueError(host)
    except (ValueError, KeyError) as error:
        raise ModelError(
            "OLLAMA_HOST is not an address. Write it like 127.0.0.1:11434 or https://ollama.example.com."
        ) from error
    # A server told to listen on every address is reached on the loopback one.
    name = {None: "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}.get(parts.hostname) or str(parts.hostname)
    login, at, _ = parts.netloc.rpartition("@")
    name = f"[{name}]" if ":" in name else name
    return f"{scheme or 'http'}://{login}{at}{name}:{port}{parts.path.rstrip('/')}"


def is_loopback(url: str) -> bool:
    name = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name == "localhost"


def without_login(url: str) -> str:
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
