"""Runs shapes on an ontology and on tables of rows, and words the results."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl
from rdflib import RDF, SH, BNode, Graph, URIRef
from rdflib.term import Node

from kb.ontology.loading import Ontology
from kb.ontology.terms import local_name
from kb.rdf_view import Table
from kb.validation.columns import UNLISTED, ColumnChecks
from kb.validation.findings import Finding, Validation
from kb.validation.shapes import Shapes, ntriples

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


def check_shapes(
    ontology: Ontology, shapes: Shapes, tables: Sequence[Table] = (), mentioned: Graph | None = None
) -> Validation:
    """Every shape is run: on columns where it can be, and on the rows' triples where it cannot."""
    tables = [table for table in tables if table.rows.height]
    static, columns, general = ntriples(ontology.graph) + ntriples(mentioned or Graph()), ColumnChecks(shapes), []
    for shape in shapes.targeted:
        focus = [_focus(ontology, shapes, shape, table) for table in tables]
        if all(rows and (not rows.rows.height or columns.can_check(shape, rows)) for rows in focus):
            for rows in (rows for rows in focus if rows and rows.rows.height):
                columns.check(shape, rows)
        else:
            general.append(shape)
    report = shapes.run(static, set(shapes.targeted) - set(general), columns.probes)
    columns.resolve(report)
    report += columns.results
    if general:
        report += shapes.run(static + b"".join(table.triples() for table in tables), general, Graph())
    results = [each for each in report.subjects(RDF.type, SH.ValidationResult) if (None, SH.detail, each) not in report]
    findings = [_finding(report, each, ontology, shapes, tables) for each in results]
    report.remove((None, UNLISTED, None))
    return Validation(sorted(findings, key=_order), report=report)


def _order(finding: Finding) -> tuple[str, str, int, str]:
    file, _, line = finding.source.rpartition(":")
    return finding.message, file, int(line) if line.isdecimal() else 0, finding.focus


def _focus(ontology: Ontology, shapes: Shapes, shape: Node, table: Table) -> Table | None:
    """The rows that the shape targets; None if it depends on the rows in some other way."""
    said, mapped = shapes.graph, {each.predicate for each in table.mapping}
    reaches = (
        not shapes.is_local(shapes.reachable([shape]))
        or any(
            value in mapped
            for target in (SH.targetSubjectsOf, SH.targetObjectsOf)
            for value in said.objects(shape, target)
        )
        or any(str(node).startswith(table.prefix) for _, node in shapes.reachable([shape]))
    )
    if reaches:
        return None
    wanted = set(said.objects(shape, SH.targetClass))
    kinds = table.rows["class"].unique().cast(pl.String).to_list()
    hit = [kind for kind in kinds if wanted & set(ontology.ancestors(URIRef(kind)))]
    return (
        table
        if len(hit) == len(kinds)
        else replace(table, rows=table.rows.filter(pl.col("class").is_in(hit)) if hit else table.rows.clear())
    )


def _finding(report: Graph, result: Node, ontology: Ontology, shapes: Shapes, tables: Sequence[Table]) -> Finding:
    said = dict(report.predicate_objects(result))
    focus, path, value, shape = (said.get(each) for each in (SH.focusNode, SH.resultPath, SH.value, SH.sourceShape))
    assert focus is not None
    component = local_name(said[SH.sourceConstraintComponent])
    name = component[0].lower() + component.removesuffix("ConstraintComponent")[1:]
    message = str(said.get(SH.resultMessage, f"fails {component}"))
    if name in DEMANDS and (shape, SH.message, None) not in shapes.graph:
        parameters = " and ".join(_short(each, shapes.graph) for each in shapes.graph.objects(shape, SH[name]))
        message = f"{'it' if path is None else _short(path, report)} {DEMANDS[name].format(parameters)}"
    own = [table for table in tables if isinstance(focus, URIRef) and focus.startswith(table.prefix)]
    row = local_name(focus)
    if own and row.isdecimal() and int(row) < own[0].rows.height:
        place = own[0].place(int(row))
    else:
        place = ontology.place(focus, path if isinstance(path, URIRef) else None, value)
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
