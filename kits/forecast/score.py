"""Scores a forecast by its mean absolute scaled error (MASE), so that large and small shops count alike."""

import math
import os
import sys

WEEK = 7


def read_numbers(path: str) -> list[float]:
    with open(path) as file:
        return [float(word) for word in file.read().split()]


def main() -> None:
    history = read_numbers(os.environ["THERMITE_INPUT"])
    actual = read_numbers(os.environ["THERMITE_CASE"].removesuffix(".history") + ".actual")
    forecast = read_numbers(os.environ["THERMITE_OUTPUT"])
    if len(forecast) != len(actual) or not all(0 <= value < math.inf for value in forecast):
        sys.exit(f"expected {len(actual)} finite numbers, none negative")

    weekly_changes = [abs(now - before) for before, now in zip(history, history[WEEK:])]
    scale = sum(weekly_changes) / len(weekly_changes)
    errors = [predicted - sold for predicted, sold in zip(forecast, actual)]
    print(f"METRIC mase={sum(map(abs, errors)) / len(errors) / scale}")
    print(f"METRIC bias={abs(sum(errors)) / sum(actual)}")


if __name__ == "__main__":
    main()
