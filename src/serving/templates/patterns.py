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
CHOICES = ("enum", "anyOf", "oneOf", "allOf")
KEYWORDS = (*CHOICES, "$ref", "const", "type", "properties", "required", "additionalProperties", "items", "prefixItems",
            "minItems", "maxItems", "minLength", "maxLength")

BLANK = r"(?: |\n[ \t]{0,20})?"
INTEGER = r"-?(?:0|[1-9][0-9]{0,15})"
TAIL = r"[\x80-\xbf]"
WIDE = (rf"[\xc2-\xdf]{TAIL}|(?:\xe0[\xa0-\xbf]|[\xe1-\xec\xee\xef]{TAIL}|\xed[\x80-\x9f]){TAIL}"
        rf"|(?:\xf0[\x90-\xbf]|[\xf1-\xf3]{TAIL}|\xf4[\x80-\x8f]){TAIL}{TAIL}")
HEX = "[0-9a-fA-F]"
ESCAPE = rf'\\(?:["\\/bfnrt]|u(?:[0-9a-cefA-CEF]{HEX}|[dD][0-7]){HEX}{HEX})'
PLAIN = r"[ !#-\[\]-~]"
COMMA = "(?&comma)"
# A repeat never goes back, so it must not settle for the 1 of 10.
WHOLE = "(?![0-9.eE])"
# A comma comes before all members but the first. No value ends in a bracket that opens.
SHARED = (rf"(?<comma>(?:(?<=[{{\[])|(?<![{{\[]),){BLANK})"
          f"(?<character>{PLAIN}|{WIDE}|{ESCAPE})"
          rf"(?<raw>(?!\n</parameter>)(?:[\x00-\x7f]|{WIDE}))"
          f'(?<string>"(?:{PLAIN}++|(?&character))*+")'
          rf"(?<number>{INTEGER}(?:\.[0-9]{{1,16}})?(?:[eE][-+]?[0-9]{{1,2}})?)"
          rf"(?<any>(?&string)|(?&number)|true|false|null|\[(?:{COMMA}(?&any))*+{BLANK}\]"
          rf"|\{{(?:{COMMA}(?&string): ?(?&any))*+{BLANK}\}})")


class Refusal(Exception):
    """The request is at fault."""


def literal(text: str) -> str:
    return "".join(chr(byte) if byte < 128 and chr(byte).isalnum() else f"\\x{byte:02x}" for byte in text.encode())


def exactly(value: Any, is_raw: bool = False) -> str:
    return literal(value if is_raw and isinstance(value, str) else json.dumps(value, ensure_ascii=False))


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


def counts(schema: Object, of: str) -> tuple[int, int | None]:
    """The least and the most of "Items" or "Length". A most that is too large to hold is None."""
    least, most = schema.get("min" + of, 0), schema.get("max" + of, MOST_COUNTED + 1)
    if not isinstance(least, int) or not isinstance(most, int) or not 0 <= least <= min(most, MOST_COUNTED):
        raise Refusal(f"a schema's min{of} must be from 0 to {MOST_COUNTED}, and no more than its max{of}")
    return least, most if most <= MOST_COUNTED else None


def common_types(one: Any, other: Any) -> list[Any]:
    ones, others = (each if isinstance(each, list) else [each] for each in (one, other))
    return [kind for kind in ones + others
            if all(kind in kinds or kind == "integer" and "number" in kinds for kinds in (ones, others))]


def combined(one: Any, other: Any) -> Any:
    """A schema for the values that fit both."""
    if not isinstance(one, dict) or not isinstance(other, dict):
        return one if isinstance(one, dict) else other
    both = one | other
    for key in KEYWORDS:
        if key not in one or key not in other or one[key] == other[key]:
            continue
        if key == "properties":
            ones, others = properties_and_required(one)[0], properties_and_required(other)[0]
            both[key] = {name: combined(ones.get(name), others.get(name)) for name in ones | others}
        elif key == "required":
            both[key] = list(dict.fromkeys(properties_and_required(one)[1] + properties_and_required(other)[1]))
        elif key == "type":
            both[key] = common_types(one[key], other[key])
        elif key in ("items", "additionalProperties"):
            both[key] = False if one[key] is False or other[key] is False else combined(one[key], other[key])
        elif key == "enum" and isinstance(one[key], list) and isinstance(other[key], list):
            both[key] = [each for each in one[key] if each in other[key]]
        elif key.startswith(("min", "max")) and isinstance(one[key], int) and isinstance(other[key], int):
            both[key] = (max if key.startswith("min") else min)(one[key], other[key])
        else:
            raise Refusal(f"a schema asks for two different `{key}` of one value, and only one can be held")
    return both


