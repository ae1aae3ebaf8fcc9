"""Writes SmolLM3's safetensors weights as a GGUF file. Ollama can run that model, but not import it."""

import json
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Quantization
from gguf.utility import SafetensorsLocal
from numpy.typing import NDArray

from executor import progress

_ROWS_AT_ONCE = 1024


def write_gguf(folder: Path, target: Path) -> None:
    config = json.loads((folder / "config.json").read_bytes())
    writer = gguf.GGUFWriter(target, "smollm3", use_temp_file=True)
    heads, groups = config["num_attention_heads"], config["num_key_value_heads"]
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(groups)
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // heads)
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    _add_tokenizer(writer, json.loads((folder / "tokenizer.json").read_bytes()), config)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.SMOLLM3, config["num_hidden_layers"])
    for file in sorted(folder.glob("*.safetensors")):
        with SafetensorsLocal(file) as tensors:
            for source, tensor in tensors.items():
                if tensor.dtype != "BF16" or not (name := names.get_name(source, try_suffixes=[".weight"])):
                    raise ValueError(f"its tensor {source} is of an unknown kind")
                progress.detail(f"Converting {name}")
                bits = tensor.mmap_bytes().view(np.uint16).reshape(tensor.shape)
                if "attn_q" in name or "attn_k" in name:
                    bits = _paired(bits, heads if "attn_q" in name else groups)
                _add_tensor(writer, name, bits)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_tokenizer(writer: gguf.GGUFWriter, tokenizer: dict[str, Any], config: dict[str, Any]) -> None:
    tokens = {number: (text, gguf.TokenType.NORMAL) for text, number in tokenizer["model"]["vocab"].items()}
    for added in tokenizer["added_tokens"]:
        tokens[added["id"]] = (
            added["content"],
            gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED,
        )
    listed = [
        tokens.get(number, (f"[PAD{number}]", gguf.TokenType.UNUSED))
        for number in range(config["vocab_size"])
    ]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smaug-bpe")
    writer.add_token_list([text for text, _ in listed])
    writer.add_token_types([kind for _, kind in listed])
    writer.add_token_merges(
        [each if isinstance(each, str) else " ".join(each) for each in tokenizer["model"]["merges"]]
    )
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def _paired(rows: NDArray[np.uint16], heads: int) -> NDArray[np.uint16]:
    """ggml rotates neighbouring rows of a head together, where transformers pairs its two halves."""
    return rows.reshape(heads, 2, -1, rows.shape[1]).swapaxes(1, 2).reshape(rows.shape)


def _add_tensor(writer: gguf.GGUFWriter, name: str, bits: NDArray[np.uint16]) -> None:
    def floats(part: NDArray[np.uint16]) -> NDArray[np.float32]:
        return (part.astype(np.uint32) << 16).view(np.float32)

    if bits.ndim == 1:
        writer.add_tensor(name, floats(bits))
        return
    # Four bits are twice as fast as eight on a CPU. The vocabulary's table loses too much by them.
    kind = Quantization.Q4_0 if name.startswith("blk.") else Quantization.Q8_0
    parts = [
        gguf.quantize(floats(bits[row : row + _ROWS_AT_ONCE]), kind)
        for row in range(0, len(bits), _ROWS_AT_ONCE)
    ]
    writer.add_tensor(name, np.concatenate(parts), raw_dtype=kind)
