"""Writes the kit for one model: its manifest with the tuner's parameters, its starting mix and a table for agents."""

import json
import shutil
from pathlib import Path

from judge.mix import Tensor
from tools.workspace import Workspace

SOURCE = Path(__file__).resolve().parent.parent

MIX = """\
# Each line is TENSORS = CHOICE, and a later line overrides an earlier one.
# TENSORS is a kind, as below, or a name from tensors.txt. A name may have *, ? and [0-9].
# CHOICE is one of the tensors' types in tensors.txt, or:
#   start    the type in the starting file, which is llama.cpp's {start}
#   auto     these tensors share all bytes that the others leave, by the estimates in tensors.txt
#   default  as the next line says
default = start

"""


def parameter(name: str, values: list[str]) -> str:
    return f'\n[[parameter]]\nname = "{name}"\nfile = "mix.txt"\nline = "{name} = {{}}"\nvalues = {json.dumps(values)}\n'


def values_for(kind: list[Tensor]) -> list[str]:
    """The tuner takes neighbours to be alike, so the words go where the kind's starting size is."""
    types = [each for each in kind[0].sizes if all(each in tensor.sizes for tensor in kind)]
    at_start = sum(tensor.sizes[tensor.start] for tensor in kind)
    smaller = [each for each in types if sum(tensor.sizes[each] for tensor in kind) < at_start]
    return [*smaller, "start", "default", "auto", *types[len(smaller) :]]


def describe(tensors: list[Tensor]) -> str:
    lines = ["# Each tensor and its starting type. Then each of its types, with its bytes and the KL divergence that it is estimated to add."]
    for tensor in tensors:
        offers = ", ".join(f"{each} {size} {tensor.losses[each]:.1e}" for each, size in tensor.sizes.items())
        lines.append(f"{tensor.name} {tensor.start}: {offers}")
    return "\n".join(lines) + "\n"


def write_kit(space: Workspace, tensors: list[Tensor]) -> None:
    draft = space.work / "kit"
    shutil.rmtree(draft, ignore_errors=True)
    for folder in ("judge", "cases", "private"):
        shutil.copytree(SOURCE / folder, draft / folder, ignore=shutil.ignore_patterns("__pycache__"))
    kinds = {name: [tensor for tensor in tensors if tensor.kind == name] for name in dict.fromkeys(tensor.kind for tensor in tensors)}
    (draft / "project").mkdir()
    (draft / "project/mix.txt").write_text(MIX.format(start=space.settings.start) + "".join(f"{name} = default\n" for name in kinds))
    (draft / "project/tensors.txt").write_text(describe(tensors))
    manifest = (SOURCE / "kit.toml").read_text()
    manifest += f'\n[[mount]]\nname = "llama"\npath = {json.dumps(str(space.llama.libraries), ensure_ascii=False)}\n'
    manifest += parameter("default", ["start", "auto"])
    manifest += "".join(parameter(name, values_for(kind)) for name, kind in kinds.items())
    (draft / "kit.toml").write_text(manifest)
    draft.rename(space.kit)
