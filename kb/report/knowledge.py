"""The report's pages about the ontology and the rules."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Any

from rdflib import OWL, RDF, RDFS, SKOS, Graph, URIRef
from rdflib.term import Node

from kb.ontology.loading import Ontology
from kb.ontology.manchester import axioms, manchester
from kb.ontology.names import Names
from kb.ontology.terms import KERNEL, LOCATION, SENSOR
from kb.recognition.run import Recognition
from reasoning.language import concepts as c
from reasoning.language.english import english
from reasoning.language.theory import Subsequences
from reasoning.language.writer import concept_text, statement_text

ROW, COLUMN = 22, 170  # Pixels.
MOST_DRAWN = 600
DEEPEST_DRAWN = 20
AXIOM_PREDICATES = (str(OWL), str(RDF), f"{RDFS}sub", f"{RDFS}domain", f"{RDFS}range")  # How their IRIs start.


def ontology_page(ontology: Ontology) -> dict[str, Any]:
    """Each class and property with its axioms, and a diagram for each class that has subclasses and no parent."""
    graph = ontology.graph
    names = Names(graph)
    terms = {**names.classes, **names.roles}
    anchors = {term: f"term-{index}" for index, term in enumerate(terms)}
    axioms_by_term = _axioms_by_term(graph, names)
    children = _children(graph, names, terms)
    diagrams = [_diagram(root, children, names, anchors) for root in children[None] if children[root]]
    return {
        "diagrams": sorted(diagrams, key=lambda diagram: -diagram["height"]),
        "terms": [
            {
                "name": name,
                "anchor": anchors[term],
                "kind": "class" if term in names.classes else "property",
                "definition": graph.value(term, SKOS.definition) or graph.value(term, RDFS.comment) or "",
                "synonyms": sorted(map(str, graph.objects(term, SKOS.altLabel))),
                "axioms": sorted(axioms_by_term[term]),
            }
            for term, name in sorted(terms.items(), key=lambda pair: pair[1].casefold())
        ],
    }


def _axioms_by_term(graph: Graph, names: Names) -> defaultdict[Node, list[str]]:
    """The logical axioms about each term in Manchester syntax, without declarations and disjointness."""
    texts = defaultdict(list)
    for axiom in axioms(graph):
        is_logical = str(axiom.predicate).startswith(AXIOM_PREDICATES)
        if is_logical and not axiom.declares and axiom.predicate != OWL.disjointWith:
            texts[axiom.subject].append(manchester(axiom, graph, names.of))
    return texts


def _children(graph: Graph, names: Names, terms: Collection[Node]) -> defaultdict[Node | None, list[Node]]:
    """The subclasses to draw under each class. Those of None have no parent."""
    children: defaultdict[Node | None, list[Node]] = defaultdict(list)
    for kind in sorted(names.classes, key=names.of):
        superclasses = graph.objects(kind, RDFS.subClassOf)
        parents = [parent for parent in superclasses if isinstance(parent, URIRef) and parent in terms]
        # A class with several parents is drawn once; its axioms name the others.
        children[min(parents, key=str, default=None)].append(kind)
    return children


def _diagram(
    root: Node, children: Mapping[Node | None, list[Node]], names: Names, anchors: Mapping[Node, str]
) -> dict[str, Any]:
    """A box for each class under the root, with a column for each depth and a row for each leaf."""
    boxes: list[dict[str, Any]] = []

    def place(kind: Node, depth: int, row: int, parent: tuple[int, int] | None) -> int:
        """Adds the boxes of a class and its subclasses, and returns the first row below them."""
        x, y = depth * COLUMN, row * ROW
        boxes.append({"name": names.of(kind), "anchor": anchors[kind], "x": x, "y": y, "parent": parent})
        next_row = row
        if len(boxes) < MOST_DRAWN and depth < DEEPEST_DRAWN:
            for child in children[kind]:
                next_row = place(child, depth + 1, next_row, (x, y))
        return max(next_row, row + 1)

    rows = place(root, 0, 0, None)
    return {"boxes": boxes, "height": rows * ROW, "width": max(box["x"] for box in boxes) + COLUMN - 15}


def sensor_classes(ontology: Ontology, iri: str) -> str:
    """What the ontology says a sensor is, watches and is in."""
    graph = ontology.graph
    sensor = URIRef(iri)
    labels = []
    for thing in (sensor, *graph.objects(sensor, SENSOR.attachedTo), *graph.objects(sensor, LOCATION.locatedAt)):
        kinds = set(graph.objects(thing, RDF.type)) - {OWL.NamedIndividual, KERNEL.Sensor}
        labels += sorted(str(graph.value(kind, RDFS.label) or "") for kind in kinds)
    return ", ".join(filter(None, labels))


def rule_pages(recognition: Recognition) -> list[dict[str, Any]]:
    """Each activity's terms in English, the definitions of the names in them, and its subsequences."""
    recogniser = recognition.recogniser
    pages = []
    for activity, spelling in zip(recogniser.activities, recognition.names, strict=True):
        rule = recogniser.rule(activity)
        terms = [(term.weight, english(term.concept)) for term in rule.terms]
        parts = (part for term in rule.terms for part in c.walk(term.concept))
        used_names = dict.fromkeys(part.name for part in parts if isinstance(part, c.Name))
        meanings = [(name, concept_text(body)) for name in used_names for body in recogniser.rules.get(name, ())]
        for statement in recogniser.domain.theory.of(Subsequences):
            if statement.activity.name == activity:
                _heading, _, lines = statement_text(statement).partition("\n")
                meanings.append(("subsequences", lines[:-1]))  # Without the bracket that the heading opened.
        pages.append({"name": spelling, "kind": rule.kind, "terms": terms, "meanings": meanings})
    return pages
