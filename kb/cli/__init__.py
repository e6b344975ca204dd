"""The `kb` command. Printing and exit codes belong here alone."""

import atexit
import gc
import os
import sys
from importlib import import_module

from kb.cli.app import app
from kb.cli.printing import note
from perception.errors import InputError

__all__ = ["app", "main"]

# Each module adds its commands to the application. This is their order in the help.
COMMANDS = "start ingest data validate learning results explain export sparql knowledge diff describe live serve"
for module in COMMANDS.split():
    import_module(f"kb.cli.{module}")


def main() -> None:
    """Runs the command line. Bad input ends it with a message and exit code 2."""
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
