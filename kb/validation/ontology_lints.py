"""Likely mistakes in ontologies and shapes."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from rdflib import OWL, RDF, RDFS, SH, SKOS, XSD, URIRef
from rdflib.term import Node

from kb.data.rdf_view import Table
from kb.ontology.catalogs import CATALOG
from kb.ontology.loading import Ontology
from kb.ontology.names import STANDARD
from kb.ontology.rule_files import OWL_SUFFIXES
from kb.ontology.terms import BASE, KERNEL, local_name
from kb.validation.findings import Finding, lint
from kb.validation.shapes import Shapes
from perception.errors import Place, suggestion

DECLARATIONS = (OWL.Class, OWL.ObjectProperty, OWL.DatatypeProperty)
REFERENCES = (
    RDF.type,
    RDFS.subClassOf,
    RDFS.subPropertyOf,
    OWL.someValuesFrom,
    OWL.allValuesFrom,
    OWL.onProperty,
    OWL.onClass,
    RDF.first,
)


def ontology_lints(ontology: Ontology) -> Iterator[Finding]:
    graph = ontology.graph
    for term in sorted(
        {term for kind in DECLARATIONS for term in graph.subjects(RDF.type, kind) if isinstance(term, URIRef)}
    ):
        if not str(term).startswith(STANDARD) and not any(
            (term, each, None) in graph for each in (RDFS.label, SKOS.prefLabel)
        ):
            yield lint("MissingLabel", term, "a class or property has no rdfs:label", ontology.place(term))
    for document in ontology.documents:
        for name in document.graph.subjects(RDF.type, OWL.Ontology):
            if not any((name, each, None) in graph for each in (OWL.versionIRI, OWL.versionInfo)):
                yield lint("MissingVersion", name, "an ontology has no version IRI", document.place(name))
    if not ontology.missing:
        yield from _undeclared(ontology)
    yield from _unlogged(ontology)
    yield from _cycles(ontology)
    yield from _disjointness(ontology)


def _undeclared(ontology: Ontology) -> Iterator[Finding]:
    """A term that is used but never described, from a namespace whose other terms are, is probably misspelled."""
    described = {term for term in ontology.graph.subjects(RDF.type) if isinstance(term, URIRef)}
    spaces = {term.removesuffix(local_name(term)) for term in described}
    for document in ontology.documents:
        used = {
            *document.graph.predicates(),
            *(value for each in REFERENCES for value in document.graph.objects(None, each)),
        }
        for term in sorted(term for term in used - described if isinstance(term, URIRef)):
            name = local_name(term)
            space = term.removesuffix(name)
            if (
                not str(term).startswith((*STANDARD, str(XSD)))
                and (space in spaces or space.startswith(BASE))
                and "/dc/" not in space
                and space != str(SKOS)
            ):
                hint = suggestion(name, map(local_name, described))
                hint = " Another namespace has that name." if hint.endswith(f" {name}?") else hint
                yield lint(
                    "UndefinedName",
                    term,
                    f"{name} is used, but not declared.{hint}",
                    document.mention(name),
                    "Violation",
                )


def _unlogged(ontology: Ontology) -> Iterator[Finding]:
    """What is said of a sensor under a mistyped name, or in another namespace, reaches none of its readings."""
    graph = ontology.graph
    logged = {local_name(term): term for term in sorted(graph.subjects(KERNEL.loggedAs), key=str)}
    for term in sorted(term for term in set(graph.subjects()) if isinstance(term, URIRef)):
        if logged and (term, KERNEL.loggedAs, None) not in graph:
            kinds, name = ontology.kinds(term), local_name(term)
            if KERNEL.Sensor in kinds or (name in logged and set(kinds) <= {OWL.NamedIndividual, OWL.Thing}):
                hint = f" Did you mean <{logged[name]}>?" if name in logged else suggestion(name, logged)
                message = f"{name} has no loggedAs, so no reading is of it.{hint}"
                yield lint("UnloggedSensor", term, message, ontology.place(term))


def _cycles(ontology: Ontology) -> Iterator[Finding]:
    for kind, parent in sorted(ontology.graph.subject_objects(RDFS.subClassOf), key=str):
        if str(kind) < str(parent) and isinstance(parent, URIRef) and kind in ontology.ancestors(parent):
            message = f"{local_name(kind)} and {local_name(parent)} are subclasses of each other, so they are one class"
            yield lint("AccidentalEquivalence", kind, message, ontology.place(kind, RDFS.subClassOf, parent))


def _disjointness(ontology: Ontology) -> Iterator[Finding]:
    graph = ontology.graph
    groups = [set(pair) for pair in graph.subject_objects(OWL.disjointWith)]
    groups += [
        set(graph.items(members))
        for axiom in graph.subjects(RDF.type, OWL.AllDisjointClasses)
        for members in graph.objects(axiom, OWL.members)
    ]
    for term in sorted(graph.subjects(RDF.type, OWL.NamedIndividual), key=str):
        kinds = set(ontology.kinds(term))
        for shared in (sorted(map(local_name, kinds & group)) for group in groups if len(kinds & group) > 1):
            message = f"{local_name(term)} is both a {shared[0]} and a {shared[1]}, which are disjoint. Remove one."
            yield lint("DisjointClasses", term, message, ontology.place(term, RDF.type), "Violation")


def unimported(ontology: Ontology, folder: Path) -> Iterator[Finding]:
    loaded = {document.path.name for document in ontology.documents} | {CATALOG}
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() in OWL_SUFFIXES and path.name not in loaded:
            message = "home.owl does not import this file, so nothing in it is used. Import it, or move it."
            yield lint("NotImported", path.name, message, Place(str(path)))


def idle_shapes(ontology: Ontology, shapes: Shapes, tables: Sequence[Table]) -> Iterator[str]:
    """Notes on the user's shapes that check nothing: they have no focus node, or a misspelled keyword."""
    graph = ontology.graph
    kinds: set[Node] = {
        *graph.objects(None, RDF.type),
        *(URIRef(kind) for table in tables for kind in table.rows["class"].unique()),
    }
    present = {each for kind in kinds for each in ontology.ancestors(kind)} | set(graph.predicates())
    present |= {each.predicate for table in tables if table.rows.height for each in table.mapping}
    for shape in shapes.targeted:
        said = {*shapes.graph.predicates(shape)}
        named = {
            value
            for each in (SH.targetClass, SH.targetSubjectsOf, SH.targetObjectsOf)
            for value in shapes.graph.objects(shape, each)
        }
        if (
            not named & present
            and not said & {SH.targetNode, SH.target}
            and not str(shape).startswith(f"{BASE}shapes#")
        ):
            targets = ", ".join(sorted(map(str, named)))
            yield f"the shape {local_name(shape)} checks nothing, because no data has its target {targets}."
    keywords = {*map(local_name, dir(SH)), "and", "class", "in", "not", "or"}
    imports = set(shapes.graph.objects(None, OWL.imports))
    for document in shapes.documents:
        used = {local_name(each) for each in document.graph.predicates() if str(each).startswith(str(SH))}
        for word in sorted(used - keywords):
            hint = suggestion(word, keywords)
            yield f"{document.mention(word)}: sh:{word} is no SHACL keyword, so it checks nothing.{hint}"
        # A file that imports or is imported may leave the targets to the other.
        if shapes.targeted and ((None, OWL.imports, None) in document.graph or any(map(document.is_named, imports))):
            continue
        if not any(
            subject in shapes.targeted or str(predicate).startswith(f"{SH}target")
            for subject, predicate, _ in document.graph
        ):
            yield f"{document.path} has no shape with a target, so it checks nothing."
