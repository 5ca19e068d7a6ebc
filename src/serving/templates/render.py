"""Turns each request for a chat completion into its prompt, with the chat template of a model's file.

A template is a stranger's program, so this is a worker in a sandbox. Prompts equal llama.cpp's, since models are
tuned and compared with that: the messages' fields, their order and the template's variables all follow it.
"""

import datetime
import json
import re
import sys
from pathlib import Path
from typing import Any, NoReturn

import jinja2
import jinja2.ext
import jinja2.sandbox

import patterns
from schemas import Object, Refusal

# For a file without a template.
CHATML = ("{% for message in messages %}<|im_start|>{{ message.role }}\n{{ message.content }}<|im_end|>\n{% endfor %}"
          "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}")
ROLES = {"system": "system", "developer": "system", "user": "user", "assistant": "assistant", "tool": "tool"}


def refuse(reason: str) -> NoReturn:
    raise Refusal(reason)


def field(holder: Any, where: str, name: str, kind: type, otherwise: Any = None) -> Any:
    """A missing field gives `otherwise`, and without that is refused."""
    if not isinstance(holder, dict):
        refuse(f"{where} must be an object")
    value = otherwise if holder.get(name) is None else holder[name]
    if not isinstance(value, kind):
        wanted = {str: "a string", list: "a list", dict: "an object", bool: "true or false"}[kind]
        refuse(f"{where}.{name} must be {wanted}".removeprefix("the request."))
    return value


def to_json(value: Any, ensure_ascii: bool = False, indent: int | None = None,
            separators: tuple[str, str] | None = None, sort_keys: bool = False) -> str:
    """Jinja's own sorts the keys, and escapes for HTML."""
    return json.dumps(value, ensure_ascii=ensure_ascii, indent=indent, separators=separators, sort_keys=sort_keys)


def read_tools(request: Object) -> list[Object]:
    tools = []
    for index, tool in enumerate(field(request, "the request", "tools", list, [])):
        where = f"tools[{index}]"
        if field(tool, where, "type", str) != "function":
            refuse(f"{where} is of the type {tool['type'][:40]!r}, and only functions can be tools")
        function = field(tool, where, "function", dict)
        where += ".function"
        tools.append({"type": "function", "function": {"name": field(function, where, "name", str),
                                                       "description": field(function, where, "description", str, ""),
                                                       "parameters": field(function, where, "parameters", dict, {})}})
    return tools


def tools_to_force(request: Object, tools: list[Object]) -> list[Object]:
    choice = request.get("tool_choice")
    if choice in (None, "auto", "none"):
        return []
    if choice == "required":
        return [tool["function"] for tool in tools] or refuse("tool_choice is 'required', and there are no tools")
    if not isinstance(choice, dict):
        refuse("tool_choice must be 'auto', 'none', 'required' or a function")
    name = field(field(choice, "tool_choice", "function", dict), "tool_choice.function", "name", str)
    named = [tool["function"] for tool in tools if tool["function"]["name"] == name]
    return named[:1] or refuse(f"tool_choice names {name[:80]!r}, which is not among the tools")


def schema_to_force(request: Object) -> Object | None:
    wanted = field(request, "the request", "response_format", dict, {})
    kind = field(wanted, "response_format", "type", str, "text")
    if kind == "json_schema":
        return field(field(wanted, "response_format", kind, dict), "response_format.json_schema", "schema", dict, {})
    if kind not in ("text", "json_object"):
        refuse("response_format.type must be 'text', 'json_object' or 'json_schema'")
    return {"type": "object"} if kind == "json_object" else None


