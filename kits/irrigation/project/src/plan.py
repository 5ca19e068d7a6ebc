"""Reads a farm as JSON, and prints the millimetres to apply: for each field, a list of weeks."""

import json
import sys

from crop_model import volume_m3


def plan(farm: dict) -> list[list[int]]:
    fields, weeks = farm["fields"], len(farm["rain_mm"])
    m3_per_mm = sum(volume_m3(field, 1) for field in fields)
    weekly_m3 = min(farm["pump_m3_a_week"], farm["allocation_m3"] / weeks)
    return [[int(weekly_m3 / m3_per_mm)] * weeks for _ in fields]


if __name__ == "__main__":
    print(json.dumps(plan(json.load(sys.stdin))))
