"""Writes what a reply is forced to be, a tool call or JSON of a schema, as a pattern of PCRE2 over bytes.

The server allows a token if the reply then matches the pattern's start. So every start that matches must be possible
to finish, and nothing that a model could repeat for ever may be unbounded, such as blanks or digits.
"""

import json
from typing import Any

Object = dict[str, Any]

MOST_COUNTED = 256  # Characters or items. PCRE2 writes a counted repeat out, and a pattern has only so much room.
MOST_DEPTH = 32

BLANK = r"(?: |\n[ \t]{0,20})?"
INTEGER = r"-?(?:0|[1-9][0-9]{0,15})"
TAIL = r"[\x80-\xbf]"
WIDE = (rf"[\xc2-\xdf]{TAIL}|(?:\xe0[\xa0-\xbf]|[\xe1-\xec\xee\xef]{TAIL}|\xed[\x80-\x9f]){TAIL}"
        rf"|(?:\xf0[\x90-\xbf]|[\xf1-\xf3]{TAIL}|\xf4[\x80-\x8f]){TAIL}{TAIL}")
HEX = "[0-9a-fA-F]"
ESCAPE = rf'\\(?:["\\/bfnrt]|u(?:[0-9a-cefA-CEF]{HEX}|[dD][0-7]){HEX}{HEX})'
PLAIN = r"[ !#-\[\]-~]"
# A comma, unless this is the first member. No value ends in a bracket that opens.
COMMA = rf"(?:(?<=[{{\[])|(?<![{{\[]),){BLANK}"
SHARED = (f"(?<character>{PLAIN}|{WIDE}|{ESCAPE})"
          rf"(?<raw>(?!\n</parameter>)(?:[\x00-\x7f]|{WIDE}))"
          f'(?<string>"(?:{PLAIN}++|(?&character))*+")'
          rf"(?<number>{INTEGER}(?:\.[0-9]{{1,16}})?(?:[eE][-+]?[0-9]{{1,2}})?)"
          rf"(?<any>(?&string)|(?&number)|true|false|null|\[(?:{COMMA}(?&any))*+{BLANK}\]"
          rf"|\{{(?:{COMMA}(?&string): ?(?&any))*+{BLANK}\}})")


class Refusal(Exception):
    """The request is at fault."""


def literal(text: str) -> str:
    return "".join(chr(byte) if byte < 128 and chr(byte).isalnum() else f"\\x{byte:02x}" for byte in text.encode())


def exactly(value: Any) -> str:
    return literal(json.dumps(value, ensure_ascii=False))


def either(choices: list[str]) -> str:
    if not choices:
        raise Refusal("a schema has an empty list of choices, so no reply could match it")
    return "(?:" + "|".join(choices) + ")"


def repeated(schema: Object, least_key: str, most_key: str) -> str:
    least, most = schema.get(least_key, 0), schema.get(most_key, MOST_COUNTED + 1)
    if not isinstance(least, int) or not isinstance(most, int) or not 0 <= least <= min(most, MOST_COUNTED):
        raise Refusal(f"a schema's {least_key} must be from 0 to {MOST_COUNTED}, and no more than its {most_key}")
    return f"{{{least},{most if most <= MOST_COUNTED else ''}}}+"


