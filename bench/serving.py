#!/usr/bin/env python3
"""Times a served model beside llama-server, in turns, on the same files and CPUs, through the same client.

llama-server runs both with and without flash attention, and each figure is set against the better of the two.
"""

import argparse
import contextlib
import http.client
import json
import os
import random
import socket
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

ROOT = Path(__file__).resolve().parent.parent
CONTEXT = 8192
CLIENTS = 4
WORDS = (ROOT / "LICENSE").read_text().split()

Messages = list[dict[str, str]]


@dataclass(frozen=True)
class Reply:
    text: str
    tokens: int
    prompt_tokens: int
    first_seconds: float


@dataclass(frozen=True)
class Server:
    port: int
    token: str = ""

    def ask(self, messages: Messages, tokens: int) -> Reply:
        body = {"model": "m", "messages": messages, "max_tokens": tokens, "ignore_eos": True, "stream": True,
                "stream_options": {"include_usage": True}, "temperature": 0.8, "top_k": 40, "top_p": 0.95, "min_p": 0.05}
        start = time.perf_counter()
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request("POST", "/v1/chat/completions", json.dumps(body), {"Authorization": f"Bearer {self.token}"})
            response = connection.getresponse()
            if response.status != 200:
                raise ConnectionError(response.read().decode())
            text, first, usage = "", 0.0, {}
            for line in response:
                chunk = json.loads(line[6:]) if line.startswith(b"data: {") else {"choices": []}
                text += "".join(choice["delta"].get("content") or "" for choice in chunk["choices"])
                first = first or (time.perf_counter() - start if text else 0)
                usage = chunk.get("usage") or usage
        assert usage["completion_tokens"] == tokens, usage
        return Reply(text, tokens, usage["prompt_tokens"], first)

    def await_ready(self) -> "Server":
        for _ in range(600):
            with contextlib.suppress(ConnectionError):
                self.ask([{"role": "user", "content": "Hello"}], 8)
                return self
            time.sleep(0.5)
        raise TimeoutError("a server did not start")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextlib.contextmanager
def running(*words: object) -> Iterator[None]:
    with subprocess.Popen(list(map(str, words)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.terminate()


@contextlib.contextmanager
def thermite(program: Path, file: Path) -> Iterator[Server]:
    port = free_port()
    with tempfile.TemporaryDirectory() as data, running(program, "serve", "--data", data, "--listen", f"127.0.0.1:{port}"):
        while not (Path(data) / "daemon.url").exists():
            time.sleep(0.05)
        subprocess.run([program, "model", "set", "--data", data, "--name", "m", "--gguf", file, "--device", "cpu",
                        "--context-tokens", str(CONTEXT)], check=True, stdout=subprocess.DEVNULL)
        yield Server(port, (Path(data) / "owner.token").read_text().strip()).await_ready()


@contextlib.contextmanager
def llama(program: Path, file: Path, flash_attention: str) -> Iterator[Server]:
    port = free_port()
    with running(program, "--model", file, "--host", "127.0.0.1", "--port", port, "--offline", "--parallel", CLIENTS,
                 "--ctx-size", CLIENTS * CONTEXT, "--threads", len(os.sched_getaffinity(0)), "--flash-attn", flash_attention):
        yield Server(port).await_ready()


def question(seed: int, words: int) -> dict[str, str]:
    start = random.Random(seed).randrange(len(WORDS) - words)
    return {"role": "user", "content": f"Part {seed}. Explain this: " + " ".join(WORDS[start:start + words])}


def tokens_a_second(server: Server, clients: int, seed: int, tokens: int) -> float:
    """From the first request to the last token, so with the prompts."""
    start = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        replies = list(pool.map(lambda client: server.ask([question(seed + client, 20)], tokens), range(clients)))
    return sum(reply.tokens for reply in replies) / (time.perf_counter() - start)


def tenth_turn(server: Server, seed: int, words: int) -> Reply:
    messages: Messages = []
    for turn in range(10):
        messages.append(question(seed + turn, words))
        reply = server.ask(messages, 16)
        messages.append({"role": "assistant", "content": reply.text})
    return reply


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--llama-server", type=Path, required=True, help="built for this processor")
    parser.add_argument("--thermited", type=Path, default=ROOT / "build/thermited")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--tokens", type=int, default=192, help="of each reply")
    parser.add_argument("--turn-words", type=int, default=250)
    given = parser.parse_args()
    print("| File | One client, tokens/s | Four clients | Tenth turn, ms to its first token | Its prompt |\n|---|---|---|---|---|")
    for file in given.files:
        with (thermite(given.thermited, file.resolve()) as ours, llama(given.llama_server, file, "on") as flash,
              llama(given.llama_server, file, "off") as plain):
            rounds: dict[Server, list[tuple[float, float, float]]] = {ours: [], flash: [], plain: []}
            for index in range(given.rounds):
                for server in random.Random(index).sample(list(rounds), len(rounds)):
                    one = tokens_a_second(server, 1, 100 * index, given.tokens)
                    four = tokens_a_second(server, CLIENTS, 100 * index + 10, given.tokens)
                    turn = tenth_turn(server, 100 * index + 20, given.turn_words)
                    rounds[server].append((one, four, 1000 * turn.first_seconds))
        cells = []
        for column, best in enumerate((max, max, min)):
            own = [row[column] for row in rounds[ours]]
            theirs = best(([row[column] for row in rounds[peer]] for peer in (flash, plain)), key=statistics.median)
            ratios = [a / b for a, b in zip(own, theirs)]
            cells.append(f"{statistics.median(own):.0f} / {statistics.median(theirs):.0f}: "
                         f"**{statistics.median(ratios):.2f}** ({min(ratios):.2f} to {max(ratios):.2f})")
        print(f"| {file.stem} | {' | '.join(cells)} | {turn.prompt_tokens:,} |", flush=True)


if __name__ == "__main__":
    main()
