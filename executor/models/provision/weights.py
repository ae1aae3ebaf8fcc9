"""Turns a Hugging Face repository of safetensors weights into an Ollama model."""

import json
import re
import shutil
from collections.abc import Callable, Collection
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
    is_smollm3 = (
        "config.json" in files
        and json.loads((folder / "config.json").read_bytes()).get("model_type") == "smollm3"
    )
    recipe = _as_gguf(client, folder) if is_smollm3 else _as_safetensors(client, folder, files)
    if [step.status for step in client.create(repository, stream=True, **recipe)][-1:] != ["success"]:
        raise ollama.ResponseError("the conversion stopped early")
    shutil.rmtree(folder)


def _as_gguf(client: ollama.Client, folder: Path) -> dict[str, Any]:
    from executor.models.provision.convert import write_gguf

    try:
        write_gguf(folder, folder / "model.gguf")
    except (ValueError, LookupError) as error:
        raise ModelError(
            f"Cannot convert the weights in {folder}: {error}. Name a GGUF build instead."
        ) from error
    return {
        "files": {"model.gguf": client.create_blob(folder / "model.gguf")},
        "template": Path(__file__).with_name("smollm3.gotmpl").read_text(),
        "parameters": {"stop": _CHATML_STOPS, "temperature": 0.6, "top_p": 0.95},
    }


def _as_safetensors(client: ollama.Client, folder: Path, files: Collection[str]) -> dict[str, Any]:
    tokenizer = folder / "tokenizer.json"
    if tokenizer.exists():
        tokenizer.write_text(json.dumps(with_known_splitter(json.loads(tokenizer.read_bytes()))))
    recipe = {"files": {name: client.create_blob(folder / name) for name in files}, "quantize": "q8_0"}
    # Ollama's own ChatML template offers no tools. For other formats it chooses a template itself.
    if any(
        b"<|im_start|>" in (folder / name).read_bytes()
        for name in {"tokenizer_config.json", "chat_template.jinja"} & set(files)
    ):
        template = Path(__file__).with_name("chatml.gotmpl").read_text()
        return recipe | {"template": template, "parameters": {"stop": _CHATML_STOPS}}
    return recipe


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
