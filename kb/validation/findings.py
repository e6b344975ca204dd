"""What validation reports."""

from dataclasses import dataclass, field
from typing import Literal as OneOf

from rdflib import RDF, SH, BNode, Graph, Literal, Namespace, URIRef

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
        """The gravest first. A severity of the user's own ranks as a violation."""
        found = [*self.shacl, *self.lints]
        return sorted(found, key=lambda each: SEVERITIES.index(each.severity) if each.severity in SEVERITIES else 0)

    @property
    def violated(self) -> bool:
        return any(each.severity not in SEVERITIES[1:] for each in self.results)

    @property
    def conforms(self) -> bool:
        """As SHACL defines it, any result of a shape counts; of lints, only violations do."""
        return not self.shacl and not self.violated

    def turtle(self) -> str:
        """The SHACL validation report, with the lints that are violations as further results."""
        graph, root = self.report + Graph(), BNode()
        graph.bind("sh", SH)
        for each in (each for each in self.lints if each.severity == "Violation"):
            said = {
                RDF.type: SH.ValidationResult,
                SH.focusNode: URIRef(each.focus) if "://" in each.focus else Literal(each.focus),
                SH.resultSeverity: SH.Violation,
                SH.sourceConstraintComponent: LINT[each.component],
                SH.resultMessage: Literal(f"{each.source}: {each.message}"),
            }
            result = BNode()
            graph += ((result, *pair) for pair in said.items())
        graph += [(root, RDF.type, SH.ValidationReport), (root, SH.conforms, Literal(self.conforms))]
        graph += [
            (root, SH.result, result)
            for result in graph.subjects(RDF.type, SH.ValidationResult)
            if (None, SH.detail, result) not in graph
        ]
        return turtle_text(graph)
