"""The owner's llama.cpp: where its files are, and how to run its programs."""

import os
import subprocess
from pathlib import Path

from judge.mix import Refusal


def run(command: list[str | Path], folder: Path, environment: dict[str, str] | None = None) -> str:
    """Gives what it printed on standard output."""
    done = subprocess.run(command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    if done.returncode != 0:
        ending = f"was killed by signal {-done.returncode}" if done.returncode < 0 else "failed"
        last_lines = (done.stderr.strip() or done.stdout.strip()).splitlines()[-5:]
        raise Refusal("\n  ".join([f"{Path(command[0]).name} {ending}:", *last_lines]))
    return done.stdout


class LlamaCpp:
    """`root` is an installation, or a checkout that was built in build/."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.libraries = self.find("libllama.so", "lib", "lib64", "lib/*-linux-gnu", "build/bin").parent
        self.threads = str(len(os.sched_getaffinity(0)))

    def find(self, name: str, *folders: str) -> Path:
        for folder in folders:
            for path in self.root.glob(f"{folder}/{name}"):
                return path
        raise Refusal(f"{self.root} has no {name} in {' or '.join(folders)}; --llama needs llama.cpp with its tools, headers and shared libraries")

    def tool(self, name: str) -> Path:
        return self.find(name, "bin", "build/bin")

    def run(self, command: list[str | Path], folder: Path) -> str:
        search = filter(None, [str(self.libraries), os.environ.get("LD_LIBRARY_PATH")])
        return run(command, folder, {**os.environ, "LD_LIBRARY_PATH": ":".join(search)})

    def compiler_flags(self) -> list[str | Path]:
        headers = [self.find("llama.h", "include").parent, self.find("ggml.h", "include", "ggml/include").parent]
        # After the system's, because a conda prefix has other libraries' headers too.
        flags = [word for folder in headers for word in ("-idirafter", str(folder))]
        return [*flags, self.libraries / "libllama.so", "-Wl,--allow-shlib-undefined"]
