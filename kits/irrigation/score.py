"""Refuses a plan that the farm could not carry out, and grows the crops under any other."""

import json
import os
import sys

from crop_model import margin, volume_m3

MOST_MM_A_WEEK = 60  # More would run off.


def main() -> None:
    with open(os.environ["THERMITE_INPUT"]) as case, open(os.environ["THERMITE_OUTPUT"]) as output:
        farm, plan = json.load(case), json.load(output)
    fields, weeks = farm["fields"], len(farm["rain_mm"])
    if [len(depths) for depths in plan] != [weeks] * len(fields):
        sys.exit(f"expected {len(fields)} lists of {weeks} depths")

    total = 0.0
    for week in range(weeks):
        for field, depths in zip(fields, plan):
            if not 0 <= depths[week] <= MOST_MM_A_WEEK:
                given = f"{field['crop']} gets {depths[week]} mm in week {week + 1}"
                sys.exit(f"{given}, outside 0 to {MOST_MM_A_WEEK}")
        pumped = sum(volume_m3(field, depths[week]) for field, depths in zip(fields, plan))
        if pumped > farm["pump_m3_a_week"]:
            sys.exit(f"week {week + 1} needs {pumped:.0f} m3, more than the pump gives")
        total += pumped
    if total > farm["allocation_m3"]:
        sys.exit(f"the season needs {total:.0f} m3, more than the allocation")

    earned = sum(margin(farm, field, depths) for field, depths in zip(fields, plan))
    print(f"METRIC margin={earned / sum(field['hectares'] for field in fields)}")
    print(f"METRIC water={total}")


if __name__ == "__main__":
    main()
