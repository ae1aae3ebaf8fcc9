"""Builds one layer: runs its script in a container and commits the result.

`docker build` would keep the machine's certificates and proxy settings in a layer or in the history.
Here they are copied in and deleted within one layer.
"""

import io
import secrets
import tarfile
from collections import deque
from collections.abc import Mapping

from docker import APIClient

from executor.errors import SandboxError
from executor.sandbox.image.host import host_files
from executor.sandbox.image.plan import Layer, Progress

CONTAINER_PREFIX = "executor-build-"
_STEP = "==> "


def build_layer(client: APIClient, parent: str, layer: Layer, progress: Progress) -> None:
    script, *arguments = layer.command
    downloads = script in ("tools.sh", "packages.sh", "toolchains.sh")
    container = client.create_container(
        parent,
        entrypoint=[""],
        command=["/bin/sh", f"/build/install/{script}", *arguments],
        name=CONTAINER_PREFIX + secrets.token_hex(6),
        user="0:0",
        use_config_proxy=False,
        # The host's network reaches whatever mirror or proxy the host does, also on an engine with no bridge.
        host_config=client.create_host_config(network_mode="host" if downloads else "none"),
    )["Id"]
    try:
        client.put_archive(container, "/", _archive(layer.files | (host_files() if downloads else {})))
        output = client.attach(container, stream=True)
        client.start(container)
        last_lines: deque[str] = deque(maxlen=15)
        for chunk in output:
            for line in chunk.decode(errors="replace").splitlines():
                last_lines.append(line)
                if line.startswith(_STEP):
                    progress(line.removeprefix(_STEP))
        if client.wait(container)["StatusCode"] != 0:
            raise SandboxError(
                "The sandbox image could not be built:\n  " + "\n  ".join(last_lines) + "\n"
                "Check the network, and `base`, `packages` and `toolchains` under the policy's "
                "`environment`. "
                "Behind a proxy, set HTTP_PROXY, HTTPS_PROXY and SSL_CERT_FILE."
            )
        repository, tag = layer.tag.split(":")
        client.commit(
            container, repository, tag, changes=["ENTRYPOINT []", 'CMD ["bash"]', "USER 65534:65534"]
        )
    finally:
        client.remove_container(container, force=True, v=True)


def _archive(files: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(f"build/{name}")
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()
