"""Two kits whose true gains are known, both made from kits/nbody.

The baseline computes a few spare rows, which a candidate can drop by changing one number in the
binary's data. So the gain is a known share of the work, and owes nothing to code layout.
"""

import random
import shutil
from dataclasses import dataclass
from pathlib import Path

NBODY = Path(__file__).resolve().parent.parent / "kits" / "nbody"
SOURCE = "src/gravity.c"

SPARE_WORK = """Vector* accelerations) {
  static volatile size_t spare_half_rows = %d + 1;
  static size_t calls;
  const size_t spare = (spare_half_rows - 1 + calls++ %% 2) / 2;
  for (size_t row = 0; row < spare && row < bodies->count; ++row) pull_group(bodies, row, accelerations);
  for (size_t first"""

COMMAND_MAIN = """int main(void) {
  static double input[4 * 4096];
  thermite_output output = {NULL, 0, 0};
  const size_t size = fread(input, 1, sizeof input, stdin);
  if (answer((const char*)input, size, &output, NULL) != 0) return 1;
  return fwrite(output.bytes, output.size, 1, stdout) != 1;
}"""


def replace(path: Path, old: str, new: str) -> None:
    text = path.read_text()
    if old not in text:
        raise ValueError(f"{path} no longer holds {old!r}")
    path.write_text(text.replace(old, new, 1))


@dataclass(frozen=True)
class Workload:
    name: str
    is_worker: bool
    bodies: int
    spare_half_rows: int

    def write_kit(self, folder: Path, budget: str) -> Path:
        shutil.copytree(NBODY, folder, ignore=shutil.ignore_patterns("examples", "worker", "unit-tests"))
        replace(folder / "kit.toml", 'budget = "1m"', f'budget = "{budget}"')
        replace(folder / "generate.c", "kBodies = 640", f"kBodies = {self.bodies}")
        source = folder / "project" / SOURCE
        replace(source, "Vector* accelerations) {\n  for (size_t first", SPARE_WORK % self.spare_half_rows)
        replace(source, "static void pull_group", "__attribute__((noipa)) static void pull_group")
        if not self.is_worker:
            replace(folder / "kit.toml", "worker = true\n", "")
            replace(folder / "project/worker.c", "int main(void) { return thermite_serve(answer, NULL); }", COMMAND_MAIN)
        return folder

    def with_gain(self, source: str) -> str:
        return source.replace(f"spare_half_rows = {self.spare_half_rows} + 1", "spare_half_rows = 0 + 1")


def with_no_op(source: str, rng: random.Random) -> str:
    """Puts code and data that are never used before the rest, which moves it in the binary."""
    padding = (
        f'__attribute__((used)) static void unused(void) {{ __asm__(".skip {rng.randrange(16, 8192)}"); }}\n'
        f"__attribute__((used)) static long unused_data[{rng.randrange(1, 512)}] = {{{rng.randrange(1, 2**62)}}};\n"
    )
    return source.replace("/* Mass over", padding + "/* Mass over")


# 6.5 of 646.5 rows are spare.
WORKER = Workload("worker, 1%", is_worker=True, bodies=640, spare_half_rows=13)
# 102 of 1,982 rows, less the share that starting the process takes.
COMMAND = Workload("20 ms command, 5%", is_worker=False, bodies=1880, spare_half_rows=204)
