"""The round trip through Protégé, played by the library with which it opens and saves."""

import shutil

import pytest
from helpers.homes import NIGHT, PREFIXES, tell
from helpers.owl_api import SYNTAXES, save_with_owl_api
from rdflib import OWL, RDF, RDFS, SKOS, Graph

import kb
from kb.ontology.documents import read_document
from kb.ontology.loading import load
from kb.simulation.home import Simulation
from kb.support.starters import artefacts
from reasoning.language import concepts as c
from reasoning.language.theory import Definition

SHIPPED = sorted(path for path in (artefacts() / "ontologies").rglob("*.owl") if "starters" not in path.parts)


def test_shipped_terms_have_labels_definitions_and_versions(tmp_path):
    # A starter's files find their imports only in a workspace.
    starters = [path.name for path in (artefacts() / "ontologies/starters").iterdir()]
    started = [kb.Workspace.create(tmp_path / name, starter=name).root / "ontologies/home.owl" for name in starters]
    for path in (*SHIPPED, *started):
        graph = load(path).whole().graph
        assert all(graph.value(ontology, OWL.versionIRI) for ontology in graph.subjects(RDF.type, OWL.Ontology))
        terms = [term for term in graph.subjects(RDF.type) if "activity-kb" in term and "#" in term]
        assert all(graph.value(term, RDFS.label) and graph.value(term, SKOS.definition) for term in terms)


def test_alignments_use_only_terms_that_the_standards_have(data):
    standards = sum(
        (Graph().parse(data / "ontologies" / name) for name in ("sosa.ttl", "time.ttl", "prov-o.ttl")), Graph()
    )
    for path in (path for path in SHIPPED if path.parent.name == "alignments"):
        declared = [pair for pair in Graph().parse(path).subject_objects(RDF.type) if "www.w3.org" in pair[0]]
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
            difference = kb.diff(workspace.root / file, saved.root / file)
            assert difference.added + difference.removed + difference.changed == [], (syntax, file)
        saved.ingest(write(NIGHT, "more.csv"))
        assert "Showering" in saved.recognise(model="home", end="2024-03-03").instances["activity"]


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
        difference = kb.diff(data / "protege-files/bfo/bfo-core.owl", data / f"protege-files/bfo/bfo-core.{other}")
        assert (
            difference.added + difference.removed + [pair for pair in difference.changed if "versionIRI" not in pair[0]]
            == []
        )
    for path in data.glob("fuzzy-owl2/*.owl"):
        rules = kb.read_rules(path)
        weighted = [rule for rule in rules.of(Definition) if isinstance(rule.concept, c.Aggregate)]
        assert len(rules.fuzzy_sets) + len(weighted) >= path.read_text(encoding="utf-8").count("fuzzyType=") - 1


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
