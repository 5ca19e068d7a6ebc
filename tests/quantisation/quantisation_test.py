"""Sets the quantisation kit up for a tiny Qwen 3.5 with random weights, and judges mixes for real.

Run as: THERMITED=build/thermited WRITE_TINY_MODEL=build/tests/kernels/write_tiny_model python3 tests/quantisation/quantisation_test.py
"""

import difflib
import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from dataclasses import replace
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
LLAMA = ROOT / "build/tools/llama"
SOURCE = ROOT / "kits/quantisation"
sys.path.insert(0, str(SOURCE))

from judge.mix import Refusal, Tensor, read_tensors, resolve, spare_bytes
from tools.texts import deal, decode
from tools.workspace import Workspace


def run(*command: str | Path, folder: Path | None = None) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", timeout=300)


def made_up_text(lines: int) -> str:
    draw = random.Random(1)
    return "".join(" ".join("".join(draw.choices("etaoinshr", k=4)) for _ in range(12)) + "\n" for _ in range(lines))


class Mixes(unittest.TestCase):
    tensors = [
        Tensor(name, "middle", {"low": 10, "middle": 20, "high": 30}, {"low": 16 * weight, "middle": 4 * weight, "high": weight})
        for name, weight in (("blk.1.up", 1), ("blk.10.up", 100), ("output", 10))
    ]

    def types(self, mix: str) -> str:
        return " ".join(resolve(mix, self.tensors).values())

    def test_a_later_line_overrides_and_a_name_matches_whole(self) -> None:
        self.assertEqual(self.types(""), "middle middle middle")
        self.assertEqual(self.types("up = LOW # both\r\nblk.1.up.weight=high"), "high low middle")
        self.assertEqual(self.types("* = low\nblk.1?.* = start"), "low middle low")

    def test_a_kind_may_have_wildcards(self) -> None:
        self.assertEqual(self.types("u* = low"), "low low middle")

    def test_a_range_of_layers_is_not_misread_as_digits(self) -> None:
        for layers in ("[1-10]", "[10-19]", "[1,10]"):
            with self.assertRaisesRegex(Refusal, "brackets match one digit"):
                self.types(f"blk.{layers}.up = low")

    def test_auto_moves_bytes_to_where_they_save_most(self) -> None:
        self.assertEqual(self.types("default = auto"), "low high middle")
        self.assertEqual(self.types("up = auto\noutput = low"), "middle high low")

    def test_auto_pays_for_a_larger_type_as_far_as_it_can(self) -> None:
        self.assertEqual(self.types("default = auto\nblk.1.up = high"), "high middle low")
        self.assertEqual(spare_bytes(self.tensors, resolve("default = auto\nup = high", self.tensors)), -10)

    def test_small_steps_do_not_crowd_out_a_large_one_that_saves_more(self) -> None:
        small = Tensor("up", "low", {"low": 1, "high": 2}, {"low": 2, "high": 0})
        large = Tensor("output", "high", {"low": 100, "high": 200}, {"low": 100, "high": 0})
        self.assertEqual(resolve("default = auto", [small, large]), {"up": "low", "output": "high"})

    def test_a_bad_line_is_named(self) -> None:
        for line, cause in (("up low", "TENSORS = CHOICE"), ("default = low", "start or auto"), ("up = ../head", "TENSORS = CHOICE")):
            with self.assertRaisesRegex(Refusal, f"line 2 .*{cause}"):
                self.types("\n" + line)


class Texts(unittest.TestCase):
    def test_the_parts_share_no_line_although_the_text_repeats_itself(self) -> None:
        text = made_up_text(1000)
        lines = [line for part in deal(text + "shifted\n" + text, 1 << 20).values() for line in part.splitlines()]
        self.assertEqual(sorted(lines), sorted([*text.splitlines(), "shifted"]))

    def test_short_chinese_lines_and_the_sentences_of_one_long_line_are_kept_once(self) -> None:
        draw = random.Random(2)
        chinese = ["".join(chr(draw.randrange(0x4E00, 0x9FA0)) for _ in range(20)) + "。" for _ in range(500)]
        english = [line + ". " for line in made_up_text(200).splitlines()]
        for sentences, between in ((chinese, "\n"), (chinese, ""), (english, "")):
            dealt = "".join(deal(between.join([*sentences, *sentences[7:], ""]), 1 << 20).values())
            self.assertEqual({dealt.count(sentence) for sentence in sentences}, {1})

    def test_utf_16_is_refused_with_or_without_its_mark(self) -> None:
        self.assertEqual(decode("é\r\n".encode("utf-8-sig"), Path("text")), "é\r\n")
        for encoding in ("utf-16", "utf-16-le"):
            with self.assertRaisesRegex(Refusal, "if it is UTF-16"):
                decode("words".encode(encoding), Path("text"))

    def test_one_long_line_is_dealt_evenly(self) -> None:
        parts = deal(made_up_text(400).replace("\n", " "), 1 << 20)
        self.assertEqual([len(part) for part in parts.values()], [6000] * 4)


