"""Writes the synthetic records: stand-ins that agents may read, and hospitals that play the real ones."""

import math
import random
from pathlib import Path

KIT = Path(__file__).resolve().parent.parent
HEADER = "age,earlier_admissions,days_in_hospital,sodium,creatinine,haemoglobin,readmitted"


def make_records(rng: random.Random) -> list[str]:
    usual_age, usual_log_odds = rng.uniform(64, 76), rng.uniform(-2.8, -2.2)
    records = []
    for _ in range(300):
        frailty = rng.gauss(0, 1)
        age = min(99, round(rng.gauss(usual_age + 4 * frailty, 10)))
        admissions = int(rng.expovariate(0.7) * math.exp(0.2 * frailty))
        days = 1 + int(rng.lognormvariate(1.3 + 0.2 * frailty, 0.5))
        sodium = round(rng.gauss(139, 4))
        creatinine = round(rng.lognormvariate(0.1 + 0.1 * frailty, 0.35), 1)
        haemoglobin = round(rng.gauss(12.5 - 0.5 * frailty, 1.6))
        log_odds = usual_log_odds + 0.02 * (age - 70) + 0.04 * days + 0.55 * min(admissions, 5)
        log_odds += 0.025 * (sodium - 140) ** 2 + 2 * math.log(creatinine) - 0.3 * (haemoglobin - 12.5)
        readmitted = int(rng.random() < 1 / (1 + math.exp(-log_odds)))
        records.append(f"{age},{admissions},{days},{sodium},{creatinine},{haemoglobin},{readmitted}")
    return records


if __name__ == "__main__":
    for site in range(1, 13):
        stem = "cases/stand-in" if site <= 6 else "private/hospitals/hospital"
        path = KIT / f"{stem}-{site:02}.csv"
        path.parent.mkdir(exist_ok=True)
        records = make_records(random.Random(site))
        earlier, later = records[:150], records[150:]
        path.write_text("\n".join([HEADER, *earlier, *(record[:-1] for record in later)]) + "\n")
        path.with_suffix(".outcomes").write_text("".join(record[-1] + "\n" for record in later))
