import { createParser } from "eventsource-parser";
import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { messageOf, request } from "../../api/client";
import { Card, Notice, Sentence } from "../../ui/basics";

interface Message {
  role: "user" | "assistant";
  content: string;
  reasoning_content?: string;
}

interface Chunk {
  choices?: { delta: Partial<Message>; finish_reason: string | null }[];
  error?: { message: string };
}

/** Throws if the reply ends before the model has finished. */
async function ask(
  model: string,
  messages: Message[],
  signal: AbortSignal,
  show: (reply: Message) => void,
): Promise<void> {
  const body = JSON.stringify({ model, messages, stream: true });
  const response = await request("dashboard/v1/chat/completions", { method: "POST", body, signal });
  const reader = response.body!.pipeThrough(new TextDecoderStream()).getReader();
  const reply = { role: "assistant" as const, content: "", reasoning_content: "" };
  let failure = "the reply broke off";
  const parser = createParser({
    onEvent: ({ data }) => {
      const { choices, error } = data === "[DONE]" ? {} : (JSON.parse(data) as Chunk);
      if (error) failure = error.message;
      for (const { delta, finish_reason } of choices ?? []) {
        reply.content += delta.content ?? "";
        reply.reasoning_content += delta.reasoning_content ?? "";
        if (finish_reason)
          failure = finish_reason === "length" ? "the conversation has filled the model's context" : "";
      }
    },
  });
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    parser.feed(read.value);
    show({ ...reply });
  }
  if (failure) throw new Error(failure);
}

function Messages({ model, messages }: { model: string; messages: Message[] }): VNode {
  const list = useRef<HTMLOListElement>(null);
  const isAtEnd = useRef(true);
  useLayoutEffect(() => {
    if (isAtEnd.current) list.current?.scrollTo(0, list.current.scrollHeight);
  }, [messages]);
  return (
    <ol
      ref={list}
      class="transcript"
      aria-label={`Conversation with ${model}`}
      tabIndex={0}
      onScroll={({ currentTarget: { scrollTop, clientHeight, scrollHeight } }) =>
        (isAtEnd.current = scrollTop + clientHeight > scrollHeight - 30)
      }
    >
      {messages.map(({ role, content, reasoning_content }, i) => (
        <li key={i} class="said">
          <span class="speaker">{role === "user" ? "You" : "Model"}</span>
          <div>
            {reasoning_content && <p class="faint">{reasoning_content}</p>}
            <p>{content}</p>
          </div>
        </li>
      ))}
    </ol>
  );
}

export function ChatCard({ model }: { model: string }): VNode {
  const [messages, setMessages] = useState<Message[]>([]);
  const [draft, setDraft] = useState("");
  const [failure, setFailure] = useState("");
  const [asking, setAsking] = useState<AbortController>();
  useLayoutEffect(() => () => asking?.abort(), [asking]);

  const send = async (): Promise<void> => {
    if (asking || !draft.trim()) return;
    const asked: Message[] = [...messages, { role: "user", content: draft }];
    const ending = new AbortController();
    let hasReply = false;
    setMessages(asked);
    setDraft("");
    setFailure("");
    setAsking(ending);
    try {
      await ask(model, asked, ending.signal, (reply) => {
        hasReply = true;
        setMessages([...asked, reply]);
      });
    } catch (thrown) {
      if (!ending.signal.aborted) setFailure(messageOf(thrown));
      if (!hasReply) {
        setMessages(messages);
        setDraft((newer) => draft + newer);
      }
    }
    setAsking(undefined);
  };
  const forget = messages.length > 0 && !asking && (
    <button type="button" onClick={() => setMessages([])}>
      Start anew
    </button>
  );
  return (
    <Card
      title="Talk to it"
      about="The conversation is not stored, and ends when you leave this page."
      actions={forget}
    >
      {messages.length > 0 && <Messages model={model} messages={messages} />}
      {failure && (
        <Notice tone="broken">
          <Sentence text={failure} />.
        </Notice>
      )}
      <form
        class="stack"
        onSubmit={(event) => {
          event.preventDefault();
          void send();
        }}
      >
        <textarea
          aria-label="Message"
          placeholder="Enter sends, and Shift+Enter starts a line"
          rows={3}
          value={draft}
          onInput={({ currentTarget }) => setDraft(currentTarget.value)}
          onKeyDown={(event) => {
            if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
            event.preventDefault();
            void send();
          }}
        />
        <div class="row">
          <button class="primary" type="submit" aria-disabled={Boolean(asking)}>
            Send
          </button>
          {asking && (
            <button type="button" onClick={() => asking.abort()}>
              Stop
            </button>
          )}
        </div>
      </form>
    </Card>
  );
}
