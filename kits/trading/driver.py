"""The backtest. Tomorrow's closes are sent only once today's positions are in."""

import math
import os
import sys

from private.market import daily_closes

COST = 0.0005  # Fees and slippage, as a share of the amount traded.
DAYS_A_YEAR = 252


def ask_positions(closes: list[float]) -> list[float]:
    print(" ".join(f"{close:.4f}" for close in closes), flush=True)
    positions = [float(word) for word in sys.stdin.readline().split()]
    if len(positions) != len(closes) or not all(-1 <= position <= 1 for position in positions):
        sys.exit(f"expected {len(closes)} positions from -1 to 1")
    return positions


def main() -> None:
    days = daily_closes(os.environ["THERMITE_CASE"])
    assets = len(days[0])
    held = [0.0] * assets
    returns = []
    turnover = drawdown = 0.0
    wealth = peak = 1.0
    for today, tomorrow in zip(days, days[1:]):
        # Each asset has an equal share of the capital. Orders fill at today's close.
        wanted = ask_positions(today)
        traded = sum(abs(new - old) for new, old in zip(wanted, held)) / assets
        earned = sum(size * (after / before - 1) for size, before, after in zip(wanted, today, tomorrow))
        returns.append(earned / assets - COST * traded)
        held = wanted
        turnover += traded
        wealth *= 1 + returns[-1]
        peak = max(peak, wealth)
        drawdown = max(drawdown, 1 - wealth / peak)

    mean = sum(returns) / len(returns)
    deviation = math.sqrt(sum((value - mean) ** 2 for value in returns) / (len(returns) - 1))
    sharpe = mean / deviation * math.sqrt(DAYS_A_YEAR) if deviation > 0 else 0
    print(f"METRIC sharpe={sharpe}", file=sys.stderr)
    print(f"METRIC drawdown={100 * drawdown}", file=sys.stderr)
    print(f"METRIC turnover={turnover * DAYS_A_YEAR / len(returns)}", file=sys.stderr)


if __name__ == "__main__":
    main()
