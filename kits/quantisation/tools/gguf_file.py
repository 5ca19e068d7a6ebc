"""Reads a GGUF file's table of tensors, and cuts the file into pieces that llama.cpp loads as one split model."""

import math
import re
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Iterator

from judge.mix import Refusal

ALIGNMENT = 32  # llama-quantize writes no other.
U16, I32, STRING, ARRAY = 2, 5, 8, 9
VALUE_BYTES = {0: 1, 1: 1, 2: 2, 3: 2, 4: 4, 5: 4, 6: 4, 7: 1, 10: 8, 11: 8, 12: 8}


@dataclass
class Stored:
    name: str
    shape: tuple[int, ...]
    type: int
    offset: int
    size: int = 0  # With its padding.

    @property
    def weights(self) -> int:
        return math.prod(self.shape)


def pack_text(text: str) -> bytes:
    return struct.pack("<Q", len(text.encode())) + text.encode()


class GgufFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.size = path.stat().st_size
        with path.open("rb") as file:
            if file.read(8) not in (b"GGUF\2\0\0\0", b"GGUF\3\0\0\0"):
                raise Refusal(f"{path} is not a GGUF file")
            try:
                self.read_header(file)
            except (struct.error, KeyError, ValueError, RecursionError):
                raise Refusal(f"{path} is damaged or cut short") from None

    def read_header(self, file: BinaryIO) -> None:
        def take(size: int) -> bytes:
            if size > self.size - file.tell():
                raise ValueError
            return file.read(size)

        def number(form: str) -> int:
            return int(struct.unpack("<" + form, file.read(struct.calcsize(form)))[0])

        def skip_value(kind: int) -> None:
            if kind != ARRAY:
                take(number("Q") if kind == STRING else VALUE_BYTES[kind])
                return
            inner, count = number("I"), number("Q")
            if inner in VALUE_BYTES:
                take(count * VALUE_BYTES[inner])
                return
            for _ in range(count):
                skip_value(inner)

        tensor_count, self.key_count = number("Q"), number("Q")
        start = file.tell()
        for _ in range(self.key_count):
            skip_value(STRING)
            skip_value(number("I"))
        end = file.tell()
        file.seek(start)
        self.keys = take(end - start)
        self.tensors: list[Stored] = []
        for _ in range(tensor_count):
            name = take(number("Q")).decode()
            shape = tuple(number("Q") for _ in range(number("I")))
            self.tensors.append(Stored(name, shape, number("I"), number("Q")))
        self.data_start = file.tell() + -file.tell() % ALIGNMENT
        ends = [*(tensor.offset for tensor in self.tensors[1:]), self.size - self.data_start]
        for tensor, end in zip(self.tensors, ends):
            tensor.size = end - tensor.offset
            if tensor.size < 0:
                raise ValueError

    def chunks(self, tensor: Stored) -> Iterator[bytes]:
        step = 1 << 24
        with self.path.open("rb") as file:
            file.seek(self.data_start + tensor.offset)
            for done in range(0, tensor.size, step):
                yield file.read(min(step, tensor.size - done))

    def write_piece(self, path: Path, tensors: list[Stored], index: int, pieces: int) -> None:
        """The piece at index 0 has the model's keys."""
        keys = [("split.no", U16, "H", index), ("split.count", U16, "H", pieces), ("split.tensors.count", I32, "i", len(self.tensors))]
        header = b"GGUF" + struct.pack("<IQQ", 3, len(tensors), len(keys) + (self.key_count if index == 0 else 0))
        header += self.keys if index == 0 else b""
        for name, kind, form, value in keys:
            header += pack_text(name) + struct.pack("<I" + form, kind, value)
        offset = 0
        for tensor in tensors:
            header += pack_text(tensor.name) + struct.pack(f"<I{len(tensor.shape)}QIQ", len(tensor.shape), *tensor.shape, tensor.type, offset)
            offset += tensor.size
        draft = path.with_name("piece.part")
        with draft.open("wb") as file:
            file.write(header + bytes(-len(header) % ALIGNMENT))
            for tensor in tensors:
                file.writelines(self.chunks(tensor))
        draft.rename(path)


def tensors_of_model(first: Path) -> list[Stored]:
    """From all of its parts, if it is split."""
    paths = [first]
    if split := re.fullmatch(r"(.*)-00001-of-(\d{5})\.gguf", first.name):
        paths = [first.with_name(f"{split[1]}-{part:05}-of-{split[2]}.gguf") for part in range(1, int(split[2]) + 1)]
    return [tensor for path in paths for tensor in GgufFile(path).tensors]
