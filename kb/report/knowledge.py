"""The report's pages about the ontology and the rules."""

from collections import defaultdict
from typing import Any

from rdflib import OWL, RDF, RDFS, SKOS, URIRef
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

ROW, COLUMN = 22, 170
MOST_DRAWN = 600


def ontology_page(ontology: Ontology) -> dict[str, Any]:
    """Each class and property with its axioms, and a diagram for each class that has subclasses and no parent."""
    graph, names = ontology.graph, Names(ontology.graph)
    terms = {**names.classes, **names.roles}
    anchors = {term: f"term-{index}" for index, term in enumerate(terms)}
    said: dict[Node, list[str]] = defaultdict(list)
    for each in axioms(graph):
        if (
            not each.declares
            and each.predicate != OWL.disjointWith
            and str(each.predicate).startswith((str(OWL), str(RDF), f"{RDFS}sub", f"{RDFS}domain", f"{RDFS}range"))
        ):
            said[each.subject].append(manchester(each, graph, names.of))
    children: dict[Node | None, list[Node]] = defaultdict(list)
    for kind in sorted(names.classes, key=names.of):
        # A class with several parents is drawn once; its axioms name the others.
        children[
            min(
                (up for up in graph.objects(kind, RDFS.subClassOf) if isinstance(up, URIRef) and up in terms),
                key=str,
                default=None,
            )
        ].append(kind)

    def diagram(root: Node) -> dict[str, Any]:
        boxes: list[dict[str, Any]] = []

        def place(kind: Node, depth: int, row: int, parent: tuple[int, int] | None) -> int:
            boxes.append(
                {"name": names.of(kind), "anchor": anchors[kind], "x": depth * COLUMN, "y": row * ROW, "parent": parent}
            )
            end = row
            for child in children[kind] if len(boxes) < MOST_DRAWN and depth < 20 else ():
                end = place(child, depth + 1, end, (depth * COLUMN, row * ROW))
            return max(end, row + 1)

        height = place(root, 0, 0, None) * ROW
        return {"boxes": boxes, "height": height, "width": max(box["x"] for box in boxes) + COLUMN - 15}

    return {
        "diagrams": sorted(
            (diagram(root) for root in list(children[None]) if children[root]), key=lambda each: -each["height"]
        ),
        "terms": [
            {
                "name": name,
                "anchor": anchors[term],
                "kind": "class" if term in names.classes else "property",
                "definition": graph.value(term, SKOS.definition) or graph.value(term, RDFS.comment) or "",
                "synonyms": sorted(map(str, graph.objects(term, SKOS.altLabel))),
                "axioms": sorted(said[term]),
            }
            for term, name in sorted(terms.items(), key=lambda pair: pair[1].casefold())
        ],
    }


def sensor_classes(ontology: Ontology, iri: str) -> str:
    """What the ontology says a sensor is, watches and is in."""
    graph, names, sensor = ontology.graph, [], URIRef(iri)
    for thing in (sensor, *graph.objects(sensor, SENSOR.attachedTo), *graph.objects(sensor, LOCATION.locatedAt)):
        kinds = set(graph.objects(thing, RDF.type)) - {OWL.NamedIndividual, KERNEL.Sensor}
        names += sorted(str(graph.value(kind, RDFS.label) or "") for kind in kinds)
    return ", ".join(filter(None, names))


def rule_pages(recognition: Recognition) -> list[dict[str, Any]]:
    """Each activity's terms in English, and the definitions of the names in them."""
    recogniser, pages = recognition.recogniser, []
    for activity, name in zip(recogniser.activities, recognition.names, strict=True):
        rule = recogniser.rule(activity)
        used = dict.fromkeys(
            part.name for term in rule.terms for part in c.walk(term.concept) if isinstance(part, c.Name)
        )
        meanings = [(each, concept_text(body)) for each in used for body in recogniser.rules.get(each, ())]
        terms = [(term.weight, english(term.concept)) for term in rule.terms]
        order = [each for each in recogniser.domain.theory.of(Subsequences) if each.activity.name == activity]
        meanings += [("subsequences", statement_text(each).partition("\n")[2][:-1]) for each in order]
        pages.append({"name": name, "kind": rule.kind, "terms": terms, "meanings": meanings})
    return pages
