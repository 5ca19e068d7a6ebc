"""Three noisy tasks, and a scripted proposer that knows nothing of whoever asks it.

A program is a list of parts, each with a factor. A run sleeps for 25 ms times all factors, times noise of 5%, so that
many runs can share a machine. The proposer is served like a model on one GPU: one request at a time, each taking 2 s.
"""

import json
import math
import random
import re
import subprocess
import threading
import time
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PARTS = 30
PROPOSAL_SECONDS = 2.0
NOISE = 0.05
REWRITE = (1.0, 1.1, 1.2, 0.6)
# Blank lines keep the parts apart, as functions are.
START = "".join(f"part {part} version 0 costs 1.0000\n\n" for part in range(PARTS)) + "rewrite 0 version 0 costs 1.0000\n"
RUN = r"""sleep "$(awk -v noise="$2" -v seed="$(od -An -N3 -tu4 /dev/urandom)" '
  BEGIN { srand(seed + 0); seconds = 0.025 * exp(noise * sqrt(-2 * log(1 - rand())) * cos(6.283185 * rand())) }
  NF { seconds *= $6 }
  END { printf "%.6f", seconds }' "$1")"
"""

Task = Callable[[str, random.Random], str]


def with_part(program: str, draw: random.Random, factor: float) -> str:
    part = draw.randrange(PARTS)
    version = draw.randrange(10**6)
    return re.sub(
        rf"(?m)^part {part} version \d+ costs (\S+)$",
        lambda found: f"part {part} version {version} costs {float(found[1]) * factor:.4f}",
        program,
    )


def valley(program: str, draw: random.Random) -> str:
    """Three proposals in ten take the next step of a rewrite, which costs 10% and then 20% before it saves 40%."""
    step = int(program.split("rewrite ")[1].split()[0]) + 1
    if step == len(REWRITE) or draw.random() >= 0.3:
        return with_part(program, draw, math.exp(draw.gauss(0, 0.01)))
    return re.sub(r"rewrite .*", f"rewrite {step} version {draw.randrange(10**6)} costs {REWRITE[step]:.4f}", program)


def small_gains(program: str, draw: random.Random) -> str:
    """Each proposal gains or loses about 2%."""
    return with_part(program, draw, math.exp(draw.gauss(0, 0.02)))


def mostly_nothing(program: str, draw: random.Random) -> str:
    """Of ten proposals, eight do nothing, one loses 5 to 20%, and one gains 3 to 10%."""
    kind = draw.random()
    return with_part(program, draw, 1 if kind < 0.8 else draw.uniform(1.05, 1.2) if kind < 0.9 else draw.uniform(0.9, 0.97))


TASKS: dict[str, Task] = {"valley": valley, "small gains": small_gains, "mostly nothing": mostly_nothing}


def time_run(path: str, noise: float = NOISE) -> float:
    start = time.perf_counter()
    subprocess.run(["sh", "-c", RUN, "sh", path, str(noise)], check=True)
    return time.perf_counter() - start


class Proposer(ThreadingHTTPServer):
    """Takes a bare program at /plain, and a prompt that holds one at OpenAI's path."""

    daemon_threads = True

    def __init__(self, task: Task, seed: int) -> None:
        super().__init__(("127.0.0.1", 0), Answer)
        self.task, self.seed = task, seed
        self.turn = threading.Lock()
        self.proposals = 0
        self.was_asked = threading.Event()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def propose(self, program: str) -> str:
        self.was_asked.set()
        with self.turn:
            time.sleep(PROPOSAL_SECONDS)
            self.proposals += 1
            # Every system gets the same draws for its nth proposal.
            return self.task(program, random.Random(f"{self.seed} {self.proposals}"))

    def handle_error(self, request: object, client_address: object) -> None:
        """Clients are killed when their time is up."""


class Answer(BaseHTTPRequestHandler):
    server: Proposer

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        if self.path.endswith("/plain"):
            answer = self.server.propose(body)
        else:
            prompt = json.loads(body)["messages"][-1]["content"]
            program = prompt.split("# Current Program\n```")[1].split("\n", 1)[1].split("```")[0]
            message = {"role": "assistant", "content": f"```text\n{self.server.propose(program)}```"}
            answer = json.dumps({"choices": [{"index": 0, "finish_reason": "stop", "message": message}]})
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer.encode())

    def log_message(self, format: str, *args: object) -> None:
        pass
