// A scripted model server on loopback. It speaks the four APIs, and refuses what their makers' servers refuse. Under a
// real model's name it also has that model's habits.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import http from "node:http";
import { text as readBody } from "node:stream/consumers";
import { Daemon, until } from "./support.js";

export const usage = { input: 100, cached: 40, output: 10 };
export const key = "key-of-the-test-5f3a9c1e";

const textOf = (content) => (typeof content === "string" ? content : (content ?? []).map((part) => part.text ?? "").join("\n"));
const event = (type, data) => `event: ${type}\ndata: ${JSON.stringify({ type, ...data })}\n\n`;
const halves = (text) => [text.slice(0, text.length >> 1), text.slice(text.length >> 1)];

const blocksOf = (content) => (Array.isArray(content) ? content : [{ text: content, type: "text" }]);

// Claude 5.1 and later bind a thinking block to all that came before it. Cache marks and a text's two forms do not count.
function signatureAfter({ system, tools }, messages) {
  const before = [blocksOf(system), tools, messages.map(({ role, content }) => [role, blocksOf(content)])];
  return createHash("sha256").update(JSON.stringify(before, (name, value) => (name === "cache_control" ? undefined : value))).digest("hex");
}

const encrypted = (id) => ({ type: "reasoning.encrypted", data: `signed-${id}`, id, format: "google-gemini-v1", index: 1 });

