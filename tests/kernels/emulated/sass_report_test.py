"""The SASS report counts as it says, and its check can fail."""

import unittest

from sass_report import Instruction, Kernel, find_faults


def gemv(loads: int = 4, others: int = 99, registers: int = 128, last: str = "EXIT") -> Kernel:
    """A loop over 128 weights, between two instructions that are not in it."""
    loop = ["LDG.E.128"] * loads + ["LDG.E.CI.128"] + ["HFMA2"] * 64 + ["MOV"] * others + ["IADD32I", "BRA"]
    code = [
        Instruction(8 * index, opcode, frozenset(modifiers), "R1, -0x1f03" if opcode == "IADD32I" else "0x8")
        for index, (opcode, *modifiers) in enumerate(line.split(".") for line in ["MOV", *loop, last])
    ]
    return Kernel("gemv 1", registers, 0, 0, code)


def faults_of(kernel: Kernel) -> list[str]:
    return [fault for fault in find_faults([kernel]) if not fault.endswith("is missing")]


class SassReport(unittest.TestCase):
    def test_counts_the_whole_loop(self) -> None:
        self.assertEqual(gemv().per_weight(), {"gemv Q4_0 1": 170 / 128})

    def test_refuses_loads_that_the_products_do_not_match(self) -> None:
        self.assertRaises(ValueError, gemv(loads=8).per_weight)

    def test_finds_each_fault(self) -> None:
        self.assertEqual(faults_of(gemv(others=210)), [])
        self.assertEqual(faults_of(gemv(others=212)), ["gemv Q4_0 1 takes 2.21 instructions per weight"])
        self.assertEqual(faults_of(gemv(registers=129)), ["gemv 1 has 129 registers"])
        self.assertEqual(faults_of(gemv(last="STL")), ["gemv 1 uses local memory"])
        self.assertIn("gemv Q6_K 4 is missing", find_faults([gemv()]))


if __name__ == "__main__":
    unittest.main()
