"""Does all the work that attempts share. Each step's file appears whole or not at all, so a second run goes on from there."""

import json
import os
import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Callable

from judge.mix import Refusal
from tools.estimates import fill_in_losses
from tools.gguf_file import GgufFile, Stored, tensors_of_model
from tools.kit_writer import SOURCE, write_kit
from tools.llama_cpp import run
from tools.pieces import make_pieces
from tools.tensor_types import UNQUANTISED
from tools.texts import deal
from tools.workspace import Workspace

# Each group of tensors is measured on so many passages of at most so many tokens.
PROBE_PASSAGES, PROBE_TOKENS = 8, 128
# Twice what a token of any language needs.
MOST_CHARACTERS_A_TOKEN = 16


def step(result: Path, doing: str, make: Callable[[Path], object]) -> None:
    if not result.exists():
        print(doing, flush=True)
        draft = result.with_name("part-" + result.name)
        make(draft)
        draft.rename(result)


def check_imatrix(path: Path, tensors: list[Stored]) -> None:
    """llama-quantize passes over entries that name no tensor, so it would take another model's matrix."""
    widths = {f"{tensor.name}.in_sum2": tensor.shape[0] for tensor in tensors}
    entries = [entry for entry in GgufFile(path).tensors if entry.name.endswith(".in_sum2")]
    if not entries:
        raise Refusal(f"{path} is not an importance matrix")
    if strangers := [entry.name for entry in entries if widths.get(entry.name) != entry.shape[0]]:
        raise Refusal(f"{path} is another model's importance matrix: {strangers[0]} fits no tensor of the original")


def check_inputs(space: Workspace, imatrix: Path | None) -> None:
    """What can be told before any long step."""
    original = Path(space.settings.original)
    tensors = tensors_of_model(original)
    if quantised := [tensor.name for tensor in tensors if tensor.type not in UNQUANTISED]:
        raise Refusal(f"{original} is quantised already, as {quantised[0]} shows; the original must be in F32, F16 or BF16")
    if imatrix is None:
        space.llama.tool("llama-imatrix")
    else:
        check_imatrix(imatrix, tensors)
    if not shutil.which("c++"):
        raise Refusal("there is no C++ compiler, c++, to build the kit's programs with")
    if space.settings.start in ("F32", "F16", "BF16", "COPY") or space.settings.start.isdigit():
        raise Refusal(f"--start must name a quantised mix, such as Q4_K_M, not {space.settings.start}")
    space.llama.run([space.llama.tool("llama-quantize"), "--dry-run", original, os.devnull, space.settings.start], Path.cwd())


def set_up(space: Workspace, text: str, imatrix: Path | None, gpu_layers: int) -> None:
    settings, llama, work = space.settings, space.llama, space.work
    check_inputs(space, imatrix)
    space.create()
    for part, content in deal(text, MOST_CHARACTERS_A_TOKEN * max(settings.passages * settings.context, 1 << 16)).items():
        (work / f"{part}.txt").write_text(content, encoding="utf-8")

    def build(name: str, flags: list[str | Path]) -> None:
        command: list[str | Path] = ["c++", "-std=c++20", "-O2", "-I", SOURCE / "../../include", SOURCE / f"judge/{name}.cpp", *flags]
        step(space.data / name, f"Compiling {name}", lambda draft: run([*command, "-o", draft], work))

    def record(part: str, folder: Path, passages: int, length: int) -> None:
        job = ["record", settings.original, f"{part}.txt", str(passages), str(length)]
        step(folder / f"{part}.pool", f"Running the original on the {part} text", lambda draft: space.predict(gpu_layers, *job, draft))

    def make_imatrix(draft: Path) -> None:
        sizes = ["-c", str(settings.context), "--chunks", str(settings.passages), "-t", llama.threads, "-ngl", str(gpu_layers)]
        llama.run([llama.tool("llama-imatrix"), "-m", settings.original, "-f", "calibration.txt", "--no-ppl", *sizes, "-o", draft], work)

    build("predict", llama.compiler_flags())
    build("score", [])
    record("held-out", work, settings.passages, settings.context)
    record("screening", space.data, settings.passages, settings.context)
    record("calibration", work, PROBE_PASSAGES, min(PROBE_TOKENS, settings.context))
    if imatrix:
        step(work / "imatrix.gguf", "Copying the importance matrix", lambda draft: shutil.copyfile(imatrix, draft))
    step(work / "imatrix.gguf", "Making the importance matrix", make_imatrix)
    step(space.start, f"Making llama.cpp's {settings.start}", lambda draft: space.quantise(draft, {}))
    if not space.kit.exists():
        tensors = make_pieces(space)
        fill_in_losses(space, tensors, gpu_layers)
        space.table.write_text(json.dumps([asdict(tensor) for tensor in tensors]))
        write_kit(space, tensors)
    print(f"The kit is {space.kit}. It starts from {settings.start}, of {space.start.stat().st_size:,} bytes.")
