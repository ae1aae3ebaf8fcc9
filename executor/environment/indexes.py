"""The package indexes that the user's own pip, uv, cargo, npm and Go use. Only the set-up step reaches them.

Their settings are read from the environment and the home folder, never from the workspace.
"""

import configparser
import json
import os
import re
import shlex
import sys
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from msgspec import Struct

from executor.errors import ExecutorError
from executor.policy.schema import PackageManager


class PackageIndex(Struct):
    urls: list[str]
    """Empty for the package manager's default."""
    variables: dict[str, str]
    probe: str
    """Fetches a small, well-known package. The hosts that this needs are those that the step may reach."""
    tokens: list[str] = []

    @property
    def credentials(self) -> list[str]:
        logins = (parts.password or parts.username or "" for parts in map(urlsplit, self.urls))
        return [each for login in logins for each in (login, unquote(login)) if each] + self.tokens

    @property
    def hosts(self) -> list[str]:
        places = [(parts.netloc.rpartition("@")[2], parts) for parts in map(urlsplit, self.urls)]
        return [
            place if parts.port else f"{place}:{80 if parts.scheme == 'http' else 443}"
            for place, parts in places
        ]


def package_index(manager: PackageManager) -> PackageIndex:
    try:
        index = _READERS[manager]()
        index.urls = [
            url for url in index.urls if urlsplit(url).scheme in ("http", "https") and urlsplit(url).port != 0
        ]
    except (OSError, ValueError, LookupError, TypeError, AttributeError, configparser.Error) as error:
        raise ExecutorError(
            f"Cannot read your {manager} settings ({type(error).__name__}). Check that {manager} "
            f"itself works."
        ) from error
    return index


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig") if path.is_file() else ""


def _variable(*names: str) -> str:
    return next(filter(None, map(os.environ.get, names)), "")


def _config_home() -> Path:
    return Path(_variable("XDG_CONFIG_HOME") or Path.home() / ".config")


def _system_config_home() -> Path:
    return Path.home() / "Library/Application Support" if sys.platform == "darwin" else _config_home()


def _pip() -> PackageIndex:
    files = [Path("/etc/pip.conf"), Path.home() / ".pip/pip.conf", _system_config_home() / "pip/pip.conf"]
    parser = configparser.RawConfigParser(strict=False)
    parser.read([*files, _config_home() / "pip/pip.conf", _variable("PIP_CONFIG_FILE")], "utf-8-sig")
    pip = {
        key.replace("_", "-"): value
        for section in ("global", "install")
        for key, value in (parser.items(section) if parser.has_section(section) else ())
    }
    uv = tomllib.loads(_text(Path(_variable("UV_CONFIG_FILE") or _config_home() / "uv/uv.toml")))
    uv |= uv.get("pip", {})
    listed = [each for each in uv.get("index", ()) if not each.get("explicit")]
    main = (
        _variable("UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL")
        or next((each["url"] for each in listed if each.get("default")), "")
        or uv.get("index-url")
        or pip.get("index-url", "")
    )
    extra = _variable("UV_INDEX", "UV_EXTRA_INDEX_URL", "PIP_EXTRA_INDEX_URL").split() or [
        *(each["url"] for each in listed if not each.get("default")),
        *uv.get("extra-index-url", ()),
        *pip.get("extra-index-url", "").split(),
    ]
    main, *extra = (re.sub(r"^[\w-]+=", "", url) for url in (main, *extra))
    variables = {
        "UV_OFFLINE": "0",
        "UV_NO_CONFIG": "1",
        "UV_PYTHON_DOWNLOADS": "never",
        "UV_COMPILE_BYTECODE": "1",
    }
    variables |= dict.fromkeys(("PIP_INDEX_URL", "UV_DEFAULT_INDEX") if main else (), main)
    variables |= dict.fromkeys(("PIP_EXTRA_INDEX_URL", "UV_INDEX") if extra else (), " ".join(extra))
    probe = "/usr/bin/python3 -m pip download -q --no-deps --retries 1 --only-binary :all: iniconfig"
    return PackageIndex([main, *extra], variables, probe)


def _cargo() -> PackageIndex:
    home = Path(_variable("CARGO_HOME") or Path.home() / ".cargo")
    config = tomllib.loads(_text(home / "config.toml") or _text(home / "config"))
    registries: dict[str, Any] = config.get("registries", {})
    name = config.get("source", {}).get("crates-io", {}).get("replace-with")
    mirror = config.get("source", {}).get(name, {}).get("registry") or registries.get(name, {}).get(
        "index", ""
    )
    lines = (
        ["[source]", 'crates-io.replace-with = "mirror"', f"mirror.registry = {json.dumps(mirror)}"]
        if mirror
        else []
    )
    lines += [
        "[registries]",
        *(
            f"{json.dumps(key)}.index = {json.dumps(each['index'])}"
            for key, each in registries.items()
            if "index" in each
        ),
    ]
    # The agent's cargo finds the fetched crates only under the same source, so this file stays.
    settings = shlex.quote("\n".join(lines))
    probe = (
        f'mkdir -p "$CARGO_HOME"; echo {settings} > "$CARGO_HOME/config.toml"; '
        f"cargo new -q --vcs none probe; cd probe; cargo add -q itoa; cargo fetch -q"
    )
    urls = [mirror, *(each.get("index", "") for each in registries.values())]
    return PackageIndex([url.removeprefix("sparse+") for url in urls], {"CARGO_NET_OFFLINE": "false"}, probe)


def _npm() -> PackageIndex:
    text = _text(Path(_variable("NPM_CONFIG_USERCONFIG", "npm_config_userconfig") or Path.home() / ".npmrc"))
    settings = dict(
        re.findall(
            r"^[ \t]*((?:@[\w.-]+:)?registry|//\S+:_\w+)[ \t]*=[ \t]*\"?([^\s\"]+)",
            os.path.expandvars(text),
            re.M,
        )
    )
    if registry := _variable("NPM_CONFIG_REGISTRY", "npm_config_registry"):
        settings["registry"] = registry
    variables = {
        "NPM_SETTINGS": "".join(f"{key}={value}\n" for key, value in settings.items()),
        "NPM_CONFIG_OFFLINE": "false",
    }
    variables |= dict.fromkeys(
        ("YARN_REGISTRY", "YARN_NPM_REGISTRY_SERVER") if "registry" in settings else (),
        settings.get("registry", ""),
    )
    probe = (
        'printf %s "$NPM_SETTINGS" > ~/.npmrc; npm pack --silent --fetch-retries 0 ms; '
        "if command -v yarn; then echo {} > package.json; touch yarn.lock; yarn add ms; fi"
    )
    urls = [value for key, value in settings.items() if key.endswith("registry")]
    return PackageIndex(
        urls, variables, probe, [value for key, value in settings.items() if key.startswith("//")]
    )


def _go() -> PackageIndex:
    saved = dict(
        re.findall(
            r"^(\w+)=(.*?)\r?$", _text(Path(_variable("GOENV") or _system_config_home() / "go/env")), re.M
        )
    )
    variables = {
        name: _variable(name) or saved.get(name, "")
        for name in ("GOPROXY", "GOSUMDB", "GONOSUMDB", "GOPRIVATE")
    }
    return PackageIndex(
        re.split("[,|]", variables["GOPROXY"]), variables, "go mod init probe; go get golang.org/x/sync"
    )


_READERS: dict[PackageManager, Callable[[], PackageIndex]] = {
    "pip": _pip,
    "cargo": _cargo,
    "npm": _npm,
    "go": _go,
}
