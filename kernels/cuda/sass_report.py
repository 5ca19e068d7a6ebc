#!/usr/bin/env python3
"""Reports each kernel's registers, spills and hot loop, from the SASS in compiled objects."""

import argparse
import os
import re
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

ARCHITECTURES = ("sm_60", "sm_70")
MAX_REGISTERS = 80

# In the order of thermite::kernels::Type, with the bits of one code.
TYPES = {"F32": 32, "F16": 16, "Q8_0": 8, "Q4_0": 4, "Q3_K": 3, "Q4_K": 4, "Q5_K": 5, "Q6_K": 6}
CACHE_TYPES = ("f16", "q8")

# Instructions per weight of llama.cpp's sm_60 GEMV (ggml d99724f2, mmvq.cu), for one column and for four.
STOCK = {"Q4_K": {1: 9.3, 4: 24.0}, "Q6_K": {1: 14.0, 4: 24.9}}
# Stock's Q3_K and Q5_K were not counted. Q4_K stands in for them.
STOCK["Q3_K"] = STOCK["Q5_K"] = STOCK["Q4_K"]
LIMITS = {"gemv Q4_0 1": 2.2, "gemv Q4_0 4": 4.4} | {
    f"gemv {name} {columns}": count / 2 for name, counts in STOCK.items() for columns, count in counts.items()
}

# A load through the read-only cache, on sm_60 and on sm_70.
READ_ONLY = {"CI", "CONSTANT"}

INSTRUCTION = re.compile(r"^\s*/\*([0-9a-f]{4,})\*/\s*\{?\s*(?:@!?\w+\s+)?([A-Z][\w.]*)([^;/}]*)")


@dataclass(frozen=True)
class Instruction:
    address: int
    opcode: str
    modifiers: frozenset[str]
    operands: str


@dataclass
class Kernel:
    name: str
    registers: int
    shared_bytes: int
    stack_bytes: int
    code: list[Instruction] = field(default_factory=list)

    def spills(self) -> int:
        """Instructions that touch local memory, for whatever reason."""
        return sum(instruction.opcode in ("LDL", "STL") for instruction in self.code)

    def hot_loop(self) -> list[Instruction]:
        """The innermost loop with the most multiply-adds: all from a backward branch's target to the branch."""
        spans = []
        for instruction in self.code:
            target = re.search(r"0x([0-9a-f]+)\s*$", instruction.operands)
            if instruction.opcode == "BRA" and target and int(target[1], 16) < instruction.address:
                spans.append((int(target[1], 16), instruction.address))
        loops = [
            [instruction for instruction in self.code if start <= instruction.address <= end]
            for start, end in spans
            if not any(start <= inner[0] and inner[1] < end for inner in spans)
        ]
        loops = [loop for loop in loops if len(loop) > 1]  # Not the trap that follows a kernel's end.
        return max(loops, key=lambda loop: count_of(loop, "HFMA2", "FFMA"), default=[])

    def weights_per_pass(self) -> int | None:
        """For a GEMV, what the hot loop's loads of codes hold. Only they bypass the read-only cache."""
        kind, *parameters = self.name.split()
        if kind not in ("gemv", "float_gemv"):
            return None
        loop = self.hot_loop()
        loads = sum(
            one.opcode == "LDG" and "128" in one.modifiers and one.modifiers.isdisjoint(READ_ONLY)
            for one in loop
        )
        weights, rest = divmod(loads * 128, TYPES[parameters[0]])
        # A second witness: the loop must have the multiplications for that many weights, and few besides.
        products = 2 * count_of(loop, "HFMA2", "HMUL2") if kind == "gemv" else count_of(loop, "FFMA")
        needed = weights * int(parameters[1])
        if weights == 0 or rest != 0 or not needed <= products <= 1.25 * needed:
            raise ValueError(f"{self.name}: its loop has {loads} loads of weights, but {products} products")
        return weights

    def per_weight(self) -> float | None:
        weights = self.weights_per_pass()
        return None if weights is None else len(self.hot_loop()) / weights


def count_of(code: list[Instruction], *opcodes: str) -> int:
    return sum(instruction.opcode in opcodes for instruction in code)


