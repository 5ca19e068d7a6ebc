"""Reads a text, and deals it into parts that are alike, but share nothing."""

import random
import re
from pathlib import Path
from typing import Iterator

from judge.mix import Refusal

PARTS = ("calibration", "screening", "held-out", "confirming")
# About 500 tokens: long enough to make sense, and short enough for each part to get some of every chapter.
BLOCK_CHARACTERS = 2000
# A line this long that comes again, such as a licence's, would put the same text in two parts.
TELLING_CHARACTERS = 40
# A character of Chinese, Japanese or Korean says about as much as three letters.
DENSE = re.compile("[\u3040-\u9fff\uac00-\ud7af]")


def is_telling(line: str) -> bool:
    return len(line) + 2 * len(DENSE.findall(line)) >= TELLING_CHARACTERS


def lines_of(text: str) -> Iterator[str]:
    """In a line that is longer than a block, each sentence counts as a line."""
    for line in text.splitlines(keepends=True):
        yield from re.split(r"(?<=[.!?] )|(?<=[。！？])", line) if len(line) > BLOCK_CHARACTERS else [line]


def decode(content: bytes, path: Path) -> str:
    # UTF-16 without a byte order mark can pass for UTF-8 with a zero after each letter.
    if b"\0" in content:
        raise Refusal(f"{path} is not UTF-8 text, since it has zero bytes; if it is UTF-16, save it as UTF-8")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as failure:
        raise Refusal(f"{path} is not UTF-8, at byte {failure.start}") from None


def deal(text: str, most_characters: int) -> dict[str, str]:
    """Each part is a random sample of the text's blocks, and the same on every run."""
    blocks = [""]
    seen: set[str] = set()
    for line in lines_of(text):
        if line.strip() in seen and is_telling(line.strip()):
            continue
        seen.add(line.strip())
        for start in range(0, len(line), BLOCK_CHARACTERS):
            if len(blocks[-1]) >= BLOCK_CHARACTERS:
                blocks.append("")
            blocks[-1] += line[start : start + BLOCK_CHARACTERS]
    blocks = list(dict.fromkeys(blocks))
    random.Random(0).shuffle(blocks)
    return {part: "".join(blocks[index :: len(PARTS)])[:most_characters] for index, part in enumerate(PARTS)}
