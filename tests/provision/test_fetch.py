import json

import huggingface_hub
import pytest

from executor.errors import ModelError
from executor.models.provision import ollama_server, weights
from executor.models.provision.catalog import is_running
from executor.settings import load_settings
from tests.provision.fake_ollama import FakeOllama

SMOL_TOKENIZER = {
    "pre_tokenizer": {"pretokenizers": [{"type": "Digits"}, {"type": "ByteLevel"}]},
    "model": {},
}


@pytest.fixture
def ollama(monkeypatch):
    with FakeOllama() as server:
        monkeypatch.setattr(weights, "huggingface_hub", huggingface_hub.HfApi(server.url, token=False))
        yield server


@pytest.fixture
def provide(ollama, tmp_path):
    def provide(model, **flags):
        settings = load_settings(model=model, ollama_host=ollama.url, cache_dir=tmp_path / "cache", **flags)
        with ollama_server(settings, lambda message: None) as url:
            return url

    return provide


def test_a_running_server_is_used_and_left_running(ollama, provide):
    assert provide("present") == ollama.url
    assert is_running(ollama.url)
    assert list(ollama.requests) == ["/api/show"]


@pytest.mark.parametrize("model", ["tiny", "owner/tiny", "owner/tiny:1b"])
def test_a_missing_model_is_pulled_with_a_bar(ollama, provide, capsys, model):
    provide(model)
    assert ollama.requests["/api/pull"]["model"] == model
    assert f"{model}: " in capsys.readouterr().err


@pytest.mark.parametrize(
    ("last", "cause"), [({"error": "no such manifest"}, "no such manifest"), ({"status": "pulling"}, "early")]
)
def test_a_failed_pull_gives_its_cause(ollama, provide, last, cause):
    ollama.events = [last]
    with pytest.raises(ModelError, match=cause):
        provide("tiny")


def test_weights_become_a_model_that_offers_tools(ollama, provide, tmp_path, capsys):
    needed = {
        "model.safetensors": b"weights",
        "tokenizer.json": json.dumps(SMOL_TOKENIZER).encode(),
        "tokenizer_config.json": b'{"chat_template": "<|im_start|>"}',
    }
    ollama.hub = needed | dict.fromkeys(["model.bin", "modeling.py", "onnx/a.json", "../escape.json"], b"no")

    provide("owner/tiny")

    assert "owner/tiny: " in capsys.readouterr().err
    created = ollama.requests["/api/create"]
    files = {name: ollama.blobs[digest] for name, digest in created["files"].items()}
    assert files.keys() == needed.keys()
    assert files["model.safetensors"] == b"weights"
    assert json.loads(files["tokenizer.json"])["pre_tokenizer"]["pretokenizers"][0]["type"] == "Split"
    assert "{{ json .Tools }}" in created["template"]
    assert list((tmp_path / "cache/ollama/weights").iterdir()) == []


def test_another_format_keeps_its_template_and_tokenizer(ollama, provide):
    ollama.hub = {"model.safetensors": b"w", "tokenizer.json": b'{"pre_tokenizer": null}'}
    provide("owner/tiny")
    created = ollama.requests["/api/create"]
    assert "template" not in created
    assert ollama.blobs[created["files"]["tokenizer.json"]] == ollama.hub["tokenizer.json"]


@pytest.mark.parametrize("model", ["big:cloud", "big:120b-cloud", "owner/big:CLOUD"])
def test_a_cloud_model_needs_permission(ollama, provide, model):
    with pytest.raises(ModelError, match="cloud"):
        provide(model)
    assert ollama.requests == {}
    provide(model, allow_cloud=True)
    assert model in ollama.models
