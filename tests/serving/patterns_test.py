"""What a forced reply can be, and what it cannot."""

import json
import random
import sys
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "src/serving/templates"))

import patterns  # noqa: E402
from pcre2 import Pattern  # noqa: E402
from schemas import Refusal  # noqa: E402

TEXT, INTEGER, NULL = ({"type": kind} for kind in ("string", "integer", "null"))


def forcing(schema=None, tools=(), syntax="json"):
    return Pattern(patterns.whole_reply(patterns.for_reply(list(tools), syntax, True, schema), False, False))


def xml_call(**arguments):
    parameters = "".join(f"<parameter={name}>\n{value}\n</parameter>\n" for name, value in arguments.items())
    return f"<tool_call>\n<function=f>\n{parameters}</function>\n</tool_call>"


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
            calls = (xml_call(k="a"), xml_call(k='"a"'), xml_call(l='["a"]'), xml_call(l="[a]"))
            self.assertEqual(list(map(pattern.can_write, calls)), [True, False, True, False], schema)

    def test_the_root_of_a_tool_means_the_same_in_xml(self):
        base = {"properties": {"a": INTEGER, "b": {"$ref": "#/$defs/base"}}, "required": ["a"]}
        for root, may_be_empty in (({"$ref": "#/$defs/base"}, False), ({"allOf": [base]}, False), ({"additionalProperties": INTEGER}, True),
                                   ({"properties": {"a": INTEGER, "c": TEXT}, "oneOf": [{"required": [name]} for name in "ac"]}, False)):
            pattern = forcing(tools=[{"name": "f", "parameters": root | {"$defs": {"base": base}}}], syntax="xml")
            self.assertEqual(list(map(pattern.can_write, (xml_call(a=1), xml_call(a="x"), xml_call()))), [True, False, may_be_empty], root)

    def test_a_string_in_xml_cannot_add_a_parameter(self):
        for schema in (TEXT, TEXT | {"maxLength": 99}):
            pattern = forcing(tools=[{"name": "f", "parameters": {"properties": {"a": schema}}}], syntax="xml")
            self.assertTrue(pattern.can_write(xml_call(a="<b>\n</b> </parameters>")))
            self.assertFalse(pattern.can_write(xml_call(a="x</parameter><parameter=z>y")))

    def test_the_schemas_that_zod_writes(self):
        self.holds({"type": "array", "items": [INTEGER, TEXT], "minItems": 2, "maxItems": 2}, [[1, "a"]], [[None, {}], ["a", 1], [1]])
        self.holds({"type": "array", "items": [INTEGER], "additionalItems": TEXT}, [[1], [1, "a", "b"]], [[1, 2]])
        self.holds({"type": "object", "additionalProperties": INTEGER, "required": ["a"]}, [{"a": 1700000000000000000}], [{"a": "s"}, {}])
        self.holds(TEXT | {"allOf": [{"pattern": "^a"}, {"pattern": "b$"}, {"maxLength": 2.0}]}, ["ab"], ["aab", 1])
        self.holds({"allOf": [{"properties": {name: INTEGER}, "required": [name]} for name in "ab"]}, [{"a": 1, "b": 2}], [{"a": 1}, {"b": 2}])

    def test_a_listed_value_must_fit_the_rest_of_its_schema(self):
        self.holds(TEXT | {"enum": ["a", None, "bb"], "maxLength": 1}, ["a"], [None, "bb"])
        self.holds({"type": ["number", "null"], "enum": [1, 1.5, None, True]}, [1, 1.5, None], [True])
        self.holds(INTEGER | {"enum": [1, 1.5, 2.0]}, [1, 2.0], [1.5])

    def test_false_allows_nothing(self):
        self.holds({"type": "array", "items": False}, [[]], [[1]])
        self.holds({"properties": {"a": False, "b": True}}, [{}, {"b": 1}], [{"a": 1}])
        self.holds({"anyOf": [False, NULL]}, [None], [1])

    def test_a_refusal_names_its_tool_and_its_cause(self):
        for schema, cause in (({"properties": {"a": TEXT | {"maxLength": None}}}, "maxLength must be a whole number"),
                              ({"required": ["a"], "additionalProperties": False}, "requires the property 'a'"),
                              ({"properties": {"a": "string"}}, "must be an object, true or false"),
                              ({"anyOf": [{"$ref": "#"}, {}]}, "refer to itself only inside")):
            for syntax in ("json", "xml"):
                self.assertRaisesRegex(Refusal, f"in the tool 'f', .*{cause}", forcing, None, [{"name": "f", "parameters": schema}], syntax)

    def test_the_manual_s_limits(self):
        for count, schema in ((900, TEXT), (900, INTEGER), (500, {"items": TEXT}), (500, {"enum": ["open", "closed", "all"]})):
            parameters = {"properties": {f"property_{n}": schema for n in range(5)}}
            tools = [{"name": f"some_tool_{n}", "parameters": parameters} for n in range(count // 5)]
            for syntax in ("json", "tagged", "xml"):
                self.assertIsNone(forcing(tools=tools, syntax=syntax).error, (schema, syntax))
        chain = {"$defs": [{"$ref": f"#/$defs/{n + 1}"} for n in range(900)] + [TEXT], "$ref": "#/$defs/0"}
        self.assertRaisesRegex(Refusal, "chain of references", forcing, chain)
        self.assertRaisesRegex(Refusal, "two different `const`", forcing,
                               {"properties": {"a": {"const": 1}}, "anyOf": [{"properties": {"a": {"const": 2}}}]})


unittest.main()
