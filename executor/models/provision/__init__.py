"""A running Ollama that has the model, whatever the machine starts with."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from executor.locks import exclusive
from executor.models.provision.address import ollama_url
from executor.models.provision.catalog import has_model, refuse_cloud_name
from executor.models.provision.server import running_server
from executor.settings import Settings


@contextmanager
def ollama_server(settings: Settings, progress: Callable[[str], None]) -> Iterator[str]:
    """The base URL of a server that has `settings.model`. Downloads draw their bars on stderr."""
    refuse_cloud_name(settings)
    folder = settings.cache_dir / "ollama"
    with running_server(ollama_url(settings.ollama_host), folder, progress) as url:
        if not has_model(url, settings.model):
            from executor.models.provision.fetch import fetch_model

            with exclusive(folder / "fetch.lock", lambda: progress("Waiting for another run's download")):
                if not has_model(url, settings.model):
                    fetch_model(url, settings.model, folder / "weights", progress)
        yield url
