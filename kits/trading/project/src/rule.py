"""Reads each day's closes, and answers with a position in each asset, from -1 (short) to 1 (long)."""

import sys

LOOKBACK = 5


class Rule:
    """Trades one asset."""

    def __init__(self) -> None:
        self.closes: list[float] = []

    def position(self, close: float) -> float:
        self.closes.append(close)
        if len(self.closes) <= LOOKBACK:
            return 0
        return 1 if close > self.closes[-1 - LOOKBACK] else -1


def main() -> None:
    rules: list[Rule] = []
    for line in sys.stdin.buffer:
        closes = [float(word) for word in line.split()]
        rules = rules or [Rule() for _ in closes]
        positions = [rule.position(close) for rule, close in zip(rules, closes)]
        print(" ".join(f"{position:.3f}" for position in positions), flush=True)


if __name__ == "__main__":
    main()
