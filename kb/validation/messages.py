"""The results of a SHACL report in words, each with its file and line."""

from collections.abc import Mapping

from rdflib import RDF, SH, BNode, Graph, URIRef
from rdflib.term import Node

from kb.ontology.loading import Ontology
from kb.ontology.terms import local_name
from kb.validation.findings import Finding, outer_results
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
PATHS = {
    SH.inversePath: "^{}",
    SH.zeroOrMorePath: "{}*",
    SH.oneOrMorePath: "{}+",
    SH.zeroOrOnePath: "{}?",
    SH.alternativePath: "any of {}",
}
DEEPEST = 8


def worded(report: Graph, ontology: Ontology, shapes: Shapes, places: Mapping[Node, Place]) -> list[Finding]:
    """The report's results as sorted findings. `places` are those of rows; other nodes are found in the ontology."""
    findings = [_finding(report, result, ontology, shapes, places) for result in outer_results(report)]
    return sorted(findings, key=_order)


def _order(finding: Finding) -> tuple[str, str, int, str, str]:
    file, _, line = finding.source.rpartition(":")
    return finding.message, file, int(line) if line.isdecimal() else 0, finding.focus, repr(finding)


def _finding(report: Graph, result: Node, ontology: Ontology, shapes: Shapes, places: Mapping[Node, Place]) -> Finding:
    said = dict(report.predicate_objects(result))
    focus = said[SH.focusNode]
    path = said.get(SH.resultPath)
    value = said.get(SH.value)
    predicate = path if isinstance(path, URIRef) else None
    path_text = None if path is None else _short(path, report)
    return Finding(
        focus=_full(focus),
        path=str(predicate) if predicate else path_text,
        component=local_name(said[SH.sourceConstraintComponent]),
        severity=local_name(said[SH.resultSeverity]),
        message=_message(said, path_text, shapes.graph),
        source=str(places.get(focus) or ontology.place(focus, predicate, value)),
        value=None if value is None else _full(value),
        unlisted=int(str(said.get(UNLISTED, 0))),
    )


def _message(result: dict[Node, Node], path: str | None, shapes: Graph) -> str:
    """What the constraint demands, unless the shape has a message of its own."""
    shape = result.get(SH.sourceShape)
    component = local_name(result[SH.sourceConstraintComponent])
    keyword = component[0].lower() + component.removesuffix("ConstraintComponent")[1:]
    if keyword not in DEMANDS or (shape, SH.message, None) in shapes:
        return str(result.get(SH.resultMessage, f"fails {component}"))
    parameters = " and ".join(_short(parameter, shapes) for parameter in shapes.objects(shape, SH[keyword]))
    return f"{path or 'it'} {DEMANDS[keyword].format(parameters)}"


def _full(term: Node) -> str:
    return "[]" if isinstance(term, BNode) else str(term)


def _short(term: Node, graph: Graph, depth: int = 0) -> str:
    """A term, list or path for a person to read."""
    if isinstance(term, URIRef):
        return "a shape" if term.startswith("urn:activity-kb") else local_name(term)
    if not isinstance(term, BNode):
        return str(term)
    if depth > DEEPEST:
        return "a shape"
    if (term, RDF.first, None) in graph:
        return f"({', '.join(_short(item, graph, depth + 1) for item in graph.items(term))})"
    for predicate, pattern in PATHS.items():
        if (inner := graph.value(term, predicate)) is not None:
            return pattern.format(_short(inner, graph, depth + 1))
    return "a shape"