def readable(symbol: str) -> str:
    """`gemv Q4_0 1` from the mangled name of gemv_kernel<Type::q4_0, 1>."""
    match = re.search(r"\d([a-z][a-z_]*)_kernel(?:I((?:L\w+?\d+E)+?)EEv)?", symbol)
    if not match:
        raise ValueError(f"{symbol} is not named as a kernel")
    words = [match[1]]
    for kind, value in re.findall(r"L(N\w+?TypeE|j)(\d+)E", match[2] or ""):
        names = CACHE_TYPES if "Cache" in kind else tuple(TYPES)
        words.append(value if kind == "j" else names[int(value)])
    return " ".join(words)


def read_kernels(tools: Path, objects: list[str], architecture: str) -> list[Kernel]:
    def dump(option: str) -> str:
        # cuobjdump looks for nvdisasm on the path.
        environment = os.environ | {"PATH": f"{tools}{os.pathsep}{os.environ.get('PATH', '')}"}
        commands = [["cuobjdump", option, "-arch", architecture, path] for path in objects]
        return "".join(subprocess.check_output(command, env=environment, text=True) for command in commands)

    usage = r"Function (\S+):\s+REG:(\d+) STACK:(\d+) SHARED:(\d+)"
    kernels = {
        symbol: Kernel(readable(symbol), int(registers), int(shared), int(stack))
        for symbol, registers, stack, shared in re.findall(usage, dump("-res-usage"))
    }
    for section in dump("-sass").split("Function : ")[1:]:
        symbol, *lines = section.splitlines()
        for match in filter(None, map(INSTRUCTION.match, lines)):
            opcode, *modifiers = match[2].split(".")
            instruction = Instruction(int(match[1], 16), opcode, frozenset(modifiers), match[3])
            kernels[symbol.strip()].code.append(instruction)
    return sorted(kernels.values(), key=lambda kernel: kernel.name)


def print_table(architecture: str, kernels: list[Kernel]) -> None:
    print(f"| {architecture} | Registers | Spills | Shared bytes | Hot loop | Weights | Per weight | Limit |")
    print("|---|---|---|---|---|---|---|---|")
    for kernel in kernels:
        per_weight = kernel.per_weight()
        cells = (
            kernel.name,
            kernel.registers,
            kernel.spills(),
            kernel.shared_bytes,
            len(kernel.hot_loop()) or "",
            kernel.weights_per_pass() or "",
            f"{per_weight:.2f}" if per_weight else "",
            LIMITS.get(kernel.name, ""),
        )
        print("| " + " | ".join(map(str, cells)) + " |")
    print()


def find_faults(kernels: list[Kernel]) -> list[str]:
    faults = [f"{name} is missing" for name in sorted(LIMITS.keys() - {kernel.name for kernel in kernels})]
    for kernel in kernels:
        if not kernel.code:
            faults.append(f"{kernel.name} has no code")
        if kernel.spills() or kernel.stack_bytes:
            faults.append(f"{kernel.name} uses local memory")
        if kernel.registers > MAX_REGISTERS:
            faults.append(f"{kernel.name} has {kernel.registers} registers")
        per_weight = kernel.per_weight()
        if per_weight and kernel.name in LIMITS and per_weight > LIMITS[kernel.name]:
            faults.append(f"{kernel.name} takes {per_weight:.2f} instructions per weight")
    return faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("objects", nargs="+", help="files that hold the compiled kernels")
    parser.add_argument("--tools", type=Path, default=Path("/usr/local/cuda/bin"), help="the folder of cuobjdump")
    parser.add_argument("--check", action="store_true", help="fail if a kernel is beyond its limits")
    arguments = parser.parse_args()
    faults = []
    try:
        for architecture in ARCHITECTURES:
            kernels = read_kernels(arguments.tools, arguments.objects, architecture)
            print_table(architecture, kernels)
            faults += [f"{architecture}: {fault}" for fault in find_faults(kernels)]
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        print(f"sass_report: {error}", file=sys.stderr)
        return 2
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if arguments.check and faults else 0


if __name__ == "__main__":
    sys.exit(main())
