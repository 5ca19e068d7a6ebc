#!/usr/bin/env python3
"""Makes a kit that searches for a better quantisation of your model, and then the file for the mix that it finds."""

import argparse
import hashlib
import sys
from pathlib import Path
from typing import Callable

from judge.mix import Refusal
from tools.results import confirm, export
from tools.setup import set_up
from tools.tensor_types import TYPES
from tools.texts import decode
from tools.workspace import Settings, Workspace, stamp


def full_path(word: str) -> Path:
    # Links stay, because llama.cpp finds the parts of a split model by their names.
    return Path(word).expanduser().absolute()


def at_least(least: int) -> Callable[[str], int]:
    def number(word: str) -> int:
        if int(word) < least:
            raise argparse.ArgumentTypeError(f"must be at least {least}")
        return int(word)

    return number


def type_names(word: str) -> list[str]:
    names = sorted({name.strip().lower() for name in word.split(",")})
    if unknown := [name for name in names if name not in TYPES]:
        raise argparse.ArgumentTypeError(f"{unknown[0]!r} is not among {', '.join(TYPES)}")
    return names


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    jobs = parser.add_subparsers(dest="job", required=True)

    def job(name: str, about: str) -> argparse.ArgumentParser:
        added = jobs.add_parser(name, help=about, description=about)
        added.add_argument("folder", type=full_path, help="where `setup` keeps the kit and its data")
        return added

    setup = job("setup", "Make the kit. If this is interrupted, run it again.")
    setup.add_argument("--original", type=full_path, required=True, help="the model as GGUF, in F32, F16 or BF16")
    setup.add_argument("--text", type=full_path, required=True, help="UTF-8 text like what the model will read")
    setup.add_argument("--llama", type=full_path, required=True, help="llama.cpp, installed there or built in its build/")
    setup.add_argument("--start", type=str.upper, default="Q4_K_M", help="llama.cpp's mix to beat (Q4_K_M)")
    setup.add_argument("--types", type=type_names, help="the types to choose among, with commas between")
    setup.add_argument("--imatrix", type=full_path, help="an importance matrix that was made from other text")
    setup.add_argument("--context", type=at_least(64), default=512, help="tokens in a passage (512)")
    setup.add_argument("--passages", type=at_least(16), default=128, help="passages from each part of the text (128)")
    setup.add_argument("--bands", type=at_least(1), default=4, help="bands of layers that get their own estimates (4)")

    exporting = job("export", "Have llama-quantize make the file for a mix.")
    exporting.add_argument("mix", type=full_path, help="the champion's patch, or a mix.txt")
    exporting.add_argument("output", type=full_path, help="the GGUF file to write")

    confirming = job("confirm", "Have llama-perplexity compare a file with the starting one.")
    confirming.add_argument("model", type=full_path, help="the file from `export`")
    confirming.add_argument("--text", type=full_path, help="by default, the part of your text that nothing else has read")
    confirming.add_argument("--context", type=at_least(64), default=512, help="tokens in a chunk (512)")
    confirming.add_argument("--chunks", type=at_least(2), default=32, help="the most chunks to read (32)")
    for each in (setup, confirming):
        each.add_argument("--gpu-layers", type=at_least(0), default=0, help="layers of the original that fit the GPU (0)")
    return parser.parse_args()


def main(given: argparse.Namespace) -> None:
    if given.job == "setup":
        content = given.text.read_bytes()
        text = decode(content, given.text)
        settings = Settings(
            original=str(given.original),
            original_stamp=stamp(given.original),
            text_hash=hashlib.sha256(content).hexdigest(),
            imatrix_hash=given.imatrix and hashlib.sha256(given.imatrix.read_bytes()).hexdigest(),
            llama=str(given.llama),
            **{name: getattr(given, name) for name in ("start", "types", "context", "passages", "bands")},
        )
        return set_up(Workspace(given.folder, settings), text, given.imatrix, given.gpu_layers)
    space = Workspace.open(given.folder)
    if given.job == "export":
        export(space, given.mix, given.output)
    else:
        confirm(space, given.model, given.text or space.work / "confirming.txt", given.context, given.chunks, given.gpu_layers)


if __name__ == "__main__":
    try:
        main(parse_arguments())
    except (Refusal, OSError) as failure:
        print(f"quantise.py: {failure}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
