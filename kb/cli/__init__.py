"""The `kb` command. Printing and exit codes belong here alone."""

import atexit
import gc
import os
import sys

from kb.cli import data, describe, knowledge, learning, live, results, serve, sparql
from kb.cli.app import app, note
from perception.errors import InputError

__all__ = ["app", "data", "describe", "knowledge", "learning", "live", "main", "results", "serve", "sparql"]


def main() -> None:
    # Most of a short command is imports, whose objects all live on: looking through them for cycles is wasted time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    try:
        app()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except InputError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename or 'a file cannot be written'}: {error.strerror or error}.")


def _fail(message: str) -> None:
    note(f"error: {message}")
    sys.exit(2)
