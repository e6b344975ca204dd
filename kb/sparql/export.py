"""Writes the dataset piece by piece. It does not pass through Oxigraph, which would rewrite literals."""

from pathlib import Path
from typing import BinaryIO

from kb.sparql.dataset import everything, pieces
from kb.sparql.scope import Scope
from kb.support.files import replacing
from perception.errors import InputError, Place

SUFFIXES = (".nq", ".trig", ".nt", ".ttl")


def export(scope: Scope, output: Path | BinaryIO, windows: bool) -> None:
    """Writes a file in the syntax of its ending, or N-Quads to a stream. `windows` adds the facts of rule queries."""
    if not isinstance(output, Path):
        _write(scope, output, ".nq", windows)
        return
    suffix = output.suffix.lower()
    if suffix not in SUFFIXES:
        message = f"cannot be written with this ending. Use one of {', '.join(SUFFIXES)}, .owl or .xes."
        message += " For CSV, give --daily or use kb recognise."
        raise InputError(message, Place(str(output)))
    with replacing(output) as stream:
        _write(scope, stream, suffix, windows)


def _write(scope: Scope, stream: BinaryIO, suffix: str, windows: bool) -> None:
    for graph, text in pieces(scope, everything(windows), quads=suffix == ".nq"):
        stream.write(b"<%b> {\n%b}\n" % (graph.encode(), text) if suffix == ".trig" else text)
