import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from importlib.metadata import distribution

import pytest


@pytest.fixture
def index(tmp_path):
    """A loopback package index with pytest, repacked from the copy that runs these tests."""
    for name in ("pytest", "pluggy", "iniconfig", "packaging", "pygments", "pip"):
        package = distribution(name)
        (tmp_path / "index" / name).mkdir(parents=True)
        with zipfile.ZipFile(
            tmp_path / f"index/{name}/{name}-{package.version}-py3-none-any.whl", "w"
        ) as wheel:
            for file in package.files:
                if file.parts[0] != ".." and file.suffix != ".pyc":
                    wheel.write(file.locate(), file)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "index")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()
