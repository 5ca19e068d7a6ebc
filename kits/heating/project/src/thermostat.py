"""Reads the sensors every half hour, and answers with the heat pump's output, from 0 to 1.

A line holds the hours since Monday began, the indoor and outdoor temperatures, the sun's heat in kW and the
price of a kWh. The office must be at 20 to 24 degrees from 8:00 to 18:00 on weekdays, and at 12 to 26
otherwise.
"""

import sys

GAIN_PER_DEGREE = 0.25


def set_point(hour: float) -> float:
    return 21


def output(hour: float, indoor: float, outdoor: float) -> float:
    target = set_point(hour)
    steady_loss = (target - outdoor) / 60
    return min(1, max(0, steady_loss + GAIN_PER_DEGREE * (target - indoor)))


if __name__ == "__main__":
    for line in sys.stdin:
        hour, indoor, outdoor, _sun, _price = map(float, line.split())
        print(f"{output(hour, indoor, outdoor):.3f}", flush=True)
