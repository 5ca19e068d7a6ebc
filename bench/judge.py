#!/usr/bin/env python3
"""Judges no-ops and known gains on two quick workloads, beside two common ways to decide and another release.

Prints the tables of docs/figures.md. Needs hyperfine, and a machine that is otherwise idle.
"""

import argparse
import contextlib
import json
import math
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from verdicts import ROOT, as_patch, print_header, print_row, run_thermited
from workloads import COMMAND, SOURCE, WORKER, Workload, with_no_op

HYPERFINE_RUNS = 15
# hyperfine times whole commands, so a worker gets this many requests in each run.
REQUESTS_PER_RUN = 10

# Bursts of copying through memory, at random, on whichever core the kernel picks.
NEIGHBOUR = """
import random, time
block = bytearray(32 << 20)
while True:
    until = time.monotonic() + random.expovariate(1 / 0.05)
    while time.monotonic() < until:
        bytes(block)
    time.sleep(random.expovariate(1 / 0.05))
"""


@dataclass(frozen=True)
class Outcome:
    judgement: dict[str, Any]
    attempt_overhead: float
    sample_overhead: float
    one_run_keeps: bool
    hyperfine_mean_keeps: bool
    hyperfine_spread_keeps: bool
    hyperfine_seconds: float
    released: dict[str, Any]


@contextlib.contextmanager
def neighbours(count: int) -> Iterator[None]:
    processes = [subprocess.Popen([sys.executable, "-c", NEIGHBOUR]) for _ in range(count)]
    try:
        yield
    finally:
        for process in processes:
            process.kill()
            process.wait()


class Bench:
    """One kit, with its baseline also built outside the judge for the peers."""

    def __init__(self, thermited: Path, released: Path | None, workload: Workload, folder: Path, budget: str) -> None:
        self.thermited = thermited
        self.released = released
        self.folder = folder
        self.kit = workload.write_kit(folder / "kit", budget)
        self.source = (self.kit / "project" / SOURCE).read_text()
        self.build("a", self.source)
        subprocess.run(["cc", "-O2", self.kit / "generate.c", "-o", folder / "generate"], check=True)
        one = subprocess.run([folder / "generate"], env={"THERMITE_SEED": "1"}, capture_output=True, check=True).stdout
        (folder / "input").write_bytes((b"%d\n" % len(one) + one) * REQUESTS_PER_RUN if workload.is_worker else one)
        run_thermited(thermited, folder / "cache", "kit", "check", str(self.kit), "--for", "0.1s")

    def build(self, side: str, source: str) -> None:
        shutil.copytree(self.kit / "project", self.folder / side, dirs_exist_ok=True)
        (self.folder / side / SOURCE).write_text(source)
        environment = {**os.environ, "CPATH": str(ROOT / "include")}
        subprocess.run(["make", "-sB"], cwd=self.folder / side, env=environment, check=True)

    def time_once(self, side: str) -> float:
        with (self.folder / "input").open("rb") as stream:
            start = time.perf_counter()
            subprocess.run([self.folder / side / "worker"], stdin=stream, stdout=subprocess.DEVNULL, check=True)
            return time.perf_counter() - start

    def hyperfine(self) -> tuple[bool, bool, float]:
        """Whether b has the lower mean, and whether it leads by more than the ± that hyperfine prints."""
        start = time.perf_counter()
        options = ["--warmup", "2", "--runs", str(HYPERFINE_RUNS), "--export-json", "times.json"]
        commands = ["a/worker < input", "b/worker < input"]
        subprocess.run(["hyperfine", *options, *commands], cwd=self.folder, capture_output=True, check=True)
        a, b = json.loads((self.folder / "times.json").read_text())["results"]
        ratio = a["mean"] / b["mean"]
        spread = ratio * math.hypot(a["stddev"] / a["mean"], b["stddev"] / b["mean"])
        return ratio > 1, ratio - spread > 1, time.perf_counter() - start

    def judge(self, source: str) -> Outcome:
        patch = as_patch(SOURCE, self.source, source)
        words = ("judge", "--kit", str(self.kit), "--patch", "-", "--evidence")
        released = self.released and run_thermited(self.released, self.folder / "released-cache", *words, patch=patch)
        start = time.perf_counter()
        judgement = run_thermited(self.thermited, self.folder / "cache", *words, patch=patch)
        elapsed = time.perf_counter() - start
        if not judgement["metrics"]:
            raise RuntimeError(f"the change was not measured: {judgement['reason']}")
        measuring = judgement["measuring_seconds"]
        self.build("b", source)
        return Outcome(
            judgement,
            elapsed - measuring - judgement["building_seconds"],
            (measuring - judgement["running_seconds"]) / len(judgement["samples"]),
            self.time_once("a") > self.time_once("b"),
            *self.hyperfine(),
            released or {},
        )


