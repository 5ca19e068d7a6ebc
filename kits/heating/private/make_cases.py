"""Writes the synthetic offices, each with a week of hourly weather."""

import json
import math
import random
from pathlib import Path

KIT = Path(__file__).resolve().parent.parent


def make_site(rng: random.Random) -> dict:
    usual, spell = rng.uniform(-1, 6), 0.0
    clearness = [rng.uniform(0.1, 1) for _ in range(7)]
    outdoor, sun = [], []
    for hour in range(7 * 24):
        spell = 0.98 * spell + rng.gauss(0, 0.4)
        outdoor.append(round(usual + spell + 3 * math.cos(2 * math.pi * (hour - 15) / 24), 1))
        sun.append(round(4 * clearness[hour // 24] * max(0, 1 - ((hour % 24 - 12) / 4) ** 2), 1))
    return {
        "heat_pump_kw": rng.randint(26, 30),
        "air_loss_kw_per_k": round(rng.uniform(0.2, 0.3), 2),
        "fabric_loss_kw_per_k": round(rng.uniform(0.2, 0.3), 2),
        "fabric_kwh_per_k": rng.randint(12, 24),
        "outdoor_c": outdoor,
        "sun_kw": sun,
    }


if __name__ == "__main__":
    for site in range(1, 13):
        path = KIT / ("cases" if site <= 6 else "private/held_out") / f"office-{site:02}.json"
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(make_site(random.Random(site))) + "\n")
