"""Tells what kb itself wrote from a log. Taken in again, its conclusions would count as the truth."""

from collections.abc import Iterable

import polars as pl

from perception.errors import Place
from perception.logs.columns import plain
from perception.logs.log import UnknownFormat

TIMELINE = "a timeline that kb recognised. If you checked its rows and want them as labels, delete its column degree."
QUERY = "the result of a kb query, which repeats or derives from stored rows. Ingest the original logs instead."
STORED = "a part of a workspace's own data. Ingest the original logs instead."
# The columns, or keys of JSON, that only these outputs have together.
OUTPUTS = {
    ("activity", "degree"): TIMELINE,
    ("models", "instances"): TIMELINE,
    ("activity", "minutes", "episodes"): "daily measures that kb worked out. Ingest the original logs instead.",
    ("sensor", "start", "until", "state"): QUERY,
    ("head", "results"): QUERY,
    ("head", "boolean"): QUERY,
    ("line", "time", "source", "word", "number"): STORED,
    ("line", "time", "end", "activity", "actor"): STORED,
}
NAMESPACE = "https://w3id.org/activity-kb/"


def refuse_own_header(cells: Iterable[str], place: Place) -> None:
    """Raises if these are the columns of one of kb's own outputs."""
    names = set(map(plain, cells))
    output = next((output for columns, output in OUTPUTS.items() if names.issuperset(columns)), None)
    if output:
        raise UnknownFormat(output, place)


def refuse_own_terms(cells: pl.DataFrame, place: Place) -> None:
    """Raises if the cells hold kb's IRIs, as a query's result does whatever it calls its columns."""
    first = cells.head(100).select(pl.col(pl.String).str.starts_with(NAMESPACE).any())
    if any(first.row(0)):
        raise UnknownFormat(QUERY, place)
