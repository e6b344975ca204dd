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
from kb.models.model import Model, chosen_models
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
    """The part of `Names` that a worker needs."""

    classes: dict[Node, str]
    individuals: dict[Node, str]


class HomeFindings(NamedTuple):
    checked: Checked
    lints: list[Finding]
    mentioned: bytes  # N-Triples about the sensors and actors that only rows name.
    samples: list[Table]  # A row of each class.


class CheckedHomes:
    """The shapes and lints, run once on each home. `used` are the models that some home's lints have covered."""

    def __init__(self, fleet: Fleet, models: list[Model], ontology: Ontology, shapes: Shapes, scheduler: Scheduler):
        self.fleet = fleet
        self.scheduler = scheduler
        names = Names(ontology.graph)
        self.terms = Terms(names.classes, names.individuals)
        self.rows = RowShapes.of(ontology, shapes)
        models_by_home = {
            name: chosen_models(models, fleet.settings, name, "rules", None)
            for name in fleet.names
            if fleet.has_readings(name)
        }
        homes = list(scheduler.map(partial(_check, fleet, self.terms, self.rows, models_by_home), fleet.names))
        self.used = {model for home_models in models_by_home.values() for model in home_models}
        self.checked = {name: home.checked for name, home in zip(fleet.names, homes, strict=True)}
        # A model that homes share has the same faults in each.
        self.lints = list(dict.fromkeys(finding for home in homes for finding in home.lints))
        self.mentioned = b"".join(home.mentioned for home in homes)
        self.samples = [table for home in homes for table in home.samples]

    def again(self, rows: RowShapes, names: list[str]) -> list[Checked]:
        """The results of checking these homes' rows anew."""
        return list(self.scheduler.map(partial(_check_rows, self.fleet, self.terms, rows), names))

    def tables(self) -> list[Table]:
        return [table for name in self.fleet.names for table in tables(self.fleet.home(name), self.terms)[0]]


def _check(fleet: Fleet, terms: Terms, rows: RowShapes, models: dict[str, list[Model]], name: str) -> HomeFindings:
    home = fleet.home(name)
    home_tables, mentioned = tables(home, terms)
    lints = [finding for model in models.get(name, ()) for finding in model_lints(model, home.vocabulary, home)]
    samples = [replace(table, rows=table.rows.select(pl.col("class").unique())) for table in home_tables]
    return HomeFindings(rows.check(home_tables), [*lints, *data_lints(home)], ntriples(mentioned), samples)


def _check_rows(fleet: Fleet, terms: Terms, rows: RowShapes, name: str) -> Checked:
    return rows.check(tables(fleet.home(name), terms)[0])


def model_lints(model: Model, vocabulary: Vocabulary, home: Home | None) -> Iterator[Finding]:
    """The lints on a model's rules. Those that need compiled rules, or a home, run only if there is no violation."""
    rules = vocabulary.resolved(model.rules)
    findings = list(rule_lints(rules, set(vocabulary.classes), subclasses(vocabulary.domain.theory, ACTIVITY)))
    yield from findings
    if any(finding.severity == "Violation" for finding in findings):
        return
    try:
        if rules.of(EventRule):
            vocabulary, _ = chained(vocabulary, "", rules)
        recogniser = model.recogniser(vocabulary)
        yield from kind_lints(recogniser.domain, rules)
        if home:
            yield from home_lints(recogniser, rules, home)
    except InputError as error:
        yield lint("RulesDoNotCompile", model.name, error.message, error.place, "Violation")
