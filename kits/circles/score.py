"""Checks a packing without any tolerance. Each line has a circle's x, y and radius as decimals, which are read exactly."""

import itertools
import os
import re
import sys
from fractions import Fraction

COUNT = 26
DECIMAL = re.compile(r"\d{1,3}(\.\d{1,40})?(e-\d{1,2})?", re.ASCII)

with open(os.environ["THERMITE_OUTPUT"], encoding="ascii", errors="replace") as output:
    rows = [line.split() for line in output if line.strip()]
if len(rows) != COUNT or not all(len(row) == 3 and all(map(DECIMAL.fullmatch, row)) for row in rows):
    sys.exit(f"expected {COUNT} lines of x, y and a radius, each a decimal without a sign")
circles = {number: tuple(map(Fraction, row)) for number, row in enumerate(rows, 1)}

for number, (x, y, radius) in circles.items():
    if radius > min(x, y, 1 - x, 1 - y):
        sys.exit(f"circle {number} leaves the square")
for (one, (x, y, radius)), (other, (other_x, other_y, other_radius)) in itertools.combinations(circles.items(), 2):
    if (x - other_x) ** 2 + (y - other_y) ** 2 < (radius + other_radius) ** 2:
        sys.exit(f"circles {one} and {other} overlap")
print(f"METRIC radii={float(sum(radius for _, _, radius in circles.values()))!r}")
