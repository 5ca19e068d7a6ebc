#!/usr/bin/env python3
"""Gives one scripted proposer and the same time to Thermite, OpenEvolve and "keep if better". Prints tables of docs/figures.md.

Needs PyPI, and a machine that is otherwise idle. Thermite locks its CPU, so more runs at once than there are CPUs need root.
"""

import argparse
import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from search_tasks import NOISE, RUN, START, TASKS, Proposer, time_run
from verdicts import ROOT, print_header, print_row

OPENEVOLVE = "openevolve==0.4.1"
KIT = f"""name = "search"
[source]
repo = "project"
editable = ["program.txt"]
[measure]
generate = "echo $THERMITE_SEED"
run = "sh $KIT/run.sh program.txt {NOISE}; cat"
budget = "3s"
[[metric]]
name = "time"
from = "wall"
role = "goal"
"""
EVALUATOR = """import json, sys, time
sys.path.insert(0, {bench!r})
from search_tasks import time_run

def evaluate(path):
    seconds = time_run(path)
    with open({log!r}, "a") as log:
        log.write(json.dumps([time.time(), seconds, open(path).read()]) + "\\n")
    return {{"combined_score": 0.025 / seconds}}
"""


@dataclass
class Outcome:
    program: str
    claimed: float
    proposals: int
    interval: tuple[float, float] | None = None
    true: float = 0


def keep_if_better(runs: int, proposer: Proposer, folder: Path, seconds: float) -> Outcome:
    def evaluate(program: str) -> float:
        (folder / "program.txt").write_text(program)
        return statistics.mean(time_run(str(folder / "program.txt")) for _ in range(runs))

    end = time.time() + seconds
    best, first = START, evaluate(START)
    best_seconds = first
    while True:
        program = proposer.propose(best)
        measured = evaluate(program)
        if time.time() > end:
            return Outcome(best, 1 - best_seconds / first, proposer.proposals)
        if measured < best_seconds:
            best, best_seconds = program, measured


def open_evolve(python: Path, proposer: Proposer, folder: Path, seconds: float) -> Outcome:
    """With its own defaults, but for whole programs in place of diffs, and two requests at once. Its start-up is free."""
    log = folder / "evaluations"
    (folder / "program.txt").write_text(START)
    (folder / "evaluator.py").write_text(EVALUATOR.format(bench=str(Path(__file__).resolve().parent), log=str(log)))
    model = {"api_base": f"http://127.0.0.1:{proposer.server_port}/v1", "api_key": "none", "models": [{"name": "scripted"}]}
    settings = {"llm": model, "language": "text", "file_suffix": ".txt", "diff_based_evolution": False, "random_seed": proposer.seed}
    settings["evaluator"] = {"parallel_evaluations": 2, "cascade_evaluation": False}
    (folder / "config.yaml").write_text(json.dumps(settings))
    command = [str(python.parent / "openevolve-run"), "program.txt", "evaluator.py", "--config", "config.yaml"]
    with (folder / "log").open("w") as said:
        process = subprocess.Popen(command, cwd=folder, env={"PATH": os.defpath}, stdout=said, stderr=said, start_new_session=True)
    try:
        if not proposer.was_asked.wait(300):
            raise RuntimeError((folder / "log").read_text())
        time.sleep(seconds)
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    evaluations = [json.loads(line) for line in log.read_text().splitlines()]
    _, best_seconds, best = min(evaluations, key=lambda each: each[1])
    return Outcome(best, 1 - best_seconds / evaluations[0][1], proposer.proposals)


def thermite(thermited: Path, proposer: Proposer, folder: Path, seconds: float) -> Outcome:
    """With its own defaults and two lanes. Its time includes its first look at the baseline."""
    (folder / "kit/project").mkdir(parents=True)
    for name, text in {"kit.toml": KIT, "run.sh": RUN, "project/program.txt": START}.items():
        (folder / "kit" / name).write_text(text)
    cpus = sorted(os.sched_getaffinity(0))
    cpu = cpus[proposer.seed % len(cpus)]
    command = [str(thermited), "serve", "--data", str(folder / "data"), "--listen", "127.0.0.1:0", "--cpus", str(cpu)]
    if os.geteuid() == 0:
        own_lock = f'mount -t tmpfs none /sys/devices/system/cpu/cpu{cpu} && exec "$@"'
        command = ["unshare", "--mount", "sh", "-c", own_lock, "sh", *command]

    def call(method: str, path: str, **arguments: object) -> Any:
        url, token = ((folder / "data" / name).read_text().strip() for name in ("daemon.url", "owner.token"))
        body = json.dumps(arguments).encode() if method != "GET" else None
        request = urllib.request.Request(f"{url}/api/v1/{path}", body, {"Authorization": f"Bearer {token}"}, method=method)
        with urllib.request.urlopen(request) as answer:
            return json.load(answer)

    with (folder / "log").open("w") as said:
        daemon = subprocess.Popen(command, stdout=said, stderr=said)
    try:
        while "listening on" not in (folder / "log").read_text() or not (folder / "data/daemon.url").exists():
            time.sleep(0.1)
        end = time.time() + seconds
        call("POST", "campaigns", kit=str(folder / "kit"))
        host = f"127.0.0.1:{proposer.server_port}"
        ask = f"curl -fsS --data-binary @program.txt http://{host}/plain -o /tmp/next && cp /tmp/next program.txt"
        for _ in range(2):
            call("POST", "campaigns/1/lanes", command=ask, hosts=host)
        time.sleep(end - time.time())
        # Stopping ends what is being judged. The campaign then runs on only to measure its champion, which is its claim.
        call("POST", "campaigns/1/stop")
        proposals = proposer.proposals
        for lane in (1, 2):
            call("DELETE", f"lanes/{lane}")
        call("PATCH", "campaigns/1", max_combined=0)
        call("POST", "campaigns/1/resume")
        while (standing := call("GET", "campaigns/1/standing"))["wins_since"] > 0:
            time.sleep(0.5)
        program = call("GET", "campaigns/1/files?path=program.txt")["text"]
    finally:
        daemon.terminate()
        daemon.wait()
    metric = standing["metrics"][0] if standing["metrics"] else {"gain": 0, "low": 0, "high": 0}
    return Outcome(program, metric["gain"], proposals, (metric["low"], metric["high"]))


