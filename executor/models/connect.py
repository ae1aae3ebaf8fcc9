"""From the settings to a model that is ready to be asked."""

import re
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from executor.errors import ModelError
from executor.models.base import Model
from executor.models.provision import ollama_server
from executor.models.provision.address import is_loopback, without_login
from executor.models.provision.catalog import refuse_cloud_name
from executor.settings import Settings


def _check_endpoint(settings: Settings) -> None:
    if not re.fullmatch(r"https?://[^\s/]+(/\S*)?", settings.openai_url):
        raise ModelError("The OpenAI endpoint is not a URL. Write it like http://127.0.0.1:8000/v1.")
    refuse_cloud_name(settings)
    if not (settings.allow_cloud or is_loopback(settings.openai_url)):
        raise ModelError(
            f"{without_login(settings.openai_url)} is on another machine, and would be sent what the model "
            "reads. Pass --allow-cloud if that is what you want."
        )


@contextmanager
def open_model(settings: Settings, progress: Callable[[str], None]) -> Iterator[Model]:
    if settings.openai_url:
        from executor.models.openai import OpenAIModel

        _check_endpoint(settings)
        key = settings.openai_key.get_secret_value()
        with closing(
            OpenAIModel(settings.openai_url, settings.model, settings.context_tokens, key)
        ) as remote:
            yield remote
        return

    from executor.models.ollama import OllamaModel

    with (
        ollama_server(settings, progress) as url,
        closing(OllamaModel(url, settings.model, settings.context_tokens, settings.allow_cloud)) as model,
    ):
        yield model