class Writer:
    """Each definition that a schema refers to becomes a named group, so it may refer to itself."""

    def __init__(self) -> None:
        self.groups: list[str] = []
        self.names: dict[str, int] = {}  # By the identity of a definition, and what its reference adds.
        self.parts = 0

    def group(self, pattern: str) -> str:
        """So that it is written only once, however often it is used."""
        if pattern not in self.groups:
            self.groups.append(pattern)
        return f"(?&defined{self.groups.index(pattern)})"

    def repeated(self, item: str, least: int, most: int | None) -> str:
        one = self.group(item)
        if most is None:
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

    def refer(self, schema: Object, root: Any, depth: int, is_raw: bool) -> str:
        target = self.resolve(schema["$ref"], root)
        added = {key: schema[key] for key in KEYWORDS if key in schema and key != "$ref"}
        name = f"{id(target)} {is_raw} {json.dumps(added)}"
        if name not in self.names:
            index = self.names[name] = len(self.groups)
            self.groups.append("")
            self.groups[index] = self.value(combined(target, added), root, depth + 1 if added else 0, is_raw)
        return f"(?&defined{self.names[name]})"

    @staticmethod
    def members(schema: Object) -> list[tuple[str, Any, bool]]:
        """Each property's name and schema, and whether it is required."""
        properties, required = properties_and_required(schema)
        members = [(name, properties.get(name, {}), name in required) for name in {**properties, **dict.fromkeys(required)}]
        # A constant tells a union's choices apart. Behind a nested value, each choice would match that value anew.
        return sorted(members, key=lambda member: not is_constant(member[1]))

    def value(self, schema: Any, root: Any, depth: int = 0, is_raw: bool = False) -> str:
        """A raw string stands as it is, as in the XML of Qwen 3.5. Any other value is JSON there too."""
        self.parts += 1
        if depth > MOST_DEPTH or self.parts > MOST_PARTS:
            raise Refusal(f"a schema may be nested {MOST_DEPTH} deep, and have {MOST_PARTS} parts")
        if not isinstance(schema, dict):
            return "(?&any)"
        if "$ref" in schema:
            return self.refer(schema, root, depth, is_raw)
        if "const" in schema:
            return exactly(schema["const"], is_raw)
        for key in CHOICES:
            if key not in schema:
                continue
            if not isinstance(schema[key], list) or (key == "allOf" and len(schema[key]) > 1):
                raise Refusal(f"a schema's `{key}` must be a list" + " of one schema" * (key == "allOf"))
            if key == "enum":
                return either([exactly(each, is_raw) for each in schema[key]])
            rest = {name: value for name, value in schema.items() if name != key}
            choices = (combined(rest, each) for each in schema[key])
            return either([self.value(each, root, depth + 1, is_raw) for each in choices if each.get("type") != []])
        kind = schema.get("type", "object" if "properties" in schema else "array" if "items" in schema else None)
        if isinstance(kind, list):
            kinds = (each for index, each in enumerate(kind) if kind.index(each) == index)
            return either([self.value(schema | {"type": each}, root, depth + 1, is_raw) for each in kinds])
        if kind == "string":
            return self.string(schema, is_raw)
        if kind in ("object", "array"):
            return (self.object if kind == "object" else self.array)(schema, root, depth + 1)
        simple = {"number": "(?&number)", "integer": INTEGER, "boolean": "(?:true|false)", "null": "null", None: "(?&any)"}
        if not isinstance(kind, (str, type(None))) or kind not in simple:
            raise Refusal(f"a schema has the type {str(kind)[:40]!r}, which JSON lacks")
        return simple[kind]

    def string(self, schema: Object, is_raw: bool) -> str:
        least, most = counts(schema, "Length")
        if least == 0 and most is None:
            return "(?:[ -~]++|(?&raw))*+" if is_raw else "(?&string)"
        return self.repeated("(?&raw)", least, most) if is_raw else f'"{self.repeated("(?&character)", least, most)}"'

    def object(self, schema: Object, root: Any, depth: int) -> str:
        extra = schema.get("additionalProperties", "properties" not in schema)
        inner = "".join(f"(?:{COMMA}{exactly(name)}: ?{self.value(own, root, depth)}){'' if is_required else '?'}"
                        for name, own, is_required in self.members(schema))
        if not inner and extra is not False:
            inner = f"(?:{COMMA}(?&string): ?{self.value(extra, root, depth)}{WHOLE})*+"
        return rf"\{{{inner}{BLANK}\}}"

    def array(self, schema: Object, root: Any, depth: int) -> str:
        least, most = counts(schema, "Items")
        first = schema["prefixItems"][:most] if isinstance(schema.get("prefixItems"), list) else []
        inner = "".join(COMMA + self.value(item, root, depth) for item in first)
        if not first or least > len(first) or isinstance(schema.get("items"), dict):
            item = COMMA + self.value(schema.get("items"), root, depth) + WHOLE
            inner += self.repeated(item, max(least - len(first), 0), None if most is None else most - len(first))
        return rf"\[{inner}{BLANK}\]"

    def arguments(self, tool: Object) -> str:
        return self.value({"properties": {}} | tool["parameters"] | {"type": "object"}, tool["parameters"])

    def call(self, tool: Object, syntax: str) -> str:
        if syntax == "xml":
            parameters = "".join(
                rf"(?:<parameter={literal(name)}>\n{self.value(own, tool['parameters'], is_raw=True)}\n</parameter>\n)"
                + ("" if is_required else "?") for name, own, is_required in self.members(tool["parameters"]))
            return rf"<function={literal(tool['name'])}>\n{parameters}</function>"
        key = "arguments" if syntax == "tagged" else "parameters"
        return rf'\{{"name": {exactly(tool["name"])}, "{key}": {self.arguments(tool)}\}}'


def for_reply(tools: list[Object], syntax: str, is_one: bool, schema: Object | None) -> str:
    """A call of one of the tools, or JSON of the schema."""
    writer = Writer()
    try:
        choices = [] if schema is None else [writer.value(schema, schema)]
        calls = [writer.call(tool, syntax) for tool in tools]
    except RecursionError:
        raise Refusal("a schema has too long a chain of references") from None
    if calls:
        call = either(calls)
        if syntax != "json":
            call = writer.group(rf"<tool_call>\n{call}\n</tool_call>")
            call += "" if is_one else rf"(?:\n{call})*+"
        choices.append(call)
    return writer.finish(either(choices))


def whole_reply(pattern: str, is_reasoning: bool, may_reason: bool) -> str:
    thoughts = r"(?:[^<]++|<(?!/think>|tool_call>))*+</think>\n{0,2}"
    start = thoughts if is_reasoning else f"(?:<think>{thoughts})?" if may_reason else ""
    return rf"{start}{pattern}\z"
