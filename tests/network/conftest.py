import pytest

from tests.network.servers import Site, self_signed


@pytest.fixture(autouse=True)
def no_upstream_proxy(monkeypatch):
    for name in ("http_proxy", "https_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


@pytest.fixture
def served(tmp_path):
    """The folder that every site serves."""
    (tmp_path / "served").mkdir()
    return tmp_path / "served"


@pytest.fixture
def certificate(tmp_path):
    (tmp_path / "authority.pem").write_bytes(self_signed())
    return tmp_path / "authority.pem"


@pytest.fixture
def new_site(served):
    sites = []

    def new_site(certificate=None):
        sites.append(Site(served, certificate))
        return sites[-1]

    yield new_site
    for site in sites:
        site.stop()


@pytest.fixture
def site(new_site):
    return new_site()