class Template:
    def __init__(self, source: str, setup: Object) -> None:
        self.setup = setup
        environment = jinja2.sandbox.ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True,
                                                                   extensions=[jinja2.ext.loopcontrols])
        environment.filters["tojson"] = to_json
        environment.globals["raise_exception"] = lambda reason: refuse(f"the model's chat template says: {reason}")
        environment.globals["strftime_now"] = lambda form: self.now().strftime(form)
        # These tags only mark the assistant's words for training.
        source = re.sub(r"(\{%-?\s*)generation(\s*-?%\})", r"\1if true\2", source)
        self.template = environment.from_string(re.sub(r"(\{%-?\s*)endgeneration(\s*-?%\})", r"\1endif\2", source))
        self.syntax = "json" if "<tool_call>" not in source else "xml" if "<function=" in source else "tagged"
        self.reasons = "</think>" in source

        user = {"role": "user", "content": "Hello"}
        tool = {"type": "function", "function": {"name": "probe", "description": "", "parameters": {}}}
        call = {"type": "function", "function": {"name": "tool", "arguments": {"probe": 1}}, "id": "123456789"}
        self.takes_system = self.shows([{"role": "system", "content": "probe"}, user])
        self.takes_late_system = self.shows([user, {"role": "system", "content": "probe"}])
        self.needs_parts = not self.shows([{"role": "user", "content": "probe"}]) and self.shows(
            [{"role": "user", "content": [{"type": "text", "text": "probe"}]}])
        self.takes_objects = self.shows([user, {"role": "assistant", "content": "", "tool_calls": [call]}])
        self.takes_tools = self.shows([user], tools=[tool])

    def now(self) -> datetime.datetime:
        return datetime.datetime.now(datetime.timezone(datetime.timedelta(seconds=self.setup["utc_offset"])))

    def fill(self, variables: Object) -> str:
        now = self.now()
        return self.template.render({"date_string": now.strftime("%d %b %Y"), "datetime": now.strftime("%b %d %Y"),
                                     **variables, "bos_token": self.setup["start_text"],
                                     "eos_token": self.setup["end_text"]})

    def shows(self, messages: list[Object], **more: Any) -> bool:
        """Whether the word "probe" comes through, other than in a list that is printed as Python would."""
        try:
            prompt = self.fill({"messages": messages, **more})
        except Exception:
            return False
        return "probe" in prompt and "'probe'" not in prompt

    @staticmethod
    def read_content(message: Object, where: str) -> str:
        if not isinstance(message.get("content"), list):
            return field(message, where, "content", str, "" if message["role"] == "assistant" else None)
        text = ""
        for index, part in enumerate(message["content"]):
            place = f"{where}.content[{index}]"
            if field(part, place, "type", str) != "text":
                refuse(f"{place} is of the type {part['type'][:40]!r}, and this model reads only text")
            text += ("\n" if text else "") + field(part, place, "text", str)
        return text

    def read_call(self, call: Any, where: str) -> Object:
        function = field(call, where, "function", dict)
        arguments = function.get("arguments")
        if not isinstance(arguments, dict):
            try:
                arguments = json.loads(field(function, where + ".function", "arguments", str, "") or "{}")
            except ValueError:
                refuse(f"{where}.function.arguments is not JSON")
        if not self.takes_objects:
            arguments = function["arguments"] if isinstance(function.get("arguments"), str) else to_json(arguments)
        read = {"type": "function",
                "function": {"name": field(function, where + ".function", "name", str), "arguments": arguments}}
        return read | ({"id": call["id"]} if field(call, where, "id", str, "") else {})

    def read_messages(self, request: Object) -> list[Object]:
        messages = []
        for index, given in enumerate(field(request, "the request", "messages", list) or refuse("messages is empty")):
            where = f"messages[{index}]"
            role = ROLES.get(field(given, where, "role", str)) or refuse(f"{where}.role must be one of {', '.join(ROLES)}")
            message: Object = {"role": role, "content": self.read_content(given, where)}
            message |= {name: given[name] for name in ("reasoning_content", "name", "tool_call_id")
                        if field(given, where, name, str, "")}
            if calls := field(given, where, "tool_calls", list, []):
                message["tool_calls"] = [self.read_call(call, f"{where}.tool_calls[{i}]") for i, call in enumerate(calls)]
            messages.append(message)
        if not self.takes_late_system:
            while len(messages) > 1 and messages[0]["role"] == messages[1]["role"] == "system":
                messages[0]["content"] += "\n\n" + messages.pop(1)["content"]
            for message in messages[1:]:
                message["role"] = "user" if message["role"] == "system" else message["role"]
        if not self.takes_system and messages[0]["role"] == "system" and len(messages) > 1:
            system = messages.pop(0)["content"]
            messages[0]["content"] = system + "\n" + messages[0]["content"]
        for message in messages if self.needs_parts else []:
            message["content"] = [{"type": "text", "text": message["content"]}]
        return messages

    def answer(self, request: Object, tools: list[Object]) -> Object:
        effort = field(request, "the request", "reasoning_effort", str, "")
        variables = {"enable_thinking": effort != "none",
                     **({"reasoning_effort": effort} if effort not in ("", "none") else {}),
                     **field(request, "the request", "chat_template_kwargs", dict, {}),
                     "messages": self.read_messages(request), **({"tools": tools} if tools else {})}
        prompt = self.fill(variables | {"add_generation_prompt": True})
        history = self.fill(variables | {"add_generation_prompt": False})
        turn = prompt.removeprefix(history) if prompt.startswith(history) else prompt[-40:]
        is_reasoning = self.reasons and turn.rstrip().endswith("<think>")
        may_reason = self.reasons and "</think>" not in turn

        forced = tools_to_force(request, tools)
        schema = None if forced else schema_to_force(request)
        offered = [tool["function"] for tool in tools if self.takes_tools and request.get("tool_choice") != "none"]
        is_one = (isinstance(request.get("tool_choice"), dict)
                  or not field(request, "the request", "parallel_tool_calls", bool, True))
        pattern = patterns.for_reply(forced or offered, self.syntax, is_one, schema) if forced or schema is not None else ""
        # The tokeniser adds it again.
        prompt = prompt.removeprefix(self.setup["start_text"]) if self.setup["adds_start"] else prompt
        return {"prompt": prompt, "turn": turn, "syntax": self.syntax, "is_reasoning": is_reasoning,
                "may_reason": may_reason, "has_tools": self.takes_tools,
                "pattern": pattern and patterns.whole_reply(pattern, is_reasoning, may_reason)}


def main() -> None:
    setup = json.loads(Path(__file__).with_name("setup.json").read_bytes())
    try:
        plain = Template(setup["chat_template"] or CHATML, setup)
        with_tools = Template(setup["tool_template"], setup) if setup["tool_template"] else plain
    except jinja2.TemplateSyntaxError as fault:
        sys.exit(f"error in line {fault.lineno}: {fault.message}")
    print("READY", flush=True)
    for header in sys.stdin.buffer:
        body = sys.stdin.buffer.read(int(header))
        try:
            request = json.loads(body)
            tools = read_tools(request)
            answer = (with_tools if tools else plain).answer(request, tools)
        except Refusal as refusal:
            answer = {"refusal": str(refusal)}
        except Exception as fault:  # A template can raise anything.
            answer = {"refusal": f"the model's chat template cannot take this request: {type(fault).__name__}: {fault}"}
        reply = to_json(answer).encode(errors="replace")
        sys.stdout.buffer.write(b"%d\n" % len(reply) + reply)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
