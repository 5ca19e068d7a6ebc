"""Reads a CSV of patients, learns from those with an outcome, and prints a risk for each of the others."""

import math
import sys

ROUNDS = 25
RIDGE = 2.0


def features(patient: dict[str, float]) -> list[float]:
    """Centred on a typical patient, and scaled to a spread of about one."""
    return [
        1,
        (patient["age"] - 70) / 12,
        (patient["days_in_hospital"] - 5) / 3,
    ]


def risk(weights: list[float], row: list[float]) -> float:
    return 1 / (1 + math.exp(-sum(weight * value for weight, value in zip(weights, row))))


def fit(rows: list[list[float]], outcomes: list[float]) -> list[float]:
    """Ridge logistic regression, by gradient descent."""
    weights = [0.0] * len(rows[0])
    rate = 2 / (len(rows) + 2 * RIDGE)
    for _ in range(ROUNDS):
        errors = [risk(weights, row) - outcome for row, outcome in zip(rows, outcomes)]
        for i, column in enumerate(zip(*rows)):
            slope = sum(error * value for error, value in zip(errors, column))
            weights[i] -= rate * (slope + RIDGE * weights[i])
    return weights


def main() -> None:
    header, *lines = sys.stdin.read().splitlines()
    names = header.split(",")
    patients = [{name: float(cell) for name, cell in zip(names, line.split(",")) if cell} for line in lines]
    known = [patient for patient in patients if "readmitted" in patient]
    weights = fit([features(patient) for patient in known], [patient["readmitted"] for patient in known])
    for patient in patients:
        if "readmitted" not in patient:
            print(f"{risk(weights, features(patient)):.4f}")


if __name__ == "__main__":
    main()
