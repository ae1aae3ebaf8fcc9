"""Makes servers in the sandbox reachable on the host's loopback, and nowhere else."""

import socket
import threading
from collections.abc import Iterable
from contextlib import suppress

from executor.network.relay import Relay


class PublishedPorts:
    def __init__(self, ports: Iterable[int]) -> None:
        self.relay: Relay | None = None
        """That of the shell's current container."""
        self.warnings: list[str] = []
        self._listeners: list[socket.socket] = []
        for port in dict.fromkeys(ports):
            try:
                self._listeners.append(listener := socket.create_server(("127.0.0.1", port)))
            except OSError as error:
                self.warnings.append(
                    f"Port {port} is not published: {error.strerror}. Free it, or change `environment.ports`."
                )
            else:
                threading.Thread(target=self._accept, args=(listener, port), daemon=True).start()

    def close(self) -> None:
        for listener in self._listeners:
            with suppress(OSError):
                listener.shutdown(socket.SHUT_RDWR)
            listener.close()

    def _accept(self, listener: socket.socket, port: int) -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=(listener.accept()[0], port), daemon=True).start()

    def _serve(self, client: socket.socket, port: int) -> None:
        with client, suppress(OSError):
            if self.relay:
                self.relay.publish(client, port)
