"""Notes on the user's shapes that check nothing: they have no focus node, or a misspelled keyword."""

from collections.abc import Iterator, Sequence

from rdflib import OWL, RDF, SH, URIRef
from rdflib.term import Node

from kb.data.rdf_view import Table
from kb.ontology.documents import Document
from kb.ontology.loading import Ontology
from kb.ontology.terms import BASE, local_name
from kb.validation.shapes import Shapes
from perception.errors import suggestion

KEYWORDS = {*map(local_name, dir(SH)), "and", "class", "in", "not", "or"}  # rdflib lacks those that Python reserves.
TARGETS_BY_TERM = SH.targetClass | SH.targetSubjectsOf | SH.targetObjectsOf


def idle_shapes(ontology: Ontology, shapes: Shapes, tables: Sequence[Table]) -> Iterator[str]:
    """A note for each shape, keyword or file that checks nothing. `tables` need only a row of each class."""
    present = _classes_and_properties(ontology, tables)
    for shape in shapes.targeted:
        targets = set(shapes.graph.objects(shape, TARGETS_BY_TERM))
        has_other_target = (shape, SH.targetNode, None) in shapes.graph or (shape, SH.target, None) in shapes.graph
        is_shipped = str(shape).startswith(f"{BASE}shapes#")
        if not (targets & present or has_other_target or is_shipped):
            listed = ", ".join(sorted(map(str, targets)))
            yield f"the shape {local_name(shape)} checks nothing, because no data has its target {listed}."
    for document in shapes.documents:
        used = {local_name(term) for term in document.graph.predicates() if str(term).startswith(str(SH))}
        for word in sorted(used - KEYWORDS):
            hint = suggestion(word, KEYWORDS)
            yield f"{document.mention(word)}: sh:{word} is no SHACL keyword, so it checks nothing.{hint}"
        if not _has_targets(document, shapes):
            yield f"{document.path} has no shape with a target, so it checks nothing."


def _classes_and_properties(ontology: Ontology, tables: Sequence[Table]) -> set[Node]:
    """The classes that have members, and the properties that have values, in the ontology or the rows."""
    kinds = set(ontology.graph.objects(None, RDF.type))
    kinds.update(URIRef(kind) for table in tables for kind in table.rows["class"].unique())
    present = {ancestor for kind in kinds for ancestor in ontology.ancestors(kind)}
    present.update(ontology.graph.predicates())
    present.update(mapped.predicate for table in tables if table.rows.height for mapped in table.mapping)
    return present


def _has_targets(document: Document, shapes: Shapes) -> bool:
    """Whether the file has a target. One that imports or is imported may leave the targets to the other."""
    imports = (None, OWL.imports, None) in document.graph
    is_imported = any(map(document.is_named, shapes.graph.objects(None, OWL.imports)))
    if shapes.targeted and (imports or is_imported):
        return True
    return any(
        subject in shapes.targeted or str(predicate).startswith(f"{SH}target")
        for subject, predicate, _ in document.graph
    )