// Each reads a request into { system, said, calls, results, tools }, and writes a reply as a list of events.
const apis = {
  "/v1/chat/completions": {
    name: "chat",
    read(body) {
      const of = (role) => body.messages.filter((message) => message.role === role);
      for (const { role } of body.messages) assert.match(role, /^(system|user|assistant|tool)$/);
      assert.ok(body.stream_options.include_usage && body.max_tokens > 0);
      for (const { tool_calls: [first] = [], reasoning_content, reasoning_details } of of("assistant")) {
        if (/^deepseek/.test(body.model)) assert.equal(typeof reasoning_content, "string", "The `reasoning_content` in the thinking mode must be passed back to the API.");
        if (/gemini-3/.test(body.model) && first) {
          const whole = [{ type: "reasoning.text", text: "I wonder", index: 0 }, encrypted(first.id)];
          assert.deepEqual(reasoning_details, whole, "Function call is missing a thought_signature");
        }
      }
      return {
        system: of("system").map((message) => textOf(message.content)).join("\n"),
        said: of("user").map((message) => textOf(message.content)),
        calls: of("assistant").flatMap((message) => message.tool_calls ?? []).map((call) => call.id),
        results: of("tool").map((message) => ({ id: message.tool_call_id, text: textOf(message.content) })),
        tools: (body.tools ?? []).map((tool) => ({ name: tool.function.name, schema: tool.function.parameters })),
      };
    },
    write({ text, call }, body) {
      const chunk = (more) => `data: ${JSON.stringify({ id: "c", object: "chat.completion.chunk", created: 1, model: "m", ...more })}\n\n`;
      const isCached = !/^anthropic\//.test(body.model) || body.messages.some(({ content }) => blocksOf(content).some((part) => part.cache_control));
      const delta = (piece, reason = null) => chunk({ choices: [{ index: 0, delta: piece, finish_reason: reason }] });
      return [
        delta({ role: "assistant", content: "" }),
        ...(/^deepseek/.test(body.model) ? [delta({ reasoning_content: text ? "I wonder" : "" })] : []),
        ...(/gemini-3/.test(body.model) && call
          ? [...halves("I wonder").map((piece) => ({ type: "reasoning.text", text: piece, index: 0 })), encrypted(call.id)].map((detail) => delta({ reasoning_details: [detail] }))
          : []),
        ...(text ? halves(text).map((content) => delta({ content })) : []),
        ...(call ? [delta({ tool_calls: [{ index: 0, id: call.id, type: "function", function: { name: call.name, arguments: "" } }] })] : []),
        ...(call ? halves(call.json).map((piece) => delta({ tool_calls: [{ index: 0, function: { arguments: piece } }] })) : []),
        delta({}, call ? "tool_calls" : "stop"),
        chunk({ choices: [], usage: { prompt_tokens: usage.input + usage.cached, completion_tokens: usage.output, prompt_tokens_details: { cached_tokens: isCached ? usage.cached : 0 } } }),
        "data: [DONE]\n\n",
      ];
    },
  },
  "/v1/messages": {
    name: "messages",
    read(body, headers) {
      assert.ok(headers["anthropic-version"] && body.max_tokens > 0);
      const blocks = body.messages.flatMap(({ role, content }) => (Array.isArray(content) ? content : [{ type: "text", text: content }]).map((block) => ({ role, ...block })));
      for (const block of blocks) assert.ok(block.type !== "text" || block.text, "a text block is empty");
      for (const tool of body.tools ?? []) assert.equal(tool.type ?? "custom", "custom");
      for (const [index, { content }] of body.messages.entries()) {
        for (const { signature } of blocksOf(content).filter((block) => block.type === "thinking"))
          assert.equal(signature, signatureAfter(body, body.messages.slice(0, index)), `messages.${index}: the messages before a thinking block have changed`);
      }
      return {
        system: textOf(body.system),
        said: blocks.filter((block) => block.role === "user" && block.type === "text").map((block) => block.text),
        calls: blocks.filter((block) => block.type === "tool_use").map((block) => block.id),
        results: blocks.filter((block) => block.type === "tool_result").map((block) => ({ id: block.tool_use_id, text: textOf(block.content) })),
        tools: (body.tools ?? []).map((tool) => ({ name: tool.name, schema: tool.input_schema })),
      };
    },
    write({ text, call, stop }, body) {
      const thinks = Number(/^claude-/.test(body.model));
      const block = (index, content_block, deltas) => [
        event("content_block_start", { index, content_block }),
        ...deltas.map((delta) => event("content_block_delta", { index, delta })),
        event("content_block_stop", { index }),
      ];
      const counted = { input_tokens: usage.input, cache_read_input_tokens: usage.cached, output_tokens: 1 };
      return [
        event("message_start", { message: { id: "msg_" + Math.random().toString(16).slice(2), type: "message", role: "assistant", model: "m", content: [], usage: counted } }),
        ...(thinks ? block(0, { type: "thinking", thinking: "" }, [{ type: "thinking_delta", thinking: "Hm." }, { type: "signature_delta", signature: signatureAfter(body, body.messages) }]) : []),
        ...(text ? block(thinks, { type: "text", text: "" }, halves(text).map((piece) => ({ type: "text_delta", text: piece }))) : []),
        ...(call ? block(thinks + (text ? 1 : 0), { type: "tool_use", id: call.id, name: call.name, input: {} }, halves(call.json).map((partial_json) => ({ type: "input_json_delta", partial_json }))) : []),
        event("message_delta", { delta: { stop_reason: stop ?? (call ? "tool_use" : "end_turn") }, usage: { output_tokens: usage.output } }),
        event("message_stop"),
      ];
    },
  },
  "/v1/responses": {
    name: "responses",
    read(body) {
      const of = (...roles) => body.input.filter((item) => roles.includes(item.role)).map((item) => textOf(item.content));
      const tools = [body, ...body.input].flatMap((part) => part.tools ?? []).flatMap((tool) => (tool.tools ?? [tool]).map((inner) => ({ ...inner, namespace: tool.tools && tool.name })));
      for (const tool of tools) assert.ok(/^(function|custom)$/.test(tool.type) || (tool.type === "tool_search" && tool.execution === "client"), tool.type);
      if (/^gpt-/.test(body.model)) for (const item of body.input) assert.ok(item.role !== "assistant" || item.phase, "a message has lost its phase");
      const ofType = (pattern) => body.input.filter((item) => pattern.test(item.type));
      return {
        system: [body.instructions, ...of("system", "developer")].join("\n"),
        said: of("user"),
        calls: ofType(/_call$/).map((item) => item.call_id),
        results: ofType(/_output$/).map((item) => ({ id: item.call_id, text: textOf(item.output) })),
        tools: tools.map(({ name, type, parameters, namespace }) => ({ name: name ?? type, type, schema: parameters, namespace })),
      };
    },
    write({ text, call }, body) {
      const phase = /^gpt-/.test(body.model) ? (call ? "commentary" : "final_answer") : undefined;
      const said = { type: "message", id: "msg_1", role: "assistant", phase, status: "completed", content: [{ type: "output_text", text, annotations: [] }] };
      const forms = {
        tool_search: () => ({ type: "tool_search_call", execution: "client", arguments: JSON.parse(call.json) }),
        custom: () => ({ type: "custom_tool_call", name: call.name, namespace: call.namespace, input: JSON.parse(call.json).input }),
        function: () => ({ type: "function_call", name: call.name, namespace: call.namespace, arguments: call.json }),
      };
      const called = call && { ...forms[call.type ?? "function"](), id: "fc_" + call.id, call_id: call.id, status: "completed" };
      const response = { id: "resp_1", object: "response", created_at: 1, model: "m" };
      const counted = { input_tokens: usage.input + usage.cached, input_tokens_details: { cached_tokens: usage.cached }, output_tokens: usage.output, total_tokens: 150 };
      const at = text ? 1 : 0;
      return [
        event("response.created", { response: { ...response, status: "in_progress", output: [] } }),
        ...(text ? [event("response.output_item.added", { output_index: 0, item: { ...said, content: [] } })] : []),
        ...(text ? halves(text).map((delta) => event("response.output_text.delta", { item_id: "msg_1", output_index: 0, content_index: 0, delta })) : []),
        ...(text ? [event("response.output_item.done", { output_index: 0, item: said })] : []),
        ...(called?.type === "function_call" ? [event("response.output_item.added", { output_index: at, item: { ...called, arguments: "" } })] : []),
        ...(called?.type === "function_call" ? [event("response.function_call_arguments.delta", { item_id: called.id, output_index: at, delta: call.json })] : []),
        ...(call ? [event("response.output_item.done", { output_index: at, item: called })] : []),
        event("response.completed", { response: { ...response, status: "completed", output: [text && said, called].filter(Boolean), usage: counted } }),
      ];
    },
  },
  "/api/chat": {
    name: "ollama",
    read(body) {
      const of = (role) => body.messages.filter((message) => message.role === role);
      const calls = of("assistant").flatMap((message) => message.tool_calls ?? []);
      for (const each of calls) assert.equal(typeof each.function.arguments, "object");
      assert.ok(body.options.num_ctx && body.truncate === false && body.shift === false, "the oldest messages would be dropped");
      return {
        system: of("system").map((message) => message.content).join("\n"),
        said: of("user").map((message) => message.content),
        calls: calls.map((each) => each.id),
        results: of("tool").map((message) => ({ id: message.tool_call_id, text: message.content })),
        tools: (body.tools ?? []).map((tool) => ({ name: tool.function.name, schema: tool.function.parameters })),
      };
    },
    write({ text, call }) {
      const line = (message, more) => `${JSON.stringify({ model: "m", message: { role: "assistant", content: "", ...message }, done: false, ...more })}\n`;
      return [
        ...(text ? halves(text).map((content) => line({ content })) : []),
        ...(call ? [line({ tool_calls: [{ id: call.id, function: { index: 0, name: call.name, arguments: JSON.parse(call.json) } }] })] : []),
        line({}, { done: true, done_reason: "stop", prompt_eval_count: usage.input, eval_count: usage.output }),
      ];
    },
  },
};

