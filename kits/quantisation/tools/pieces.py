"""Quantises each tensor once in each type, so that an attempt only has to name its pieces."""

import shutil

from judge.mix import Refusal, Tensor
from tools.gguf_file import GgufFile, Stored
from tools.tensor_types import BY_NUMBER, TYPES, on_offer
from tools.workspace import Workspace, short_name


def choosable(start: GgufFile, in_imatrix: set[str]) -> list[Stored]:
    """Leaves out layers that the text never ran, such as one for drafts: nothing would notice if they were ruined."""
    ran = {name.split(".")[1] for name in in_imatrix if name.startswith("blk.")}
    return [
        tensor
        for tensor in start.tensors
        if tensor.type in BY_NUMBER and "/" not in tensor.name and (not tensor.name.startswith("blk.") or tensor.name.split(".")[1] in ran)
    ]


def make_pieces(space: Workspace) -> list[Tensor]:
    """The tensors' losses are not filled in."""
    start = GgufFile(space.start)
    in_imatrix = {entry.name.removesuffix(".in_sum2") for entry in GgufFile(space.work / "imatrix.gguf").tensors}
    chosen = {short_name(tensor): tensor for tensor in choosable(start, in_imatrix)}
    offers: dict[str, list[str]] = {}
    for name, tensor in chosen.items():
        others = on_offer(tensor.shape[0], tensor.name in in_imatrix, space.settings.types)
        offers[name] = sorted(others | {BY_NUMBER[tensor.type].name}, key=list(TYPES).index)
    if all(len(types) == 1 for types in offers.values()):
        raise Refusal("no tensor has a type to choose beside its starting one; give other --types")
    places = {name: index for index, name in enumerate(chosen, 1)}

    def missing(name: str) -> list[str]:
        return [each for each in offers[name] if not space.piece(name, each).exists()]

    def cut(file: GgufFile) -> None:
        for tensor in file.tensors:
            name = short_name(tensor)
            if name in chosen and BY_NUMBER[tensor.type].name in missing(name):
                file.write_piece(space.piece(name, BY_NUMBER[tensor.type].name), [tensor], places[name], len(chosen) + 1)

    needed = sum(TYPES[each].bytes_for(tensor.weights) for name, tensor in chosen.items() for each in missing(name))
    one_pass = sum(TYPES["q8_0"].bytes_for(tensor.weights) for tensor in start.tensors)
    if needed and needed + one_pass > (free := shutil.disk_usage(space.folder).free):
        raise Refusal(f"the pieces need {(needed + one_pass) / 1e9:.1f} GB, and {space.folder} has {free / 1e9:.1f} GB free")
    start.write_piece(space.pieces / "head.gguf", [tensor for tensor in start.tensors if short_name(tensor) not in chosen], 0, len(chosen) + 1)
    cut(start)
    while passes := max(len(missing(name)) for name in chosen):
        print(f"Quantising each tensor in its other types: {passes} more to go", flush=True)
        # A tensor that has all of its types takes the one that is quickest to make.
        made = space.quantise(space.work / "pass.gguf", {name: [*missing(name), "q8_0"][0] for name in chosen})
        cut(made)
        made.path.unlink()
    return [
        Tensor(name, BY_NUMBER[tensor.type].name, {each: GgufFile(space.piece(name, each)).tensors[0].size for each in offers[name]}, {})
        for name, tensor in chosen.items()
    ]
