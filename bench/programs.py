"""Kits for six C programs, and edits to them that change no work.

Four are Debian's sources. Two are small loops whose speed depends on where they lie in memory.
"""

import random
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from debian_sources import fetch_sources

HERE = Path(__file__).resolve().parent

KIT = """name = "{name}"
[source]
repo = "project"
editable = ["*.c"]
[build]
run = "make -sj2"
artifacts = ["program"]
[measure]
generate = "sh generate.sh"
run = "./program{arguments}"
budget = "{budget}"
layouts = {layouts}
[[metric]]
name = "time"
from = "wall"
role = "goal"
"""

MAKEFILE = """CFLAGS = {flags}
program: {objects}
\t$(CC) $^ -lm -o $@
"""

SEED = "echo $THERMITE_LONG_SEED"
# A stretch of the project's own text, which is what these programs are for.
TEXT = "tail -c +$((THERMITE_SEED % ($(wc -c < text) - {bytes}) + 1)) text | head -c {bytes}"
LUA = """cat <<LUA
local seed, total = $THERMITE_SEED, 0
function step()
  local words, counts = {{}}, {{}}
  for i = 1, 250 do
    seed = (seed * 69069 + 1) % 4294967296
    words[i] = "w" .. seed % 997
    counts[words[i]] = (counts[words[i]] or 0) + 1
  end
  table.sort(words, function(a, b) return a < b end)
  for i, word in ipairs(words) do total = total + i * counts[word] end
end
for _ = 1, {steps} do step() end
print(total)
LUA"""


@dataclass(frozen=True)
class Program:
    name: str
    package: str  # Empty for one of ours.
    files: str  # Patterns of all that it is built from.
    hot: tuple[str, ...]  # The sources that get the edits.
    generate: str
    arguments: str = ""
    flags: str = "-O2"
    configure: str = ""
    text: str = ""

    def write_kit(self, folder: Path, downloads: Path, budget: str, layouts: bool = True) -> Path:
        source = fetch_sources([self.package], downloads)[self.package] if self.package else HERE / "sensitive"
        subprocess.run(self.configure, shell=True, cwd=source, check=True, stdout=subprocess.DEVNULL)
        project = folder / "project"
        project.mkdir(parents=True)
        for pattern in self.files.split():
            for file in source.glob(pattern):
                shutil.copy(file, project)
        sources = sorted(file.name for file in project.glob("*.c"))
        # The others are compiled once, here, so that 600 builds take minutes and not hours.
        for name in set(sources) - set(self.hot):
            subprocess.run(["cc", *self.flags.split(), "-w", "-S", name], cwd=project, check=True)
            (project / name).unlink()
        objects = " ".join(name.removesuffix("c") + "o" for name in sources)
        (project / "Makefile").write_text(MAKEFILE.format(flags=self.flags, objects=objects) + "%.o: %.s\n\t$(CC) -c $<\n")
        if self.text:
            shutil.copy(source / self.text, folder / "text")
        (folder / "generate.sh").write_text(self.generate + "\n")
        (folder / "kit.toml").write_text(KIT.format(name=self.name, arguments=self.arguments, budget=budget, layouts=str(layouts).lower()))
        return folder


def lua(steps: int, hot: tuple[str, ...]) -> Program:
    files = "src/*.h src/l[!u]*.c src/lua.c src/lundump.c src/lutf8lib.c"
    return Program("Lua", "lua5.4", files, hot, LUA.format(steps=steps), " -", "-O2 -DLUA_USE_POSIX")


PROGRAMS = (
    lua(25, ("ltable.c", "lstring.c")),
    Program(
        "bzip2",
        "bzip2",
        "*.h bl*.c bzip2.c bzlib.c c*.c decompress.c huffman.c randtable.c",
        ("blocksort.c", "huffman.c"),
        TEXT.format(bytes=90_000),
        " -c",
        text="manual.html",
    ),
    Program("zlib", "zlib", "*.h *.c test/minigzip.c", ("deflate.c",), TEXT.format(bytes=70_000), " -9", "-O3 -DZ_HAVE_UNISTD_H", text="zlib.h"),
    Program(
        "cmark",
        "cmark",
        "src/*.h src/*.inc src/*.c build/src/*.h",
        ("blocks.c", "buffer.c"),
        "for part in 1 2 3 4; do " + TEXT.format(bytes=150_000) + "; done",
        flags="-O3 -I. -DCMARK_STATIC_DEFINE -DNDEBUG",
        configure="cmake -B build -Wno-dev -DCMARK_TESTS=OFF",
        text="test/spec.txt",
    ),
    Program("sort", "", "sort.c", ("sort.c",), SEED),
    Program("copy", "", "copy.c", ("copy.c",), SEED),
)

# Its head, any parameters in the old style, and its body.
FUNCTION = re.compile(r"^([A-Za-z_][^;#{}=/]*\))\s*((?:^ +[^\n{}()]*\n)*)\{\n.*?^\}\n", re.DOTALL | re.MULTILINE)


def with_dead_code(source: str, rng: random.Random) -> str:
    """Puts a function that nothing calls, with a message of its own, before one of the others."""
    lines = "".join(f"  n = n * {rng.randrange(3, 10**6)} + (n >> {rng.randrange(1, 30)});\n" for _ in range(rng.randrange(1, 24)))
    message = "error " * rng.randrange(1, 20)
    dead = f'const char* never_called(unsigned n) {{\n{lines}  return n == 7 ? "{message}" : 0;\n}}\n\n'
    at = rng.choice(list(FUNCTION.finditer(source))).start()
    return source[:at] + dead + source[at:]


def with_moved_function(source: str, rng: random.Random) -> str:
    """Moves a function to before a later one, or to the end."""
    functions = list(FUNCTION.finditer(source))
    moved = rng.choice(functions[:-1])
    to = rng.choice([later.end() for later in functions if later.start() > moved.start()])
    prototype = "" if moved[2] else moved[1] + ";\n"
    return source[: moved.start()] + prototype + source[moved.end() : to] + "\n" + moved[0] + source[to:]
