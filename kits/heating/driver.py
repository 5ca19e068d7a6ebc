"""The building: two heat stores, its air and its fabric, joined to each other and to the outdoors."""

import json
import os
import sys

STEP_HOURS = 0.5
SUBSTEPS = 6
AIR_KWH_PER_K = 3.0  # With the furniture.
AIR_TO_FABRIC_KW_PER_K = 2.0
OCCUPANTS_KW = 2.0
OCCUPIED_BOUNDS = (20, 24)
EMPTY_BOUNDS = (12, 26)


def is_occupied(hour: float) -> bool:
    return hour < 5 * 24 and 8 <= hour % 24 < 18


def price(hour: float) -> float:
    if hour % 24 < 7:
        return 0.12
    return 0.40 if 16 <= hour % 24 < 20 else 0.25


def heat_per_electricity(outdoor: float) -> float:
    """45% of Carnot's limit, for water at 45 degrees."""
    return 0.45 * (273 + 45) / (45 - outdoor)


def ask_output(*readings: float) -> float:
    print(" ".join(f"{reading:.2f}" for reading in readings), flush=True)
    answer = sys.stdin.readline().split()
    if len(answer) != 1 or not 0 <= float(answer[0]) <= 1:
        sys.exit("expected one number from 0 to 1")
    return float(answer[0])


def main() -> None:
    with open(os.environ["THERMITE_CASE"]) as case:
        site = json.load(case)
    air, fabric = 19.0, 17.0
    cost = electricity = discomfort = 0.0
    hours = STEP_HOURS / SUBSTEPS
    for step in range(round(len(site["outdoor_c"]) / STEP_HOURS)):
        hour = step * STEP_HOURS
        outdoor, sun = site["outdoor_c"][int(hour)], site["sun_kw"][int(hour)]
        heat = site["heat_pump_kw"] * ask_output(hour, air, outdoor, sun, price(hour))
        used = heat / heat_per_electricity(outdoor) * STEP_HOURS
        electricity += used
        cost += used * price(hour)

        gains = heat + sun + (OCCUPANTS_KW if is_occupied(hour) else 0)
        low, high = OCCUPIED_BOUNDS if is_occupied(hour) else EMPTY_BOUNDS
        for _ in range(SUBSTEPS):
            stored = AIR_TO_FABRIC_KW_PER_K * (air - fabric)
            air += hours * (gains - stored - site["air_loss_kw_per_k"] * (air - outdoor)) / AIR_KWH_PER_K
            leaked = site["fabric_loss_kw_per_k"] * (fabric - outdoor)
            fabric += hours * (stored - leaked) / site["fabric_kwh_per_k"]
            discomfort += hours * max(0, low - air, air - high)

    for name, value in (("cost", cost), ("discomfort", discomfort), ("electricity", electricity)):
        print(f"METRIC {name}={value}", file=sys.stderr)


if __name__ == "__main__":
    main()
