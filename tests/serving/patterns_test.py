"""What a forced reply can be, and what it cannot."""

import json
import random
import sys
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "src/serving/templates"))

import patterns  # noqa: E402
from pcre2 import Pattern  # noqa: E402

TEXT, INTEGER, NULL = ({"type": kind} for kind in ("string", "integer", "null"))


def forcing(schema=None, tools=(), syntax="json"):
    return Pattern(patterns.whole_reply(patterns.for_reply(list(tools), syntax, True, schema), False, False))


class Patterns(unittest.TestCase):
    def holds(self, schema, fitting, others):
        pattern = forcing(schema)
        self.assertEqual([each for each in fitting + others if pattern.can_write(json.dumps(each))], fitting, schema)

    def test_a_number_is_not_cut_short_by_one_that_starts_it(self):
        self.holds({"items": {"enum": [1, 10, 100]}, "maxItems": 40}, [[10], [100, 1, 10]], [[11], [1000]])
        self.holds({"items": {"type": ["integer", "number"]}}, [[1.5, 2, 1e30]], [["1"]])
        self.holds({"type": "object", "additionalProperties": {"enum": [2, 2.5]}}, [{"a": 2.5, "b": 2}], [{"a": 2.55}])

    def test_a_reference_keeps_what_stands_beside_it(self):
        base = {"$defs": {"base": {"properties": {"a": TEXT}}}, "properties": {"id": INTEGER}, "required": ["id"]}
        for reference in ({"$ref": "#/$defs/base"}, {"allOf": [{"$ref": "#/$defs/base"}]}):
            self.holds(base | reference, [{"id": 1}, {"a": "", "id": 1}], [{}, {"a": ""}, {"a": 1, "id": 1}])
        self.holds({"items": {"$ref": "#", "maxItems": 1}}, [[[], [[[]]]]], [[[[], []]]])

    def test_a_choice_narrows_its_schema(self):
        self.holds({"properties": {"a": TEXT | {"maxLength": 2}}, "anyOf": [{"properties": {"a": {"minLength": 1, "maxLength": 9}}}]},
                   [{"a": "x"}], [{"a": 5}, {"a": ""}, {"a": "xyz"}])
        self.holds({"type": "integer", "anyOf": [{"type": "number"}, NULL]}, [1], [1.5, None])

    def test_items_follow_the_first_ones(self):
        self.holds({"type": "array", "prefixItems": [INTEGER], "items": TEXT, "minItems": 3, "maxItems": 4},
                   [[1, "a", "b"], [1, "a", "b", "c"]], [[1], [1, "a"], [1, 2, 3], [1, "a", "b", "c", "d"]])
        self.holds({"type": "array", "prefixItems": [INTEGER, TEXT], "maxItems": 1}, [[1]], [[1, "a"]])

    def test_each_count_between_the_bounds_fits_and_no_other(self):
        chance = random.Random(1)
        for _ in range(30):
            least, most = sorted(chance.choices(range(70), k=2))
            lists = [[10] * count for count in range(72)]
            self.holds({"items": {"enum": [1, 10]}, "minItems": least, "maxItems": most},
                       lists[least:most + 1:7], lists[:least][-1:] + [lists[most + 1]])

    def test_a_string_in_xml_has_no_quotes_however_it_is_asked_for(self):
        short = TEXT | {"maxLength": 1}
        for schema in (short, TEXT | {"const": "a"}, {"enum": ["a", 1]}, {"anyOf": [short, NULL]}, {"$ref": "#/$defs/short"},
                       short | {"type": ["string", "null"]}, {"allOf": [{"$ref": "#/$defs/short"}]}):
            parameters = {"properties": {"k": schema, "l": {"items": schema}}, "$defs": {"short": short}}
            pattern = forcing(tools=[{"name": "f", "parameters": parameters}], syntax="xml")
            call = "<tool_call>\n<function=f>\n<parameter={}>\n{}\n</parameter>\n</function>\n</tool_call>".format
            self.assertEqual([pattern.can_write(call(*each)) for each in (("k", "a"), ("k", '"a"'), ("l", '["a"]'), ("l", "[a]"))],
                             [True, False, True, False], schema)

    def test_the_manual_s_limits(self):
        self.assertIsNone(forcing({"properties": {f"property_{n}": TEXT for n in range(1200)}}).error)
        chain = {"$defs": [{"$ref": f"#/$defs/{n + 1}"} for n in range(900)] + [TEXT], "$ref": "#/$defs/0"}
        self.assertRaisesRegex(patterns.Refusal, "chain of references", forcing, chain)
        self.assertRaisesRegex(patterns.Refusal, "two different `const`", forcing,
                               {"properties": {"a": {"const": 1}}, "anyOf": [{"properties": {"a": {"const": 2}}}]})


unittest.main()
