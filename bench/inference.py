#!/usr/bin/env python3
"""Times Thermite beside llama.cpp, in turns, on the same files with the same threads.

With no file it takes the small trained model of `scripts/setup-kernels --model`, and larger ones with random weights.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Iterator

BUILD = Path(__file__).resolve().parent.parent / "build"
RANDOM_MODELS = [("llama", "Q4_0"), ("llama", "Q3_K"), ("qwen35", "Q4_K"), ("qwen2", "Q5_K"), ("qwen3", "Q6_K"), ("llama", "F16")]
Speeds = tuple[float, float]


def ask(*words: object, env: dict[str, str] | None = None) -> str:
    return subprocess.run(list(map(str, words)), check=True, capture_output=True, text=True, env={**os.environ, **(env or {})}).stdout


def time_ours(model: Path, given: argparse.Namespace) -> Speeds:
    speed = json.loads(ask(BUILD / "thermited", "kernel", "bench", "--model", model, "--device", given.device, "--threads", given.threads,
                           "--prompt-tokens", given.prompt, "--tokens", given.tokens, "--rounds", 1, "--json"))
    return speed["prefill_tps"], speed["decode_tps"]


def time_theirs(model: Path, given: argparse.Namespace) -> Speeds:
    """With flash attention and without, and the better of the two for each phase."""
    rows = json.loads(ask(given.llama_bench, "-m", model, "-t", given.threads, "-p", given.prompt, "-n", given.tokens, "-r", 1, "-fa", "0,1",
                          "-ngl", 999 if given.device.startswith("cuda") else 0, "-o", "json",
                          env={"LD_PRELOAD": given.preload} if given.preload else None))
    return max(row["avg_ts"] for row in rows if row["n_prompt"]), max(row["avg_ts"] for row in rows if row["n_gen"])


def usual_models() -> Iterator[Path]:
    yield from sorted((BUILD / "tools/models").glob("small-Q*.gguf"))
    for architecture, kind in RANDOM_MODELS:
        with tempfile.TemporaryDirectory() as folder:
            model = Path(folder) / f"random-{architecture}-{kind}.gguf"
            ask(BUILD / "tests/kernels/write_tiny_model", architecture, model, kind, 6)
            yield model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", type=Path)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--prompt", type=int, default=256)
    parser.add_argument("--tokens", type=int, default=64)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--llama-bench", default=BUILD / "tools/llama/bin/llama-bench", help="for a GPU, one that was built with CUDA")
    parser.add_argument("--preload", help="a libggml-cpu.so built for this processor; conda-forge's uses only SSE3")
    given = parser.parse_args()
    print("| File | MB | Prefill, tokens/s | llama.cpp | Ratio | Decode, tokens/s | llama.cpp | Ratio |\n" + "|---" * 8 + "|")
    for model in given.models or usual_models():
        rounds = [(time_ours(model, given), time_theirs(model, given)) for _ in range(given.rounds)]
        cells = [model.stem, f"{model.stat().st_size / 1e6:.0f}"]
        for phase in (0, 1):
            ratios = [ours[phase] / theirs[phase] for ours, theirs in rounds]
            cells += [f"{statistics.median(speeds[side][phase] for speeds in rounds):.0f}" for side in (0, 1)]
            cells.append(f"**{statistics.median(ratios):.2f}** ({min(ratios):.2f} to {max(ratios):.2f})")
        print("| " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
