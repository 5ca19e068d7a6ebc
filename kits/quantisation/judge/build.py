"""The kit's build and its check.

build.py resolve TENSORS     writes types.txt from mix.txt
build.py size TENSORS        fails if types.txt makes a larger file than the starting one
"""

import sys
from pathlib import Path

from mix import Refusal, format_types, read_tensors, require_fit, resolve


def main(job: str, table: str) -> None:
    tensors = read_tensors(Path(table))
    if job == "resolve":
        Path("types.txt").write_text(format_types(resolve(Path("mix.txt").read_text(errors="replace"), tensors)))
    else:
        types = dict(line.split() for line in Path("types.txt").read_text().splitlines())
        print(f"it fits, with {require_fit(tensors, types):,} bytes to spare")


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except (Refusal, OSError) as failure:
        sys.exit(str(failure))
