"""Throughput of the proxy, how other calls fare meanwhile, and the cost of masking.

Usage: python benchmarks/network.py
"""

import argparse
import multiprocessing
import socket
import statistics
import tempfile
import time
import timeit
from contextlib import suppress
from pathlib import Path

from executor import Executor
from executor.secrets import Masker

MEGABYTES = 500
BLOCK = bytes(1_000_000)


def serve(listener):
    """Sends as many megabytes as the path says, or takes an upload."""
    while True:
        client, _ = listener.accept()
        with suppress(ConnectionError), client, client.makefile("rb") as incoming:
            method, path, _ = incoming.readline().split()
            while incoming.readline().strip():
                pass
            size = int(path[1:].partition(b"?")[0])
            upload, download = (size, 0) if method == b"PUT" else (0, size)
            for _ in range(upload):
                incoming.read(len(BLOCK))
            client.sendall(
                b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: %d\r\n\r\n" % (download * 10**6)
            )
            for _ in range(download):
                client.sendall(BLOCK)


def timed(executor, command):
    started = time.perf_counter()
    result = executor.call("bash", command=command)
    assert result.ok, result.output
    return time.perf_counter() - started


def measure_proxy(executor, url):
    curl = "curl -sSf -o /dev/null"
    timed(executor, f"truncate -s {MEGABYTES}MB /tmp/upload; {curl} {url}/1")
    for name, options in {
        "download, HTTP": "",
        "download, CONNECT": "--proxytunnel",
        "upload, HTTP": "-H Expect: -T /tmp/upload",
        "upload, CONNECT": "-H Expect: -T /tmp/upload --proxytunnel",
    }.items():
        seconds = statistics.median(timed(executor, f"{curl} {options} {url}/{MEGABYTES}") for _ in range(3))
        print(f"{name:34}{MEGABYTES / seconds:8.0f} MB/s")
    requests = f"{curl} '{url}/0?[1-1000]'"
    print(f"{'a small request':34}{timed(executor, requests):8.2f} ms")
    report_calls(executor, "a call, idle")
    executor.call("bash", command=f"{curl} --proxytunnel {url}/1000000", background=True)
    report_calls(executor, "a call during a download")


def report_calls(executor, name):
    times = sorted(timed(executor, "/bin/true") * 1000 for _ in range(300))
    print(f"{name:34}{times[150]:8.2f} ms median, {times[297]:.2f} ms 99th percentile")


def measure_masking():
    masker = Masker()
    masker.add("k9Zq7Lw81TbVv03-example", "TOKEN")
    source = Path(argparse.__file__).read_text()[:16_000]
    for name, text, number in (
        ("masking one line", "hello world\n", 10_000),
        ("masking 16 kB of code", source, 100),
    ):
        seconds = min(timeit.repeat(lambda text=text: masker.mask(text), number=number)) / number
        print(f"{name:34}{seconds * 1e6:8.1f} µs")


def main():
    listener = socket.create_server(("127.0.0.1", 0))
    multiprocessing.Process(target=serve, args=(listener,), daemon=True).start()
    host = f"127.0.0.1:{listener.getsockname()[1]}"
    with tempfile.TemporaryDirectory() as folder:
        workspace, policy = Path(folder, "workspace"), Path(folder, "policy.yaml")
        workspace.mkdir()
        policy.write_text(
            "version: 1\nextends: workspace\ncommands: {allow: [curl, truncate]}\n"
            f"network: {{allow: ['{host}']}}"
        )
        with Executor(workspace, policy, state_dir=Path(folder, "state")) as executor:
            measure_proxy(executor, f"http://{host}")
    measure_masking()


if __name__ == "__main__":
    main()
