"""OWL class expressions and axioms, read as concepts and facts."""

import pytest
from helpers.homes import NIGHT, PREFIXES, tell

import kb
from reasoning.language.parser import parse
from reasoning.language.theory import Definition

SOME_POWER = "(some power *top*)"


@pytest.mark.parametrize(
    ("restriction", "meaning"),
    [
        ("owl:someValuesFrom [owl:oneOf (1 2)]", "(g-or (= power 1) (= power 2))"),
        ("owl:someValuesFrom [owl:datatypeComplementOf [owl:oneOf (1)]]", f"(g-and {SOME_POWER} (not (= power 1)))"),
        ("owl:allValuesFrom [owl:oneOf (1)]", f"(g-or (not {SOME_POWER}) (= power 1))"),
        ("owl:minCardinality 1", SOME_POWER),
        ("owl:minCardinality 2", "*bottom*"),
        ("owl:maxCardinality 0", f"(not {SOME_POWER})"),
    ],
)
def test_a_restriction_on_a_feature_with_one_value_at_most(write, restriction, meaning):
    text = f":power a owl:DatatypeProperty . :A owl:equivalentClass [owl:onProperty :power ; {restriction}] ."
    (definition,) = kb.read_rules(write(PREFIXES + text, "a.ttl")).of(Definition)
    assert definition == parse(f"(define-concept A {meaning})").statements[0]


def test_a_room_that_a_class_implies_counts_for_its_sensors(workspace, write):
    workspace.ingest(write(NIGHT.replace("hall motion", "x17")))
    tell(workspace, """:InKitchen a owl:Class ; rdfs:subClassOf sensor:MotionSensor,
        [a owl:Restriction ; owl:onProperty location:locatedAt ; owl:someValuesFrom location:Kitchen] .
        h:x17 a :InKitchen .""")  # fmt: skip
    (home,) = workspace.homes()
    vocabulary = home.vocabulary
    (room,) = vocabulary.related[vocabulary.sensor("home", "x17").iri]
    facts = {text for _, _, text in vocabulary.facts[room]}
    assert facts == {f"(instance {room} Kitchen)", f"(instance {room} Room)"}
