"""The parsers that we wrote in Python, as Atheris (fuzzer.py) and the tests (replay_test.py) call them.

Each returns False for an input that is refused as the parser promises. Whatever it raises is a finding.
"""

import json
import struct
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / folder) for folder in ("src/serving/templates", "kits/quantisation", "tests/serving")]

import pcre2  # noqa: E402
import render  # noqa: E402
import schemas  # noqa: E402
from judge import mix  # noqa: E402
from tools import gguf_file  # noqa: E402

TOO_LARGE = (119, 120, 135, 149)  # Those of PCRE2's errors that are no fault of a pattern's syntax.

# They take any message, so a failure is the worker's own.
CHATS = ("{{ messages | tojson }}{{ (tools or []) | tojson }}", "{{ messages[0].content }}<tool_call></think>",
         "{% for message in messages %}{{ message.content }}{% endfor %}<tool_call><function=</think><think>")
TEMPLATES = [render.Template(chat, {"utc_offset": 0, "start_text": "", "end_text": "", "adds_start": True}) for chat in CHATS]


def accepts_request(data):
    try:
        request = dict(json.loads(data.decode()))
        json.dumps(request, ensure_ascii=False, allow_nan=False).encode()
    except (TypeError, ValueError, RecursionError):
        return False  # The daemon passes on only sound JSON.
    request.pop("chat_template_kwargs", None)  # They can replace what a template calls.
    try:
        tools = render.read_tools(request)
        for template in TEMPLATES:
            error = pcre2.Pattern(template.answer(request, tools)["pattern"]).error
            assert error is None or error in TOO_LARGE, f"PCRE2's error {error}"
    except schemas.Refusal:
        return False
    return True


def requests():
    schema = {"type": "object", "required": ["a"], "additionalProperties": {"type": ["null", "number"]},
              "properties": {"a": {"type": "string", "minLength": 17, "maxLength": 52}, "b": {"enum": ["é", 1]},
                             "c": {"type": "array", "items": {"$ref": "#/$defs/c"}, "minItems": 1, "maxItems": 3},
                             "d": {"type": "array", "prefixItems": [{"const": 3}, {"type": "boolean"}]}},
              "anyOf": [{"required": ["b"]}, {"properties": {"e": {"$ref": "#"}}}],
              "$defs": {"c": {"allOf": [{"oneOf": [{"type": "integer"}, True]}]}}}
    messages = [{"role": "developer", "content": "a"}, {"role": "user", "content": [{"type": "text", "text": "b"}], "name": "n"},
                {"role": "assistant", "reasoning_content": "c", "tool_calls": [{"id": "1", "function": {"name": "f", "arguments": "{}"}}]},
                {"role": "tool", "tool_call_id": "1", "content": "d"}]
    tools = [{"type": "function", "function": {"name": "f", "description": "e", "parameters": schema}}]
    return [json.dumps(each).encode() for each in (
        {"messages": messages, "tools": tools, "tool_choice": "required", "parallel_tool_calls": False, "reasoning_effort": "low"},
        {"messages": messages[:1], "tools": tools, "tool_choice": {"function": {"name": "f"}}},
        {"messages": messages[:1], "response_format": {"type": "json_schema", "json_schema": {"schema": schema}}})]


TENSORS = [mix.Tensor(name, "q4_k", {"q2_k": 5 * size, "q4_k": 9 * size, "q8_0": 17 * size}, {"q2_k": 9 / size, "q4_k": 1, "q8_0": 0})
           for size, name in enumerate(("token_embd", "blk.0.attn_q", "blk.0.ffn_up", "blk.10.attn_q", "output"), 1)]


def accepts_mix(data):
    try:
        types = mix.resolve(data.decode(errors="replace"), TENSORS)
    except mix.Refusal:
        return False
    assert len(types) == len(TENSORS) and all(types[tensor.name] in tensor.sizes for tensor in TENSORS)
    return True


def accepts_model(data):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "model.gguf")).write_bytes(data)
        try:
            model = gguf_file.GgufFile(path)
        except mix.Refusal:
            return False
        assert all(0 <= tensor.size <= len(data) - model.data_start - tensor.offset for tensor in model.tensors)
        model.write_piece(piece := Path(folder, "piece.gguf"), model.tensors, 0, 1)
        again = gguf_file.GgufFile(piece)
        assert [list(again.chunks(each)) for each in again.tensors] == [list(model.chunks(each)) for each in model.tensors]
    return True


def accepts_quantisation(data):
    return accepts_model(data) if data.startswith(b"GGUF") else accepts_mix(data)


def quantisations():
    text = gguf_file.pack_text
    head = (b"GGUF" + struct.pack("<IQQ", 3, 2, 2) + text("a") + struct.pack("<IIQ", 9, 8, 1) + text("b")
            + text("c") + struct.pack("<IIQf", 9, 6, 1, 0) + text("d") + struct.pack("<IQIQ", 1, 8, 0, 0)
            + text("e") + struct.pack("<I2QIQ", 2, 4, 2, 0, 32))
    return ["\ufeffdefault = auto # all\r\nblk.1[0-9].* = Q8_0\nffn_?p.weight=start\noutput = default\n".encode(),
            head + bytes(-len(head) % 32) + bytes(range(64))]


# By name, what takes an input, and inputs that it accepts.
TARGETS = {"requests": (accepts_request, requests), "quantisation": (accepts_quantisation, quantisations)}
