"""Lends a workspace with the ontologies of version 1.0.0 what the shipped ones have gained. No file is changed."""

from rdflib import OWL, RDF, Graph

from kb.ontology.documents import Document
from kb.ontology.loading import Ontology, load
from kb.ontology.terms import LOCATION, SENSOR, TIME
from kb.support.starters import artefacts

SENSOR_LIMITS = (TIME.longestHours, SENSOR.onOnlyInUse, SENSOR.mostChangesPerHour, SENSOR.longestQuietHours)
ADDED_ANNOTATIONS = (*SENSOR_LIMITS, LOCATION.takesPlaceAt, LOCATION.leavesThrough)


def is_older(ontology: Ontology) -> bool:
    return (TIME.longestHours, RDF.type, OWL.AnnotationProperty) not in ontology.graph


def with_additions(ontology: Ontology) -> Ontology:
    """The ontology itself or, if it is older, one that also has the shipped limits and the class of health channels."""
    if not is_older(ontology):
        return ontology
    path = artefacts() / "ontologies" / "everyday.owl"
    shipped = load(path).graph
    additions = Graph(store="SimpleMemory", bind_namespaces="none")
    additions += shipped.triples((SENSOR.HealthChannel, None, None))
    for annotation in ADDED_ANNOTATIONS:
        additions += shipped.triples((None, annotation, None))
    return Ontology([*ontology.documents, Document(path, "", additions)], ontology.catalogs, ontology.missing)
