"""Turns a Hugging Face repository of safetensors weights into an Ollama model."""

import json
import re
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import huggingface_hub
import ollama

from executor.errors import ModelError
from executor.models.provision.bar import Bar

# Weights and their descriptions only: never code, and never a pickle.
_NEEDED = re.compile(r"model[\w-]*\.safetensors|[\w.-]+\.json|tokenizer\.model|chat_template\.jinja")
_CHATML_STOPS = ["<|im_start|>", "<|im_end|>"]
# Ollama recognises Qwen2's tokenizer by exactly this pattern.
_QWEN2_SPLIT = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)


def list_files(repository: str) -> dict[str, int]:
    """The files to download, with their sizes. Raises LookupError if the hub offers no such weights."""
    try:
        siblings = huggingface_hub.model_info(repository, timeout=30, files_metadata=True).siblings or []
    except Exception as error:  # the hub's client has no common base class for its faults
        raise LookupError(_first_line(error)) from error
    files = {each.rfilename: each.size or 0 for each in siblings if _NEEDED.fullmatch(each.rfilename)}
    if not any(name.endswith(".safetensors") for name in files):
        raise LookupError(f"it has no safetensors weights (for GGUF files, use hf.co/{repository})")
    return files


def import_model(
    client: ollama.Client,
    repository: str,
    files: dict[str, int],
    folder: Path,
    progress: Callable[[str], None],
) -> None:
    progress(f"Fetching {repository} from Hugging Face")
    try:
        with Bar(desc=repository, total=sum(files.values()) or None) as bar:
            for name in files:
                huggingface_hub.hf_hub_download(repository, name, local_dir=folder, tqdm_class=bar.part())
    except Exception as error:
        raise ModelError(
            f"Cannot download {repository}: {_first_line(error)}\n"
            f"Check the network and the free space in {folder.parent}. A gated model needs HF_TOKEN."
        ) from error

    progress("Converting the weights for Ollama")
    tokenizer = folder / "tokenizer.json"
    if tokenizer.exists():
        tokenizer.write_text(json.dumps(with_known_splitter(json.loads(tokenizer.read_bytes()))))
    # Ollama's own ChatML template offers no tools. For other formats it chooses a template itself.
    chatml = any(
        b"<|im_start|>" in (folder / name).read_bytes()
        for name in {"tokenizer_config.json", "chat_template.jinja"} & set(files)
    )
    steps = client.create(
        repository,
        files={name: client.create_blob(folder / name) for name in files},
        quantize="q8_0",
        template=Path(__file__).with_name("chatml.gotmpl").read_text() if chatml else None,
        parameters={"stop": _CHATML_STOPS} if chatml else None,
        stream=True,
    )
    if [step.status for step in steps][-1:] != ["success"]:
        raise ollama.ResponseError("the conversion stopped early")
    shutil.rmtree(folder)


def with_known_splitter(tokenizer: dict[str, Any]) -> dict[str, Any]:
    """Ollama does not know SmolLM's pre-tokenizer, and its fallback splits JSON unlike the model's training.

    Qwen2's is the nearest one that it does know.
    """
    steps = (tokenizer.get("pre_tokenizer") or {}).get("pretokenizers", [])
    if [step["type"] for step in steps] != ["Digits", "ByteLevel"]:
        return tokenizer
    split = {"type": "Split", "pattern": {"Regex": _QWEN2_SPLIT}}
    return tokenizer | {"pre_tokenizer": {"type": "Sequence", "pretokenizers": [split]}}


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
