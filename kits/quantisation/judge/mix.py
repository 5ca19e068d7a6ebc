"""Turns a mix, which is all that a proposal can change, into a type for each tensor."""

import heapq
import json
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

LARGE_TENSORS = 3  # Each type is tried for so many of the largest that are auto.


class Refusal(Exception):
    """Bad input. Its text names the cause."""


@dataclass
class Tensor:
    name: str  # Without ".weight".
    start: str
    sizes: dict[str, int]  # Its bytes in the file for each type on offer, smallest first.
    losses: dict[str, float]  # The KL divergence that each is estimated to add.

    @property
    def kind(self) -> str:
        return re.sub(r"blk\.\d+\.", "", self.name)


Types = dict[str, str]  # By the tensor's name, in the order of the file.


def read_tensors(path: Path) -> list[Tensor]:
    return [Tensor(**each) for each in json.loads(path.read_text())]


def format_types(types: Types) -> str:
    return "".join(f"{name} {chosen}\n" for name, chosen in types.items())


def spare_bytes(tensors: list[Tensor], types: Types) -> int:
    """How much smaller than the starting file. The header's size does not depend on the types."""
    return sum(tensor.sizes[tensor.start] - tensor.sizes[types[tensor.name]] for tensor in tensors)


def require_fit(tensors: list[Tensor], types: Types) -> int:
    spare = spare_bytes(tensors, types)
    if spare < 0:
        raise Refusal(f"the mix is {-spare:,} bytes larger than the starting file; lower a type, or make more tensors auto")
    return spare


def read_choices(text: str, tensors: list[Tensor]) -> dict[str, str]:
    """Gives each tensor a type that it has, or "auto"."""
    default = "start"
    choices = {tensor.name: "default" for tensor in tensors}
    for number, line in enumerate(text.lstrip("\ufeff").split("\n"), 1):
        rule = line.partition("#")[0].strip()
        if not rule:
            continue
        where = f"line {number} of the mix"
        parts = re.fullmatch(r"([^\s=]+)\s*=\s*(\w+)", rule)
        if not parts:
            raise Refusal(f"{where} is not of the form TENSORS = CHOICE: {rule[:80]!r}")
        pattern, choice = parts[1].removesuffix(".weight"), parts[2].lower()
        if pattern == "default":
            if choice not in ("start", "auto"):
                raise Refusal(f"{where}: the default is start or auto, not {parts[2]!r}")
            default = choice
            continue
        if re.search(r"\[[^]]*(\d\d-|-\d\d|\d\d,|,\d\d)", pattern):
            raise Refusal(f"{where}: brackets match one digit, so write layers 10 to 19 as blk.1[0-9]")
        named = [tensor for tensor in tensors if fnmatchcase(tensor.kind, pattern) or fnmatchcase(tensor.name, pattern)]
        if not named:
            raise Refusal(f"{where}: no tensor in tensors.txt matches {parts[1]!r}")
        for tensor in named:
            if choice not in ("default", "start", "auto", *tensor.sizes):
                raise Refusal(f"{where}: {tensor.name} cannot be {parts[2]!r}; it has {', '.join(tensor.sizes)}")
            choices[tensor.name] = choice
    for tensor in tensors:
        choice = default if choices[tensor.name] == "default" else choices[tensor.name]
        choices[tensor.name] = tensor.start if choice == "start" else choice
    return choices


def share_out(choices: dict[str, str], tensors: list[Tensor]) -> Types:
    """Tensors that are auto start at their smallest type. The bytes that remain go, step by step, where each saves most."""
    free = [tensor for tensor in tensors if choices[tensor.name] == "auto"]
    types = choices | {tensor.name: next(iter(tensor.sizes)) for tensor in free}
    spare = spare_bytes(tensors, types)
    steps: list[tuple[float, int, str, str]] = []

    def offer_steps(index: int) -> None:
        tensor = free[index]
        now = types[tensor.name]
        for other, size in tensor.sizes.items():
            if (saving := tensor.losses[now] - tensor.losses[other]) > 0:
                heapq.heappush(steps, (-saving / max(size - tensor.sizes[now], 1), index, now, other))

    for index in range(len(free)):
        offer_steps(index)
    while steps:
        _, index, now, other = heapq.heappop(steps)
        tensor = free[index]
        cost = tensor.sizes[other] - tensor.sizes[now]
        if types[tensor.name] == now and cost <= spare:
            types[tensor.name] = other
            spare -= cost
            offer_steps(index)
    return types


def resolve(text: str, tensors: list[Tensor]) -> Types:
    """The result is too large only if no choice for the auto tensors would fit."""

    def badness(choices: dict[str, str]) -> tuple[int, float]:
        types = share_out(choices, tensors)
        return max(-spare_bytes(tensors, types), 0), sum(tensor.losses[types[tensor.name]] for tensor in tensors)

    choices = read_choices(text, tensors)
    # By the time that a step of the embedding or the output is the best one, small steps may have taken its room.
    free = sorted((tensor for tensor in tensors if choices[tensor.name] == "auto"), key=lambda tensor: -tensor.sizes[tensor.start])
    for tensor in free[:LARGE_TENSORS]:
        choices = min((choices | {tensor.name: each} for each in tensor.sizes), key=badness)
    return share_out(choices, tensors)
