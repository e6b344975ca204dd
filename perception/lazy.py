"""A package's public names, loaded on first use, so that `kb --help` waits for no library."""

from collections.abc import Callable
from importlib import import_module
from typing import Any


def lazily(**modules: str) -> Callable[[str], Any]:
    """A package's `__getattr__`, from the module of each name."""

    def load(name: str) -> Any:
        if name not in modules:
            raise AttributeError(name)
        return getattr(import_module(modules[name]), name)

    return load
