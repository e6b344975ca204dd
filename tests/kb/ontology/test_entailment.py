"""kb reason, with HermiT."""

from helpers.homes import NIGHT, PREFIXES, tell
from helpers.owl_api import needs_java
from rdflib import RDFS, Graph, URIRef

import kb


@needs_java
def test_an_unsatisfiable_class_gets_a_minimal_explanation(workspace, run):
    tell(workspace, """:Odd a owl:Class; rdfs:subClassOf sensor:DoorSensor, :Mover, :Other. :Other a owl:Class.
        :Mover a owl:Class; rdfs:subClassOf sensor:MotionSensor.
        :Placed a owl:Class; owl:equivalentClass [a owl:Restriction; owl:onProperty location:locatedAt; owl:someValuesFrom location:Room].""")  # fmt: skip
    outcome = run("reason", "--json")
    assert (outcome.code, list(outcome.json["unsatisfiable"])) == (1, ["Odd"])
    assert {cause["axiom"] for cause in outcome.json["unsatisfiable"]["Odd"]} == {
        "Odd SubClassOf DoorSensor", "Odd SubClassOf Mover", "Mover SubClassOf MotionSensor",
        "DoorSensor SubClassOf ContactSensor", "ContactSensor DisjointWith MotionSensor",
    }  # fmt: skip
    assert "Placed SubClassOf Sensor" in outcome.json["inferred"]
    assert (URIRef("https://w3id.org/activity-kb/home#Placed"), RDFS.subClassOf, None) in Graph().parse(
        "build/inferred.owl"
    )


@needs_java
def test_an_exported_day_is_consistent_until_its_list_is_broken(workspace, write, run):
    workspace.ingest(write(NIGHT))
    assert run("export", "--from", "2024-03-02T06:55", "--to", "2024-03-02T07:35", "-o", "day.owl").code == 0
    reasoning = kb.reason("day.owl")
    assert (reasoning.consistent, kb.validate("day.owl").conforms) == (True, True)
    graph = Graph().parse("day.owl")
    (window,) = (
        term
        for term in graph.subjects(RDFS.label)
        if str(graph.value(term, RDFS.label)) == "2024-03-02 07:00:00 window"
    )
    assert len(set(graph.objects(window, URIRef("https://w3id.org/activity-kb/kernel#hasEvent")))) == 3
    events = "https://w3id.org/activity-kb/homes/home/event/"
    graph.parse(data=PREFIXES + f"<{events}8> kernel:isFollowedByEvent <{events}5> .", format="turtle").serialize(
        "broken.owl", format="xml"
    )
    broken = kb.reason("broken.owl")
    assert not broken.consistent
    assert any(" only (not (" in cause.axiom for cause in broken.explanation)
