"""The settings that make a container the security boundary."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from executor.paths import WORKSPACE
from executor.sandbox.types import Blueprint, Mount

LABEL = "executor.sandbox"

# No pager, editor or prompt may wait for a terminal. Nothing here comes from the host.
_VARIABLES = {
    "HOME": "/tmp/home",
    "LC_CTYPE": "C.UTF-8",  # LANG would mean the same, and have every program open a dozen locale files.
    "SHELL": "/bin/bash",
    "TERM": "dumb",
    "PAGER": "cat",
    "EDITOR": "false",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_OPTIONAL_LOCKS": "0",
    "PIP_NO_INPUT": "1",
    "PYTHONUNBUFFERED": "1",
    "PYTHONDONTWRITEBYTECODE": "1",
}

_HOSTS = "127.0.0.1 localhost sandbox\n::1 localhost\n"


def hosts_mount(state_dir: str) -> Mount:
    """The engine writes no /etc/hosts for a container whose network it does not set up."""
    path = Path(state_dir, "hosts")
    if not path.exists() or path.read_text() != _HOSTS:
        path.write_text(_HOSTS)
        path.chmod(0o644)
    return Mount("/etc/hosts", str(path))


def container_user(workspace_owner: tuple[int, int], controller: tuple[int, int], rootless: bool) -> str:
    """Who the container runs as, so that it can read in `mounts` what the workspace's owner can."""
    if rootless:
        return "0:0"  # The engine maps its uid 0 to the user who runs it.
    # Only root may act as somebody else.
    uid, gid = workspace_owner if controller[0] == 0 else controller
    return f"{uid}:{gid}"


def container_settings(blueprint: Blueprint, engine: Mapping[str, Any]) -> dict[str, Any]:
    """The body of the create request. `engine` is what `docker info` says."""
    features = " ".join(engine.get("SecurityOptions") or ())
    rootless = "name=rootless" in features or bool(engine.get("Rootless"))
    user = container_user(blueprint.owner, (os.getuid(), os.getgid()), rootless)
    # The engine refuses a CPU limit that it cannot enforce, where it only drops the others.
    cpus = min(blueprint.cpus, engine["NCPU"]) if engine.get("CpuCfsQuota") else 0
    return {
        "Image": blueprint.image,
        "Entrypoint": ["/usr/bin/python3", "-I", "-S", "/opt/executor/runner/__main__.py"],
        "Cmd": [],
        "Healthcheck": {"Test": ["NONE"]},
        "User": user,
        "Hostname": "sandbox",
        # NetworkMode alone isolates it. This also skips the engine's network set-up, half of a start.
        "NetworkDisabled": any(mount.target == "/etc/hosts" for mount in blueprint.mounts),
        "WorkingDir": WORKSPACE,
        "Env": [f"{name}={value}" for name, value in _VARIABLES.items()],
        "Labels": {LABEL: "1", "executor.run": blueprint.run_id},
        # The runner's stdin closes when the controller goes, however it goes; the runner then exits.
        "OpenStdin": True,
        "StdinOnce": True,
        "AttachStdin": True,
        "HostConfig": {
            "AutoRemove": True,
            "Init": False,
            "CapDrop": ["ALL"],
            # The alternative under SELinux is to relabel the user's files.
            "SecurityOpt": ["no-new-privileges", *(["label=disable"] if "name=selinux" in features else [])],
            "UsernsMode": "host" if "name=userns" in features else "",
            "ReadonlyRootfs": True,
            "NetworkMode": "none",
            "ExtraHosts": ["sandbox:127.0.0.1"],
            "IpcMode": "private",
            "LogConfig": {"Type": "none"},
            "Memory": blueprint.memory,
            "MemorySwap": blueprint.memory,
            "NanoCpus": int(cpus * 1e9),
            "PidsLimit": blueprint.processes,
            "Ulimits": [{"Name": "core", "Soft": 0, "Hard": 0}],
            "Tmpfs": {"/tmp": f"exec,mode=1777,size={blueprint.tmp}"},
            "Mounts": [
                volume_mount(blueprint.volume),
                *(
                    {"Type": m.kind, "Source": m.source, "Target": m.target, "ReadOnly": True}
                    for m in blueprint.mounts
                ),
            ],
        },
    }


def volume_mount(name: str) -> dict[str, Any]:
    return {"Type": "volume", "Source": name, "Target": WORKSPACE, "VolumeOptions": {"NoCopy": True}}
