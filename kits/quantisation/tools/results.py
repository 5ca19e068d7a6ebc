"""Makes the file for a mix, and has llama.cpp's own tool compare it with the starting file."""

import hashlib
import re
import shutil
import tempfile
from collections import Counter
from itertools import zip_longest
from pathlib import Path

from judge.mix import Refusal, read_tensors, require_fit, resolve
from tools.gguf_file import GgufFile, tensors_of_model
from tools.llama_cpp import run
from tools.texts import decode
from tools.workspace import Workspace, short_name


def read_mix(space: Workspace, path: Path) -> str:
    """From a mix, or from a patch against the starting one."""
    text = path.read_text(errors="replace")
    if not re.search(r"^@@ ", text, re.MULTILINE):
        return text
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(space.kit / "project/mix.txt", folder)
        # Inside another repository, `git apply` would pass over the file.
        run(["git", "init", "--quiet"], Path(folder))
        if run(["git", "apply", "--numstat", "--apply", path], Path(folder)).split()[2:] != ["mix.txt"]:
            raise Refusal(f"{path} is not a patch of mix.txt alone")
        return Path(folder, "mix.txt").read_text(errors="replace")


def export(space: Workspace, mix: Path, output: Path) -> None:
    if output.exists():
        raise Refusal(f"{output} exists already")
    if not output.parent.is_dir():
        raise Refusal(f"{output.parent} is not a folder")
    tensors = read_tensors(space.table)
    types = resolve(read_mix(space, mix), tensors)
    require_fit(tensors, types)
    draft = output.with_name(output.name + ".part")
    try:
        made, head = space.quantise(draft, types), GgufFile(space.pieces / "head.gguf")
        for tensor in made.tensors:
            name = short_name(tensor)
            piece = GgufFile(space.piece(name, types[name])) if name in types else head
            (judged,) = (each for each in piece.tensors if each.name == tensor.name)
            if any(ours != theirs for ours, theirs in zip_longest(piece.chunks(judged), made.chunks(tensor))):
                raise Refusal(f"{name} is not as it was judged; llama.cpp or a file in {space.folder} has changed since `setup`")
        draft.rename(output)
    finally:
        draft.unlink(missing_ok=True)
    print(f"{output} has {made.size:,} bytes, and {space.settings.start} has {space.start.stat().st_size:,}.")
    for kind in dict.fromkeys(tensor.kind for tensor in tensors):
        counts = Counter(types[tensor.name] for tensor in tensors if tensor.kind == kind)
        print(f"  {kind}: {', '.join(f'{count} {name}' for name, count in counts.most_common())}")


def confirm(space: Workspace, model: Path, text: Path, context: int, chunks: int, gpu_layers: int) -> None:
    if {(each.name, each.shape) for each in tensors_of_model(model)} != {(each.name, each.shape) for each in GgufFile(space.start).tensors}:
        raise Refusal(f"{model} does not have the tensors of {space.settings.original}")
    if not text.is_file():
        raise Refusal(f"{text} is not a file")
    content = text.read_bytes()
    decode(content, text)
    if hashlib.sha256(content).hexdigest() == space.settings.text_hash:
        raise Refusal(f"the search has read {text}; leave --text out for the part of it that was kept aside")
    llama = space.llama
    with tempfile.TemporaryDirectory(dir=space.work) as folder:
        command: list[str | Path] = [llama.tool("llama-perplexity"), "-c", str(context), "-t", llama.threads, "-ngl", str(gpu_layers)]
        command += ["--kl-divergence-base", "logits"]
        llama.run([*command, "-m", space.original(), "-f", text, "--chunks", str(chunks)], Path(folder))
        # It exits with success when the text is too short, having saved next to nothing.
        if sum(path.stat().st_size for path in Path(folder).iterdir()) < context:
            raise Refusal(f"{text} is too short: llama-perplexity needs {2 * context} tokens")
        divergences = []
        for name, path in ((space.settings.start, space.start), (model.name, model)):
            # llama.cpp prints from a thread that it does not wait for at exit, so a run can lose its last lines.
            for _ in range(3):
                printed = llama.run([*command, "-m", path, "--kl-divergence"], Path(folder))
                kl = re.search(r"^Mean +KLD: +(\S+) ± +(\S+)", printed, re.MULTILINE)
                top = re.search(r"^Same top p: +(\S+)", printed, re.MULTILINE)
                if kl and top:
                    break
            else:
                raise Refusal(f"llama-perplexity gave no KL divergence for {path}; it needs over 100 tokens, so raise --chunks")
            print(f"{name}: {path.stat().st_size:,} bytes, KL divergence {kl[1]} ± {kl[2]}, the same top token {top[1]}%", flush=True)
            divergences.append(float(kl[1]))
    if divergences[0] > 0:
        gain = 1 - divergences[1] / divergences[0]
        print(f"That is {abs(gain):.1%} {'less' if gain >= 0 else 'more'} KL divergence.")
