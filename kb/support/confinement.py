"""Runs a function in another process, which is stopped at a limit of time or memory.

A template, the query engine or a parser in Rust cannot be interrupted from within, and may end the process.
A process that answers quickly is kept for the next call, which then does not wait for Python to start.
"""

import atexit
import faulthandler
import marshal
import os
import signal
import subprocess
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import chdir, suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from perception.errors import InputError, Place

Worker = subprocess.Popen[bytes]
MOST_SECONDS = 86400
QUICK = 2  # Seconds. After a longer call the worker ends, and so gives back its memory.
SIMPLIFY = "Simplify or split it."

# By the id of the owning process, since a fork must not share its parent's workers, and by their limit of memory.
_idle: defaultdict[tuple[int, int], list[Worker]] = defaultdict(list)


def confined(
    function: Callable[..., str], *arguments: Any, seconds: float, gibibytes: int, place: Place, remedy: str = SIMPLIFY
) -> str:
    """The function's result. Its arguments are of built-in types, and an `InputError` comes back as it was raised.

    `remedy` is the advice for a call that runs out of time.
    """
    check_seconds(seconds)
    idle = _idle[os.getpid(), gibibytes]
    worker = _taken(idle) or _started(gibibytes)
    request = function.__module__, function.__name__, arguments, str(Path.cwd()), float(seconds)
    started = time.monotonic()
    reply = None
    try:
        reply = _exchange(worker, request, seconds)
    finally:
        elapsed = time.monotonic() - started
        if reply and elapsed < min(QUICK, seconds):
            idle.append(worker)
        else:
            _stop(worker)
    if reply is None and elapsed >= seconds:
        raise InputError(f"was stopped at the limit of {seconds:g} s. {remedy}", place)
    if reply is None:
        raise InputError(f"is too deep or too large to handle in {gibibytes} GiB. {SIMPLIFY}", place)
    failed, text, where = reply
    if failed:
        raise InputError(text, Place(*where) if where else place)
    return text


def check_seconds(seconds: float) -> None:
    """Raises `InputError` for a limit of time that is not allowed."""
    if not 0 < seconds <= MOST_SECONDS:
        raise InputError(f"the limit of time must be above 0 and at most {MOST_SECONDS} seconds.")


def _taken(idle: list[Worker]) -> Worker | None:
    """A worker that still runs, which no other thread can now take."""
    with suppress(IndexError):
        while True:
            worker = idle.pop()
            if worker.poll() is None:
                return worker
            _stop(worker)
    return None


def _started(gibibytes: int) -> Worker:
    # With -P, no module is imported from the current folder, which may be a stranger's workspace.
    command = [sys.executable, "-P", "-m", __name__, str(gibibytes)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)


def _exchange(worker: Worker, request: tuple[Any, ...], seconds: float) -> tuple[bool, str, Any] | None:
    """Whether the call failed, its result or message, and the error's place. None if the worker ended first."""
    assert worker.stdin and worker.stdout  # noqa: PT018
    timer = threading.Timer(seconds, worker.kill)
    timer.start()
    try:
        marshal.dump(request, worker.stdin)
        worker.stdin.flush()
        failed, text, where = marshal.load(worker.stdout)
    except (EOFError, OSError):
        return None
    finally:
        timer.cancel()
    return failed, text, where


def _stop(worker: Worker) -> None:
    with suppress(OSError), worker:  # Leaving closes its pipes, and waits for it.
        worker.kill()


@atexit.register
def _stop_idle() -> None:
    for (owner, _), workers in list(_idle.items()):
        while owner == os.getpid() and workers:
            _stop(workers.pop())


def _serve(gibibytes: int) -> None:
    """Answers requests until the parent closes the pipe."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # An interrupted parent stops its worker itself.
    if sys.platform == "linux":  # Other systems do not enforce it.
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A dump would hold private data.
        if not 0 <= soft < gibibytes << 30:
            resource.setrlimit(resource.RLIMIT_DATA, (gibibytes << 30, hard))
    os.chdir(Path(sys.executable).parent)  # The folder that it started in may be deleted while it waits.
    with suppress(EOFError):
        while True:
            marshal.dump(_reply(*marshal.load(sys.stdin.buffer)), sys.stdout.buffer)
            sys.stdout.buffer.flush()


def _reply(module: str, name: str, arguments: tuple[Any, ...], folder: str, seconds: float) -> tuple[bool, str, Any]:
    faulthandler.dump_traceback_later(seconds + 2, exit=True)  # Should the parent be killed.
    try:
        with chdir(folder):
            return False, getattr(import_module(module), name)(*arguments), None
    except InputError as error:
        return True, error.message, error.place and tuple(error.place)
    finally:
        faulthandler.cancel_dump_traceback_later()


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
