"""FUZZ_TARGET=NAME python fuzzer.py CORPUS [libFuzzer's flags]. scripts/fuzz runs it."""

import json
import os
import random
import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["patterns", "render", "schemas", "judge", "tools"]):
    import targets

ODD_VALUES = (None, True, -1, 0, 256, 2**70, 0.5, "", "#", [], {})


def mutate(data, most, seed):
    """Few changes to the bytes of JSON leave it JSON, so most changes move a part of it, or replace one."""
    if seed % 4 == 0:
        return atheris.Mutate(data, most)
    choose = random.Random(seed).choice
    try:
        holders = [json.loads(data)]
        places = []
        for holder in holders:
            places += [(holder, key) for key in (holder if isinstance(holder, dict) else range(len(holder)))]
            holders += [each for each in (holder.values() if isinstance(holder, dict) else holder) if isinstance(each, (dict, list))]
        (holder, key), (other, other_key) = choose(places), choose(places)
        part = json.loads(json.dumps(other[other_key]))
        if seed % 4 == 1 and isinstance(holder, dict):
            key = str(other_key)
        holder[key] = choose(ODD_VALUES) if seed % 4 == 2 else part
        return json.dumps(holders[0]).encode()[:most]
    except (IndexError, TypeError, ValueError, RecursionError):
        return atheris.Mutate(data, most)


accepts, seeds = targets.TARGETS[os.environ["FUZZ_TARGET"]]
if (corpus := Path(sys.argv[1])).is_dir():
    for number, seed in enumerate(seeds(), 1):
        (corpus / f"seed-{number}").write_bytes(seed)
atheris.Setup(sys.argv, accepts, custom_mutator=mutate)
atheris.Fuzz()
