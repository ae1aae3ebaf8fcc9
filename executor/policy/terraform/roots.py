"""Which state a plan is for, and whether that is certain."""

import json
import posixpath
import re
from collections.abc import Mapping, Sequence

from msgspec import Struct

from executor.policy.terraform.rules import Root

# For each backend, the settings that say which state it is.
IDENTITY = {
    "local": ("path", "workspace_dir"),
    "s3": ("bucket", "key", "workspace_key_prefix"),
    "oci": ("namespace", "bucket", "key", "workspace_key_prefix"),
    "gcs": ("bucket", "prefix"),
    "oss": ("bucket", "prefix", "key"),
    "cos": ("bucket", "prefix", "key"),
    "azurerm": ("storage_account_name", "container_name", "key"),
    "http": ("address",),
    "consul": ("address", "path"),
    "kubernetes": ("namespace", "secret_suffix"),
    "pg": ("conn_str", "schema_name", "table_name"),
    "remote": ("hostname", "organization", "workspaces.name", "workspaces.prefix"),
    "cloud": ("hostname", "organization", "workspaces.name"),
}
USUAL_PLACES = {"path": "terraform.tfstate", "workspace_dir": "terraform.tfstate.d"}
_DEFAULTS = {
    ("s3", "workspace_key_prefix"): "env:",
    ("remote", "hostname"): "app.terraform.io",
    ("cloud", "hostname"): "app.terraform.io",
}
_LOGIN = re.compile(r"(?<=//)[^/]*@|password=\S*|\?.*")


class Site(Struct, frozen=True):
    """Where Terraform works."""

    dir: str = "."
    workspace: str = "default"
    backend: str = "local"
    settings: Mapping[str, str] = {}
    """Those of IDENTITY that are set. Local paths are relative to `dir`, and only there if unusual."""

    def __str__(self) -> str:
        if self.backend == "local" or (self.backend == "s3" and self.settings.keys() >= {"bucket", "key"}):
            return without_login(self.state)
        named = (f"{key}={without_login(value)}" for key, value in self.settings.items())
        return " ".join([self.backend, *named, *[f"workspace={self.workspace}"] * self._is_named])

    @property
    def _is_named(self) -> bool:
        return self.workspace != "default"

    @property
    def state(self) -> str:
        """Two sites with the same text have the same state."""
        setting = {**USUAL_PLACES, **self.settings}.get
        if self.backend == "local":
            inner = f"{setting('workspace_dir')}/{self.workspace}/terraform.tfstate"
            path = inner if self._is_named else setting("path")
            return posixpath.normpath(f"{self.dir}/{path}")
        if self.backend == "s3":
            prefix = setting("workspace_key_prefix", _DEFAULTS["s3", "workspace_key_prefix"])
            prefix = f"{prefix}/{self.workspace}/" * self._is_named
            return "s3://" + posixpath.normpath(f"{setting('bucket')}/{prefix}{setting('key')}")
        return repr((self.backend, sorted(self.settings.items()), self.workspace))

    def pin(self) -> str:
        """The entry of `terraform.roots` that makes it certain."""
        known = self.settings or dict.fromkeys(IDENTITY.get(self.backend, ())[:1], "...")
        settings = (f"{key}: {json.dumps(without_login(value))}" for key, value in known.items())
        return f"{{dir: {json.dumps(self.dir)}, backend: {{{', '.join(settings)}}}}}"


def identifying(backend: str, settings: Mapping[str, str | None]) -> dict[str, str]:
    """Those that say which state it is, unless they only repeat a default."""
    named = {key: settings[key] or "?" for key in IDENTITY.get(backend, ()) if key in settings}
    return {key: value for key, value in named.items() if value != _DEFAULTS.get((backend, key))}


def without_login(value: str) -> str:
    return _LOGIN.sub("", value)


def root_for(roots: Sequence[Root], folder: str, workspace: str) -> Root | None:
    own = [root for root in roots if root.dir == folder and root.workspace in (None, workspace)]
    return max(own, key=lambda root: root.workspace is not None, default=None)


def _pinned(root: Root, backend: str) -> dict[str, str]:
    pinned = identifying(backend, root.backend)
    if backend != "local":
        return pinned
    return {
        key: path for key, value in pinned.items() if (path := posixpath.normpath(value)) != USUAL_PLACES[key]
    }


def is_certain(roots: Sequence[Root], site: Site) -> bool:
    """Only its own folder leads to a local state in the usual place. Any folder can reach another."""
    if not (root := root_for(roots, site.dir, site.workspace)):
        return site.backend == "local" and not site.settings
    if site.backend == "local" and not root.backend.keys() <= set(IDENTITY["local"]):
        return False
    is_named = bool(site.settings) or site.backend == "local"
    return is_named and site.settings == _pinned(root, site.backend)


def trespass(roots: Sequence[Root], site: Site) -> str:
    """Why the pins rule this site out, if they do."""
    for root in roots:
        pinned = _pinned(root, site.backend)
        if root.dir != site.dir and (pinned or (site.backend == "local" and not root.backend)):
            workspaces = [root.workspace] if root.workspace else ["default", site.workspace]
            if any(Site(root.dir, each, site.backend, pinned).state == site.state for each in workspaces):
                return (
                    f"It is the state of {root.dir}, as pinned at {root.origin}. Work on it from that folder."
                )
    if (own := root_for(roots, site.dir, site.workspace)) and not is_certain(roots, site):
        wanted = ", ".join(f"{key}={without_login(value)}" for key, value in own.backend.items())
        return (
            f"{site.dir} is pinned to another state at {own.origin} ({wanted or 'its own local one'}). Use "
            f"that one. If the pin is out of date, the user can make it {site.pin()}."
        )
    return ""
