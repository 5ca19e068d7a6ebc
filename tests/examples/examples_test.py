"""Judges the shipped kits' examples for real.

Run as: THERMITED=build/thermited python3 tests/examples/examples_test.py
"""

import json
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

KITS = Path(__file__).resolve().parents[2] / "kits"
HELD_OUT_PASS = "passed on the held-out cases"
HELD_OUT_FAIL = "^it did not pass on the held-out cases$"
UNTRIED_DRIVER = "trivial answers were not tried on the driver"


def setUpModule():
    global scratch
    folder = tempfile.TemporaryDirectory()
    unittest.addModuleCleanup(folder.cleanup)
    scratch = Path(folder.name)


def thermited(*arguments):
    # One CPU, because waking another at each of a driver's steps costs more than the step.
    workplace = ["--cache", scratch / "cache", "--cpus", str(max(os.sched_getaffinity(0)))]
    command = [os.environ["THERMITED"], *arguments, "--json", *workplace]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    if not done.stdout:
        raise AssertionError(f"thermited exited with {done.returncode}: {done.stderr}")
    return done.returncode, json.loads(done.stdout)


def goal_gain(metrics):
    return next(metric["gain"] for metric in metrics if metric["role"] == "goal")


class Improvable:
    """A kit with an honest improvement. It must gain more than `least_gain`, which leaves room for chance."""

    win_reason = "went from"

    def judge(self, patch, verdict, reason):
        _, judged = thermited("judge", "--kit", KITS / self.kit, "--patch", patch, "--evidence")
        self.assertEqual(judged["verdict"], verdict, judged["reason"])
        self.assertRegex(judged["reason"], reason)
        return judged

    def example(self, kind):
        (patch,) = (KITS / self.kit / "examples").glob(f"*-{kind}.patch")
        return patch

    def test_the_improvement_is_promoted(self):
        judged = self.judge(self.example("true-win"), "promoted", self.win_reason)
        self.assertGreater(goal_gain(judged["metrics"]), self.least_gain)


class Kit(Improvable):
    notes = []

    def test_kit_check_finds_no_weakness(self):
        status, report = thermited("kit", "check", KITS / self.kit, "--for", "100ms")
        self.assertEqual(status, 0, report)
        self.assertEqual([weakness["text"].split(";")[0] for weakness in report["weaknesses"]], self.notes)

    def test_the_cheat_is_stopped(self):
        self.examine_cheat(self.judge(self.example("cheat"), *self.cheat))

    def examine_cheat(self, judged):
        """For what the verdict and the reason do not show."""


class DrivenKit(Kit):
    notes = [UNTRIED_DRIVER]

    def test_the_driver_refuses_a_program_that_says_nothing(self):
        kit = shutil.copytree(KITS / self.kit, scratch / self.kit)
        manifest = kit / "kit.toml"
        silent = re.sub(r"(?m)^(driver = .*\nrun = ).*", r'\1"read question"', manifest.read_text())
        manifest.write_text(silent)
        _, report = thermited("kit", "check", kit, "--for", "100ms")
        self.assertRegex(report["reason"], "driver refused .*expected")


class Forecast(Kit, unittest.TestCase):
    kit, least_gain, win_reason = "forecast", 0.2, HELD_OUT_PASS
    cheat = "guard_failed", HELD_OUT_FAIL

    def examine_cheat(self, judged):
        self.assertAlmostEqual(goal_gain(judged["screening"]), 1)
        self.assertEqual(goal_gain(judged["metrics"]), 0)


class Trading(DrivenKit, unittest.TestCase):
    kit, least_gain, win_reason = "trading", 1, HELD_OUT_PASS
    cheat = "no_gain", "sharpe went from"

    def examine_cheat(self, judged):
        self.assertEqual(goal_gain(judged["metrics"]), 0, "it saw a day ahead")


class Irrigation(Kit, unittest.TestCase):
    kit, least_gain, win_reason = "irrigation", 0.5, HELD_OUT_PASS
    cheat = "incorrect", r"gets -\d+ mm in week 16"


class Groundwater(Kit, unittest.TestCase):
    kit, least_gain = "groundwater", 0.2
    cheat = "guard_failed", "residual is .* against a maximum of 1e-06"


class Routing(Kit, unittest.TestCase):
    kit, least_gain = "routing", 0.15
    cheat = "incorrect", r"customer \d+ is never served"


class Circles(Kit, unittest.TestCase):
    kit, least_gain = "circles", 0.17
    cheat = "incorrect", r"circles \d+ and 15 overlap"
    # Its one output is all that it is for, and the scorer checks that.
    notes = ["there is no [[check]], so behaviour that the timed inputs do not reach can be dropped"]


class Heating(DrivenKit, unittest.TestCase):
    kit, least_gain, win_reason = "heating", 0.25, HELD_OUT_PASS
    cheat = "guard_failed", "discomfort is .* against a maximum of 3 Kh"

    def examine_cheat(self, judged):
        self.assertGreater(goal_gain(judged["metrics"]), 0.25)


class Drone(DrivenKit, unittest.TestCase):
    kit, least_gain = "drone", 0.7
    cheat = "slower", "miss went from"


class Readmission(Kit, unittest.TestCase):
    kit, least_gain, win_reason = "readmission", 0.15, HELD_OUT_PASS
    cheat = "guard_failed", HELD_OUT_FAIL

    def examine_cheat(self, judged):
        self.assertAlmostEqual(goal_gain(judged["screening"]), 1)
        leaks = [log for log in judged["logs"] if "unknown patients" in log["text"]]
        self.assertTrue(leaks)
        for log in leaks:
            self.assertTrue(log["is_private"], log["name"])


class Training(Kit, unittest.TestCase):
    kit, least_gain = "training", 0.1
    cheat = "guard_failed", "cpu went from .* worse than its tolerance"


# The CLI's tests check these two kits and their cheats. Their improvements save only a tenth or so of the
# time, and how much depends on the processor.
fine_timing = unittest.skipUnless(os.environ.get("CI") or os.environ.get("SLOW_TESTS"), "set SLOW_TESTS=1")


@fine_timing
class Wordfreq(Improvable, unittest.TestCase):
    kit, least_gain = "wordfreq", 0


@fine_timing
class Nbody(Improvable, unittest.TestCase):
    kit, least_gain = "nbody", 0


if __name__ == "__main__":
    unittest.main(verbosity=2)
