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
    """Each term says by `filledFrom` what it stands for, and a class says by `dividedBy` what subclasses it gets."""

    name: str

    def __post_init__(self) -> None:
        if self.name not in MODELS:
            raise InputError(f"{self.name} is no model of activities. Choose from {', '.join(MODELS)}.")

    @cached_property
    def names(self) -> Names:
        return Names(load(artefacts() / "ontologies" / "models" / f"{self.name}.owl").whole().graph)

    def facts(self, found: Sequences) -> Facts:
        """The windows in this model's terms. They keep their numbers."""
        graph, of, whole = self.names.graph, self.names.of, _with_intervals(found)
        classes, roles, numbers, subclasses, named = {}, {}, {}, list[tuple[str, str]](), dict[int, str]()
        for term, source in graph.subject_objects(FILLING.filledFrom):
            *inverse, name = str(source).split()
            if term in self.names.classes:
                (filled,) = parse(f"(define-concept filled {source})", self.name).of(Definition)
                classes[of(term)] = np.flatnonzero(instances(whole, filled.concept))
            elif name in whole.numbers:
                numbers[of(term)] = whole.numbers[name]
            else:
                sources, targets = whole.roles.get(name, (NOBODY, NOBODY))
                roles[of(term)] = (targets, sources) if inverse else (sources, targets)
        for term, way in graph.subject_objects(FILLING.dividedBy):
            parts = _divided(whole, str(way))
            classes |= parts
            subclasses += whole.subclasses if str(way) == "context" else [(name, of(term)) for name in parts]
            named |= whole.names if str(way) == "context" else {}
        subclasses += [
            (of(a), of(b)) for a, b in graph.subject_objects(RDFS.subClassOf) if {of(a), of(b)} <= {*classes}
        ]
        subroles = [(Role(of(a)), Role(of(b))) for a, b in graph.subject_objects(RDFS.subPropertyOf) if of(a) in roles]
        transitive = [of(term) for term in graph.subjects(RDF.type, OWL.TransitiveProperty)]
        return Facts(whole.size, classes, roles, numbers, {}, named, subclasses, subroles, transitive, inverses=False)

    def graph(self, found: Sequences) -> Graph:
        """The same facts in RDF, with the vocabulary merged in. No individual has the class of its activity."""
        facts, graph = self.facts(found), Graph(store="SimpleMemory", bind_namespaces="core")
        headers = set(self.names.graph.subjects(RDF.type, OWL.Ontology))
        graph += (triple for triple in self.names.graph if triple[0] not in headers)
        graph.add((URIRef(f"{BASE}examples"), RDF.type, OWL.Ontology))
        graph.bind("", EXAMPLES)
        known = {name: term for term, name in (self.names.classes | self.names.roles).items()}

        def term(name: str) -> Node:
            return known.get(name) or EXAMPLES[slug(name)]

        def node(number: int) -> Node:
            graph.add((own := individual(found, number), RDF.type, OWL.NamedIndividual))
            return own

        graph += ((term(name), RDF.type, OWL.Class) for name in facts.classes)
        graph += ((term(narrow), RDFS.subClassOf, term(wide)) for narrow, wide in facts.subclasses)
        for name, members in facts.classes.items():
            graph += ((node(each), RDF.type, term(name)) for each in members.tolist())
        for name, (sources, targets) in facts.roles.items():
            graph += ((node(x), term(name), node(y)) for x, y in zip(sources.tolist(), targets.tolist(), strict=True))
        for name, (holders, values) in facts.numbers.items():
            pairs = zip(holders.tolist(), values.tolist(), strict=True)
            graph += ((node(x), term(name), Literal(value, datatype=XSD.double)) for x, value in pairs)
        return graph


def individual(found: Sequences, number: int) -> URIRef:
    """Its number keeps a thing apart from a class or another thing of the same name."""
    later = "window" if number <= found.windows[-1] else "event" if number < found.facts.size else "interval"
    return EXAMPLES[f"{slug(found.facts.names.get(number, later))}_{number}"]


def _with_intervals(found: Sequences) -> Facts:
    """With three intervals for each window, and the sensors that fire in each."""
    facts, windows = found.facts, found.windows
    intervals = facts.size + np.arange(3 * len(windows)).reshape(-1, 3)
    owners, events = facts.roles["hasEvent"]
    fired = np.isin(events, facts.classes[ACTIVATED])
    owners, events = owners[fired], events[fired]
    reports, sensors = facts.roles[PRODUCED_BY.name]
    within = intervals[owners - windows[0], (3 * found.share[events]).astype(np.int64)]
    roles = {
        "hasInterval": (windows.repeat(3), intervals.ravel()),
        "hasNextInterval": (intervals[:, :2].ravel(), intervals[:, 1:].ravel()),
        "hasFiredSensor": (within, sensors[np.searchsorted(reports, events)]),
    }
    classes = {**facts.classes, "Interval": intervals.ravel(), **dict(zip(THIRDS, intervals.T, strict=True))}
    return replace(facts, size=facts.size + intervals.size, classes=classes, roles={**facts.roles, **roles})


def _divided(facts: Facts, way: str) -> dict[str, Ints]:
    events, sensors = facts.roles[PRODUCED_BY.name]
    heard = {number: slug(facts.names[number]) for number in np.unique(sensors).tolist()}
    if way == "third":
        return {name: facts.classes[name] for name in THIRDS}
    if way == "context":
        return {name: own for name, own in facts.classes.items() if len(own) and own.max() < len(facts.names)}
    if way == "sensor":
        return {f"{name}_sensor": np.array([number]) for number, name in heard.items()}
    states = {"set": np.isin(events, facts.classes[ACTIVATED]), "clear": np.isin(events, facts.classes[DEACTIVATED])}
    states["report"] = ~(states["set"] | states["clear"])
    parts = {
        f"{name}_{word}": events[own & (sensors == n)] for n, name in heard.items() for word, own in states.items()
    }
    return {name: members for name, members in parts.items() if len(members)}
