"""Writes the synthetic shops. It is private so that agents must learn the patterns from the data."""

import math
import random
from pathlib import Path

KIT = Path(__file__).resolve().parent.parent
HISTORY, HORIZON = 182, 28


def daily_sales(rng: random.Random) -> list[int]:
    level = math.log(rng.uniform(60, 400))
    trend = rng.gauss(0, 0.001)
    weekday = [usual + rng.gauss(0, 0.08) for usual in (-0.2, -0.2, -0.1, 0, 0.2, 0.4, -0.1)]
    payday = rng.randrange(28)
    sales = []
    for day in range(HISTORY + HORIZON):
        level += trend + rng.gauss(0, 0.006)
        after_payday = 0.2 * math.exp(-((day - payday) % 28) / 3)
        promotion = 0.5 if rng.random() < 0.03 else 0
        expected = level + weekday[day % 7] + after_payday + promotion
        sales.append(round(rng.lognormvariate(expected, 0.13)))
    return sales


if __name__ == "__main__":
    for shop in range(1, 21):
        sales = [str(sold) for sold in daily_sales(random.Random(shop))]
        folder = KIT / ("cases" if shop <= 10 else "private/held_out")
        folder.mkdir(exist_ok=True)
        (folder / f"shop-{shop:02}.history").write_text(" ".join(sales[:HISTORY]) + "\n")
        (folder / f"shop-{shop:02}.actual").write_text(" ".join(sales[HISTORY:]) + "\n")
