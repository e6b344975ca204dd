"""Likely mistakes in ontologies."""

from collections.abc import Iterator
from pathlib import Path

from rdflib import OWL, RDF, RDFS, SKOS, XSD, URIRef

from kb.data.storage.store import Store
from kb.ontology.catalogs import CATALOG
from kb.ontology.draft import Draft
from kb.ontology.loading import DRAFT, Ontology
from kb.ontology.names import STANDARD
from kb.ontology.older_versions import is_older
from kb.ontology.rule_files import OWL_SUFFIXES
from kb.ontology.terms import BASE, KERNEL, local_name
from kb.validation.findings import Finding, lint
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
    """Missing labels and versions, misspelled names, sensors that no log names, and contradictory classes."""
    yield from _unlabelled(ontology)
    yield from _unversioned(ontology)
    if not ontology.missing:
        yield from _undeclared(ontology)
    yield from _unlogged(ontology)
    yield from _cycles(ontology)
    yield from _disjointness(ontology)


def _unlabelled(ontology: Ontology) -> Iterator[Finding]:
    graph = ontology.graph
    declared = {term for kind in DECLARATIONS for term in graph.subjects(RDF.type, kind) if isinstance(term, URIRef)}
    for term in sorted(declared):
        has_label = (term, RDFS.label, None) in graph or (term, SKOS.prefLabel, None) in graph
        if not has_label and not str(term).startswith(STANDARD):
            yield lint("MissingLabel", term, "a class or property has no rdfs:label", ontology.place(term))


def _unversioned(ontology: Ontology) -> Iterator[Finding]:
    graph = ontology.graph
    for document in ontology.documents:
        for iri in document.graph.subjects(RDF.type, OWL.Ontology):
            if (iri, OWL.versionIRI, None) not in graph and (iri, OWL.versionInfo, None) not in graph:
                yield lint("MissingVersion", iri, "an ontology has no version IRI", document.place(iri))


def _undeclared(ontology: Ontology) -> Iterator[Finding]:
    """The terms that are used but not declared, while others of their namespace are. They are probably misspelled."""
    declared = {term for term in ontology.graph.subjects(RDF.type) if isinstance(term, URIRef)}
    namespaces = set(map(_namespace, declared))
    for document in ontology.documents:
        used = set(document.graph.predicates())
        used.update(value for predicate in REFERENCES for value in document.graph.objects(None, predicate))
        for term in sorted(term for term in used - declared if isinstance(term, URIRef)):
            namespace = _namespace(term)
            # Ontologies declare only those terms of Dublin Core and SKOS that they happen to use.
            is_standard = str(term).startswith((*STANDARD, str(XSD))) or "/dc/" in namespace or namespace == str(SKOS)
            if is_standard or not (namespace in namespaces or namespace.startswith(BASE)):
                continue
            name = local_name(term)
            hint = suggestion(name, map(local_name, declared))
            if hint.endswith(f" {name}?"):
                hint = " Another namespace has that name."
            message = f"{name} is used, but not declared.{hint}"
            yield lint("UndefinedName", term, message, document.mention(name), "Violation")


def _namespace(term: URIRef) -> str:
    return term.removesuffix(local_name(term))


def _unlogged(ontology: Ontology) -> Iterator[Finding]:
    """The sensors that no reading can be of, as when their name is mistyped or in another namespace."""
    graph = ontology.graph
    logged = {local_name(term): term for term in sorted(graph.subjects(KERNEL.loggedAs), key=str)}
    if not logged:
        return
    for term in sorted(term for term in set(graph.subjects()) if isinstance(term, URIRef)):
        if (term, KERNEL.loggedAs, None) in graph:
            continue
        name = local_name(term)
        kinds = set(ontology.kinds(term))
        is_classless_namesake = name in logged and kinds <= {OWL.NamedIndividual, OWL.Thing}
        if KERNEL.Sensor in kinds or is_classless_namesake:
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
        for group in groups:
            if len(kinds & group) > 1:
                first, second, *_ = sorted(map(local_name, kinds & group))
                message = f"{local_name(term)} is both a {first} and a {second}, which are disjoint. Remove one."
                yield lint("DisjointClasses", term, message, ontology.place(term, RDF.type), "Violation")


def unimported(ontology: Ontology, folder: Path) -> Iterator[Finding]:
    """The ontologies in the folder that are not in the import closure."""
    loaded = {document.path.name for document in ontology.documents} | {CATALOG}
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() in OWL_SUFFIXES and path.name not in loaded:
            message = "home.owl does not import this file, so nothing in it is used. Import it, or move it."
            yield lint("NotImported", path.name, message, Place(str(path)))


def channel_lints(ontology: Ontology, root: Path) -> Iterator[Finding]:
    """The health channels that the release with the older ontologies drafted as ordinary sensors."""
    if not is_older(ontology) or all(document.path.name != DRAFT for document in ontology.documents):
        return
    with Store(root).open() as manifest:
        drafted = manifest.drafted
    for term in Draft(root, drafted).missed_channels():
        fault = f"{local_name(term)} seems to report on a device's health, but rules take it for a sensor."
        remedy = "The next kb ingest makes it an IgnoredSensor, unless you give it a type yourself."
        yield lint("HealthChannelInUse", term, f"{fault} {remedy}", ontology.place(term))
