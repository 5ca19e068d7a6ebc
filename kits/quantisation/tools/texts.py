"""Deals one text into parts that are alike, but share nothing."""

import random

PARTS = ("calibration", "screening", "held-out", "confirming")
# About 500 tokens: long enough to make sense, and short enough for each part to get some of every chapter.
BLOCK_CHARACTERS = 2000
# A line this long that comes again, such as a licence's, would put the same text in two parts.
TELLING_CHARACTERS = 40


def deal(text: str, most_characters: int) -> dict[str, str]:
    """Each part is a random sample of the text's blocks, and the same on every run."""
    blocks = [""]
    seen: set[str] = set()
    for line in text.splitlines(keepends=True):
        if len(line.strip()) >= TELLING_CHARACTERS and line.strip() in seen:
            continue
        seen.add(line.strip())
        for start in range(0, len(line), BLOCK_CHARACTERS):
            if len(blocks[-1]) >= BLOCK_CHARACTERS:
                blocks.append("")
            blocks[-1] += line[start : start + BLOCK_CHARACTERS]
    blocks = list(dict.fromkeys(blocks))
    random.Random(0).shuffle(blocks)
    return {part: "".join(blocks[index :: len(PARTS)])[:most_characters] for index, part in enumerate(PARTS)}
