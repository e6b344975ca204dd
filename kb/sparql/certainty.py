"""Derived events with their rules and premises, and the uncertain statements of Sfar et al., §4.1, as tables."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

import numpy as np
import polars as pl
from rdflib import RDF, XSD

from kb.data.home import Home
from kb.data.rdf_view import Property, Table
from kb.models.model import Model
from kb.ontology.terms import BASE, TIME, UNCERTAINTY
from kb.ontology.vocabulary import DERIVED
from kb.sparql.derived import Span, event_iris, of_class, sensor_iris
from perception.logs.log import INSTANT
from reasoning.events.chain import NOTHING
from reasoning.language.writer import statement_text

if TYPE_CHECKING:
    from reasoning.events.joins import Deductions

CLASS = Property("class", RDF.type)
EVENTS = (
    CLASS,
    Property("name", UNCERTAINTY.derivedName, XSD.string),
    Property("time", TIME.occurredAt, XSD.dateTime),
    Property("certainty", UNCERTAINTY.certainty, XSD.double),
    Property("rule", UNCERTAINTY.derivedBy),
)
PREMISES = (Property("premise", UNCERTAINTY.hasPremise),)
RULES = (
    CLASS,
    Property("text", UNCERTAINTY.ruleText, XSD.string),
    Property("file", UNCERTAINTY.ruleFile, XSD.string),
    Property("line", UNCERTAINTY.ruleLine, XSD.integer),
)
SUBJECTS = (Property("statement", UNCERTAINTY.hasUncertainStatement),)
STATEMENTS = (
    CLASS,
    Property("certainty", UNCERTAINTY.certaintyLevel, XSD.double),
    Property("source", UNCERTAINTY.relatedObject),
    Property("instant", UNCERTAINTY.relatedTime),
)
SOURCES = (Property("sensor", UNCERTAINTY.accordingTo),)
TIMES = (CLASS, Property("time", UNCERTAINTY.atInstant, XSD.dateTime))


def of_readings(table: Table) -> Iterator[Table]:
    """The statements about those of the readings that are uncertain."""
    rows = table.rows.filter(pl.col("certainty") < 1)
    rows = rows.select("time", "certainty", "source", row=table.prefix + pl.col("row").cast(pl.String))
    return _statements(rows, rows.select("row", sensor="source"))


def deductions(home: Home, model: Model, span: Span, events: bool, statements: bool) -> Iterator[Table]:
    """The derived events of the span, or the uncertain statements about them, or both."""
    deduced = home.deduced
    if deduced is None:
        return
    base = f"{BASE}homes/{home.name}/deduced/{quote(model.name, safe='')}/"
    rules = _rules(home, deduced, base)
    rows = rules[deduced.rule].with_columns(time=deduced.time, certainty=deduced.certainty).with_row_index("event")
    rows = rows.with_columns(row=base + pl.col("event").cast(pl.String))
    premise_iris = pl.concat([event_iris(home, deduced.observed), rows["row"]])
    rows = rows.filter(pl.col("time").is_between(*span, "left")).with_columns(pl.col("time").cast(INSTANT))
    premises = _premises(deduced)
    if events:
        links = rows.select("row", "event").join(premises, on="event", maintain_order="left_right")
        yield Table("", rows, EVENTS)
        yield Table("", links.with_columns(premise=premise_iris.gather(links["premise"])), PREMISES)
        yield Table("", of_class(rules, UNCERTAINTY.EventRule).with_columns(row="rule"), RULES)
    if statements:
        uncertain = rows.filter(pl.col("certainty") < 1)
        readings = _readings_behind(uncertain.select("row", "event"), premises, len(deduced.observed.time))
        sensors = sensor_iris(home, deduced.observed.sensor[readings["premise"].to_numpy()])
        yield from _statements(uncertain, readings.select("row", sensor=sensors).unique(maintain_order=True))


def _rules(home: Home, deduced: "Deductions", base: str) -> pl.DataFrame:
    """A row for each rule, with the name, class and source of the events that it derives."""
    rules = deduced.rules
    return pl.DataFrame({
        "rule": [f"{base}rule/{index}" for index in range(len(rules))],
        "name": [rule.name.name for rule in rules],
        "class": [str(UNCERTAINTY[DERIVED[rule.level]]) for rule in rules],
        "source": sensor_iris(home, np.array([deduced.chain.heads[rule.name.name] for rule in rules])),
        "text": list(map(statement_text, rules)),
        "file": [rule.place and Path(rule.place.file).name for rule in rules],
        "line": [rule.place and rule.place.line for rule in rules],
    })  # fmt: skip


def _premises(deduced: "Deductions") -> pl.DataFrame:
    """Pairs of a derived event and a premise. Premises are numbered with the readings first, then derived events."""
    widths = np.concatenate([np.full(len(matrix), matrix.shape[1]) for matrix in deduced.premises])
    premise = np.concatenate([matrix.ravel() for matrix in deduced.premises])
    pairs = pl.DataFrame({"event": np.arange(len(widths), dtype=np.uint32).repeat(widths), "premise": premise})
    return pairs.filter(pl.col("premise") != NOTHING).unique(maintain_order=True)


def _readings_behind(events: pl.DataFrame, premises: pl.DataFrame, reading_count: int) -> pl.DataFrame:
    """For each event's row, the readings that are its premises, or premises of those, and so on."""
    premise = pl.col("premise")
    readings = []
    while True:
        links = events.join(premises, on="event", maintain_order="left_right")
        readings.append(links.filter(premise < reading_count))
        derived = links.filter(premise >= reading_count)
        events = derived.select("row", event=(premise - reading_count).cast(pl.UInt32)).unique(maintain_order=True)
        if events.is_empty():
            return pl.concat(readings)


def _statements(events: pl.DataFrame, sensors: pl.DataFrame) -> Iterator[Table]:
    """For each event a statement, the sensors that it is according to, and its time."""
    statement = pl.col("row") + "/statement"
    events = events.with_columns(statement=statement, instant=pl.col("row") + "/time")
    yield Table("", events, SUBJECTS)
    yield Table("", sensors.with_columns(statement), SOURCES)
    yield Table("", of_class(events, UNCERTAINTY.UncertainStatement).with_columns(row="statement"), STATEMENTS)
    yield Table("", of_class(events, UNCERTAINTY.Time).with_columns(row="instant"), TIMES)
