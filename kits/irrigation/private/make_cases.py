"""Writes the synthetic farms, each with the weather of the season that it plans for."""

import json
import math
import random
from pathlib import Path

KIT = Path(__file__).resolve().parent.parent
WEEKS = 16
# The value of a full harvest a hectare; then, for each of four stages, water use and sensitivity to thirst.
CROPS = {
    "maize": (2400, [0.4, 0.9, 1.2, 0.7], [0.1, 0.3, 0.9, 0.2]),
    "tomato": (7000, [0.6, 0.9, 1.15, 0.8], [0.2, 0.6, 0.6, 0.2]),
    "sorghum": (1200, [0.35, 0.75, 1.05, 0.6], [0.1, 0.2, 0.4, 0.1]),
    "beans": (3000, [0.45, 1.1, 1.0, 0.4], [0.1, 0.7, 0.5, 0.1]),
}


def make_farm(rng: random.Random) -> dict:
    fields = [
        {
            "crop": crop,
            "hectares": rng.randint(4, 12),
            "soil_capacity_mm": rng.randint(80, 150),
            "value_per_hectare": round(value * rng.uniform(0.8, 1.2)),
            "crop_coefficient": coefficients,
            "sensitivity": sensitivity,
        }
        for crop, (value, coefficients, sensitivity) in CROPS.items()
    ]
    hectares = sum(field["hectares"] for field in fields)
    return {
        "allocation_m3": hectares * rng.randint(2200, 3000),
        "pump_m3_a_week": hectares * rng.randint(280, 360),
        "price_per_m3": 0.08,
        "reference_et_mm": [
            round(rng.gauss(34, 3) + 14 * math.sin(math.pi * week / WEEKS)) for week in range(WEEKS)
        ],
        "rain_mm": [round(rng.expovariate(1 / 14)) if rng.random() < 0.3 else 0 for _ in range(WEEKS)],
        "fields": fields,
    }


if __name__ == "__main__":
    for farm in range(1, 13):
        path = KIT / ("cases" if farm <= 6 else "private/held_out") / f"farm-{farm:02}.json"
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(make_farm(random.Random(farm))) + "\n")
