"""The IPython extension: the %%sparql magic, and HTML for what a workspace returns."""

from functools import partial
from typing import Any

from kb.notebook.magic import OPTIONS, sparql
from kb.notebook.views import VIEWS, html


def load(shell: Any) -> None:
    """Registers the magic and the displays with an IPython shell."""

    def magic(line: str, cell: str | None = None) -> object:
        return sparql(shell.user_ns, line, cell)

    magic.__doc__ = OPTIONS.format_help()
    shell.register_magic_function(magic, "line_cell", "sparql")
    formatters = shell.display_formatter.formatters
    for kind in VIEWS:
        formatters["text/html"].for_type(kind, html)
        # A notebook also saves the plain text, and a dataclass's own would hold the home's readings and ontology.
        formatters["text/plain"].for_type(kind, partial(_plain, kind.__name__))


def _plain(name: str, shown: object, printer: Any, cycle: bool) -> None:
    printer.text(f"<{name}>")
