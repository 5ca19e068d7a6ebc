"""Writes what a reply is forced to be, a tool call or JSON of a schema, as a pattern of PCRE2 over bytes.

The server allows a token if the reply then matches the pattern's start. So every start that matches must be possible
to finish, and nothing that a model could repeat for ever may be unbounded, such as blanks or digits.
"""

import json
from typing import Any
from urllib.parse import unquote

Object = dict[str, Any]

MOST_COUNTED = 256  # Characters or items. PCRE2 writes a counted repeat out, and a pattern has only so much room.
MOST_DEPTH = 32
MOST_PARTS = 5000  # Choices within choices multiply.
RUN = 16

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
    return "(?:" + "|".join(dict.fromkeys(choices)) + ")"


def is_constant(schema: Any) -> bool:
    return isinstance(schema, dict) and ("const" in schema or isinstance(schema.get("enum"), list) and len(schema["enum"]) == 1)


def properties_and_required(schema: Object) -> tuple[Object, list[str]]:
    properties, required = schema.get("properties", {}), schema.get("required", [])
    if not isinstance(properties, dict) or not isinstance(required, list) or not all(isinstance(n, str) for n in required):
        raise Refusal("a schema's `properties` must be an object, and its `required` a list of names")
    return properties, required


def combined(schema: Object, choice: Any) -> Object:
    """Both hold, so neither may drop the other's properties."""
    if not isinstance(choice, dict):
        return schema
    both = schema | choice
    if "properties" in schema and "properties" in choice:
        both["properties"] = properties_and_required(schema)[0] | properties_and_required(choice)[0]
    if "required" in schema and "required" in choice:
        both["required"] = properties_and_required(schema)[1] + properties_and_required(choice)[1]
    return both


class Writer:
    """Each definition that a schema refers to becomes a named group, so it may refer to itself."""

    def __init__(self) -> None:
        self.groups: list[str] = []
        self.names: dict[int, int] = {}  # By the identity of a definition.
        self.parts = 0

    def group(self, pattern: str) -> str:
        """So that it is written only once, however often it is used."""
        if pattern not in self.groups:
            self.groups.append(pattern)
        return f"(?&defined{self.groups.index(pattern)})"

    def repeated(self, item: str, schema: Object, least_key: str, most_key: str) -> str:
        least, most = schema.get(least_key, 0), schema.get(most_key, MOST_COUNTED + 1)
        if not isinstance(least, int) or not isinstance(most, int) or not 0 <= least <= min(most, MOST_COUNTED):
            raise Refusal(f"a schema's {least_key} must be from 0 to {MOST_COUNTED}, and no more than its {most_key}")
        one = self.group(item)
        if most > MOST_COUNTED:
            more = f"{one}*+"
        elif most - least < 2 * RUN:
            more = f"{one}{{0,{most - least}}}+"
        else:
            runs, rest = divmod(most - least, RUN)
            more = f"{self.group(one * RUN)}{{0,{runs - 1}}}+{one}{{0,{RUN + rest}}}+"
        return self.group((self.group(one * RUN) * (least // RUN) if least >= RUN else "") + one * (least % RUN) + more)

    def finish(self, pattern: str) -> str:
        groups = "".join(f"(?<defined{index}>{group})" for index, group in enumerate(self.groups))
        return f"{pattern}(?(DEFINE){SHARED}{groups})"

    @staticmethod
    def resolve(reference: Any, root: Any) -> Any:
        try:
            start, *steps = unquote(reference).split("/")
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
        properties, required = properties_and_required(schema)
        members = [(name, properties.get(name, {}), name in required) for name in {**properties, **dict.fromkeys(required)}]
        # A constant tells a union's choices apart. Behind a nested value, each choice would match that value anew.
        return sorted(members, key=lambda member: not is_constant(member[1]))

    def value(self, schema: Any, root: Any, depth: int = 0) -> str:
        self.parts += 1
        if depth > MOST_DEPTH or self.parts > MOST_PARTS:
            raise Refusal(f"a schema may be nested {MOST_DEPTH} deep, and have {MOST_PARTS} parts")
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
            return either([exactly(each) if key == "enum" else self.value(combined(rest, each), root, depth + 1)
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
        if kind == "array" and isinstance(schema.get("prefixItems"), list):
            return r"\[" + "".join(COMMA + self.value(item, root, depth) for item in schema["prefixItems"]) + rf"{BLANK}\]"
        if kind == "array":
            item = COMMA + self.value(schema.get("items"), root, depth)
            return rf"\[{self.repeated(item, schema, 'minItems', 'maxItems')}{BLANK}\]"
        if kind == "string" and ("minLength" in schema or "maxLength" in schema):
            return f'"{self.repeated("(?&character)", schema, "minLength", "maxLength")}"'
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
            is_counted = "minLength" in schema or "maxLength" in schema
            return self.repeated("(?&raw)", schema, "minLength", "maxLength") if is_counted else "(?:[ -~]++|(?&raw))*+"
        return self.value(schema, root)

    def call(self, tool: Object, syntax: str) -> str:
        if syntax == "xml":
            parameters = "".join(
                rf"(?:<parameter={literal(name)}>\n{self.parameter(own, tool['parameters'])}\n</parameter>\n)"
                + ("" if is_required else "?") for name, own, is_required in self.members(tool["parameters"]))
            return rf"<function={literal(tool['name'])}>\n{parameters}</function>"
        key = "arguments" if syntax == "tagged" else "parameters"
        return rf'\{{"name": {exactly(tool["name"])}, "{key}": {self.arguments(tool)}\}}'


def for_reply(tools: list[Object], syntax: str, is_one: bool, schema: Object | None) -> str:
    """A call of one of the tools, or JSON of the schema."""
    writer = Writer()
    choices = [] if schema is None else [writer.value(schema, schema)]
    if tools:
        call = either([writer.call(tool, syntax) for tool in tools])
        if syntax != "json":
            call = writer.group(rf"<tool_call>\n{call}\n</tool_call>")
            call += "" if is_one else rf"(?:\n{call})*+"
        choices.append(call)
    return writer.finish(either(choices))


def whole_reply(pattern: str, is_reasoning: bool, may_reason: bool) -> str:
    thoughts = r"(?:[^<]++|<(?!/think>|tool_call>))*+</think>\n{0,2}"
    start = thoughts if is_reasoning else f"(?:<think>{thoughts})?" if may_reason else ""
    return rf"{start}{pattern}\z"