export const call = (tool, given = {}, text) => ({ tool, given, text });
export const shell = (command) => call("shell", { command });
export const failure = (status, message, more = {}) => ({ status, error: { message, ...more.error }, headers: more.headers });
// One reply for each turn of a session, and then only words.
export const steps = (...replies) => (asked) => replies[asked.results.length] ?? { text: "That is all." };
export const never = () => new Promise(() => {});

// Each CLI has its own names for its shell and for an MCP server's tools.
function resolveCall({ tool, given }, tools, number) {
  const found = tools.find(({ name }) => (tool === "shell" ? /^(bash|shell|exec_command|shell_command)$/i.test(name) : name === tool || name.endsWith(`thermite_${tool}`) || name.endsWith(`thermite__${tool}`)));
  const { properties = {}, required = [] } = found?.schema ?? {};
  if (tool === "shell" && properties.cmd) given = { cmd: given.command };
  if (tool === "shell" && required.includes("description")) given = { ...given, description: "a step" };
  return { id: `call_${number}`, name: found?.name ?? tool, namespace: found?.namespace, type: found?.type, json: typeof given === "string" ? given : JSON.stringify(given) };
}

export class Model {
  requests = [];
  answered = 0;

  // `script` gets each request, and gives { text }, a call, a failure, or a function that answers by itself.
  static async start(t, script) {
    const model = Object.assign(new Model(), { script });
    const complaints = [];
    const server = http.createServer((request, response) =>
      model.answer(request, response).catch((error) => {
        complaints.push(error);
        response.writeHead(400).end(JSON.stringify({ error: { message: error.message } }));
      }),
    );
    await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
    model.port = server.address().port;
    model.url = `http://127.0.0.1:${model.port}/v1`;
    t.after(() => {
      server.closeAllConnections();
      server.close();
      assert.deepEqual(complaints, []);
    });
    return model;
  }

