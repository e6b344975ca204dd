"""Smart-home sensor logs in, an explained timeline of activities out. Start with `Workspace`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kb.rule_files import ask
    from kb.simulation import demo
    from kb.validation.checks import validate
    from kb.workspace import Workspace
    from perception.errors import InputError

__all__ = ["InputError", "Workspace", "ask", "demo", "validate"]
# Loaded on first use, so that `kb --help` waits for no library.
_MODULES = {
    "InputError": "perception.errors",
    "Workspace": "kb.workspace",
    "ask": "kb.rule_files",
    "demo": "kb.simulation",
    "validate": "kb.validation.checks",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(name)
    return getattr(import_module(_MODULES[name]), name)
