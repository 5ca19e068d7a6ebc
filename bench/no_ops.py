#!/usr/bin/env python3
"""Judges dead code and moved functions in six programs, with layouts drawn at random and without.

Then it judges a true gain of 2% in Lua. Prints the tables of docs/figures.md. Needs Debian's mirror.
"""

import argparse
import os
import queue
import random
import statistics
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from debian_sources import fetch_sources
from programs import PROGRAMS, Program, lua, with_dead_code, with_moved_function
from verdicts import ROOT, as_patch, print_header, print_row, run_thermited

Judgement = dict[str, Any]

# One more step after 48 is 2% of a run, with the time that starting takes.
GAIN_STEPS = 48
SCRIPT_ENDS = "  if (args & has_i)  /* -i option? */\n"
SPARE_STEP = '  lua_getglobal(L, "step");\n  lua_call(L, 0, 0);\n'


def judge(thermited: Path, kit: Path, patch: str, *more: str) -> Judgement:
    judgement = run_thermited(thermited, kit.parent / "cache", "judge", "--kit", str(kit), "--patch", "-", *more, patch=patch)
    print(kit.parent.name, kit.name, f"{judgement['seconds']:.1f} s", judgement["verdict"], judgement["reason"], file=sys.stderr)
    return judgement


def judge_no_ops(options: argparse.Namespace, program: Program, folder: Path, cpu: int) -> list[tuple[Judgement, Judgement]]:
    """Each edit with layouts, and then without."""
    drawn = program.write_kit(folder / "drawn", options.downloads, options.budget)
    fixed = program.write_kit(folder / "fixed", options.downloads, options.budget, layouts=False)
    rng = random.Random(program.name)
    results: list[tuple[Judgement, Judgement]] = []
    while len(results) < options.no_ops // len(PROGRAMS):
        path = rng.choice(program.hot)
        source = (drawn / "project" / path).read_text()
        edit = with_moved_function if len(results) % 3 == 2 and rng.random() < 0.8 else with_dead_code
        patch = as_patch(path, source, edit(source, rng))
        first = judge(options.thermited, drawn, patch, "--cpus", str(cpu))
        # An edit that breaks the build, or that the compiler undoes, is no test.
        if first["verdict"] in ("build_failed", "unchanged"):
            continue
        if first["layouts"] < 2:
            raise RuntimeError(f"its layouts were not varied: {first['reason']} {first['layout_note']}")
        first["is_moved"] = edit is with_moved_function
        results.append((first, judge(options.thermited, fixed, patch, "--cpus", str(cpu))))
    return results


def count(judgements: list[Judgement]) -> list[int]:
    verdicts = Counter(judgement["verdict"] for judgement in judgements)
    known = [verdicts.pop("promoted", 0) + verdicts.pop("needs_review", 0)]
    known += [verdicts.pop(name, 0) for name in ("slower", "no_gain", "inconclusive")]
    if verdicts:
        raise RuntimeError(f"no-ops were judged {verdicts}")
    return known


def report_no_ops(results: dict[str, list[tuple[Judgement, Judgement]]]) -> None:
    print_header("program", "no-ops", "of them moved functions", "won", "slower", "no_gain", "inconclusive", "won, layouts off", "slower, layouts off", "largest change, layouts off")
    for name, pairs in {**results, "all": [pair for pairs in results.values() for pair in pairs]}.items():
        drawn, fixed = map(list, zip(*pairs))
        largest = max((judgement["metrics"][0]["gain"] for judgement in fixed), key=abs)
        print_row(name, len(pairs), sum(judgement["is_moved"] for judgement in drawn), *count(drawn), *count(fixed)[:2], f"{largest:+.1%}")


def judge_gain(options: argparse.Namespace, folder: Path) -> None:
    kit = lua(GAIN_STEPS, ("lua.c",)).write_kit(folder / "gain", options.downloads, "2m")
    main = kit / "project/lua.c"
    original = main.read_text()
    main.write_text(original.replace(SCRIPT_ENDS, SPARE_STEP + SCRIPT_ENDS))
    judgements = [judge(options.thermited, kit, as_patch("lua.c", main.read_text(), original)) for _ in range(options.gains)]
    print_header("true gain", "promoted", "gain reported", "layouts", "measuring")
    print_row(
        "Lua, 2%",
        f"{sum(judgement['verdict'] == 'promoted' for judgement in judgements)} of {len(judgements)}",
        f"{statistics.median(judgement['metrics'][0]['gain'] for judgement in judgements):.2%}",
        f"{statistics.median(judgement['layouts'] for judgement in judgements):.0f}",
        f"{statistics.median(judgement['measuring_seconds'] for judgement in judgements):.1f} s",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--thermited", type=Path, default=ROOT / "build/thermited")
    parser.add_argument("--downloads", type=Path, default=ROOT / "build/debian-sources")
    parser.add_argument("--no-ops", type=int, default=300, help="in all")
    parser.add_argument("--budget", default="5s", help="for each no-op")
    parser.add_argument("--gains", type=int, default=20)
    options = parser.parse_args()

    # Each CPU judges one program at a time, so the programs are each other's noisy neighbours.
    cpus: queue.Queue[int] = queue.Queue()
    for cpu in os.sched_getaffinity(0):
        cpus.put(cpu)
    fetch_sources([program.package for program in PROGRAMS if program.package], options.downloads)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        folder.chmod(0o755)

        def on_a_free_cpu(program: Program) -> list[tuple[Judgement, Judgement]]:
            cpu = cpus.get()
            try:
                return judge_no_ops(options, program, folder / program.name, cpu)
            finally:
                cpus.put(cpu)

        if options.no_ops > 0:
            with ThreadPoolExecutor(cpus.qsize()) as pool:
                report_no_ops(dict(zip((program.name for program in PROGRAMS), pool.map(on_a_free_cpu, PROGRAMS))))
        if options.gains > 0:
            judge_gain(options, folder / "Lua")


if __name__ == "__main__":
    main()
