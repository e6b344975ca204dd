"""What validation reports."""

from dataclasses import dataclass, field
from typing import Literal as OneOf

from rdflib import RDF, SH, BNode, Graph, Literal, Namespace, URIRef
from rdflib.term import Node

from kb.ontology.terms import BASE
from kb.ontology.turtle import turtle_text
from perception.errors import Place

LINT = Namespace(f"{BASE}lints#")
SEVERITIES = ("Violation", "Warning", "Info")


@dataclass(frozen=True)
class Finding:
    """`component` is a SHACL constraint component or a lint. `unlisted` counts more rows that fail alike."""

    focus: str
    path: str | None
    component: str
    severity: str
    message: str
    source: str
    value: str | None = None
    unlisted: int = 0


def lint(
    name: str,
    focus: object,
    message: str,
    place: Place | None,
    severity: OneOf["Violation", "Warning", "Info"] = "Warning",
) -> Finding:
    """The finding of the lint `name` about a term, a name or a file."""
    return Finding(str(focus), None, name, severity, message, str(place._replace(column=0)) if place else "")


@dataclass(frozen=True)
class Validation:
    """`report` is the standard SHACL report of `shacl`. `notes` say what could not be checked."""

    shacl: list[Finding] = field(default_factory=list)
    lints: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    report: Graph = field(default_factory=Graph, repr=False)

    @property
    def results(self) -> list[Finding]:
        """All findings, the gravest first. A severity of the user's own ranks as a violation."""
        return sorted([*self.shacl, *self.lints], key=_rank)

    @property
    def violated(self) -> bool:
        return any(_rank(finding) == 0 for finding in self.results)

    @property
    def conforms(self) -> bool:
        """Whether no shape has a result of any severity, as SHACL defines it, and no lint is a violation."""
        return not self.shacl and not self.violated

    def turtle(self) -> str:
        """The SHACL validation report, with the lints that are violations as further results."""
        graph = self.report + Graph()  # A copy.
        graph.bind("sh", SH)
        for finding in self.lints:
            if finding.severity == "Violation":
                _add_result(graph, finding)
        root = BNode()
        graph += [(root, RDF.type, SH.ValidationReport), (root, SH.conforms, Literal(self.conforms))]
        graph += [(root, SH.result, result) for result in outer_results(graph)]
        return turtle_text(graph)


def outer_results(report: Graph) -> list[Node]:
    """The results of a SHACL report, without those that are only a detail of another."""
    results = report.subjects(RDF.type, SH.ValidationResult)
    return [result for result in results if (None, SH.detail, result) not in report]


def _rank(finding: Finding) -> int:
    return SEVERITIES.index(finding.severity) if finding.severity in SEVERITIES else 0


def _add_result(report: Graph, finding: Finding) -> None:
    said = {
        RDF.type: SH.ValidationResult,
        SH.focusNode: URIRef(finding.focus) if "://" in finding.focus else Literal(finding.focus),
        SH.resultSeverity: SH.Violation,
        SH.sourceConstraintComponent: LINT[finding.component],
        SH.resultMessage: Literal(f"{finding.source}: {finding.message}"),
    }
    result = BNode()
    report += ((result, predicate, value) for predicate, value in said.items())