class Writer:
    """Each definition that a schema refers to becomes a named group, so it may refer to itself."""

    def __init__(self) -> None:
        self.groups: list[str] = []
        self.names: dict[int, int] = {}  # By the identity of a definition.

    def finish(self, pattern: str) -> str:
        groups = "".join(f"(?<defined{index}>{group})" for index, group in enumerate(self.groups))
        return f"{pattern}(?(DEFINE){SHARED}{groups})"

    @staticmethod
    def resolve(reference: Any, root: Any) -> Any:
        try:
            start, *steps = reference.split("/")
            for step in steps:
                root = root[int(step) if isinstance(root, list) else step.replace("~1", "/").replace("~0", "~")]
            if start == "#":
                return root
        except (AttributeError, LookupError, TypeError, ValueError):
            pass
        raise Refusal(f"a schema refers to {str(reference)[:80]!r}, which is not a part of it")

    def refer(self, reference: Any, root: Any) -> str:
        target = self.resolve(reference, root)
        if id(target) not in self.names:
            index = self.names[id(target)] = len(self.groups)
            self.groups.append("")
            self.groups[index] = self.value(target, root)
        return f"(?&defined{self.names[id(target)]})"

    @staticmethod
    def members(schema: Object) -> list[tuple[str, Any, bool]]:
        """Each property's name and schema, and whether it is required."""
        properties, required = schema.get("properties", {}), schema.get("required", [])
        if not isinstance(properties, dict) or not isinstance(required, list) or not all(isinstance(n, str) for n in required):
            raise Refusal("a schema's `properties` must be an object, and its `required` a list of names")
        return [(name, properties.get(name, {}), name in required) for name in {**properties, **dict.fromkeys(required)}]

    def value(self, schema: Any, root: Any, depth: int = 0) -> str:
        if depth > MOST_DEPTH:
            raise Refusal(f"a schema may be nested {MOST_DEPTH} deep")
        if not isinstance(schema, dict):
            return "(?&any)"
        if "$ref" in schema:
            return self.refer(schema["$ref"], root)
        if "const" in schema:
            return exactly(schema["const"])
        for key in ("enum", "anyOf", "oneOf", "allOf"):
            if key not in schema:
                continue
            if not isinstance(schema[key], list) or (key == "allOf" and len(schema[key]) > 1):
                raise Refusal(f"a schema's `{key}` must be a list" + " of one schema" * (key == "allOf"))
            rest = {name: value for name, value in schema.items() if name != key}
            return either([exactly(each) if key == "enum" else self.value(rest | each if isinstance(each, dict) else rest, root, depth + 1)
                           for each in schema[key]])
        kind = schema.get("type", "object" if "properties" in schema else "array" if "items" in schema else None)
        if isinstance(kind, list):
            return either([self.value(schema | {"type": each}, root, depth + 1) for each in kind])
        return self.of_kind(kind, schema, root, depth + 1)

    def of_kind(self, kind: Any, schema: Object, root: Any, depth: int) -> str:
        if kind == "object":
            extra = schema.get("additionalProperties", "properties" not in schema)
            inner = "".join(f"(?:{COMMA}{exactly(name)}: ?{self.value(own, root, depth)}){'' if is_required else '?'}"
                            for name, own, is_required in self.members(schema))
            if not inner and extra is not False:
                inner = f"(?:{COMMA}(?&string): ?{self.value(extra, root, depth)})*+"
            return rf"\{{{inner}{BLANK}\}}"
        if kind == "array":
            # As a group of its own, the item is not written out for each count.
            self.groups.append(self.value(schema.get("items"), root, depth))
            return rf"\[(?:{COMMA}(?&defined{len(self.groups) - 1})){repeated(schema, 'minItems', 'maxItems')}{BLANK}\]"
        if kind == "string" and ("minLength" in schema or "maxLength" in schema):
            return f'"(?&character){repeated(schema, "minLength", "maxLength")}"'
        simple = {"string": "(?&string)", "number": "(?&number)", "integer": INTEGER, "boolean": "(?:true|false)",
                  "null": "null", None: "(?&any)"}
        if not isinstance(kind, (str, type(None))) or kind not in simple:
            raise Refusal(f"a schema has the type {str(kind)[:40]!r}, which JSON lacks")
        return simple[kind]

    def arguments(self, tool: Object) -> str:
        return self.value({"properties": {}} | tool["parameters"] | {"type": "object"}, tool["parameters"])

    def parameter(self, schema: Any, root: Object) -> str:
        """In the XML of Qwen 3.5 a string stands as it is, and any other value as JSON."""
        if isinstance(schema, dict) and "$ref" in schema:
            schema = self.resolve(schema["$ref"], root)
        if isinstance(schema, dict) and isinstance(schema.get("enum"), list):
            return either([literal(each) if isinstance(each, str) else exactly(each) for each in schema["enum"]])
        if isinstance(schema, dict) and schema.get("type") == "string" and "const" not in schema:
            return "(?&raw)" + repeated(schema, "minLength", "maxLength")
        return self.value(schema, root)

    def call(self, tool: Object, syntax: str) -> str:
        if syntax == "xml":
            parameters = "".join(
                rf"(?:<parameter={literal(name)}>\n{self.parameter(own, tool['parameters'])}\n</parameter>\n)"
                + ("" if is_required else "?") for name, own, is_required in self.members(tool["parameters"]))
            return rf"<function={literal(tool['name'])}>\n{parameters}</function>"
        key = "arguments" if syntax == "tagged" else "parameters"
        return rf'\{{"name": {exactly(tool["name"])}, "{key}": {self.arguments(tool)}\}}'


def for_json(schema: Object) -> str:
    writer = Writer()
    return writer.finish(writer.value(schema, schema))


def for_calls(tools: list[Object], syntax: str, is_one: bool) -> str:
    writer = Writer()
    call = either([writer.call(tool, syntax) for tool in tools])
    if syntax == "json":
        return writer.finish(call)
    return writer.finish(rf"(?<call><tool_call>\n{call}\n</tool_call>)" + ("" if is_one else r"(?:\n(?&call))*+"))


def whole_reply(pattern: str, is_reasoning: bool, may_reason: bool) -> str:
    thoughts = r"(?:[^<]++|<(?!/think>))*+</think>\n{0,2}"
    start = thoughts if is_reasoning else f"(?:<think>{thoughts})?" if may_reason else ""
    return rf"{start}{pattern}\z"
