"""Writes what a reply is forced to be, a tool call or JSON of a schema, as a pattern of PCRE2 over bytes.

The server allows a token if the reply then matches the pattern's start. So every start that matches must be possible
to finish, and nothing that a model could repeat for ever may be unbounded, such as blanks or digits.
"""

import json
from collections.abc import Callable
from typing import Any, Literal

from schemas import (KEYWORDS, Object, Refusal, alternatives, combined, counts, current, fits_nothing, list_in, listed_values,
                     members, resolve, type_of)

# The XML of Qwen 3.5 has a call's object as "parameters". Each one's value is "raw": JSON, but a string stands as it is.
Form = Literal["json", "parameters", "raw"]

MOST_DEPTH = 32
MOST_PARTS = 5000  # Choices within choices multiply.
RUN = 16

BLANK = r"(?: |\n[ \t]{0,20})?"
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
          r"(?<opening><parameter=)(?<closing>\n</parameter>\n)"
          rf"(?<raw>(?!\n</parameter>)(?:[\x00-=?-\x7f]|(?<!</parameter)>|{WIDE}))"
          "(?<text>(?:[ -=?-~]++|(?&raw))*+)"
          f'(?<string>"(?:{PLAIN}++|(?&character))*+")'
          "(?<integer>-?(?:0|[1-9][0-9]{0,18}))"
          r"(?<number>(?&integer)(?:\.[0-9]{1,16})?(?:[eE][-+]?[0-9]{1,2})?)"
          rf"(?<any>(?&string)|(?&number)|true|false|null|\[(?:{COMMA}(?&any))*+{BLANK}\]"
          rf"|\{{(?:{COMMA}(?&string): ?(?&any))*+{BLANK}\}})")
SIMPLE = {"number": "(?&number)", "integer": "(?&integer)", "boolean": "(?:true|false)", "null": "null", None: "(?&any)"}


def literal(text: str) -> str:
    return "".join(chr(byte) if byte < 128 and chr(byte).isalnum() else f"\\x{byte:02x}" for byte in text.encode())


def exactly(value: Any, form: Form = "json") -> str:
    return literal(value if form == "raw" and isinstance(value, str) else json.dumps(value, ensure_ascii=False))


def either(choices: list[str]) -> str:
    if not choices:
        raise Refusal("a schema allows no value, so no reply could match it")
    return "(?:" + "|".join(dict.fromkeys(choices)) + ")"


class Writer:
    """Each definition that a schema refers to becomes a named group, so it may refer to itself."""

    def __init__(self) -> None:
        self.groups: list[str] = []
        self.names: dict[str, int] = {}  # By the identity of a definition, and what its reference adds.
        self.parts = 0
        self.brackets = 0  # The objects and lists around what is being written.
        self.unfinished: dict[str, int] = {}  # By name, the brackets around each group that is being written.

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

    def refer(self, schema: Object, root: Any, depth: int, form: Form) -> str:
        target = resolve(schema["$ref"], root)
        added = {key: schema[key] for key in KEYWORDS if key in schema and key != "$ref"}
        name = f"{id(target)} {id(root)} {form} {json.dumps(added)}"
        if self.unfinished.get(name) == self.brackets:
            raise Refusal("a schema may refer to itself only inside an object or a list")
        if name not in self.names:
            index = self.names[name] = len(self.groups)
            self.groups.append("")
            self.unfinished[name] = self.brackets
            self.groups[index] = self.value(combined(target, added), root, depth + 1 if added else 0, form)
            del self.unfinished[name]
        return f"(?&defined{self.names[name]})"

    def value(self, schema: Any, root: Any, depth: int = 0, form: Form = "json") -> str:
        self.parts += 1
        if depth > MOST_DEPTH or self.parts > MOST_PARTS:
            raise Refusal(f"a schema may be nested {MOST_DEPTH} deep, and have {MOST_PARTS} parts")
        schema = current(schema)
        if "$ref" in schema:
            return self.refer(schema, root, depth, form)
        if ("const" in schema or "enum" in schema) and form != "parameters":
            return either([exactly(each, form) for each in listed_values(schema)])
        if (choices := alternatives(schema)) is not None:
            return either([self.value(each, root, depth + 1, form) for each in choices])
        kind = type_of(schema)
        if kind == "string":
            return self.string(schema, form)
        if kind not in ("object", "array"):
            return SIMPLE[kind]
        self.brackets += 1
        write = self.parameters if form == "parameters" else self.object if kind == "object" else self.array
        pattern = write(schema, root, depth + 1)
        self.brackets -= 1
        return pattern

    def string(self, schema: Object, form: Form) -> str:
        least, most = counts(schema, "Length")
        if least == 0 and most is None:
            return "(?&text)" if form == "raw" else "(?&string)"
        return self.repeated("(?&raw)", least, most) if form == "raw" else f'"{self.repeated("(?&character)", least, most)}"'

    @staticmethod
    def entries(schema: Object, entry: Callable[[str | None, Any], str]) -> str:
        """`entry` writes a name with a value of a schema. Any name is allowed only where the schema gives none."""
        named = "".join(f"(?:{entry(name, own)}){'' if is_required else '?'}" for name, own, is_required in members(schema))
        extra = schema.get("additionalProperties", "properties" not in schema)
        return named if named or fits_nothing(extra) else f"(?:{entry(None, extra)}{WHOLE})*+"

    def object(self, schema: Object, root: Any, depth: int) -> str:
        def entry(name: str | None, own: Any) -> str:
            return f"{COMMA}{'(?&string)' if name is None else exactly(name)}: ?{self.value(own, root, depth)}"

        return rf"\{{{self.entries(schema, entry)}{BLANK}\}}"

    def parameters(self, schema: Object, root: Any, depth: int) -> str:
        def entry(name: str | None, own: Any) -> str:
            key = "[ -;=?-~]{1,64}" if name is None else literal(name)
            return rf"(?&opening){key}>\n{self.value(own, root, depth, 'raw')}(?&closing)"

        return self.entries(schema, entry)

    def array(self, schema: Object, root: Any, depth: int) -> str:
        least, most = counts(schema, "Items")
        first = list_in(schema, "prefixItems")[:most]
        inner = "".join(COMMA + self.value(item, root, depth) for item in first)
        rest = schema.get("items")
        if least > len(first) or not (fits_nothing(rest) or first and not isinstance(rest, dict)):
            item = COMMA + self.value(rest, root, depth) + WHOLE
            inner += self.repeated(item, max(least - len(first), 0), None if most is None else most - len(first))
        return rf"\[{inner}{BLANK}\]"

    def call(self, tool: Object, syntax: str) -> str:
        try:
            schema = {"properties": {}} | tool["parameters"] | {"type": "object"}
            arguments = self.value(schema, tool["parameters"], form="parameters" if syntax == "xml" else "json")
        except Refusal as refusal:
            raise Refusal(f"in the tool {tool['name'][:64]!r}, {refusal}") from None
        if syntax == "xml":
            return rf"<function={literal(tool['name'])}>\n{arguments}</function>"
        key = "arguments" if syntax == "tagged" else "parameters"
        return rf'\{{"name": {exactly(tool["name"])}, "{key}": {arguments}\}}'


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
