"""`kb describe`, on ontologies written here and on the family benchmark."""

import pyhornedowl
import pytest

import kb
from kb.description.assertions import Assertions
from kb.description.rendering import rendered
from kb.ontology.loading import load
from reasoning.expressions.learner import ALGORITHMS
from reasoning.language import concepts as c

FAMILY = """@prefix : <http://example.org/family#> .
:Mother rdfs:subClassOf :Female . :hasSon rdfs:subPropertyOf :hasChild . :hasParent owl:inverseOf :hasChild .
:Female a owl:Class . :hasChild a owl:ObjectProperty . :age a owl:DatatypeProperty .
:a a :Mother ; :hasSon :e ; :age 50 . :b a :Female ; :age 40 . :f :hasParent :b . :c a :Female ; :hasChild :d ; :age 70 .
:d a :Female ; :age 45 . :e a :Male ; :hasChild :g ; :age 30 . :f a :Female ; :age 9 . :g a :Male ; :age 3 .
"""


@pytest.fixture
def describe(run, write):
    def describe(*options, pos="a\nb\nc\n", neg="d\ne\nf\ng\n", more=""):
        files = write(FAMILY + more, "family.ttl"), "--pos", write(pos, "pos.txt"), "--neg", write(neg, "neg.txt")
        return run("describe", *files, "--seconds", 60, "--expressions", 20_000, *options)

    return describe


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_describes_mothers(describe, algorithm):
    result = describe(
        "--json", "--algorithm", algorithm, "--exclude", "age", more=":d :hasParent :x . :x a :Male ."
    ).json
    assert (result["f1"], result["accuracy"]) == (1, 1)
    assert result["baseline"] == {"expression": "Thing", "f1": 0.6, "accuracy": 3 / 7, "length": 1}
    assert {"tested", "seconds"} <= result.keys() - {"cv_f1"}


def test_prints_manchester_syntax_beside_thing(describe):
    out = describe("--folds", 2, pos="a\nb\nc\nd", neg="e\nf\ng").out
    assert out.startswith("age some (xsd:integer[>= 40])\n")
    assert "0.727     0.571  Thing\n\nHeld out, over 2 folds" in out


def test_lists_as_people_save_them(describe):
    pos = '\ufeff# mothers\r\n<http://example.org/family#a>\r\n\r\n"b",\r\n:c  # the eldest\r\na\r\n'
    assert describe(pos=pos).out == describe().out


def test_an_excluded_property_takes_its_inverse_and_sub_properties_along(write):
    facts = Assertions(load(write(FAMILY, "family.ttl")).graph, ["http://example.org/family#hasChild"]).facts
    assert (facts.steps, list(facts.numbers)) == ({}, ["age"])


def test_definitions_domains_and_ranges_classify(write):
    more = """:hasSon rdfs:range :Son . :age rdfs:domain :Person .
    :Parent owl:equivalentClass [ owl:onProperty :hasChild ; owl:someValuesFrom :Person ] ; a owl:Class .
    :Elder owl:equivalentClass [ owl:onProperty :hasChild ; owl:someValuesFrom :Parent ] ; a owl:Class .
    :Childless owl:equivalentClass [ owl:complementOf :Parent ] ; a owl:Class .
    :Son a owl:Class . :Person a owl:Class ."""
    assertions = Assertions(load(write(FAMILY + more, "family.ttl")).graph)
    members = {name: "".join("abcdefg"[at] for at in item) for name, item in assertions.facts.members.items()}
    assert (members["Son"], members["Parent"], members["Elder"]) == ("e", "abce", "a")
    assert assertions.unused == ["the definition of Childless"]


def test_every_constructor_is_printed_as_manchester_syntax_has_it(write):
    assertions = Assertions(load(write(FAMILY + ':a :ill true ; :says "a \\"b\\""@en .', "family.ttl")).graph)
    child = c.Role("hasChild")
    for concept, text in {
        c.Not(c.AtLeast(3, child.inverted(), c.Name("Male"))): "(inverse hasChild) max 2 Male",
        c.AtLeast(2, child, c.Not(c.Name("Male"))): "hasChild min 2 (not Male)",
        c.All(child, c.joined("g-or", c.Name("Male"), c.Name("Mother"))): "hasChild only (Male or Mother)",
        c.Some(child, c.Nominal("e")): "hasChild value e",
        c.Compare("=", c.Role("ill"), "true"): "ill value true",
        c.Compare("=", c.Role("says"), 'a "b"'): 'says value "a \\"b\\""@en',
    }.items():
        assert rendered(concept, assertions) == text


@pytest.mark.parametrize("syntax", ["rdf", "owx", "ofn"])
def test_any_syntax_gives_the_same_answer(write, syntax):
    lists = write("a\nb\nc", "pos.txt"), write("d\ne\nf\ng", "neg.txt")
    declared = "".join(f":{item} a owl:ObjectProperty ." for item in ("hasSon", "hasParent"))
    turtle = write(
        f"{FAMILY}{declared} :Male a owl:Class . :Mother a owl:Class . <http://example.org/family> a owl:Ontology .",
        "family.ttl",
    )
    saved = pyhornedowl.open_ontology_from_string(load(turtle).graph.serialize(format="xml"), "rdf")
    first, second = (
        kb.describe(item, *lists, seconds=60, expressions=20_000)
        for item in (turtle, write(saved.save_to_string(syntax), "family.owl"))
    )
    assert (first.expression, first.f1) == (second.expression, 1)


@pytest.mark.parametrize(
    ("options", "files", "message"),
    [
        ((), {"pos": "a\n\nnobody"}, "pos.txt:3: the ontology has no individual nobody"),
        ((), {"pos": "http://example.org/other#a"}, "Did you mean a?"),
        ((), {"neg": "d\na"}, "neg.txt:2: a is also a positive example"),
        ((), {"neg": "# none\n"}, "neg.txt: lists no individual"),
        ((), {"more": "<http://example.org/other#a> a :Male ."}, "2 individuals are called a"),
        (("--exclude", "aeg"), {}, "no property aeg"),
        (("--folds", 4), {}, "the rarer has 3"),
        (("--algorithm", "foil"), {}, "beam, celoe, ocel"),
        (("--seconds", 0), {}, "above 0"),
    ],
)
def test_bad_input_is_named(describe, options, files, message):
    outcome = describe(*options, **files)
    assert outcome.code == 2
    assert message in outcome.err


def test_aunts_of_the_family_benchmark(data):
    folder = data / "sml-bench/family"
    result = kb.describe(
        folder / "family.owl", folder / "lp/Aunt/pos.txt", folder / "lp/Aunt/neg.txt", seconds=60, expressions=5 * 10**7
    )
    assert (result.f1, result.positives, result.negatives) == (1, 41, 41)
