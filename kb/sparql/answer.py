"""The answer to a query, the same from the embedded store and from a server."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl
import pyoxigraph as ox

from kb.support.times import micros
from perception.logs.log import INSTANT

XSD = "http://www.w3.org/2001/XMLSchema#"
WHOLE = {"integer", "int", "long", "short", "byte", "nonNegativeInteger", "positiveInteger", "unsignedInt"}
Term = Mapping[str, str]


@dataclass(frozen=True)
class Answer:
    """A query's result. In `json`, which is W3C SPARQL results JSON, and in `table`, a triple is a row."""

    json: dict[str, Any]
    triples: list[ox.Triple] | None  # Of CONSTRUCT and DESCRIBE.
    prefixes: dict[str, str]
    zone: str

    @classmethod
    def of(
        cls, result: ox.QuerySolutions | ox.QueryBoolean | ox.QueryTriples | list[ox.Triple],
        prefixes: dict[str, str], zone: str,
    ) -> "Answer":  # fmt: skip
        """The answer that holds one of Oxigraph's results."""
        if isinstance(result, ox.QuerySolutions | ox.QueryBoolean):
            return cls(_as_json(result), None, prefixes, zone)
        triples = sorted(set(result), key=str)
        rows = "".join(f"{triple.subject}\t{triple.predicate}\t{triple.object}\n" for triple in triples)
        table = ox.parse_query_results(f"?subject\t?predicate\t?object\n{rows}", ox.QueryResultsFormat.TSV)
        return cls(_as_json(table), triples, prefixes, zone)

    @property
    def boolean(self) -> bool | None:
        """The result of an ASK; None for other queries."""
        return self.json.get("boolean")

    @cached_property
    def table(self) -> pl.DataFrame:
        """A column for each variable: of numbers, truth values, dates, times in the workspace's zone, or else text."""
        if self.boolean is not None:
            return pl.DataFrame({"boolean": [self.boolean]})
        rows = self.json["results"]["bindings"]
        return pl.DataFrame({name: self._column([row.get(name) for row in rows]) for name in self.json["head"]["vars"]})

    @property
    def turtle(self) -> str:
        """The graph of a CONSTRUCT or DESCRIBE, with the prefixes that it uses."""
        written = "".join(map(str, self.triples or ()))
        used = {prefix: space for prefix, space in self.prefixes.items() if f"<{space}" in written}
        return (ox.serialize(self.triples or (), format=ox.RdfFormat.TURTLE, prefixes=used) or b"").decode()

    def _column(self, terms: Sequence[Term | None]) -> pl.Series:
        kinds = {term.get("datatype", "").removeprefix(XSD) for term in terms if term}
        text = pl.Series([_text(term) if term else None for term in terms], dtype=pl.String)
        # A literal that is ill-formed, or too large for its type, leaves its column as text.
        with suppress(ValueError, pl.exceptions.PolarsError):
            if kinds and kinds <= WHOLE | {"decimal", "double", "float"}:
                return text.cast(pl.Int64 if kinds <= WHOLE else pl.Float64)
            if kinds == {"boolean"}:
                return text.replace_strict({"true": True, "1": True, "false": False, "0": False})
            if kinds == {"date"}:
                return text.str.head(10).str.to_date("%Y-%m-%d")
            if kinds == {"dateTime"}:
                times = pl.Series([cell and micros(cell, self.zone) for cell in text], dtype=pl.Int64)
                return times.cast(INSTANT).dt.convert_time_zone(self.zone)
        return text

    def _repr_html_(self) -> str:
        return self.table._repr_html_()


def _as_json(result: ox.QuerySolutions | ox.QueryBoolean) -> Any:
    return json.loads(result.serialize(format=ox.QueryResultsFormat.JSON) or b"")


def _text(term: Term) -> str:
    return f"_:{term['value']}" if term["type"] == "bnode" else str(term["value"])
