"""make_small_model.py FILE [--padded]: fetches SmolLM2-135M-Instruct (Hugging Face, Apache-2.0) and writes it as GGUF, in F32.

--padded widens it with zeros from 576 to 768. It then writes the same text, and its rows are whole blocks of the K and IQ types.
"""

import json
import sys
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import snapshot_download


def read_tensors(path: Path) -> dict[str, np.ndarray]:
    raw = np.memmap(path, np.uint8, "r")
    start = 8 + int.from_bytes(raw[:8].tobytes(), "little")
    tensors = {}
    for name, entry in json.loads(raw[8:start].tobytes()).items():
        if name != "__metadata__":
            first, end = entry["data_offsets"]
            bfloats = raw[start + first : start + end].view(np.uint16)
            tensors[name] = (bfloats.astype(np.uint32) << 16).view(np.float32).reshape(entry["shape"])
    return tensors


def pair_rows(weights: np.ndarray, heads: int) -> np.ndarray:
    """llama.cpp rotates neighbouring rows of a head, and the original its two halves."""
    return weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)


def pad(weights: np.ndarray, width: int) -> np.ndarray:
    """A third more of the width and of both kinds of head. A norm then sees a smaller mean square, which its weights undo."""
    padded = np.pad(weights, [(0, side // 3 if side <= width else 0) for side in weights.shape])
    return padded * np.float32(0.75**0.5) if weights.ndim == 1 else padded


def main(target: str, is_padded: bool) -> None:
    folder = Path(snapshot_download("HuggingFaceTB/SmolLM2-135M-Instruct", allow_patterns=["*.json", "model.safetensors"]))
    config = json.loads((folder / "config.json").read_text())
    width = config["hidden_size"]
    thirds = 4 if is_padded else 3
    writer = gguf.GGUFWriter(target, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    # Beyond what it was trained for, so that a CLI's long prompt fits. Nonsense is what the test wants.
    writer.add_context_length(2 * config["max_position_embeddings"])
    writer.add_embedding_length(width * thirds // 3)
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"] * thirds // 3)
    writer.add_head_count_kv(config["num_key_value_heads"] * thirds // 3)
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"] * 3 / thirds)

    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    tokens = sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, weights in read_tensors(folder / "model.safetensors").items():
        if "q_proj" in name or "k_proj" in name:
            weights = pair_rows(weights, config["num_attention_heads" if "q_proj" in name else "num_key_value_heads"])
        writer.add_tensor(names.get_name(name, (".weight",)), np.ascontiguousarray(pad(weights, width) if is_padded else weights))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:] == ["--padded"])
