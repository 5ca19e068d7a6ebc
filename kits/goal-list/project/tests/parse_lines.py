"""Prints the seconds in each line of standard input, or "refused"."""

import sys

sys.path.append("src")
import durations

for line in sys.stdin:
    try:
        print(durations.parse(line.strip()))
    except ValueError:
        print("refused")
