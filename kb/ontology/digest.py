"""Boils the home's ontology down to a vocabulary."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from rdflib import OWL, RDF, RDFS, URIRef
from rdflib.term import Node

from kb.ontology.axioms import statements
from kb.ontology.expectations import Plausibility
from kb.ontology.expressions import Expressions
from kb.ontology.loading import Ontology
from kb.ontology.names import Names
from kb.ontology.synonyms import Synonyms
from kb.ontology.terms import ACTION, KERNEL, SENSOR, TIME, UNCERTAINTY, VALUES, local_name
from kb.ontology.vocabulary import Sensor, Vocabulary, digests, folded, squeezed
from perception.errors import InputError
from reasoning.homes.stream import State
from reasoning.language import concepts as c
from reasoning.language import theory as t
from reasoning.language.writer import statement_text

WORDS = {VALUES.onWord: State.ON, VALUES.offWord: State.OFF, VALUES.unavailableWord: State.UNAVAILABLE}
IMPUTATION = {
    SENSOR.LocfSensor: "locf",
    SENSOR.NocbSensor: "nocb",
    SENSOR.Beacon: "strongest",
    SENSOR.SampledSensor: "mean",
}
DECLARING = {RDF.type, *WORDS, VALUES.activeAbove, UNCERTAINTY.reliability}
LONGEST_REACH = 31 * 86400


def digest(ontology: Ontology, root: Path) -> Vocabulary:
    graph, names, root = ontology.graph, Names(ontology.graph), root.absolute()
    individuals = {str(term): name for term, name in names.individuals.items()}
    stated = list(_stated(ontology, names))
    lines: dict[str, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
    facts, related = defaultdict[str, list[tuple[str, int, str]]](list), defaultdict[str, list[str]](list)
    relative = {str(each.path): str(each.path.relative_to(root)) for each in ontology.documents}
    for each in (*_hierarchy(stated), *_facts(stated, individuals)):
        assert each.place
        file, line = relative[each.place.file], max(each.place.line, 1)
        if not isinstance(each, t.Assertion):
            lines[file][line].append(statement_text(each))
            continue
        facts[each.individual].append((file, line, statement_text(each)))
        if isinstance(each.concept, c.Some) and isinstance(each.concept.operand, c.Nominal):
            related[each.individual].append(each.concept.operand.name)
    sensors: dict[str, dict[str, Sensor]] = defaultdict(dict)
    sensor_of = sensor_reader(ontology)
    plausibility = Plausibility(ontology)
    logged = [
        (term, home, list(graph.objects(term, KERNEL.loggedAs))) for term, home in graph.subject_objects(KERNEL.inHome)
    ]
    # A sensor that the user gave a second name wins over the one that ingest made for that name.
    for term, home, sources in sorted(logged, key=lambda sensor: len(sensor[2])):
        for source in sources:
            sensors[str(home)][folded(str(source))] = replace(sensor_of(term), expected=plausibility.of(term))
    valued = {names.of(term) for term in graph.subjects(RDF.type, OWL.DatatypeProperty)}
    files = [*(document.path for document in ontology.documents), *ontology.catalogs]
    return Vocabulary(
        files=digests(root, [str(file.relative_to(root)) for file in files]),
        axioms={
            file: "\n".join(" ".join(sorted(own.get(line, []))) for line in range(1, max(own) + 1))
            for file, own in sorted(lines.items())
        },
        facts=dict(facts),
        related=dict(related),
        classes=sorted(names.classes.values()),
        properties=sorted(set(names.roles.values()) - valued),
        features=sorted(valued),
        individuals=individuals,
        aliases=names.aliases(),
        titles={names.of(term): str(label) for term, label in sorted(graph.subject_objects(RDFS.label), key=str)},
        graded={
            names.of(role): _seconds(ontology, role, TIME.membership, 4) for role in graph.subjects(TIME.membership)
        },
        horizons={
            names.of(role): _seconds(ontology, role, TIME.horizon, 1)[0] for role in graph.subjects(TIME.horizon)
        },
        sensors=dict(sensors),
        plain=replace(sensor_of(KERNEL.Sensor), expected=plausibility.of(KERNEL.Sensor)),
        bindings={
            folded(str(spelling)): None if kind == OWL.Nothing else names.of(kind)
            for label, kind in sorted(graph.subject_objects(KERNEL.denotes), key=str)
            for spelling in graph.objects(label, KERNEL.loggedAs)
        },
        step_classes=_classes(ontology, names, ACTION.SubActivity),
        object_classes=_classes(ontology, names, SENSOR.Object),
    )


def _classes(ontology: Ontology, names: Names, root: Node) -> dict[str, str]:
    return {squeezed("".join(words)): names.of(kind) for words, kind in Synonyms(ontology, root).phrases.items()}


def sensor_reader(ontology: Ontology) -> Callable[[Node], Sensor]:
    """`sensor_of`, worked out once for sensors that are declared alike. Their classes must not change meanwhile."""
    known: dict[frozenset[tuple[Node, Node]], Sensor] = {}

    def read(term: Node) -> Sensor:
        said = frozenset(pair for pair in ontology.graph.predicate_objects(term) if pair[0] in DECLARING)
        if said not in known:
            known[said] = sensor_of(ontology, term)
        return replace(known[said], iri=str(term))

    return read


def sensor_of(ontology: Ontology, term: Node) -> Sensor:
    """How to read a sensor's values. The most specific declaration wins."""
    graph, owners = ontology.graph, [term, *ontology.kinds(term), KERNEL.Sensor]
    words = {
        str(word).strip().lower(): state.value
        for owner in reversed(owners)
        for predicate, state in WORDS.items()
        for word in sorted(graph.objects(owner, predicate), key=str)
    }
    above = None
    if owner := next((owner for owner in owners if (owner, VALUES.activeAbove, None) in graph), None):
        try:
            above = float(str(graph.value(owner, VALUES.activeAbove)))
        except ValueError:
            raise InputError(
                "activeAbove takes a number such as 12.5.", ontology.place(owner, VALUES.activeAbove)
            ) from None
    methods = [method for kind, method in IMPUTATION.items() if kind in owners]
    numeric, ignored = SENSOR.NumericSensor in owners, SENSOR.IgnoredSensor in owners
    return Sensor(str(term), words, above, numeric, ignored, methods, reliability=_reliability(ontology, owners))