def kept(outcomes: list[Outcome]) -> list[str]:
    columns = [
        [outcome.judgement["verdict"] == "promoted" for outcome in outcomes],
        [outcome.one_run_keeps for outcome in outcomes],
        [outcome.hyperfine_mean_keeps for outcome in outcomes],
        [outcome.hyperfine_spread_keeps for outcome in outcomes],
    ]
    return [f"{sum(column)} of {len(column)}" for column in columns]


def report(results: dict[tuple[str, Workload, str], list[Outcome]]) -> None:
    rules = ("Thermite keeps", "one run keeps", "hyperfine: lower mean", "hyperfine: beyond its ±")
    print_header("no-ops", "machine", *rules, "Thermite's verdicts")
    for (change, workload, machine), outcomes in results.items():
        if change == "no-op":
            verdicts = Counter(outcome.judgement["verdict"] for outcome in outcomes).most_common()
            print_row(workload.name.split(",")[0], machine, *kept(outcomes), ", ".join(f"{n} {v}" for v, n in verdicts))

    gains = {key[1:]: outcomes for key, outcomes in results.items() if key[0] == "gain"}
    print_header("gains", "machine", *rules, "run time", "gain reported", "measuring", "hyperfine's time")
    for (workload, machine), outcomes in gains.items():
        goals = [outcome.judgement["metrics"][0] for outcome in outcomes]
        print_row(
            workload.name,
            machine,
            *kept(outcomes),
            f"{1000 * statistics.median(goal['champion'] for goal in goals):.1f} ms",
            f"{statistics.median(goal['gain'] for goal in goals):.2%}",
            f"{statistics.median(outcome.judgement['measuring_seconds'] for outcome in outcomes):.1f} s",
            f"{statistics.median(outcome.hyperfine_seconds for outcome in outcomes):.1f} s",
        )

    print_header("overhead", "machine", "per attempt", "per sample")
    for (workload, machine), outcomes in gains.items():
        print_row(
            workload.name.split(",")[0],
            machine,
            f"{1000 * statistics.median(outcome.attempt_overhead for outcome in outcomes):.0f} ms",
            f"{1000 * statistics.median(outcome.sample_overhead for outcome in outcomes):.2f} ms",
        )


def report_against_release(results: dict[tuple[str, Workload, str], list[Outcome]]) -> None:
    print_header("measuring time", "machine", "change", "attempts", "the release keeps", "its mean", "now, mean", "ratio")
    for (change, workload, machine), outcomes in results.items():
        then = statistics.mean(outcome.released["measuring_seconds"] for outcome in outcomes)
        now = statistics.mean(outcome.judgement["measuring_seconds"] for outcome in outcomes)
        print_row(workload.name.split(",")[0], machine, change, len(outcomes), sum(outcome.released["verdict"] == "promoted" for outcome in outcomes), f"{then:.1f} s", f"{now:.1f} s", f"{now / then:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--thermited", type=Path, default=ROOT / "build/thermited")
    parser.add_argument("--released", type=Path, help="another build, which judges each change first")
    parser.add_argument("--no-ops", type=int, default=40, help="in all, over both kits and both machines")
    parser.add_argument("--gains", type=int, default=10, help="for each kit and machine")
    parser.add_argument("--no-op-budget", default="5s")
    parser.add_argument("--gain-budget", default="30s")
    parser.add_argument("--quiet-only", action="store_true", help="leave out the runs beside a neighbour")
    options = parser.parse_args()

    rng = random.Random(1)
    machines = {"quiet": 0} if options.quiet_only else {"quiet": 0, "neighbour": os.cpu_count() or 1}
    changes = {"gain": (options.gains, options.gain_budget), "no-op": (options.no_ops // (2 * len(machines)), options.no_op_budget)}
    results: dict[tuple[str, Workload, str], list[Outcome]] = {}
    for change, (count, budget) in changes.items():
        for workload in (WORKER, COMMAND) if count > 0 else ():
            with tempfile.TemporaryDirectory() as folder:
                bench = Bench(options.thermited, options.released, workload, Path(folder), budget)
                for machine, neighbour_count in machines.items():
                    outcomes = results.setdefault((change, workload, machine), [])
                    with neighbours(neighbour_count):
                        while len(outcomes) < count:
                            source = workload.with_gain(bench.source) if change == "gain" else with_no_op(bench.source, rng)
                            outcomes.append(bench.judge(source))
                            last = outcomes[-1].judgement
                            print(change, machine, f"{last['measuring_seconds']:.1f} s", last["verdict"], last["reason"], file=sys.stderr)
    report(results)
    if options.released:
        report_against_release(results)


if __name__ == "__main__":
    main()
