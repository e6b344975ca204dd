"""The round trip through Protégé, played by the library with which it opens and saves."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from random import Random

import numpy as np
import pytest
from helpers import generators
from helpers.homes import NIGHT, PREFIXES, model, tell
from helpers.owl_api import SYNTAXES, needs_java, save_with_owl_api
from helpers.structures import LEAVES, ROLES, random_structure
from helpers.structures import run as evaluate
from rdflib import OWL, RDF, RDFS, SKOS, Graph, URIRef

import kb
from kb.ontology.documents import read_document
from kb.ontology.loading import load
from kb.simulation.home import Simulation
from kb.support.starters import artefacts
from reasoning.language import concepts as c
from reasoning.language.parser import parse
from reasoning.language.theory import Definition, Theory
from reasoning.language.writer import theory_text

SHIPPED = sorted(path for path in (artefacts() / "ontologies").rglob("*.owl") if "starters" not in path.parts)


def test_shipped_terms_have_labels_definitions_and_versions(tmp_path):
    # A starter's files find their imports only in a workspace.
    starters = [path.name for path in (artefacts() / "ontologies/starters").iterdir()]
    started = [kb.Workspace.create(tmp_path / name, starter=name).root / "ontologies/home.owl" for name in starters]
    for path in (*SHIPPED, *started):
        graph = load(path).whole().graph
        assert all(graph.value(each, OWL.versionIRI) for each in graph.subjects(RDF.type, OWL.Ontology))
        own = [term for term in graph.subjects(RDF.type) if "activity-kb" in term and "#" in term]
        assert all(graph.value(term, RDFS.label) and graph.value(term, SKOS.definition) for term in own)


def test_alignments_use_only_terms_that_the_standards_have(data):
    standards = sum(
        (Graph().parse(data / "ontologies" / name) for name in ("sosa.ttl", "time.ttl", "prov-o.ttl")), Graph()
    )
    for path in (path for path in SHIPPED if path.parent.name == "alignments"):
        declared = [each for each in Graph().parse(path).subject_objects(RDF.type) if "www.w3.org" in each[0]]
        assert len(declared) > 3
        assert all((term, RDF.type, kind) in standards for term, kind in declared)


def test_nothing_changes_in_any_syntax(workspace, write, tmp_path):
    home = Simulation(days=3, seed=1)
    workspace.ingest(write(home.readings.write_csv()), write(home.labels.write_csv(), "labels.csv"))
    (learned,) = workspace.learn()
    expected = {name: workspace.recognise(model=name).instances for name in ("home", learned.name)}
    for source in list(workspace.root.glob("rules/*/*.fdl")):
        kb.convert(source, source.with_suffix(".owl"))
        source.unlink()
    files = [
        path.relative_to(workspace.root)
        for path in (*workspace.root.glob("ontologies/*.owl"), *workspace.root.glob("rules/*/*.owl"))
    ]
    for syntax in SYNTAXES:
        shutil.copytree(workspace.root, tmp_path / syntax)
    jobs = [(syntax, workspace.root / file, tmp_path / syntax / file) for syntax in SYNTAXES for file in files]
    save_with_owl_api(workspace.root / "ontologies/catalog-v001.xml", jobs)
    for syntax in SYNTAXES:
        saved = kb.Workspace(tmp_path / syntax)
        for name, instances in expected.items():
            assert saved.recognise(model=name).instances.equals(instances), syntax
        assert not saved.validate().results
        for file in files:
            found = kb.diff(workspace.root / file, saved.root / file)
            assert found.added + found.removed + found.changed == [], (syntax, file)
        saved.ingest(write(NIGHT, "more.csv"))
        assert "Showering" in saved.recognise(model="home", end="2024-03-03").instances["activity"]


@pytest.mark.parametrize("logic", ["zadeh", "lukasiewicz"])
@pytest.mark.parametrize("seed", range(6))
def test_conversion_both_ways_changes_no_degree(tmp_path, seed, logic):
    random, names = Random(seed), [c.Name(f"C{n}") for n in range(15)]
    made = [
        Definition(name, c.Not(generators.concept(random, 0, [LEAVES], [[(role, 0) for role in ROLES]])))
        for name in names
    ]
    graded = parse("(implies (or A B) C0 0.7) (g-implies A C1 0.4)")
    theory, structure = generators.theory(logic) + Theory(tuple(made)) + graded, random_structure(random)
    (tmp_path / "a.fdl").write_text(theory_text(theory))
    back = kb.read_rules(kb.convert(kb.convert(tmp_path / "a.fdl", tmp_path / "b.owl"), tmp_path / "c.fdl"))
    np.testing.assert_allclose(evaluate(back, names, structure), evaluate(theory, names, structure), atol=1e-12)


def test_a_weight_edited_in_a_fuzzy_label_changes_the_timeline(workspace, write, run):
    workspace.ingest(write(NIGHT))
    assert "a model cannot hold both" in run("convert", "rules/home/everyday.fdl", "rules/home/everyday.owl").out
    assert run("diff", "rules/home/everyday.fdl", "rules/home/everyday.owl").out.startswith("No axiom or rule differs")
    assert "also defined in" in run("recognise").err
    Path("rules/home/everyday.fdl").unlink()
    file = Path("rules/home/everyday.owl")
    file.write_text(
        file.read_text(encoding="utf-8").replace('value="0.8" base="BedOccupied"', 'value="0.1" base="BedOccupied"'),
        encoding="utf-8",
    )
    assert workspace.explain("2024-03-02T01:00")[0].activity == "Idle"
    assert load(file).whole().documents[1].path.name == "home.owl"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('<?xml version="1.0"?>\n<a>\n<b></a>', ":3: XML: mismatched tag"),
        ("@prefix : <http://a#> .\n\n:A a no:Class .", ':3: Turtle: Prefix "no:" not bound'),
        ("Prefix(:=<http://a#>)\nOntology(\nSubClassOf(:A\n))", ":4: functional syntax: expected ClassExpression"),
        ("Prefix: : <http://a#>\nOntology:\nClass: A\n  SubClassOf: some some\n", ":4: Manchester syntax: expected"),
        (
            '<Ontology xmlns="http://www.w3.org/2002/07/owl#">\n<Declaration>\n<Klass IRI="a"/></Declaration></Ontology>',
            ":3: OWL/XML: ",
        ),
        ("Ontology(SubClassOf(<a:a> " + "ObjectComplementOf(" * 50_000, "nested too deeply"),
        ("<a:a> <a:b> " + "[ <a:b> " * 5000, "nested too deeply"),
        (
            '<!DOCTYPE a [<!ENTITY e0 "xxxxxxxxxx">'
            + "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
            + "]><a>&e9;</a>",
            "amplification",
        ),
    ],
    ids=range(8),
)
def test_one_error_for_the_right_syntax(write, text, words):
    with pytest.raises(kb.InputError, match=words):
        read_document(write(text, "any.owl"))


def test_a_missing_import_is_named_and_never_fetched(workspace):
    tell(workspace, "<https://w3id.org/activity-kb/home> owl:imports <http://127.0.0.1:1/other> .")
    with pytest.raises(kb.InputError, match=r"home.owl:\d+: the import http://127.0.0.1:1/other is not found"):
        workspace.validate()


def test_real_files_load(data):
    files = [
        path
        for path in (*data.glob("protege-files/*/*"), *data.glob("ontologies/*"))
        if path.suffix in (".owl", ".ttl", ".ofn", ".omn")
    ]
    assert len(files) == 21
    assert all(len(load(path).graph) > 300 for path in files)
    assert len(load(data / "protege-files/soma/SOMA-OBJ.owl").whole().documents) == 3
    for other in ("ttl", "ofn"):
        found = kb.diff(data / "protege-files/bfo/bfo-core.owl", data / f"protege-files/bfo/bfo-core.{other}")
        assert found.added + found.removed + [each for each in found.changed if "versionIRI" not in each[0]] == []
    for path in data.glob("fuzzy-owl2/*.owl"):
        rules = kb.read_rules(path)
        weighted = [each for each in rules.of(Definition) if isinstance(each.concept, c.Aggregate)]
        assert len(rules.fuzzy_sets) + len(weighted) >= path.read_text(encoding="utf-8").count("fuzzyType=") - 1


@needs_java
def test_an_unsatisfiable_class_gets_a_minimal_explanation(workspace, run):
    tell(workspace, """:Odd a owl:Class; rdfs:subClassOf sensor:DoorSensor, :Mover, :Other. :Other a owl:Class.
        :Mover a owl:Class; rdfs:subClassOf sensor:MotionSensor.
        :Placed a owl:Class; owl:equivalentClass [a owl:Restriction; owl:onProperty location:locatedAt; owl:someValuesFrom location:Room].""")  # fmt: skip
    outcome = run("reason", "--json")
    assert (outcome.code, list(outcome.json["unsatisfiable"])) == (1, ["Odd"])
    assert {each["axiom"] for each in outcome.json["unsatisfiable"]["Odd"]} == {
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
    found = kb.reason("day.owl")
    assert (found.consistent, kb.validate("day.owl").conforms) == (True, True)
    graph = Graph().parse("day.owl")
    (window,) = (
        each
        for each in graph.subjects(RDFS.label)
        if str(graph.value(each, RDFS.label)) == "2024-03-02 07:00:00 window"
    )
    assert len(set(graph.objects(window, URIRef("https://w3id.org/activity-kb/kernel#hasEvent")))) == 3
    events = "https://w3id.org/activity-kb/homes/home/event/"
    graph.parse(data=PREFIXES + f"<{events}8> kernel:isFollowedByEvent <{events}5> .", format="turtle").serialize(
        "broken.owl", format="xml"
    )
    broken = kb.reason("broken.owl")
    assert not broken.consistent
    assert any(" only (not (" in each.axiom for each in broken.explanation)


def test_diff_between_git_revisions_shows_the_change_in_the_timeline(workspace, write, run):
    workspace.ingest(write(NIGHT))
    for arguments in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=t", "-c", "user.email=t@example.org", "commit", "-m", "first"],
    ):
        subprocess.run(["git", *arguments], check=True, capture_output=True)
    assert run("diff", "HEAD").out == "No axiom or rule differs.\nThe timeline is the same.\n"
    tell(workspace, "h:shower sensor:attachedTo :mine . :mine a everyday:Basin .")
    rules = Path("rules/home/everyday.fdl")
    rules.write_text(rules.read_text().replace("(0.55 BusyWithFood)", "(0.5 BusyWithFood)"))
    found = run("diff", "HEAD", "--json").json
    assert found["added"] == ["ontologies/home.owl: mine Type Basin", "ontologies/home.owl: shower attachedTo mine"]
    assert found["changed"] == [[f"rules/home: (define-concept Snack ({w} BusyWithFood))" for w in (0.55, 0.5)]]
    assert found["timeline"][0] == {"home": "home", "before": "Showering", "after": "Grooming", "minutes": 10}
    assert run("diff", "nowhere").code == 2


def test_diff_shows_a_long_rule_around_its_change(workspace, run):
    terms = " ".join(f"(0.01 (some withinAMinute (b-some producedBySensor s{number})))" for number in range(20))
    for name, own in {"a": terms, "b": terms.replace(" s9)", " s99)")}.items():
        model(workspace, f"(define-concept Sleeping (w-sum {own}))", name=name)
    old, new = run("diff", "a", "b").out.splitlines()
    assert (old.replace("s9", "s99")[1:], old.count("…"), len(old) < 250) == (new[1:], 2, True)


def test_repeats_keep_their_greater_degree_and_queries_their_order(write, tmp_path):
    text = "(instance a A 0.8) (instance a A 0.5) (implies A B 0.4) (define-primitive-concept A B) (sat?) (min-instance? a B)"
    assert [each.answer for each in kb.ask(kb.convert(write(text, "a.fdl"), tmp_path / "a.owl"))] == [1, 0.8]


def test_plain_owl_sets_no_logic_and_what_fuzzydl_lacks_is_refused(write):
    question = write("(instance a A 0.8) (instance a B 0.6) (min-instance? a (and A B))", "q.fdl")
    assert kb.ask(write(PREFIXES + ":A a owl:Class .", "plain.ttl"), question)[0].answer == 0.4
    with pytest.raises(kb.InputError, match=r"same.ttl:\d+: a SameAs b cannot be evaluated"):
        kb.ask(write(PREFIXES + ":a owl:sameAs :b .", "same.ttl"), question)


def test_importing_the_standards_changes_no_result(workspace, write, data):
    workspace.ingest(write(NIGHT))
    expected = workspace.recognise().instances
    for name in ("sosa.ttl", "time.ttl", "prov-o.ttl", "saefv3.owl"):
        shutil.copyfile(data / "ontologies" / name, workspace.root / "ontologies" / f"standard-{name}")
        tell(workspace, f"<https://w3id.org/activity-kb/home> owl:imports <urn:x:/standard-{name}> .")
    for name in ("sosa", "prov", "owl-time"):
        tell(
            workspace,
            f"<https://w3id.org/activity-kb/home> owl:imports <https://w3id.org/activity-kb/alignments/{name}> .",
        )
    tell(workspace, """:Tagged rdfs:subClassOf [a owl:Restriction; owl:onProperty kernel:hasID; owl:someValuesFrom
        [a rdfs:Datatype; owl:onDatatype xsd:string; owl:withRestrictions ([xsd:pattern "a.*"])]] .""")  # fmt: skip
    assert workspace.recognise().instances.equals(expected)


def test_diff_prints_to_a_pipe_of_any_encoding(write):
    files = [write(f'<a:a> rdfs:label "{label}" .', name) for label, name in (("küche", "a.ttl"), ("Ж", "b.ttl"))]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run(
        [sys.executable, "-m", "kb", "diff", *files], env=environment, capture_output=True, check=True
    )
    assert done.stdout.decode("cp1252").splitlines() == ['~ a:a label "küche"', r'> a:a label "\u0416"']


def test_diff_reads_settings_as_toml(workspace):
    model(workspace, "", '[decoder]\nlag = 3\nactivities."Tea#1".inside = [\n"A",\n]', name="a")
    model(workspace, "", "decoder = { lag = 3, activities = { 'Tea#1' = { inside = ['B'] } } }", name="b")
    found = kb.diff("rules/a", "rules/b")
    assert found.added + found.removed == []
    assert found.changed == [tuple(f'[decoder.activities.Tea#1] inside = ["{name}"]' for name in "AB")]