def _reliability(ontology: Ontology, owners: list[Node]) -> float:
    for owner in owners:
        if stated := list(ontology.graph.objects(owner, UNCERTAINTY.reliability)):
            with suppress(ValueError):
                if len(stated) == 1 and 0 <= (value := float(str(stated[0]))) <= 1:
                    return value
            message = f"the reliability of {local_name(owner)} must be one number from 0 to 1, such as 0.9."
            raise InputError(message, ontology.place(owner, UNCERTAINTY.reliability))
    return 1.0


def _seconds(ontology: Ontology, role: Node, predicate: Node, count: int) -> list[float]:
    try:
        seconds = [float(each) for each in str(ontology.graph.value(role, predicate)).replace(",", " ").split()]
    except ValueError:
        seconds = [math.nan]
    if len(seconds) != count or seconds != sorted(seconds) or not all(abs(each) <= LONGEST_REACH for each in seconds):
        wanted = "four numbers of seconds in rising order" if count > 1 else "a number of seconds"
        message = f"the {local_name(predicate)} of {local_name(role)} must be {wanted}, within 31 days."
        raise InputError(message, ontology.place(role, predicate))
    return seconds


def _stated(ontology: Ontology, names: Names) -> Iterator[t.Statement]:
    read = Expressions(ontology.graph, names)
    for document in ontology.documents:
        for subject, predicate, value in document.graph:
            # Domains and ranges are constraints here, which the shapes check; they make no sensor out of a room.
            if predicate in (RDFS.domain, RDFS.range):
                continue
            try:
                found = list(statements(read, subject, predicate, value))
            except InputError as error:
                # A superclass that cannot be evaluated only constrains, so no rule misses it.
                if isinstance(error, t.Refusal) and predicate == RDFS.subClassOf and not isinstance(value, URIRef):
                    continue
                raise type(error)(error.message, document.place(subject, predicate)) from None
            yield from (replace(each, place=document.place(subject, predicate)) for each in found)


def _hierarchy(stated: list[t.Statement]) -> Iterator[t.Statement]:
    """The axioms that conclude a class or an edge. The others constrain, and are for `kb reason`."""
    for each in stated:
        if isinstance(each, t.Inclusion):
            yield from (replace(each, head=head) for head in c.conjuncts(each.head) if isinstance(head, c.Name))
        elif not isinstance(each, t.Assertion):
            yield each


def _facts(stated: list[t.Statement], individuals: dict[str, str]) -> Iterator[t.Assertion]:
    """What is asserted of individuals or said of all their kind. `R some C` adds a nameless C."""
    implied: dict[c.Concept, list[c.Concept]] = defaultdict(list)
    for each in stated:
        if isinstance(each, t.Inclusion):
            implied[each.body] += c.conjuncts(each.head)
        elif isinstance(each, t.Definition):
            implied[each.name] += c.conjuncts(each.concept)
    seen = set()
    waiting = [(each, 0) for each in stated if isinstance(each, t.Assertion)]
    for fact, depth in waiting:
        for concept in c.conjuncts(fact.concept):
            if (fact.individual, concept) in seen:
                continue
            seen.add((fact.individual, concept))
            match concept:
                case c.Name():
                    waiting += [(replace(fact, concept=more), depth) for more in implied[concept]]
                    yield replace(fact, concept=concept)
                case c.Compare("=") | c.Some(_, c.Nominal()):
                    yield replace(fact, concept=concept)
                case c.Some(role, filler) if depth < 2:
                    individuals[nameless := f"_:{len(individuals)}"] = ""
                    waiting.append((replace(fact, individual=nameless, concept=filler), depth + 1))
                    yield replace(fact, concept=c.Some(role, c.Nominal(nameless)))
