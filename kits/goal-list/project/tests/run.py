"""Runs the tests, and writes JUnit XML to $THERMITE_JUNIT as `pytest --junitxml` would."""

import os
import sys

sys.path.append("src")
import durations


def refuses(text):
    try:
        durations.parse(text)
    except ValueError:
        return True
    return False


SECONDS = int(os.environ.get("THERMITE_SEED", "5025")) % 100_000
TESTS = {
    "SingleUnits.seconds": lambda: durations.parse("45s") == 45,
    "SingleUnits.minutes_and_hours": lambda: (durations.parse("10m"), durations.parse("2h")) == (600, 7200),
    "SingleUnits.nonsense": lambda: refuses("") and refuses("h") and refuses("5x"),
    "Compounds.two_units": lambda: durations.parse("1h30m") == 5400,
    "Compounds.three_units": lambda: durations.parse("2h5m10s") == 7510,
    "Compounds.order": lambda: refuses("30m1h") and refuses("1m1m"),
    "Formatting.shortest": lambda: (durations.format(5400), durations.format(0)) == ("1h30m", "0s"),
    "Formatting.round_trip": lambda: durations.parse(durations.format(SECONDS)) == SECONDS,
}


def passes(test):
    try:
        return test()
    except ValueError:
        return False


results = {name: passes(test) for name, test in TESTS.items()}
with open(os.environ.get("THERMITE_JUNIT", os.devnull), "w") as report:
    report.write("<testsuite>\n")
    for name, passed in results.items():
        group, case = name.split(".")
        report.write(f'<testcase classname="{group}" name="{case}">{"" if passed else "<failure/>"}</testcase>\n')
        print("ok    " if passed else "FAILED", name)
    report.write("</testsuite>\n")
sys.exit(0 if all(results.values()) else 1)
