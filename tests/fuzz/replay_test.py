import random
import unittest
from pathlib import Path

from targets import TARGETS


class Parsers(unittest.TestCase):
    def test_each_takes_its_seeds_and_survives_damage_and_what_was_found(self):
        chance = random.Random(1)
        for name, (accepts, seeds) in TARGETS.items():
            refused = 0
            for seed in seeds():
                self.assertTrue(accepts(seed), seed)
                for _ in range(40):
                    damaged = bytearray(seed)
                    damaged[chance.randrange(len(seed))] = chance.randrange(128)
                    refused += not accepts(bytes(damaged))
            self.assertGreater(refused, 0, name)
            for finding in Path(__file__).with_name("findings").glob(f"{name}/*"):
                with self.subTest(finding):
                    accepts(finding.read_bytes())


unittest.main()
