"""Runs a function in a process of its own, which is stopped at a limit of time or memory.

A template, the query engine or a parser in Rust cannot be interrupted from within, and may end the process.
"""

import faulthandler
import json
import subprocess
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any

from perception.errors import InputError, Place


def confined(function: Callable[..., str], *arguments: Any, seconds: float, gibibytes: int, place: Place) -> str:
    """The arguments travel as JSON. An `InputError` comes back as it was raised."""
    if not 0 < seconds <= 86400:
        raise InputError("the limit of time must be above 0 and at most 86400 seconds.")
    request = json.dumps([function.__module__, function.__name__, arguments, seconds, gibibytes]).encode()
    # With -P, no module is imported from the current folder, which may be a stranger's workspace.
    command = [sys.executable, "-P", "-m", __name__]
    try:
        done = subprocess.run(command, input=request, capture_output=True, timeout=seconds, check=False)
    except subprocess.TimeoutExpired:
        raise InputError(f"was stopped at the limit of {seconds:g} s. Simplify or split it.", place) from None
    if done.returncode:
        raise InputError(f"is too deep or too large to handle in {gibibytes} GiB. Simplify or split it.", place)
    first, _, result = done.stdout.partition(b"\n")
    if error := json.loads(first):
        raise InputError(error[0], Place(*error[1]) if error[1] else place)
    return result.decode()


def _main() -> None:
    module, name, arguments, seconds, gibibytes = json.load(sys.stdin.buffer)
    faulthandler.dump_traceback_later(seconds + 2, exit=True)  # Should the parent be killed.
    if sys.platform == "linux":  # Other systems do not enforce it.
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A dump would hold private data.
        if not 0 <= soft < gibibytes << 30:
            resource.setrlimit(resource.RLIMIT_DATA, (gibibytes << 30, hard))
    try:
        parts = "null", getattr(import_module(module), name)(*arguments)
    except InputError as error:
        parts = json.dumps([error.message, error.place]), ""
    sys.stdout.buffer.write("\n".join(parts).encode())


if __name__ == "__main__":
    _main()
