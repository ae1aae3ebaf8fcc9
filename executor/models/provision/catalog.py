"""What an Ollama server says of itself and its models."""

from typing import Any

import httpx

from executor.errors import ModelError
from executor.models.provision.address import is_loopback, without_login
from executor.settings import Settings


def client_options(url: str) -> dict[str, Any]:
    """No proxy for this machine's own server, and no time spent loading certificates for plain HTTP."""
    return {"trust_env": not is_loopback(url), "verify": url.startswith("https:")}


def is_running(url: str) -> bool:
    """False if nothing listens there. Any answer counts: the next request shows whether it is Ollama's."""
    try:
        httpx.get(f"{url}/api/version", timeout=10, **client_options(url))
    except httpx.ConnectError:
        return False
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise _unusable(url, error) from error
    return True


def has_model(url: str, model: str) -> bool:
    try:
        response = httpx.post(f"{url}/api/show", json={"model": model}, timeout=60, **client_options(url))
        reply = dict(response.json())
    except (httpx.HTTPError, ValueError, TypeError) as error:
        raise _unusable(url, error) from error
    if response.is_error and response.status_code != 404:
        raise ModelError(
            f"Ollama cannot use {model!r}: {reply.get('error')}. Check the name given to --model."
        )
    return response.is_success


def refuse_cloud_name(settings: Settings) -> None:
    """Before anything is fetched. A renamed cloud model is refused later, when it is opened."""
    tag = settings.model.lower().rpartition("/")[2].partition(":")[2]
    if not settings.allow_cloud and (tag == "cloud" or tag.endswith(("-cloud", ":cloud"))):
        raise ModelError(
            f"{settings.model} sends prompts to a cloud. Choose a local model, or pass --allow-cloud."
        )


def _unusable(url: str, error: Exception) -> ModelError:
    return ModelError(
        f"{without_login(url)} does not answer as Ollama does ({error}). "
        "Restart Ollama, or correct OLLAMA_HOST."
    )
