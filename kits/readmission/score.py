"""Compares predicted risks with the outcomes that were hidden."""

import os
import sys


def read_numbers(path: str) -> list[float]:
    with open(path) as file:
        return [float(line) for line in file]


def auroc(risks: list[float], outcomes: list[float]) -> float:
    """The chance that a readmitted patient was ranked above one who was not."""
    readmitted = [risk for risk, outcome in zip(risks, outcomes) if outcome]
    others = [risk for risk, outcome in zip(risks, outcomes) if not outcome]
    wins = sum((high > low) + (high == low) / 2 for high in readmitted for low in others)
    return wins / (len(readmitted) * len(others))


def main() -> None:
    outcomes = read_numbers(os.environ["THERMITE_CASE"].removesuffix(".csv") + ".outcomes")
    risks = read_numbers(os.environ["THERMITE_OUTPUT"])
    if len(risks) != len(outcomes) or not all(0 <= risk <= 1 for risk in risks):
        sys.exit("expected a risk from 0 to 1 for each patient without an outcome")
    print(f"METRIC brier={sum((risk - outcome) ** 2 for risk, outcome in zip(risks, outcomes)) / len(risks)}")
    print(f"METRIC auroc={auroc(risks, outcomes)}")


if __name__ == "__main__":
    main()
