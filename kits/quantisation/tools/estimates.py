"""Estimates what each type costs each tensor in KL divergence, which tells `auto` where bytes do most good.

Small errors add up, each in proportion to its square. So one run for each group of tensors, with that group at its
coarsest and all the rest at their finest, gives the whole table. A wrong estimate costs a gain, and never makes a false
one, since the judge measures every mix on other text.
"""

import hashlib

from judge.mix import Tensor, Types, format_types
from tools.tensor_types import TYPES
from tools.workspace import Workspace

# A smaller rise is within the noise of the run that it is compared with.
LEAST_RISE = 0.02


def noise(type_name: str) -> float:
    return TYPES[type_name].error ** 2


def groups_of(tensors: list[Tensor], bands: int) -> list[list[Tensor]]:
    """Each kind of tensor, in bands of neighbouring layers."""
    kinds: dict[str, list[Tensor]] = {}
    for tensor in tensors:
        kinds.setdefault(tensor.kind, []).append(tensor)
    groups = [kind[len(kind) * band // bands : len(kind) * (band + 1) // bands] for kind in kinds.values() for band in range(bands)]
    return [group for group in groups if group]


def divergence(space: Workspace, types: Types, gpu_layers: int) -> float:
    listing = format_types(types)
    result = space.work / "probes" / hashlib.sha256(listing.encode()).hexdigest()
    if not result.exists() or not result.read_text():
        result.parent.mkdir(exist_ok=True)
        (space.work / "probe.txt").write_text(listing)
        result.write_text(space.predict(gpu_layers, "compare", space.pieces, "probe.txt", "calibration.pool"))
    return float(result.read_text())


def fill_in_losses(space: Workspace, tensors: list[Tensor], gpu_layers: int) -> None:
    groups = groups_of(tensors, space.settings.bands)
    print(f"Measuring how much each of {len(groups)} groups of tensors matters", flush=True)
    finest = {tensor.name: min(tensor.sizes, key=noise) for tensor in tensors}
    floor = divergence(space, finest, gpu_layers)
    for group in groups:
        coarsest = {tensor.name: max(tensor.sizes, key=noise) for tensor in group}
        rise = max(divergence(space, finest | coarsest, gpu_layers) - floor, LEAST_RISE * floor)
        added = sum(noise(coarsest[name]) - noise(finest[name]) for name in coarsest)
        for tensor in group:
            tensor.losses = {each: rise * noise(each) / added if added else 0 for each in tensor.sizes}