  async answer(request, response) {
    if (request.url.endsWith("/oauth/token")) return this.renew(await readBody(request), response);
    const api = apis[request.url];
    const body = JSON.parse(await readBody(request));
    const asked = { ...api.read(body, request.headers), api: api.name, body, headers: request.headers, time: Date.now() };
    assert.deepEqual(asked.results.map((result) => result.id), asked.calls, "each call needs its result");
    asked.brief = asked.said.find((text) => text.includes("# Goal")) ?? "";
    asked.last = asked.results.at(-1)?.text;
    this.requests.push(asked);
    const eventsOf = (reply) => api.write({ ...reply, call: reply.tool && resolveCall(reply, asked.tools, this.requests.length) }, body);
    const reply = await this.script(asked);
    if (reply.status) return response.writeHead(reply.status, reply.headers).end(JSON.stringify(reply.body ?? { error: reply.error }));
    response.writeHead(200, { "Content-Type": "text/event-stream" });
    if (typeof reply === "function") return reply(response, eventsOf);
    this.answered++;
    response.end(eventsOf(reply).join(""));
  }

  // $1, $5 and $0.10 for a million tokens.
  addTo(daemon, more = {}) {
    return daemon.ok("set_model", { name: "m", model: "scripted", base_url: this.url, key, input_price: 1, output_price: 5, cache_read_price: 0.1, ...more });
  }
}

export async function withModel(t, script, { settings, model: more } = {}) {
  const daemon = await Daemon.withCampaign(t, [], settings);
  const model = await Model.start(t, script);
  await model.addTo(daemon, more);
  return { daemon, model };
}

export function ended(daemon, session, seconds) {
  return until(`the end of session ${session}`, async () => {
    const { answer } = await daemon.call("get_session", { session });
    return answer.outcome && answer;
  }, seconds);
}

export async function transcriptOf(daemon, session) {
  return (await daemon.all("get_transcript", { session })).map(({ kind, text }) => `${kind}: ${text}`).join("\n");
}

export function activity(daemon, pattern, lane = 1) {
  return until(`lane ${lane} to say ${pattern}`, async () => pattern.test((await daemon.ok("get_lane", { lane })).activity));
}

// A shell command by which a lane calls one of its tools.
export const tool = (name, given) => `curl -sS $THERMITE_MCP_URL -d '${JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: given } })}'; echo`;

// Gives the kit a parameter, from 0 to 4, that adds to its sum.
export function tunable(daemon) {
  daemon.write("kit/project/src/extra.n", "+0\n");
  daemon.editKit(/$/, '[[parameter]]\nname = "extra"\nfile = "src/extra.n"\nline = "+{}"\nmin = 0\nmax = 4\n');
  return daemon;
}
