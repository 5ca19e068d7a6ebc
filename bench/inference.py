#!/usr/bin/env python3
"""Times Thermite beside llama.cpp, in turns, on the same files with the same threads, and compares their peak memory.

With no file it makes one of each type with the 27B's layer shapes. --quantise makes the trained files that
docs/figures.md names.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterator

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
TOOLS = BUILD / "tools"
SMALL_TYPES = "F16 BF16 Q8_0 Q5_K_M Q5_1 Q5_0 Q4_K_M Q4_1 Q4_0 IQ4_NL".split()
# These need rows of whole blocks of 256.
PADDED_TYPES = "Q6_K Q5_K Q4_K IQ4_XS Q3_K IQ3_S IQ3_XXS Q2_K IQ2_S IQ2_XS IQ2_XXS IQ1_M IQ1_S".split()
LAYER_TYPES = ["F32", *(name for name in SMALL_TYPES if not name.endswith("_K_M")), *PADDED_TYPES]


@dataclass(frozen=True)
class Run:
    prefill: float
    decode: float
    peak_bytes: int
    of_bandwidth: float = 0


def ask(*words: object) -> tuple[Any, int]:
    """A program's answer in JSON, and its peak resident memory."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        _, status, usage = os.wait4(subprocess.Popen(list(map(str, words)), stdout=out, stderr=errors).pid, 0)
        out.seek(0)
        errors.seek(0)
        if status != 0:
            sys.exit(f"{words[0]} failed: {out.read()}{errors.read()}")
        return json.load(out), usage.ru_maxrss << 10


def run(*words: object) -> None:
    subprocess.run(list(map(str, words)), check=True, capture_output=True)


def time_ours(model: Path, given: argparse.Namespace) -> Run:
    speed, peak = ask(BUILD / "thermited", "kernel", "bench", "--model", model, "--device", given.device, "--threads", given.threads,
                      "--prompt-tokens", given.prompt, "--tokens", given.tokens, "--rounds", 1, "--json")
    token = speed["timings"][0]
    return Run(speed["prefill_tps"], speed["decode_tps"], peak, token["bytes_per_second"] / token["bandwidth"])


def time_theirs(model: Path, given: argparse.Namespace) -> Run:
    """The better of the settings of flash attention for each phase."""
    rows, peak = ask(given.llama_bench, "-m", model, "-t", given.threads, "-p", given.prompt, "-n", given.tokens, "-r", 1,
                     "-fa", given.flash_attention, "-ngl", 999 if given.device.startswith("cuda") else 0, "-o", "json")
    return Run(max(row["avg_ts"] for row in rows if row["n_prompt"]), max(row["avg_ts"] for row in rows if row["n_gen"]), peak)


def layer_models() -> Iterator[Path]:
    for kind in LAYER_TYPES:
        with tempfile.TemporaryDirectory() as folder:
            model = Path(folder) / f"layers-{kind}.gguf"
            run(BUILD / "tests/kernels/write_tiny_model", "27b-layers", model, kind)
            os.sync()
            yield model


def quantise(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    programs = TOOLS / "llama/bin"
    for kind in SMALL_TYPES:
        run(programs / "llama-quantize", TOOLS / "models/small-F32.gguf", folder / f"small-{kind}.gguf", kind)
    with tempfile.TemporaryDirectory() as work:
        padded, importance = Path(work) / "padded.gguf", Path(work) / "importance.gguf"
        run(TOOLS / "python/bin/python", ROOT / "tests/kernels/make_small_model.py", padded, "--padded")
        run(programs / "llama-imatrix", "-m", padded, "-f", ROOT / "LICENSE", "-c", 256, "--chunks", 1, "--no-ppl", "-o", importance)
        for kind in PADDED_TYPES:
            run(programs / "llama-quantize", "--imatrix", importance, "--token-embedding-type", "q6_k", "--tensor-type", f"blk={kind}",
                padded, folder / f"padded-{kind}.gguf", kind)


def row_for(model: Path, rounds: list[tuple[Run, Run]]) -> str:
    cells = [model.stem, f"{model.stat().st_size / 1e6:.0f}"]
    for phase in ("prefill", "decode"):
        pairs = [(getattr(ours, phase), getattr(theirs, phase)) for ours, theirs in rounds]
        ratios = [ours / theirs for ours, theirs in pairs]
        cells.append(" / ".join(f"{statistics.median(side):.0f}" for side in zip(*pairs)))
        cells.append(f"**{statistics.median(ratios):.2f}**" + (f" ({min(ratios):.2f} to {max(ratios):.2f})" if len(ratios) > 1 else ""))
    cells.append(f"{statistics.median(ours.of_bandwidth for ours, _ in rounds):.0%}")
    cells.append(f"{max(ours.peak_bytes / theirs.peak_bytes for ours, theirs in rounds):.2f}")
    return "| " + " | ".join(cells) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", type=Path)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--prompt", type=int, default=256)
    parser.add_argument("--tokens", type=int, default=32)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--llama-bench", type=Path, help="one that was built for this processor, or with CUDA for a GPU")
    parser.add_argument("--flash-attention", default="0,1", help="the settings that llama-bench tries")
    parser.add_argument("--quantise", type=Path, metavar="FOLDER", help="only write the trained files there")
    given = parser.parse_args()
    if given.quantise:
        return quantise(given.quantise)
    if not given.llama_bench:
        parser.error("--llama-bench is needed. The one in build/tools uses only SSE3, and is no fair peer")
    print("| File | MB | Prefill, tokens/s | Ratio | Decode, tokens/s | Ratio | Of the bandwidth | Memory |\n" + "|---" * 8 + "|")
    for model in given.models or layer_models():
        print(row_for(model, [(time_ours(model, given), time_theirs(model, given)) for _ in range(given.rounds)]), flush=True)


if __name__ == "__main__":
    main()
