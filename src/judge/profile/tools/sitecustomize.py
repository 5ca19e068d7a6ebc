"""Appends each thread's stack to a file at every tick of CPU time.

cProfile knows no lines, and slows calls so much that it ranks small functions too high. Only modules that are built
into Python are imported here, so the program's own imports still show.
"""

import _signal
import _thread
import atexit
import os
import sys
import time
from _collections_abc import Callable

FrameType = type(sys._getframe())
TICK_SECONDS = 0.002
MOST_FRAMES = 200
MAIN = _thread.get_ident()
used: "dict[int, float]" = {}


def frames_of(frame: "FrameType | None") -> str:
    # Python looks for signals as a function starts, so that time was spent in its caller.
    if frame is not None and frame.f_back is not None and frame.f_lineno == frame.f_code.co_firstlineno and frame.f_lasti <= 4:
        frame = frame.f_back
    frames: "list[str]" = []
    while frame is not None and len(frames) < MOST_FRAMES:
        code = frame.f_code
        if code.co_filename != __file__:
            path = code.co_filename if code.co_filename.startswith("<") else os.path.abspath(code.co_filename)
            frames.append(f"{getattr(code, 'co_qualname', code.co_name)}\x1f{path}\x1f{frame.f_lineno}")
        frame = frame.f_back
    return "\t".join(frames)


# A long call of native code takes many ticks and gives one sample, so each weighs the CPU time since the last.
def sample(thread: int, frame: "FrameType | None") -> None:
    clock = time.pthread_getcpuclockid(thread)
    weight = time.clock_gettime(clock) - used.get(thread, 0.0)
    if weight > 0:
        file = os.open("/thermite/profile/data/python", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
        os.write(file, f"{weight:.6f}\t{frames_of(frame)}\n".encode(errors="replace"))
        os.close(file)
    used[thread] = time.clock_gettime(clock)


# Only the main thread handles signals, and it may be waiting for the others.
def watch_other_threads() -> None:
    while True:
        time.sleep(2 * TICK_SECONDS)
        for thread, frame in sys._current_frames().items():
            if thread not in (MAIN, _thread.get_ident()) and thread in sys._current_frames():
                try:
                    sample(thread, frame)
                except OSError:
                    used.pop(thread, None)


def start() -> None:
    global MAIN
    MAIN = _thread.get_ident()
    used.clear()
    used[MAIN] = time.thread_time()
    _signal.setitimer(_signal.ITIMER_PROF, TICK_SECONDS, TICK_SECONDS)
    _thread.start_new_thread(watch_other_threads, ())


def stop() -> None:
    _signal.setitimer(_signal.ITIMER_PROF, 0)


# The timer outlasts exec, and would kill the next program.
def stopping_first(execute: "Callable[..., object]") -> "Callable[..., object]":
    return lambda *arguments, **named: stop() or execute(*arguments, **named)


with open("/thermite/profile/data/python", "a", encoding="utf-8") as samples:
    samples.write(f"{time.thread_time():.6f}\t(starting Python)\n")
_signal.signal(_signal.SIGPROF, lambda _number, frame: sample(MAIN, frame))
_signal.siginterrupt(_signal.SIGPROF, False)
os.execv, os.execve = stopping_first(os.execv), stopping_first(os.execve)
os.register_at_fork(after_in_child=start)
atexit.register(stop)
start()
