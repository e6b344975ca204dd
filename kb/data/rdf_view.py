"""The stored columns seen as RDF. This mapping is the only one: SPARQL, SHACL and export all use it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol
from urllib.parse import quote

import polars as pl
from rdflib import RDF, XSD, Graph, Literal, URIRef
from rdflib.term import Node

from kb.data.deduced import derived_rows
from kb.data.home import Home
from kb.ontology.terms import ACTION, ACTOR, BASE, INGESTED, KERNEL, SENSOR, TIME, UNCERTAINTY, VALUES
from kb.ontology.vocabulary import object_iri
from perception.errors import Place

INSTANT = "%Y-%m-%dT%H:%M:%S%.f%:z"


class Property(NamedTuple):
    """A column's cells are the values of a predicate: literals of the datatype, or IRIs if there is none."""

    column: str
    predicate: URIRef
    datatype: URIRef | None = None

    @property
    def lexical(self) -> pl.Expr:
        cell = pl.col(self.column)
        return (
            cell.dt.to_string(INSTANT).str.replace("+00:00", "Z", literal=True)
            if self.datatype == XSD.dateTime
            else cell.cast(pl.String)
        )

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
ORIGIN = (Property("file name", KERNEL.fromFile, XSD.string), Property("line", KERNEL.fromLine, XSD.integer))
READINGS, LABELLED = (*EVENTS, *ORIGIN), (*LABELS, *ORIGIN)
IMPUTED = (*EVENTS, Property("method", UNCERTAINTY.imputedBy, XSD.string))


class Named(Protocol):
    """The names of an ontology's terms."""

    @property
    def classes(self) -> Mapping[Node, str]: ...
    @property
    def individuals(self) -> Mapping[Node, str]: ...


class Tables(NamedTuple):
    readings: "Table"
    imputed: "Table"
    labels: "Table"


@dataclass(frozen=True)
class Table:
    """Each row is an individual, whose IRI is the prefix and its `row`."""

    prefix: str
    rows: pl.DataFrame
    mapping: tuple[Property, ...]

    def place(self, row: int) -> Place:
        if "method" in self.rows.columns:
            return Place(f"imputed by {self.rows['method'][row]}")
        return Place(Path(self.rows["file"][row]).name, self.rows["line"][row])

    def triples(self, graph: str = "") -> bytes:
        """N-Triples or, with a graph's IRI, N-Quads."""
        lines, ending = list[pl.Expr](), f" <{graph}> .\n" if graph else " .\n"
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
                pl.lit(after + ending),
            )
            lines.append(pl.concat_str(parts).str.join().alias(str(len(lines))))
        return "".join(self.rows.select(lines).row(0)).encode()


def tables(home: Home, names: Named) -> tuple[Tables, Graph]:
    """The home's rows, and the types of the sensors and actors that only they mention."""
    base, mentioned = f"{BASE}homes/{home.name}/", Graph()
    sensors = {source: home.vocabulary.sensor(home.name, source).iri for source in home.sources}
    named = pl.concat([home.readings["actor"], home.labels["actor"]]).drop_nulls().unique()
    actors = {actor: actor_iri(home, actor) for actor in named}
    classes = {name: str(term) for term, name in names.classes.items()}
    labels = {
        label: classes.get(home.vocabulary.activity(label) or "", str(KERNEL.Window))
        for label in home.labels["activity"].unique()
    }
    for iri in map(URIRef, sensors.values()):
        if iri not in names.individuals:
            mentioned.add((iri, RDF.type, KERNEL.Sensor))
    terms = {
        name: URIRef(classes.get(name) or INGESTED[quote(name, safe="")])
        for own in home.vocabulary.steps.values()
        for name in own
    }
    for step, (kind, *objects) in home.vocabulary.steps.items():
        mentioned.add((URIRef(step), RDF.type, terms[kind]))
        for thing, name in ((URIRef(object_iri(name)), name) for name in objects):
            mentioned += [(URIRef(step), ACTION.usesObject, thing), (thing, RDF.type, terms[name])]
    for iri in map(URIRef, actors.values()):
        mentioned.add((iri, RDF.type, ACTOR.Actor))

    def iris(column: str, known: dict[str, str]) -> pl.Expr:
        kind = pl.Enum(sorted(set(known.values())))
        return pl.col(column).replace_strict(known, return_dtype=kind) if known else pl.col(column)

    def events(rows: pl.DataFrame, kind: URIRef) -> pl.DataFrame:
        own = pl.lit(str(kind), pl.Enum([str(kind)])).alias("class")
        return rows.with_columns(own, home.certainty, iris("source", sensors), iris("actor", actors)).with_row_index(
            "row"
        )

    file = iris("file", {entry.path: Path(entry.path).name for entry in home.entries}).alias("file name")
    filled = home.readings.clear().with_columns(method=pl.lit("")) if home.imputed is None else home.imputed
    if home.deduced is not None:  # In the stream, the rows of derived events follow the imputed ones.
        filled = pl.concat([filled, derived_rows(home.deduced)], how="diagonal_relaxed")
    labelled = home.labels.with_columns(iris("activity", labels).alias("class"), iris("actor", actors), file)
    found = Tables(
        Table(f"{base}reading/", events(home.readings.with_columns(file), KERNEL.Event), READINGS),
        Table(f"{base}imputed/", events(filled, UNCERTAINTY.ImputedEvent), IMPUTED),
        Table(f"{base}label/", labelled.with_row_index("row"), LABELLED),
    )
    return found, mentioned


def actor_iri(home: Home, actor: str) -> str:
    return f"{BASE}homes/{home.name}/actor/{quote(actor, safe='')}"
