"""The checks that need a home's rows, made one home at a time."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import polars as pl
from rdflib.term import Node

from kb.data.deduced import chained
from kb.data.fleet import Fleet
from kb.data.home import Home
from kb.data.rdf_view import Table, tables
from kb.models.model import Model, chosen
from kb.ontology.loading import Ontology
from kb.ontology.names import Names
from kb.ontology.vocabulary import Vocabulary
from kb.support.scheduler import Scheduler
from kb.validation.data_lints import data_lints
from kb.validation.findings import Finding, lint
from kb.validation.kind_lints import kind_lints
from kb.validation.rows import Checked, RowShapes
from kb.validation.rule_lints import home_lints, rule_lints
from kb.validation.shapes import Shapes, ntriples
from perception.errors import InputError
from reasoning.homes.domain import ACTIVITY
from reasoning.language.theory import EventRule, subclasses


class Terms(NamedTuple):
    classes: dict[Node, str]
    individuals: dict[Node, str]


class Findings(NamedTuple):
    checked: Checked
    lints: list[Finding]
    mentioned: bytes
    samples: list[Table]  # A row of each class.


class CheckedHomes:
    def __init__(self, fleet: Fleet, models: list[Model], ontology: Ontology, shapes: Shapes, scheduler: Scheduler):
        names, self.fleet, self.scheduler = Names(ontology.graph), fleet, scheduler
        self.terms, self.rows = Terms(names.classes, names.individuals), RowShapes.of(ontology, shapes)
        used = {
            name: chosen(models, fleet.settings, name, "rules", None)
            for name in fleet.names
            if fleet.has_readings(name)
        }
        found = list(scheduler.map(partial(_check, fleet, self.terms, self.rows, used), fleet.names))
        self.used = {model for own in used.values() for model in own}
        self.checked = {name: each.checked for name, each in zip(fleet.names, found, strict=True)}
        # A model that homes share has the same faults in each.
        self.lints = list(dict.fromkeys(finding for each in found for finding in each.lints))
        self.mentioned = b"".join(each.mentioned for each in found)
        self.samples = [table for each in found for table in each.samples]

    def again(self, rows: RowShapes, names: list[str]) -> list[Checked]:
        return list(self.scheduler.map(partial(_check_rows, self.fleet, self.terms, rows), names))

    def tables(self) -> list[Table]:
        return [table for name in self.fleet.names for table in tables(self.fleet.home(name), self.terms)[0]]


def _check(fleet: Fleet, terms: Terms, rows: RowShapes, models: dict[str, list[Model]], name: str) -> Findings:
    home = fleet.home(name)
    own, mentioned = tables(home, terms)
    lints = [finding for model in models.get(name, ()) for finding in model_lints(model, home.vocabulary, home)]
    samples = [replace(table, rows=table.rows.select(pl.col("class").unique())) for table in own]
    return Findings(rows.check(own), [*lints, *data_lints(home)], ntriples(mentioned), samples)


def _check_rows(fleet: Fleet, terms: Terms, rows: RowShapes, name: str) -> Checked:
    return rows.check(tables(fleet.home(name), terms)[0])


def model_lints(model: Model, vocabulary: Vocabulary, home: Home | None) -> Iterator[Finding]:
    rules = vocabulary.resolved(model.rules)
    found = list(rule_lints(rules, set(vocabulary.classes), subclasses(vocabulary.domain.theory, ACTIVITY)))
    yield from found
    if not any(each.severity == "Violation" for each in found):
        try:
            if rules.of(EventRule):
                vocabulary, _ = chained(vocabulary, "", rules)
            recogniser = model.recogniser(vocabulary)
            yield from kind_lints(recogniser.domain, rules)
            yield from home_lints(recogniser, rules, home) if home else ()
        except InputError as error:
            yield lint("RulesDoNotCompile", model.name, error.message, error.place, "Violation")
