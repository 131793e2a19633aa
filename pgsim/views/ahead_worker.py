"""Both ends of the pipe to a process, or a web worker, that draws pictures for `ahead.py`.

It is not a pool from `multiprocessing`, whose processes Jupyter's stop button would interrupt, and
whose tracker of resources would hold up every restart of the kernel.
"""

import os
import pickle
import subprocess
import sys
import threading
from contextlib import AbstractContextManager, suppress
from queue import SimpleQueue
from time import monotonic, process_time
from typing import Any, NamedTuple

from pgsim import browser

Positions = tuple[int, ...]


class Drawn(NamedTuple):
    picture: Any
    seconds: float


class Worker(AbstractContextManager["Worker"]):
    """The kernel's end. The process starts when it is first needed."""

    _process: "subprocess.Popen[bytes] | None" = None

    def draw(self, recipe: bytes, positions: Positions) -> Drawn | None:
        try:
            process = self._process = self._process or _start()
            assert process.stdin
            assert process.stdout
            pickle.dump((recipe, positions), process.stdin)
            process.stdin.flush()
            drawn: Drawn | None = pickle.load(process.stdout)
        except Exception:  # it was killed, say, or this system has no processes
            self.__exit__()
            return None
        return drawn

    def __exit__(self, *_: object) -> None:
        if process := self._process:
            self._process = None
            with suppress(OSError), process:
                process.kill()


class WebWorker(NamedTuple):
    """The same in a browser, where the site starts it, and ends it when it has long been idle."""

    number: int
    idle_seconds: float

    def draw(self, recipe: bytes, positions: Positions) -> Drawn | None:
        try:
            request = pickle.dumps((recipe, positions))
            reply = browser.call("Working ahead", "drawAhead", *self, request)
            drawn: Drawn | None = pickle.loads(reply.to_bytes())
        except Exception:
            return None
        return drawn


def _start() -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        process_group=0,
    )


def serve() -> None:
    """The other end."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what the function prints must not get among them
    if sys.platform != "win32":
        os.nice(5)  # behind the kernel, but not so far that a busy machine starves it
    requests: SimpleQueue[tuple[bytes, Positions]] = SimpleQueue()

    def listen() -> None:
        try:
            while True:
                requests.put(pickle.load(sys.stdin.buffer))
        finally:
            os._exit(0)  # the kernel has gone, and a picture in hand is no use to anybody

    threading.Thread(target=listen, daemon=True).start()
    while True:
        answers.write(answer(*requests.get()))
        answers.flush()


def answer(recipe: bytes, positions: Positions) -> bytes:
    from cloudpickle import dumps

    clock = monotonic if browser.IN_BROWSER else process_time
    try:
        draw, began = pickle.loads(recipe), clock()
        return bytes(dumps(Drawn(draw(positions), clock() - began)))
    except Exception:
        return pickle.dumps(None)
