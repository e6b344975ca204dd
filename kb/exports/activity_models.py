"""The five ways of modelling activities that Salguero et al. compare (§5), read from ontologies/models."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from rdflib import OWL, RDF, RDFS, XSD, Graph, Literal, Namespace, URIRef
from rdflib.term import Node

from kb.ontology.loading import load
from kb.ontology.names import Names
from kb.ontology.terms import BASE, slug
from kb.support.starters import artefacts
from perception.errors import InputError
from reasoning.arrays import Ints
from reasoning.expressions.facts import NOBODY, Facts
from reasoning.expressions.learner import instances
from reasoning.homes.domain import ACTIVATED, DEACTIVATED, PRODUCED_BY
from reasoning.language.concepts import Role
from reasoning.language.parser import parse
from reasoning.language.theory import Definition
from reasoning.learning.event_sequences import Sequences

MODELS = ("salguero", "oma", "sphere", "cosar", "noor")
FILLING, EXAMPLES = Namespace(f"{BASE}models/filling#"), Namespace(f"{BASE}examples#")
THIRDS = ("FirstInterval", "MiddleInterval", "LastInterval")


@dataclass(frozen=True)
class ActivityModel:
    """One way of describing windows in OWL.

    Its terms say by `filledFrom` what they stand for in the kernel, and by `dividedBy` which subclasses they get.
    """

    name: str

    def __post_init__(self) -> None:
        if self.name not in MODELS:
            raise InputError(f"{self.name} is no model of activities. Choose from {', '.join(MODELS)}.")

    @cached_property
    def names(self) -> Names:
        return Names(load(artefacts() / "ontologies" / "models" / f"{self.name}.owl").whole().graph)

    def facts(self, sequences: Sequences) -> Facts:
        """The windows in this model's terms. They keep their numbers."""
        graph = self.names.graph
        name_of = self.names.of
        kernel = _with_intervals(sequences)
        classes: dict[str, Ints] = {}
        roles = {}
        numbers = {}
        for term, source in graph.subject_objects(FILLING.filledFrom):
            *inverse, name = str(source).split()
            if term in self.names.classes:
                (filled,) = parse(f"(define-concept filled {source})", self.name).of(Definition)
                classes[name_of(term)] = np.flatnonzero(instances(kernel, filled.concept))
            elif name in kernel.numbers:
                numbers[name_of(term)] = kernel.numbers[name]
            else:
                sources, targets = kernel.roles.get(name, (NOBODY, NOBODY))
                roles[name_of(term)] = (targets, sources) if inverse else (sources, targets)
        subclasses: list[tuple[str, str]] = []
        named: dict[int, str] = {}
        for term, way in graph.subject_objects(FILLING.dividedBy):
            parts = _divided(kernel, str(way))
            classes |= parts
            if str(way) == "context":
                subclasses += kernel.subclasses
                named |= kernel.names
            else:
                subclasses += [(name, name_of(term)) for name in parts]
        subclasses += [pair for pair in self._pairs(RDFS.subClassOf) if set(pair) <= classes.keys()]
        subroles = [(Role(narrow), Role(wide)) for narrow, wide in self._pairs(RDFS.subPropertyOf) if narrow in roles]
        transitive = [name_of(term) for term in graph.subjects(RDF.type, OWL.TransitiveProperty)]
        return Facts(kernel.size, classes, roles, numbers, {}, named, subclasses, subroles, transitive, inverses=False)

    def _pairs(self, predicate: Node) -> list[tuple[str, str]]:
        """The names of the terms that the predicate relates."""
        pairs = self.names.graph.subject_objects(predicate)
        return [(self.names.of(subject), self.names.of(value)) for subject, value in pairs]

    def graph(self, sequences: Sequences) -> Graph:
        """The same facts in RDF, with the vocabulary merged in. No individual has the class of its activity."""
        facts = self.facts(sequences)
        graph = Graph(store="SimpleMemory", bind_namespaces="core")
        headers = set(self.names.graph.subjects(RDF.type, OWL.Ontology))
        graph += (triple for triple in self.names.graph if triple[0] not in headers)
        graph.add((URIRef(f"{BASE}examples"), RDF.type, OWL.Ontology))
        graph.bind("", EXAMPLES)
        known = {name: term for term, name in (self.names.classes | self.names.roles).items()}

        def term(name: str) -> Node:
            return known.get(name) or EXAMPLES[slug(name)]

        def declared(number: int) -> Node:
            node = individual(sequences, number)
            graph.add((node, RDF.type, OWL.NamedIndividual))
            return node

        graph += ((term(name), RDF.type, OWL.Class) for name in facts.classes)
        graph += ((term(narrow), RDFS.subClassOf, term(wide)) for narrow, wide in facts.subclasses)
        for name, members in facts.classes.items():
            graph += ((declared(member), RDF.type, term(name)) for member in members.tolist())
        for name, (sources, targets) in facts.roles.items():
            edges = zip(sources.tolist(), targets.tolist(), strict=True)
            graph += ((declared(source), term(name), declared(target)) for source, target in edges)
        for name, (holders, values) in facts.numbers.items():
            pairs = zip(holders.tolist(), values.tolist(), strict=True)
            graph += ((declared(holder), term(name), Literal(value, datatype=XSD.double)) for holder, value in pairs)
        return graph


