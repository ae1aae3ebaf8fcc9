"""A real model, through the real command line. The first use fetches Ollama and the model."""

import json
from pathlib import Path

import pytest

from executor.models.provision import ollama_server
from executor.settings import load_settings
from tests.support import containers_of, events

MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
EXAMPLE = Path(__file__).parents[2] / "examples" / "terraform" / "main.tf"

pytestmark = pytest.mark.timeout(1800)


@pytest.fixture(scope="module")
def ollama_url():
    with ollama_server(load_settings(model=MODEL), print) as url:
        yield url


def test_the_model_applies_a_terraform_configuration(ollama_url, cli, workspace, state_dir, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", ollama_url)
    (workspace / "main.tf").write_text(EXAMPLE.read_text())
    done = cli("run", "-p", "terraform", "-m", MODEL, "--json", "Apply the Terraform configuration.")
    assert done.returncode == 0, done.stderr
    made = workspace / "hello.txt"
    assert made.read_text() == "Hello from the sandbox.\n" and made.stat().st_uid == workspace.stat().st_uid
    run_id = json.loads(done.stdout)["run_id"]
    assert any(plan["applying"] for plan in events(state_dir / "runs" / f"{run_id}.jsonl", "plan"))
    assert containers_of(run_id) == []


def test_the_model_reads_a_file_through_ollamas_openai_endpoint(ollama_url, cli, workspace):
    (workspace / "door.txt").write_text("The door code is 7391.\n")
    endpoint = ["--openai-url", f"{ollama_url}/v1", "--context-tokens=4096", "--tool-calls=guided"]
    done = cli("run", *endpoint, "-m", MODEL, "--json", "Which number is in door.txt?")
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert "7391" in result["answer"] and result["prompt_tokens"] > result["reply_tokens"] > 0
