"""The folder that `setup` fills: kit/ for Thermite, data/ that the kit mounts, and work/ that no agent sees."""

import json
import re
from dataclasses import asdict, dataclass
from pathlib import Path

from judge.mix import Refusal, Types
from tools.gguf_file import GgufFile, Stored
from tools.llama_cpp import LlamaCpp
from tools.tensor_types import BY_NUMBER


@dataclass
class Settings:
    """All that the folder's files depend on."""

    original: str
    original_stamp: str
    text_hash: str
    imatrix_hash: str | None
    llama: str
    start: str
    types: list[str] | None
    context: int
    passages: int
    bands: int


def stamp(path: Path) -> str:
    return f"{path.stat().st_size} bytes, changed at {path.stat().st_mtime_ns}"


def short_name(tensor: Stored) -> str:
    return tensor.name.removesuffix(".weight")


class Workspace:
    def __init__(self, folder: Path, settings: Settings) -> None:
        self.folder, self.settings = folder, settings
        self.kit, self.data, self.work = folder / "kit", folder / "data", folder / "work"
        self.pieces = self.data / "pieces"
        self.table = self.data / "tensors.json"
        self.start = self.work / "start.gguf"
        self.llama = LlamaCpp(Path(settings.llama))

    @staticmethod
    def open(folder: Path) -> "Workspace":
        if not (folder / "kit").exists() or not (folder / "work/settings.json").exists():
            raise Refusal(f"{folder} is not a folder that `setup` has finished")
        return Workspace(folder, Settings(**json.loads((folder / "work/settings.json").read_text())))

    def create(self) -> None:
        """Or takes up what an earlier run left."""
        record = self.work / "settings.json"
        if record.exists():
            before = json.loads(record.read_text())
            changed = {name.partition("_")[0] for name, value in asdict(self.settings).items() if before.get(name) != value}
            if not self.kit.exists():
                changed -= {"types", "bands"}  # Pieces and estimates are kept by what is in them, so none goes stale.
            if changed and (self.data / "screening.pool").exists():
                raise Refusal(f"{self.folder} was begun with another --{', --'.join(sorted(changed))}; use the same again, or a new folder")
            if changed:
                # The text may still turn out too short, so anything may change.
                (self.data / "predict").unlink(missing_ok=True)
                (self.work / "held-out.pool").unlink(missing_ok=True)
        elif self.folder.exists() and any(self.folder.iterdir()):
            raise Refusal(f"{self.folder} is not empty")
        self.work.mkdir(parents=True, exist_ok=True)
        record.write_text(json.dumps(asdict(self.settings), indent=2))
        self.pieces.mkdir(parents=True, exist_ok=True)

    def original(self) -> Path:
        path = Path(self.settings.original)
        if stamp(path) != self.settings.original_stamp:
            raise Refusal(f"{path} has changed since `setup`")
        return path

    def piece(self, name: str, type_name: str) -> Path:
        return self.pieces / f"{name}.{type_name}.gguf"

    def quantise(self, output: Path, types: Types) -> GgufFile:
        """Tensors that `types` does not name get those of the starting file."""
        # The matrix's path goes into the header, so it must be the same each time.
        command: list[str | Path] = [self.llama.tool("llama-quantize"), "--imatrix", "imatrix.gguf"]
        wanted: Types = {}
        if types:
            # llama.cpp's own rules count the tensors that they have seen, so with one named, all must be.
            stored = [tensor for tensor in GgufFile(self.start).tensors if tensor.type in BY_NUMBER]
            wanted = {tensor.name: types.get(short_name(tensor), BY_NUMBER[tensor.type].name) for tensor in stored}
            rules = self.work / "tensor-types.txt"
            rules.write_text("".join(f"^{re.escape(name)}$={chosen}\n" for name, chosen in wanted.items()))
            command += ["--tensor-type-file", rules]
        self.llama.run([*command, self.original(), output, self.settings.start, self.llama.threads], self.work)
        made = GgufFile(output)
        for tensor in made.tensors:
            if tensor.name in wanted and (tensor.type not in BY_NUMBER or BY_NUMBER[tensor.type].name != wanted[tensor.name]):
                raise Refusal(f"llama-quantize did not make {tensor.name} {wanted[tensor.name]}; use a newer llama.cpp")
        return made

    def predict(self, gpu_layers: int, *arguments: str | Path) -> str:
        return self.llama.run([self.data / "predict", str(gpu_layers), *arguments], self.work)