def true_gain(program: str, folder: Path) -> float:
    """Afresh, beside the baseline, and without the noise that a run draws."""
    if program == START:
        return 0
    (folder / "final.txt").write_text(program)
    (folder / "start.txt").write_text(START)
    return 1 - statistics.median(time_run(str(folder / "final.txt"), 0) / time_run(str(folder / "start.txt"), 0) for _ in range(15))


def report(outcomes: dict[tuple[str, str, int], Outcome]) -> None:
    print_header("Task", "System", "Proposals", "Claimed gain", "True gain", "True gain by seed")
    for task, system in sorted({key[:2] for key in outcomes}):
        runs = [outcome for key, outcome in outcomes.items() if key[:2] == (task, system)]
        means = [statistics.mean(getattr(run, figure) for run in runs) for figure in ("proposals", "claimed", "true")]
        print_row(task, system, f"{means[0]:.0f}", f"{means[1]:.1%}", f"{means[2]:.1%}", " ".join(f"{100 * run.true:.1f}" for run in runs))
    print_header("Task", "Seed", "Thermite's interval", "True gain", "Within it")
    for (task, _, seed), run in outcomes.items():
        if run.interval:
            low, high = run.interval
            print_row(task, seed, f"{low:.1%} to {high:.1%}", f"{run.true:.1%}", "yes" if low <= run.true <= high else "no")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--thermited", type=Path, default=ROOT / "build/thermited")
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--seeds", type=int, nargs="+", default=[6, 7, 8, 9, 10])
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--at-once", type=int, default=5 if os.geteuid() == 0 else 1, help="runs of Thermite")
    parser.add_argument("--without-peers", action="store_true")
    parser.add_argument("--keep", type=Path, help="a new folder in which each run's files stay")
    options = parser.parse_args()
    outcomes: dict[tuple[str, str, int], Outcome] = {}
    with tempfile.TemporaryDirectory() as temporary:
        scratch = (options.keep or Path(temporary)).resolve()

        def run_all(systems: dict[str, Callable[[Proposer, Path, float], Outcome]], at_once: int, apart: float = 0) -> None:
            def run(key: tuple[str, str, int]) -> Outcome:
                folder = scratch / "-".join(map(str, key)).replace(" ", "-")
                folder.mkdir(parents=True)
                # Runs that start together would disturb each other's first measurement, and then every later one.
                time.sleep(apart * keys.index(key))
                return systems[key[1]](Proposer(TASKS[key[0]], key[2]), folder, options.seconds)

            keys = [(task, system, seed) for system in systems for task in options.tasks for seed in options.seeds]
            with ThreadPoolExecutor(at_once) as pool:
                outcomes.update(zip(keys, pool.map(run, keys)))

        run_all({"Thermite": partial(thermite, options.thermited.resolve())}, options.at_once)
        if not options.without_peers:
            python = ROOT / "build/tools/openevolve/bin/python"
            if not (python.parent / "openevolve-run").exists():
                subprocess.run([sys.executable, "-m", "venv", python.parent.parent], check=True)
                subprocess.run([python, "-m", "pip", "install", "--quiet", OPENEVOLVE], check=True)
            run_all({"OpenEvolve": partial(open_evolve, python)}, 15, 2.13)
            keeping = {"keep if better": partial(keep_if_better, 1), "keep if the mean of 10 is better": partial(keep_if_better, 10)}
            run_all(keeping, 30, 0.33)
        for outcome in outcomes.values():
            outcome.true = true_gain(outcome.program, scratch)
    report(outcomes)


if __name__ == "__main__":
    main()