def individual(sequences: Sequences, number: int) -> URIRef:
    """The IRI of an individual. Its number keeps it apart from a class or another thing of the same name."""
    if number in sequences.facts.names:
        name = sequences.facts.names[number]
    elif number <= sequences.windows[-1]:
        name = "window"
    elif number < sequences.facts.size:
        name = "event"
    else:
        name = "interval"
    return EXAMPLES[f"{slug(name)}_{number}"]


def _with_intervals(sequences: Sequences) -> Facts:
    """The facts with three intervals for each window, and the sensors that fire in each."""
    facts = sequences.facts
    windows = sequences.windows
    intervals = facts.size + np.arange(3 * len(windows)).reshape(-1, 3)
    owners, events = facts.roles["hasEvent"]
    fired = np.isin(events, facts.classes[ACTIVATED])
    activations = events[fired]
    third = (3 * sequences.share[activations]).astype(np.int64)
    within = intervals[owners[fired] - windows[0], third]
    reports, sensors = facts.roles[PRODUCED_BY.name]
    roles = {
        "hasInterval": (windows.repeat(3), intervals.ravel()),
        "hasNextInterval": (intervals[:, :2].ravel(), intervals[:, 1:].ravel()),
        "hasFiredSensor": (within, sensors[np.searchsorted(reports, activations)]),
    }
    classes = {**facts.classes, "Interval": intervals.ravel(), **dict(zip(THIRDS, intervals.T, strict=True))}
    return replace(facts, size=facts.size + intervals.size, classes=classes, roles={**facts.roles, **roles})


def _divided(facts: Facts, way: str) -> dict[str, Ints]:
    """The subclasses that `dividedBy` asks for, with their members."""
    if way == "third":
        return {name: facts.classes[name] for name in THIRDS}
    if way == "context":  # The classes of the home's named things, which are numbered first.
        named = len(facts.names)
        return {name: members for name, members in facts.classes.items() if len(members) and members.max() < named}
    events, sensors = facts.roles[PRODUCED_BY.name]
    sensor_names = {sensor: slug(facts.names[sensor]) for sensor in np.unique(sensors).tolist()}
    if way == "sensor":
        return {f"{name}_sensor": np.array([sensor]) for sensor, name in sensor_names.items()}
    changes = {"set": np.isin(events, facts.classes[ACTIVATED]), "clear": np.isin(events, facts.classes[DEACTIVATED])}
    changes["report"] = ~(changes["set"] | changes["clear"])
    parts = {
        f"{name}_{change}": events[is_change & (sensors == sensor)]
        for sensor, name in sensor_names.items()
        for change, is_change in changes.items()
    }
    return {name: members for name, members in parts.items() if len(members)}
