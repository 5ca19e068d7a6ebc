"""What the benchmarks of the judge share."""

import difflib
import json
import subprocess
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent


def run_thermited(thermited: Path, cache: Path, *words: str, patch: str = "") -> dict[str, Any]:
    command = [str(thermited), *words, "--json", "--cache", str(cache)]
    done = subprocess.run(command, input=patch, capture_output=True, text=True, check=False)
    if done.returncode > 1:
        raise RuntimeError(done.stdout + done.stderr)
    return dict(json.loads(done.stdout))


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*cells: str) -> None:
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))


def as_patch(path: str, old: str, new: str) -> str:
    return "".join(difflib.unified_diff(old.splitlines(True), new.splitlines(True), f"a/{path}", f"b/{path}"))
