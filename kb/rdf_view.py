"""The stored columns seen as RDF. This mapping is the only one: SHACL and export both use it."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import polars as pl
from rdflib import RDF, XSD, Graph, Literal, URIRef

from kb.data.home import Home
from kb.ontology.names import Names
from kb.ontology.terms import ACTOR, BASE, KERNEL, SENSOR, TIME, UNCERTAINTY, VALUES
from perception.errors import Place

INSTANT = "%Y-%m-%dT%H:%M:%S%.fZ"


class Property(NamedTuple):
    """A column's cells are the values of a predicate: literals of the datatype, or IRIs if there is none."""

    column: str
    predicate: URIRef
    datatype: URIRef | None = None

    @property
    def lexical(self) -> pl.Expr:
        cell = pl.col(self.column)
        return cell.dt.to_string(INSTANT) if self.datatype == XSD.dateTime else cell.cast(pl.String)

    def term(self, lexical: str) -> URIRef | Literal:
        if self.datatype is None:
            return URIRef(lexical)
        return Literal(lexical, datatype=None if self.datatype == XSD.string else self.datatype, normalize=False)


EVENTS = (
    Property("class", RDF.type),
    Property("source", SENSOR.producedBySensor),
    Property("time", TIME.occurredAt, XSD.dateTime),
    Property("end", TIME.endedAt, XSD.dateTime),
    Property("word", VALUES.hasValue, XSD.string),
    Property("number", VALUES.hasValue, XSD.double),
    Property("certainty", UNCERTAINTY.certainty, XSD.double),
    Property("actor", ACTOR.causedBy),
)
LABELS = (
    Property("class", RDF.type),
    Property("time", TIME.startedAt, XSD.dateTime),
    Property("end", TIME.endedAt, XSD.dateTime),
    Property("actor", ACTOR.performedBy),
)


@dataclass(frozen=True)
class Table:
    """Each row is an individual, whose IRI is the prefix and its `row`."""

    prefix: str
    rows: pl.DataFrame
    mapping: tuple[Property, ...]

    def place(self, row: int) -> Place:
        return Place(Path(self.rows["file"][row]).name, self.rows["line"][row])

    def triples(self) -> bytes:
        """N-Triples."""
        lines = []
        for each in self.mapping:
            text = each.lexical
            if each.datatype == XSD.string:
                text = text.str.replace_many(["\\", '"', "\n", "\r"], ["\\\\", '\\"', "\\n", "\\r"])
            before, after = ("<", ">") if each.datatype is None else ('"', f'"^^<{each.datatype}>')
            after = after.removesuffix(f"^^<{XSD.string}>")
            parts = (
                pl.lit(f"<{self.prefix}"),
                "row",
                pl.lit(f"> <{each.predicate}> {before}"),
                text,
                pl.lit(f"{after} .\n"),
            )
            lines.append(pl.concat_str(parts).str.join().alias(each.column))
        return "".join(self.rows.select(lines).row(0)).encode()


def tables(home: Home, names: Names) -> tuple[list[Table], Graph]:
    """The home's readings and labels, and the types of the sensors and actors that only they mention."""
    base, mentioned = f"{BASE}homes/{home.name}/", Graph()
    sensors = {source: home.vocabulary.sensor(home.name, source).iri for source in home.sources}
    named = pl.concat([home.readings["actor"], home.labels["actor"]]).drop_nulls().unique()
    actors = {actor: f"{base}actor/{quote(actor, safe='')}" for actor in named}
    classes = {name: str(term) for term, name in names.classes.items()}
    labels = {
        label: classes.get(home.vocabulary.activity(label) or "", str(KERNEL.Window))
        for label in home.labels["activity"].unique()
    }
    for iri in map(URIRef, sensors.values()):
        if iri not in names.individuals:
            mentioned.add((iri, RDF.type, KERNEL.Sensor))
    for iri in map(URIRef, actors.values()):
        mentioned.add((iri, RDF.type, ACTOR.Actor))

    def iris(column: str, known: dict[str, str]) -> pl.Expr:
        kind = pl.Enum(sorted(set(known.values())))
        return pl.col(column).replace_strict(known, return_dtype=kind) if known else pl.col(column)

    event = pl.lit(str(KERNEL.Event), pl.Enum([str(KERNEL.Event)])).alias("class")
    events = home.readings.with_columns(event, iris("source", sensors), iris("actor", actors))
    labelled = home.labels.with_columns(iris("activity", labels).alias("class"), iris("actor", actors))
    found = [
        Table(f"{base}reading/", events.with_row_index("row"), EVENTS),
        Table(f"{base}label/", labelled.with_row_index("row"), LABELS),
    ]
    return found, mentioned
