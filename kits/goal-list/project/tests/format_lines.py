"""Prints the text for the seconds in each line of standard input."""

import sys

sys.path.append("src")
import durations

for line in sys.stdin:
    print(durations.format(int(line)))
