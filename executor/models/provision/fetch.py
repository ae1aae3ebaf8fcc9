"""Fetches a model that the server lacks, from Ollama's library or as Hugging Face weights."""

import re
from collections.abc import Callable
from pathlib import Path

import httpx
import ollama

from executor.errors import ModelError
from executor.models.provision.bar import Bar
from executor.models.provision.catalog import client_options

# Both hubs have names of this form. Hugging Face is asked first; a tag such as `:latest` skips it.
_REPOSITORY = re.compile(r"\w[\w-]*/\w[\w.-]*")


def fetch_model(url: str, model: str, downloads: Path, progress: Callable[[str], None]) -> None:
    client = ollama.Client(url, timeout=httpx.Timeout(None, connect=30), **client_options(url))
    faults = []
    try:
        if _REPOSITORY.fullmatch(model):
            from executor.models.provision import weights

            try:
                files = weights.list_files(model)
            except LookupError as error:
                faults.append(f"Hugging Face: {error}")
            else:
                weights.import_model(client, model, files, downloads / model.replace("/", "--"), progress)
                return
        progress(f"Fetching {model} from Ollama's library")
        _pull(client, model)
    except (ollama.ResponseError, httpx.HTTPError, OSError) as error:
        raise ModelError(
            "\n  ".join([f"Cannot fetch the model {model}.", *faults, f"Ollama: {error}"])
            + "\nCheck the name, the network and the free disk space. Without Ollama's library, "
            "name Hugging Face weights, such as `-m HuggingFaceTB/SmolLM2-1.7B-Instruct`."
        ) from error


def _pull(client: ollama.Client, model: str) -> None:
    parts: dict[str, ollama.ProgressResponse] = {}
    status = None
    with Bar(desc=model) as bar:
        for event in client.pull(model, stream=True):
            status = event.status
            if event.digest:
                parts[event.digest] = event
                bar.total = sum(part.total or 0 for part in parts.values())
                bar.update(sum(part.completed or 0 for part in parts.values()) - bar.n)
    if status != "success":
        raise ollama.ResponseError("the download stopped early")
