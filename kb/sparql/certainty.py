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
from kb.sparql.derived import Span, event_iris, sensor_iris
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
    rows = table.rows.filter(pl.col("certainty") < 1)
    rows = rows.select("time", "certainty", "source", row=table.prefix + pl.col("row").cast(pl.String))
    return _statements(rows, rows.select("row", sensor="source"))


def deductions(home: Home, model: Model, span: Span, events: bool, statements: bool) -> Iterator[Table]:
    """The derived events of the span, or the uncertain statements about them, or both."""
    if (found := home.deduced) is None:
        return
    base = f"{BASE}homes/{home.name}/deduced/{quote(model.name, safe='')}/"
    rules = pl.DataFrame({
        "rule": [f"{base}rule/{index}" for index in range(len(found.rules))],
        "name": [each.name.name for each in found.rules],
        "class": [str(UNCERTAINTY[DERIVED[each.level]]) for each in found.rules],
        "source": sensor_iris(home, np.array([found.chain.heads[each.name.name] for each in found.rules])),
        "text": list(map(statement_text, found.rules)),
        "file": [each.place and Path(each.place.file).name for each in found.rules],
        "line": [each.place and each.place.line for each in found.rules],
    })  # fmt: skip
    rows = rules[found.rule].with_columns(time=found.time, certainty=found.certainty).with_row_index("event")
    rows = rows.with_columns(row=base + pl.col("event").cast(pl.String))
    iris = pl.concat([event_iris(home, found.observed), rows["row"]])
    rows = rows.filter(pl.col("time").is_between(*span, "left")).with_columns(pl.col("time").cast(INSTANT))
    premises = _premises(found)
    if events:
        own = rows.select("row", "event").join(premises, on="event", maintain_order="left_right")
        yield Table("", rows, EVENTS)
        yield Table("", own.with_columns(premise=iris.gather(own["premise"])), PREMISES)
        yield Table("", rules.with_columns(pl.lit(str(UNCERTAINTY.EventRule)).alias("class"), row="rule"), RULES)
    if statements:
        rows = rows.filter(pl.col("certainty") < 1)
        readings = _readings_behind(rows.select("row", "event"), premises, len(found.observed.time))
        sensors = sensor_iris(home, found.observed.sensor[readings["premise"].to_numpy()])
        yield from _statements(rows, readings.select("row", sensor=sensors).unique(maintain_order=True))


def _premises(found: "Deductions") -> pl.DataFrame:
    widths = np.concatenate([np.full(len(run), run.shape[1]) for run in found.premises])
    premise = np.concatenate([run.ravel() for run in found.premises])
    pairs = pl.DataFrame({"event": np.arange(len(widths), dtype=np.uint32).repeat(widths), "premise": premise})
    return pairs.filter(pl.col("premise") != NOTHING).unique(maintain_order=True)


def _readings_behind(events: pl.DataFrame, premises: pl.DataFrame, observed: int) -> pl.DataFrame:
    found, premise = list[pl.DataFrame](), pl.col("premise")
    while events.height or not found:
        step = events.join(premises, on="event", maintain_order="left_right")
        found.append(step.filter(premise < observed))
        events = step.filter(premise >= observed).select("row", event=(premise - observed).cast(pl.UInt32))
        events = events.unique(maintain_order=True)
    return pl.concat(found)


def _statements(rows: pl.DataFrame, sensors: pl.DataFrame) -> Iterator[Table]:
    statement = pl.col("row") + "/statement"
    rows = rows.with_columns(statement=statement, instant=pl.col("row") + "/time")
    yield Table("", rows, SUBJECTS)
    yield Table("", sensors.with_columns(statement), SOURCES)
    for row, kind, mapping in (("statement", "UncertainStatement", STATEMENTS), ("instant", "Time", TIMES)):
        yield Table("", rows.with_columns(pl.lit(str(UNCERTAINTY[kind])).alias("class"), row=row), mapping)
