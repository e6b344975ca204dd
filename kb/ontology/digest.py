"""Extracts from a workspace's ontologies the vocabulary that commands need."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from rdflib import OWL, RDF, RDFS, Graph, URIRef
from rdflib.term import Node

from kb.ontology.axioms import statements
from kb.ontology.expectations import Plausibility
from kb.ontology.expressions import Expressions
from kb.ontology.loading import Ontology
from kb.ontology.logged_names import folded, squeezed
from kb.ontology.names import Names
from kb.ontology.sensor import Sensor
from kb.ontology.sensor_declarations import SensorDeclarations
from kb.ontology.synonyms import Synonyms
from kb.ontology.terms import ACTION, INGESTED, KERNEL, SENSOR, TIME, local_name
from kb.ontology.vocabulary import Vocabulary, digests
from perception.errors import InputError
from reasoning.language import concepts as c
from reasoning.language import theory as t
from reasoning.language.writer import statement_text

LONGEST_REACH = 31 * 86400  # Of a temporal role, in seconds.
DEEPEST_NAMELESS = 2  # The longest chain of nameless individuals that `R some C` adds.


def digest(ontology: Ontology, root: Path) -> Vocabulary:
    """The vocabulary of the workspace at `root`, whose ontology this is."""
    root = root.absolute()
    graph = ontology.graph
    names = Names(graph)
    paths = [*(document.path for document in ontology.documents), *ontology.catalogs]
    relative = {str(path): str(path.relative_to(root)) for path in paths}
    individuals = {str(term): name for term, name in names.individuals.items()}
    stated = list(_stated(ontology, names))
    facts = list(_facts(stated, individuals))
    features = {names.of(term) for term in graph.subjects(RDF.type, OWL.DatatypeProperty)}
    sensors, plain_sensor = _sensors(ontology)
    return Vocabulary(
        files=digests(root, list(relative.values())),
        axioms=_axioms_by_file(_hierarchy(stated), relative),
        facts=_facts_by_individual(facts, relative),
        related=_related(facts),
        classes=sorted(names.classes.values()),
        properties=sorted(set(names.roles.values()) - features),
        features=sorted(features),
        individuals=individuals,
        aliases=names.aliases(),
        titles={names.of(term): str(label) for term, label in sorted(graph.subject_objects(RDFS.label), key=str)},
        graded={
            names.of(role): _seconds(ontology, role, TIME.membership, 4) for role in graph.subjects(TIME.membership)
        },
        horizons={
            names.of(role): _seconds(ontology, role, TIME.horizon, 1)[0] for role in graph.subjects(TIME.horizon)
        },
        sensors=sensors,
        plain=plain_sensor,
        bindings=_bindings(graph, names),
        drafted_labels=_drafted_labels(graph),
        step_classes=_classes_by_synonym(ontology, names, ACTION.SubActivity),
        object_classes=_classes_by_synonym(ontology, names, SENSOR.Object),
    )


def _file_and_line(statement: t.Statement, relative: dict[str, str]) -> tuple[str, int]:
    assert statement.place
    return relative[statement.place.file], max(statement.place.line, 1)


def _axioms_by_file(axioms: Iterable[t.Statement], relative: dict[str, str]) -> dict[str, str]:
    """For each file, a fuzzyDL text that has each axiom on the line where the file states it."""
    texts: dict[str, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
    for axiom in axioms:
        file, line = _file_and_line(axiom, relative)
        texts[file][line].append(statement_text(axiom))
    return {
        file: "\n".join(" ".join(sorted(by_line.get(line, []))) for line in range(1, max(by_line) + 1))
        for file, by_line in sorted(texts.items())
    }


def _facts_by_individual(facts: list[t.Assertion], relative: dict[str, str]) -> dict[str, list[tuple[str, int, str]]]:
    by_individual = defaultdict(list)
    for fact in facts:
        file, line = _file_and_line(fact, relative)
        by_individual[fact.individual].append((file, line, statement_text(fact)))
    return dict(by_individual)


def _related(facts: list[t.Assertion]) -> dict[str, list[str]]:
    """For each individual, those that its facts lead to."""
    related = defaultdict(list)
    for fact in facts:
        match fact.concept:
            case c.Some(_, c.Nominal(other)):
                related[fact.individual].append(other)
    return dict(related)


def _sensors(ontology: Ontology) -> tuple[dict[str, dict[str, Sensor]], Sensor]:
    """The sensors by home and folded name, and the plain sensor that stands in for an unknown one."""
    graph = ontology.graph
    declarations = SensorDeclarations(ontology)
    plausibility = Plausibility(ontology)

    def sensor(term: Node) -> Sensor:
        return replace(declarations.of(term), expected=plausibility.of(term))

    logged = [
        (term, home, list(graph.objects(term, KERNEL.loggedAs))) for term, home in graph.subject_objects(KERNEL.inHome)
    ]
    sensors: dict[str, dict[str, Sensor]] = defaultdict(dict)
    # A sensor that the user gave a second name wins over the one that ingest made for that name.
    for term, home, sources in sorted(logged, key=lambda entry: len(entry[2])):
        for source in sources:
            sensors[str(home)][folded(str(source))] = sensor(term)
    return dict(sensors), sensor(KERNEL.Sensor)


def _bindings(graph: Graph, names: Names) -> dict[str, str | None]:
    """The class of each folded label, or None for one that is ignored."""
    return {
        folded(str(spelling)): None if kind == OWL.Nothing else names.of(kind)
        for label, kind in sorted(graph.subject_objects(KERNEL.denotes), key=str)
        for spelling in graph.objects(label, KERNEL.loggedAs)
    }


def _drafted_labels(graph: Graph) -> list[str]:
    labels = [label for label, kind in graph.subject_objects(KERNEL.denotes) if str(kind).startswith(INGESTED)]
    return sorted(folded(str(spelling)) for label in labels for spelling in graph.objects(label, KERNEL.loggedAs))


def _classes_by_synonym(ontology: Ontology, names: Names, root: Node) -> dict[str, str]:
    return {squeezed("".join(words)): names.of(kind) for words, kind in Synonyms(ontology, root).phrases.items()}


def _seconds(ontology: Ontology, role: Node, annotation: Node, count: int) -> list[float]:
    """The `count` numbers in an annotation of a temporal role."""
    seconds = [math.nan]
    with suppress(ValueError):
        seconds = [float(word) for word in str(ontology.graph.value(role, annotation)).replace(",", " ").split()]
    is_in_reach = all(abs(offset) <= LONGEST_REACH for offset in seconds)
    if len(seconds) != count or seconds != sorted(seconds) or not is_in_reach:
        wanted = "four numbers of seconds in rising order" if count > 1 else "a number of seconds"
        message = f"the {local_name(annotation)} of {local_name(role)} must be {wanted}, within 31 days."
        raise InputError(message, ontology.place(role, annotation))
    return seconds


def _stated(ontology: Ontology, names: Names) -> Iterator[t.Statement]:
    """The statements of all documents, each with its place."""
    read = Expressions(ontology.graph, names)
    for document in ontology.documents:
        for subject, predicate, value in document.graph:
            # Domains and ranges are constraints here, which the shapes check; they make no sensor out of a room.
            if predicate in (RDFS.domain, RDFS.range):
                continue
            try:
                stated = list(statements(read, subject, predicate, value))
            except InputError as error:
                # A superclass that cannot be evaluated only constrains, so no rule misses it.
                if isinstance(error, t.Refusal) and predicate == RDFS.subClassOf and not isinstance(value, URIRef):
                    continue
                raise type(error)(error.message, document.place(subject, predicate)) from None
            for statement in stated:
                yield replace(statement, place=document.place(subject, predicate))


def _hierarchy(stated: list[t.Statement]) -> Iterator[t.Statement]:
    """The axioms that conclude a class or an edge. The others constrain, and are for `kb reason`."""
    for statement in stated:
        if isinstance(statement, t.Inclusion):
            for head in c.conjuncts(statement.head):
                if isinstance(head, c.Name):
                    yield replace(statement, head=head)
        elif not isinstance(statement, t.Assertion):
            yield statement


def _facts(stated: list[t.Statement], individuals: dict[str, str]) -> Iterator[t.Assertion]:
    """What is asserted of individuals, or said of all members of their classes.

    For `R some C`, a nameless individual of the class C is added to `individuals`.
    """
    implied: dict[c.Concept, list[c.Concept]] = defaultdict(list)
    for statement in stated:
        if isinstance(statement, t.Inclusion):
            implied[statement.body] += c.conjuncts(statement.head)
        elif isinstance(statement, t.Definition):
            implied[statement.name] += c.conjuncts(statement.concept)
    seen = set()
    waiting = [(statement, 0) for statement in stated if isinstance(statement, t.Assertion)]
    for fact, depth in waiting:
        for concept in c.conjuncts(fact.concept):
            if (fact.individual, concept) in seen:
                continue
            seen.add((fact.individual, concept))
            match concept:
                case c.Name():
                    waiting += [(replace(fact, concept=consequence), depth) for consequence in implied[concept]]
                    yield replace(fact, concept=concept)
                case c.Compare("=") | c.Some(_, c.Nominal()):
                    yield replace(fact, concept=concept)
                case c.Some(role, filler) if depth < DEEPEST_NAMELESS:
                    nameless = f"_:{len(individuals)}"
                    individuals[nameless] = ""
                    waiting.append((replace(fact, individual=nameless, concept=filler), depth + 1))
                    yield replace(fact, concept=c.Some(role, c.Nominal(nameless)))
