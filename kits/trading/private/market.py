"""Synthetic markets. To trade real history, put a CSV of closes in each case and read it here."""

import math
import random

ASSETS = 5
DAYS = 504


def price_path(rng: random.Random) -> list[float]:
    """A random walk with a slowly wandering drift, and volatility that clusters (GARCH)."""
    usual_variance = rng.uniform(0.006, 0.02) ** 2
    variance, drift, closes = usual_variance, rng.gauss(0, 0.11), [100.0]
    for _ in range(DAYS):
        shock = rng.gauss(0, math.sqrt(variance))
        closes.append(closes[-1] * math.exp(drift * math.sqrt(usual_variance) + shock))
        variance = 0.03 * usual_variance + 0.08 * shock**2 + 0.89 * variance
        drift = 0.993 * drift + rng.gauss(0, 0.013)
    return closes


def daily_closes(case_path: str) -> list[list[float]]:
    """One row a day, one column an asset. The case holds the market's seed."""
    with open(case_path) as case:
        rng = random.Random(int(case.read(), 16))
    return [list(day) for day in zip(*(price_path(rng) for _ in range(ASSETS)))]
