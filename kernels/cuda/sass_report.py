#!/usr/bin/env python3
"""Reports each kernel's registers and spills, and GEMV's instructions per weight, from the SASS in compiled objects."""

import argparse
import os
import re
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

ARCHITECTURES = ("sm_60", "sm_70")
# Sixteen warps then fit a multiprocessor. GEMM has twelve, since its two buffers fill shared memory.
MAX_REGISTERS = 128
MAX_GEMM_REGISTERS = 168

# In the order of thermite::kernels::Type, with the 16-byte loads that bring a thread the codes of one pass.
TYPES = {
    "F32": 0, "F16": 0, "Q8_0": 8, "Q4_0": 4, "Q3_K": 3, "Q4_K": 4, "Q5_K": 5, "Q6_K": 6, "Q2_K": 2, "Q4_1": 4, "Q5_0": 5,
    "Q5_1": 5, "IQ4_NL": 4, "IQ4_XS": 4, "IQ3_S": 3, "IQ3_XXS": 3, "IQ2_S": 2, "IQ2_XS": 2, "IQ2_XXS": 2, "IQ1_M": 1,
    "IQ1_S": 1, "BF16": 0,
}
CACHE_TYPES = ("f16", "q8")
WEIGHTS_IN_PASS = 128
LOOP_MARK = 0x1F00  # As kLoopMark in gemv.cu.

# Instructions per weight of llama.cpp's sm_60 GEMV (ggml d99724f2, mmvq.cu), for one column and for four.
STOCK = {
    "Q4_0": {1: 6.5, 4: 14.4}, "IQ4_XS": {1: 7.1, 4: 12.3}, "Q4_K": {1: 9.3, 4: 24.0}, "IQ3_XXS": {1: 11.0, 4: 15.4},
    "Q6_K": {1: 14.0, 4: 24.9},
}
# The others were not counted. Each is held to the limit of its nearest relative.
RELATIVES = {"Q4_0": "Q8_0 Q4_1 Q5_0 Q5_1", "IQ4_XS": "IQ4_NL", "Q4_K": "Q2_K Q3_K Q5_K", "IQ3_XXS": "IQ3_S IQ2_S IQ2_XS IQ2_XXS IQ1_M IQ1_S"}
LIMITS = {
    f"gemv {name} {columns}": count / 2
    for counted, counts in STOCK.items()
    for name in [counted, *RELATIVES.get(counted, "").split()]
    for columns, count in counts.items()
}
# What a P100 can issue while it reads the weights is 4.4, and one column should take half of that.
P100_LIMITS = LIMITS | {"gemv Q4_0 1": 2.2, "gemv Q4_0 4": 4.4}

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

    def loops(self) -> list[list[Instruction]]:
        """The innermost ones: all from a backward branch's target to the branch."""
        spans = []
        for instruction in self.code:
            target = re.search(r"0x([0-9a-f]+)\s*$", instruction.operands)
            if instruction.opcode == "BRA" and target and int(target[1], 16) < instruction.address:
                spans.append((int(target[1], 16), instruction.address))
        return [
            [instruction for instruction in self.code if start <= instruction.address <= end]
            for start, end in spans
            if not any(start <= inner[0] and inner[1] < end for inner in spans)
        ]

    def per_weight(self) -> dict[str, float]:
        """For the quantised GEMV, the instructions of each type's loop, under names such as `gemv Q4_0 1`."""
        kind, *parameters = self.name.split()
        counts = {}
        for loop in self.loops() if kind == "gemv" else []:
            if (name := type_of(loop)) is None:
                continue
            # Two witnesses that a pass has this many weights. Only the loads of codes bypass the read-only cache.
            loads = sum(one.opcode == "LDG" and "128" in one.modifiers and one.modifiers.isdisjoint(READ_ONLY) for one in loop)
            products = 2 * count_of(loop, "HFMA2", "HMUL2")
            needed = WEIGHTS_IN_PASS * int(parameters[0])
            if loads != TYPES[name] or not needed <= products <= 1.25 * needed:
                raise ValueError(f"{self.name}: its loop for {name} has {loads} loads of weights, and {products} products")
            counts[f"gemv {name} {parameters[0]}"] = len(loop) / WEIGHTS_IN_PASS
        return counts


def type_of(loop: list[Instruction]) -> str | None:
    """By the amount that its counter falls."""
    amounts = [int(amount, 16) for one in loop if one.opcode.startswith("IADD") for amount in re.findall(r"-0x([0-9a-f]+)", one.operands)]
    return next((name for number, name in enumerate(TYPES) if LOOP_MARK + number in amounts), None)


def count_of(code: list[Instruction], *opcodes: str) -> int:
    return sum(instruction.opcode in opcodes for instruction in code)


def readable(symbol: str) -> str:
    """`float_gemv F16 1` from the mangled name of float_gemv_kernel<Type::f16, 1>."""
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


def limits_for(architecture: str) -> dict[str, float]:
    return P100_LIMITS if architecture == "sm_60" else LIMITS


def all_counts(kernels: list[Kernel]) -> dict[str, float]:
    return {name: count for kernel in kernels for name, count in kernel.per_weight().items()}


def print_tables(architecture: str, kernels: list[Kernel]) -> None:
    print(f"| {architecture} | Registers | Spills | Shared bytes |\n|---|---|---|---|")
    for kernel in kernels:
        print(f"| {kernel.name} | {kernel.registers} | {kernel.spills()} | {kernel.shared_bytes} |")
    counts, limits = all_counts(kernels), limits_for(architecture)
    print(f"\n| {architecture} | Instructions per weight: 1 / 2 / 4 columns | Limit: 1 / 4 |\n|---|---|---|")
    for name in filter(TYPES.get, TYPES):
        found = " / ".join(f"{counts.get(f'gemv {name} {columns}', float('nan')):.2f}" for columns in (1, 2, 4))
        print(f"| {name} | {found} | {limits[f'gemv {name} 1']} / {limits[f'gemv {name} 4']} |")
    print()


def find_faults(kernels: list[Kernel], architecture: str = "sm_60") -> list[str]:
    counts, limits = all_counts(kernels), limits_for(architecture)
    faults = [f"{name} is missing" for name in sorted(LIMITS.keys() - counts.keys())]
    faults += [f"{name} takes {count:.2f} instructions per weight" for name, count in counts.items() if count > limits.get(name, count)]
    for kernel in kernels:
        if not kernel.code:
            faults.append(f"{kernel.name} has no code")
        if kernel.spills() or kernel.stack_bytes:
            faults.append(f"{kernel.name} uses local memory")
        if kernel.registers > (MAX_GEMM_REGISTERS if kernel.name == "gemm" else MAX_REGISTERS):
            faults.append(f"{kernel.name} has {kernel.registers} registers")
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
            print_tables(architecture, kernels)
            faults += [f"{architecture}: {fault}" for fault in find_faults(kernels, architecture)]
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        print(f"sass_report: {error}", file=sys.stderr)
        return 2
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if arguments.check and faults else 0


if __name__ == "__main__":
    sys.exit(main())
