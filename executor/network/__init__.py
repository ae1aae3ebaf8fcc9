"""The container's only way out: a proxy whose connections the host judges and makes."""

from collections.abc import Sequence

from executor.network.relay import Connector, Relay
from executor.network.streams import MOST_STREAMS, WINDOW
from executor.network.target import Target
from executor.sandbox.channel import Channel, Fields

# Above the ports that the kernel hands out, and not one that a project's own server is likely to want.
_PROXY = Target("127.0.0.1", 61128)
_BUNDLE = "/dev/shm/certificates.pem"
_BUNDLE_VARIABLES = (
    "SSL_CERT_FILE",
    "CURL_CA_BUNDLE",
    "REQUESTS_CA_BUNDLE",
    "PIP_CERT",
    "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS",
    "AWS_CA_BUNDLE",
    "CARGO_HTTP_CAINFO",
)


def proxy_variables(*, loopback: bool, certificates: bool) -> dict[str, str]:
    """What sends clients to the proxy. Unless `loopback` may mean the host, they go straight to their own."""
    variables = dict.fromkeys(("http_proxy", "https_proxy"), f"http://{_PROXY}")
    if not loopback:
        variables["no_proxy"] = "localhost,127.0.0.1,::1,0.0.0.0"
    variables |= {name.upper(): value for name, value in variables.items()}
    return variables | dict.fromkeys(_BUNDLE_VARIABLES if certificates else (), _BUNDLE)


def relay_streams(channel: Channel, judge: Connector, ports: Sequence[Target]) -> Relay:
    """Serve a container's connections until it ends."""

    def send(stream_id: int, signal: str, number: int, data: bytes) -> None:
        channel.send("stream", stream_id, {"signal": signal, "number": number}, data)

    def receive(stream_id: int, fields: Fields, data: bytes) -> None:
        relay.deliver(stream_id, fields["signal"], int(fields["number"]), data)

    relay = Relay(send, judge, ports)
    channel.on("stream", receive)
    channel.when_lost(relay.close)
    return relay


def open_proxy(channel: Channel, ports: Sequence[Target], certificates: bytes) -> None:
    """Have the runner listen. `ports` of the host's loopback also appear on the container's."""
    channel.request("load", module="proxy")
    listen = [(target.host, target.port) for target in (_PROXY, *ports)]
    channel.request(
        "proxy", certificates, bundle=_BUNDLE, listen=listen, window=WINDOW, most_streams=MOST_STREAMS
    )
