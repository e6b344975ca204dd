"""The results of a SHACL report in words, each with its file and line."""

from collections.abc import Mapping

from rdflib import RDF, SH, BNode, Graph, URIRef
from rdflib.term import Node

from kb.ontology.loading import Ontology
from kb.ontology.terms import local_name
from kb.validation.findings import Finding
from kb.validation.shapes import Shapes
from perception.errors import Place

UNLISTED = URIRef("urn:activity-kb:unlisted")
# What each constraint asks, with its parameter in the braces.
DEMANDS = {
    "class": "must be a {}",
    "datatype": "must be a well-formed {}",
    "nodeKind": "must be of the kind {}",
    "minCount": "must have at least {} value(s)",
    "maxCount": "must have at most {} value(s)",
    "minInclusive": "must be at least {}",
    "maxInclusive": "must be at most {}",
    "minExclusive": "must be above {}",
    "maxExclusive": "must be below {}",
    "minLength": "must have at least {} characters",
    "maxLength": "must have at most {} characters",
    "pattern": "must match {}",
    "languageIn": "must be in one of the languages {}",
    "uniqueLang": "must have one value for each language",
    "equals": "must have the same values as {}",
    "disjoint": "must share no value with {}",
    "lessThan": "must be less than {}",
    "lessThanOrEquals": "must not be after, or more than, {}",
    "not": "must not fit {}",
    "and": "must fit all of {}",
    "or": "must fit one of {}",
    "xone": "must fit exactly one of {}",
    "node": "must fit {}",
    "qualifiedMinCount": "must have at least {} value(s) of the qualified shape",
    "qualifiedMaxCount": "must have at most {} value(s) of the qualified shape",
    "closed": "is not allowed by this closed shape",
    "hasValue": "must have the value {}",
    "in": "must be one of {}",
}
PATHS = {SH.inversePath: "^{}", SH.zeroOrMorePath: "{}*", SH.oneOrMorePath: "{}+", SH.zeroOrOnePath: "{}?"}


def worded(report: Graph, ontology: Ontology, shapes: Shapes, places: Mapping[Node, Place]) -> list[Finding]:
    """`places` are those of rows; any other focus node is looked up in the ontology."""
    results = [each for each in report.subjects(RDF.type, SH.ValidationResult) if (None, SH.detail, each) not in report]
    return sorted((_finding(report, each, ontology, shapes, places) for each in results), key=_order)


def _order(finding: Finding) -> tuple[str, str, int, str, str]:
    file, _, line = finding.source.rpartition(":")
    return finding.message, file, int(line) if line.isdecimal() else 0, finding.focus, repr(finding)


def _finding(report: Graph, result: Node, ontology: Ontology, shapes: Shapes, places: Mapping[Node, Place]) -> Finding:
    said = dict(report.predicate_objects(result))
    focus, path, value, shape = (said.get(each) for each in (SH.focusNode, SH.resultPath, SH.value, SH.sourceShape))
    assert focus is not None
    component = local_name(said[SH.sourceConstraintComponent])
    name = component[0].lower() + component.removesuffix("ConstraintComponent")[1:]
    message = str(said.get(SH.resultMessage, f"fails {component}"))
    if name in DEMANDS and (shape, SH.message, None) not in shapes.graph:
        parameters = " and ".join(_short(each, shapes.graph) for each in shapes.graph.objects(shape, SH[name]))
        message = f"{'it' if path is None else _short(path, report)} {DEMANDS[name].format(parameters)}"
    place = places.get(focus) or ontology.place(focus, path if isinstance(path, URIRef) else None, value)
    return Finding(
        _full(focus),
        None if path is None else str(path) if isinstance(path, URIRef) else _short(path, report),
        component,
        local_name(said[SH.resultSeverity]),
        message,
        str(place),
        None if value is None else _full(value),
        int(str(said.get(UNLISTED, 0))),
    )


def _full(term: Node) -> str:
    return "[]" if isinstance(term, BNode) else str(term)


def _short(term: Node, graph: Graph, depth: int = 0) -> str:
    """A term, list or path for a person to read."""
    if not isinstance(term, BNode) or depth > 8:
        return (
            "a shape"
            if term.n3().startswith(("_:", "<urn:activity-kb"))
            else local_name(term)
            if isinstance(term, URIRef)
            else str(term)
        )
    if (term, RDF.first, None) in graph:
        return f"({', '.join(_short(item, graph, depth + 1) for item in graph.items(term))})"
    for predicate, pattern in {**PATHS, SH.alternativePath: "any of {}"}.items():
        if (inner := graph.value(term, predicate)) is not None:
            return pattern.format(_short(inner, graph, depth + 1))
    return "a shape"
