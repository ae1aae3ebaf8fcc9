"""An IT help desk over a made-up fleet. Replace FLEET with calls to your own inventory."""

from dataclasses import dataclass


@dataclass
class Server:
    disk_gb: int
    used_gb: int
    services: dict[str, str]


FLEET = {
    "web-01": Server(100, 42, {"nginx": "running", "ssh": "running"}),
    "web-02": Server(100, 37, {"nginx": "stopped", "ssh": "running"}),
    "db-01": Server(500, 465, {"postgresql": "running", "ssh": "running"}),
}


def list_servers() -> dict[str, list[str]]:
    """List the servers, each with its services."""
    return {name: list(server.services) for name, server in FLEET.items()}


def check_disk(server: str) -> str:
    """Say how full a server's disk is.

    Args:
        server: A name from list_servers.
    """
    found = _find(server)
    return f"The disk of {server} is {found.used_gb / found.disk_gb:.0%} full."


def check_service(server: str, service: str) -> str:
    """Say whether a service is running on a server."""
    return f"{service} on {server} is {_find(server, service).services[service]}."


def restart_service(server: str, service: str) -> str:
    """Restart a service on a server."""
    _find(server, service).services[service] = "running"
    return f"Restarted {service} on {server}."


def _find(server: str, service: str | None = None) -> Server:
    if server not in FLEET:
        raise LookupError(f"There is no server {server}. The servers are {', '.join(FLEET)}.")
    if service is not None and service not in FLEET[server].services:
        raise LookupError(f"{server} has no {service}. It has {', '.join(FLEET[server].services)}.")
    return FLEET[server]
