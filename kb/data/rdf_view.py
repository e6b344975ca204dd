"""The stored columns seen as RDF. This mapping is the only one: SPARQL, SHACL and export all use it."""

from collections.abc import Iterator, Mapping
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
from perception.logs.log import INSTANT_FORMAT


class Property(NamedTuple):
    """A column's cells are the values of a predicate: literals of the datatype, or IRIs if there is none."""

    column: str
    predicate: URIRef
    datatype: URIRef | None = None

    @property
    def lexical(self) -> pl.Expr:
        """The expression for each cell's lexical form."""
        cell = pl.col(self.column)
        if self.datatype == XSD.dateTime:
            return cell.dt.to_string(INSTANT_FORMAT).str.replace("+00:00", "Z", literal=True)
        return cell.cast(pl.String)

    @property
    def ntriples(self) -> tuple[str, pl.Expr, str]:
        """A cell as the object of an N-Triples line: what comes before it, its escaped text, and what comes after."""
        if self.datatype is None:
            return "<", self.lexical, ">"
        if self.datatype == XSD.string:
            return '"', self.lexical.str.replace_many(["\\", '"', "\n", "\r"], ["\\\\", '\\"', "\\n", "\\r"]), '"'
        return '"', self.lexical, f'"^^<{self.datatype}>'

    def term(self, lexical: str) -> URIRef | Literal:
        """The IRI or literal with this lexical form."""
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
READINGS = (*EVENTS, *ORIGIN)
LABELLED = (*LABELS, *ORIGIN)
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
        """The file and line that a row came from, or the method that imputed it."""
        if "method" in self.rows.columns:
            return Place(f"imputed by {self.rows['method'][row]}")
        return Place(Path(self.rows["file"][row]).name, self.rows["line"][row])

    def triples(self, graph: str = "") -> bytes:
        """The rows as N-Triples or, with a graph's IRI, as N-Quads."""
        ending = f" <{graph}> .\n" if graph else " .\n"
        blocks = []
        for index, mapped in enumerate(self.mapping):
            before, text, after = mapped.ntriples
            line = pl.concat_str(
                pl.lit(f"<{self.prefix}"),
                "row",
                pl.lit(f"> <{mapped.predicate}> {before}"),
                text,
                pl.lit(after + ending),
            )
            blocks.append(line.str.join().alias(str(index)))
        return "".join(self.rows.select(blocks).row(0)).encode()


def tables(home: Home, names: Named) -> tuple[Tables, Graph]:
    """The home's rows, and the types of the sensors and actors that only they mention."""
    sensors = {source: sensor.iri for source, sensor in home.sensors.items()}
    actor_names = pl.concat([home.readings["actor"], home.labels["actor"]]).drop_nulls().unique()
    actors = {actor: actor_iri(home, actor) for actor in actor_names}
    classes = {name: str(term) for term, name in names.classes.items()}
    activities = {
        label: classes.get(home.vocabulary.activity(label) or "", str(KERNEL.Window))
        for label in home.labels["activity"].unique()
    }

    def events(rows: pl.DataFrame, kind: URIRef) -> pl.DataFrame:
        event_class = pl.lit(str(kind), pl.Enum([str(kind)])).alias("class")
        rows = rows.with_columns(event_class, home.certainty, _mapped("source", sensors), _mapped("actor", actors))
        return rows.with_row_index("row")

    file = _mapped("file", {entry.path: Path(entry.path).name for entry in home.entries}).alias("file name")
    imputed = home.readings.clear().with_columns(method=pl.lit("")) if home.imputed is None else home.imputed
    if home.deduced is not None:  # In the stream, the rows of derived events follow the imputed ones.
        imputed = pl.concat([imputed, derived_rows(home.deduced)], how="diagonal_relaxed")
    labels = home.labels.with_columns(_mapped("activity", activities).alias("class"), _mapped("actor", actors), file)
    base = f"{BASE}homes/{home.name}/"
    rows = Tables(
        Table(f"{base}reading/", events(home.readings.with_columns(file), KERNEL.Event), READINGS),
        Table(f"{base}imputed/", events(imputed, UNCERTAINTY.ImputedEvent), IMPUTED),
        Table(f"{base}label/", labels.with_row_index("row"), LABELLED),
    )

    mentioned = Graph()
    for iri in map(URIRef, sensors.values()):
        if iri not in names.individuals:
            mentioned.add((iri, RDF.type, KERNEL.Sensor))
    mentioned += _step_triples(home, classes)
    for iri in map(URIRef, actors.values()):
        mentioned.add((iri, RDF.type, ACTOR.Actor))
    return rows, mentioned


def _mapped(column: str, values: dict[str, str]) -> pl.Expr:
    """The column with each cell replaced by its value. As an enumeration, a long IRI is held only once."""
    if not values:
        return pl.col(column)
    return pl.col(column).replace_strict(values, return_dtype=pl.Enum(sorted(set(values.values()))))


def _step_triples(home: Home, classes: dict[str, str]) -> Iterator[tuple[URIRef, URIRef, URIRef]]:
    """The class of each source of steps, and the objects that it uses, with their classes."""

    def class_iri(name: str) -> URIRef:
        return URIRef(classes.get(name) or INGESTED[quote(name, safe="")])

    for step, (sub_activity, *objects) in home.vocabulary.steps.items():
        yield URIRef(step), RDF.type, class_iri(sub_activity)
        for name in objects:
            thing = URIRef(object_iri(name))
            yield URIRef(step), ACTION.usesObject, thing
            yield thing, RDF.type, class_iri(name)


def actor_iri(home: Home, actor: str) -> str:
    return f"{BASE}homes/{home.name}/actor/{quote(actor, safe='')}"
