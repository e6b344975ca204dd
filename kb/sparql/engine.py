"""Runs a query on a snapshot. It loads nothing but Oxigraph, so that a confined process starts quickly."""

import pyoxigraph as ox

from perception.errors import InputError, Place


def run(store: ox.Store, text: str, union: bool, file: str) -> str:
    """SPARQL results JSON, or N-Triples for a graph. The caller has refused SERVICE."""
    try:
        result = store.query(text, use_default_graph_as_union=union)
        if isinstance(result, ox.QueryTriples):
            return (result.serialize(format=ox.RdfFormat.N_TRIPLES) or b"").decode()
        return (result.serialize(format=ox.QueryResultsFormat.JSON) or b"").decode()
    except RuntimeError as error:
        raise InputError(f"cannot be run: {error}.", Place(file)) from None


def open_and_run(folder: str, text: str, union: bool, file: str) -> str:
    """What `run` gives on the snapshot in the folder, for a process that does not have it open."""
    try:
        store = ox.Store.read_only(folder)
    except (OSError, RuntimeError):
        raise InputError("the workspace changed meanwhile. Ask again.", Place(file)) from None
    return run(store, text, union, file)