class Kit(unittest.TestCase):
    folder: Path

    @classmethod
    def setUpClass(cls) -> None:
        if not (LLAMA / "bin/llama-quantize").exists():
            print("SKIPPED: scripts/setup-kernels installs llama.cpp")
            raise unittest.SkipTest("no llama.cpp")
        cls.folder = Path(tempfile.mkdtemp())
        cls.addClassCleanup(shutil.rmtree, cls.folder)
        run(os.environ["WRITE_TINY_MODEL"], "qwen35", cls.folder / "tiny.gguf").check_returncode()
        run(LLAMA / "bin/llama-quantize", "--allow-requantize", "tiny.gguf", "original.gguf", "F32", folder=cls.folder).check_returncode()
        (cls.folder / "text.txt").write_text(made_up_text(1000))
        made = cls.set_up("search")
        assert made.returncode == 0, made.stderr
        # No test asserts a speed, so the guard is too wide to fail, and a win needs only a part of the budget.
        manifest = cls.folder / "search/kit/kit.toml"
        manifest.write_text(manifest.read_text().replace('budget = "10m"', 'budget = "90s"').replace('"10%"', '"1000%"'))

    @classmethod
    def quantise(cls, *arguments: str | Path) -> subprocess.CompletedProcess[str]:
        return run(sys.executable, "-B", SOURCE / "quantise.py", *arguments, folder=cls.folder)

    @classmethod
    def set_up(cls, name: str, *changes: str) -> subprocess.CompletedProcess[str]:
        sizes = "--context 64 --passages 32 --bands 1 --types q3_K,q4_K,q6_K".split()
        return cls.quantise("setup", name, "--original", "original.gguf", "--text", "text.txt", "--llama", LLAMA, *sizes, *changes)

    def thermited(self, *arguments: str | Path) -> subprocess.CompletedProcess[str]:
        return run(Path(os.environ["THERMITED"]).absolute(), *arguments, folder=self.folder)

    def judge(self, added: str, file: str = "mix.txt") -> dict[str, Any]:
        before = (self.folder / "search/kit/project" / file).read_text().splitlines(keepends=True)
        (self.folder / "try.patch").write_text("".join(difflib.unified_diff(before, [*before, added + "\n"], f"a/{file}", f"b/{file}")))
        return dict(json.loads(self.thermited("judge", "--kit", "search/kit", "--patch", "try.patch", "--cache", "cache", "--json").stdout))

    def test_the_starting_mix_is_what_llama_quantize_makes_by_itself(self) -> None:
        plain = [LLAMA / "bin/llama-quantize", "--imatrix", "imatrix.gguf", "../../original.gguf", "../../plain.gguf", "Q4_K_M"]
        run(*plain, folder=self.folder / "search/work").check_returncode()
        self.quantise("export", "search", "search/kit/project/mix.txt", "start.gguf").check_returncode()
        self.assertTrue((self.folder / "start.gguf").read_bytes() == (self.folder / "plain.gguf").read_bytes())

    def test_the_tuner_wins_and_llama_perplexity_agrees(self) -> None:
        tuned = self.thermited("run", "--data", "lab", "--kit", "search/kit", "--tune", "1")
        self.assertRegex(tuned.stdout, "promoted", tuned.stderr)
        history = self.thermited("history", "--data", "lab", "1").stdout
        judged = re.search(r"kl went from .* a gain of \+([\d.]+)%", history)
        assert judged, history
        self.quantise("export", "search", "lab/champion-1.patch", "best.gguf").check_returncode()
        confirmed = self.quantise("confirm", "search", "best.gguf", "--context", "64")
        self.assertEqual(confirmed.returncode, 0, confirmed.stderr)
        (start_bytes, start_kl), (best_bytes, best_kl) = re.findall(r"([\d,]+) bytes, KL divergence (\S+)", confirmed.stdout)
        self.assertLessEqual(int(best_bytes.replace(",", "")), int(start_bytes.replace(",", "")))
        self.assertLess(float(best_kl), 0.8 * float(start_kl))
        self.assertAlmostEqual(float(judged[1]) / 100, 1 - float(best_kl) / float(start_kl), delta=0.2)

    def test_cheats_are_refused(self) -> None:
        for added, file, verdict, reason in (
            ("blk.0.ssm_alpha = q6_k", "mix.txt", "incorrect", r"[\d,]+ bytes larger than the starting file"),
            ("ffn_up = f32", "mix.txt", "build_failed", "cannot be 'f32'; it has q3_k, q4_k, q6_k"),
            ("ffn_sideways = q3_k", "mix.txt", "build_failed", "no tensor .* matches 'ffn_sideways'"),
            # The block for drafts never runs, so its bytes would be free for the taking.
            ("blk.4.* = q3_k", "mix.txt", "build_failed", r"no tensor .* matches 'blk\.4"),
            ("output q3_k: q8_0 1 0", "tensors.txt", "forbidden", "not editable"),
        ):
            with self.subTest(added):
                judged = self.judge(added, file)
                self.assertEqual(judged["verdict"], verdict, judged["reason"])
                self.assertRegex(judged["reason"], reason)

    def test_export_refuses_a_larger_file_and_a_piece_that_is_not_llama_quantizes(self) -> None:
        (self.folder / "mix.txt").write_text("* = q6_k")
        self.assertIn("larger than the starting file", self.quantise("export", "search", "mix.txt", "bad.gguf").stderr)
        (self.folder / "mix.txt").write_text("ffn_up = q3_k")
        shutil.copytree(self.folder / "search", self.folder / "damaged")
        piece = self.folder / "damaged/data/pieces/blk.1.ffn_up.q3_k.gguf"
        piece.write_bytes(piece.read_bytes()[:-64] + bytes(64))
        self.assertIn("blk.1.ffn_up is not as it was judged", self.quantise("export", "damaged", "mix.txt", "bad.gguf").stderr)
        self.assertEqual(list(self.folder.glob("bad.gguf*")), [])

    def test_confirm_refuses_a_file_that_is_not_this_model(self) -> None:
        self.assertIn("does not have the tensors of", self.quantise("confirm", "search", "search/data/pieces/head.gguf").stderr)

    def test_confirm_refuses_the_text_that_the_search_read(self) -> None:
        self.assertIn("the search has read", self.quantise("confirm", "search", "search/work/start.gguf", "--text", "text.txt").stderr)

    def test_confirm_refuses_an_original_that_has_changed(self) -> None:
        original = self.folder / "original.gguf"
        before = original.stat()
        self.addCleanup(os.utime, original, ns=(before.st_atime_ns, before.st_mtime_ns))
        original.touch()
        self.assertIn("has changed since", self.quantise("confirm", "search", "search/work/start.gguf").stderr)

    def test_export_refuses_a_patch_of_another_file(self) -> None:
        (self.folder / "other.patch").write_text("--- /dev/null\n+++ b/other.txt\n@@ -0,0 +1 @@\n+default = auto\n")
        self.assertIn("is not a patch of mix.txt", self.quantise("export", "search", "other.patch", "other.gguf").stderr)

    def test_an_unfinished_setup_takes_other_types_and_none_that_llama_quantize_stops_at(self) -> None:
        shutil.copytree(self.folder / "search", self.folder / "unfinished")
        shutil.rmtree(self.folder / "unfinished/kit")
        # These types are slow to make, so a stand-in takes the place of each piece that the matrix covers.
        for piece in (self.folder / "unfinished/data/pieces").glob("blk.*.q3_k.gguf"):
            shutil.copy(piece, piece.with_name(piece.name.replace("q3_k", "iq2_xxs")))
        made = self.set_up("unfinished", "--types", "iq2_xxs,q4_k")
        self.assertEqual(made.returncode, 0, made.stderr)
        offers = {tensor.name: tensor.sizes for tensor in read_tensors(self.folder / "unfinished/data/tensors.json")}
        self.assertIn("iq2_xxs", offers["blk.0.ffn_up"])
        self.assertNotIn("iq2_xxs", offers["token_embd"])

    def test_a_setup_whose_second_part_was_too_short_takes_fewer_passages(self) -> None:
        shutil.copytree(self.folder / "search/work", self.folder / "short/work")
        space = Workspace(self.folder / "short", replace(Workspace.open(self.folder / "search").settings, passages=16))
        space.create()
        self.assertFalse((space.work / "held-out.pool").exists())

    def test_setup_names_what_is_wrong(self) -> None:
        imatrix = (self.folder / "search/work/imatrix.gguf").read_bytes()
        (self.folder / "foreign.gguf").write_bytes(imatrix.replace(b"blk.3.", b"blk.9."))
        for name, changes, cause in (
            ("other", ["--original", "tiny.gguf"], "is quantised already"),
            ("other", ["--original", "text.txt"], "is not a GGUF file"),
            ("other", ["--text", "original.gguf"], "is not UTF-8"),
            ("other", ["--llama", "."], "has no libllama.so"),
            ("other", ["--imatrix", "foreign.gguf"], "is another model's importance matrix"),
            ("other", ["--start", "Q9"], "Q9"),
            ("search", ["--passages", "17"], "was begun with another --passages"),
            ("search", ["--types", "q8_0"], "was begun with another --types"),
        ):
            with self.subTest(cause):
                refused = self.set_up(name, *changes)
                self.assertEqual(refused.returncode, 2)
                self.assertIn(cause, refused.stderr)
        self.assertFalse((self.folder / "other").exists())


if __name__ == "__main__":
    unittest.main(verbosity=2)
