"""The SASS report counts as it says, and its check can fail."""

import unittest

from sass_report import Instruction, Kernel, find_faults


def gemv(loads: int = 4, others: int = 100, registers: int = 80, last: str = "EXIT") -> Kernel:
    """A loop over 128 weights, between two instructions that are not in it."""
    loop = ["LDG.E.128"] * loads + ["LDG.E.CI.128"] + ["HFMA2"] * 64 + ["MOV"] * others + ["BRA"]
    code = [
        Instruction(8 * index, opcode, frozenset(modifiers), "0x8")
        for index, (opcode, *modifiers) in enumerate(line.split(".") for line in ["MOV", *loop, last])
    ]
    return Kernel("gemv Q4_0 1", registers, 0, 0, code)


def faults_of(kernel: Kernel) -> list[str]:
    return [fault for fault in find_faults([kernel]) if fault.startswith(kernel.name)]


class SassReport(unittest.TestCase):
    def test_counts_the_whole_loop(self) -> None:
        self.assertEqual(gemv().per_weight(), 170 / 128)

    def test_refuses_loads_that_the_products_do_not_match(self) -> None:
        self.assertRaises(ValueError, gemv(loads=8).per_weight)

    def test_finds_each_fault(self) -> None:
        self.assertEqual(faults_of(gemv(others=211)), [])
        self.assertEqual(faults_of(gemv(others=213)), ["gemv Q4_0 1 takes 2.21 instructions per weight"])
        self.assertEqual(faults_of(gemv(registers=81)), ["gemv Q4_0 1 has 81 registers"])
        self.assertEqual(faults_of(gemv(last="STL")), ["gemv Q4_0 1 uses local memory"])
        self.assertIn("gemv Q6_K 4 is missing", find_faults([gemv()]))


if __name__ == "__main__":
    unittest.main()
