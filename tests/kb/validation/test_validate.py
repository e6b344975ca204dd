from collections import Counter
from pathlib import Path
from random import Random
from urllib.parse import unquote, urlsplit

import pyshacl
import pytest
from helpers.homes import NIGHT, PREFIXES, model, tell
from rdflib import RDF, SH, BNode, Graph, Namespace

import kb
from kb.data.rdf_view import tables
from kb.ontology.documents import read_document
from kb.ontology.loading import load_workspace
from kb.ontology.names import Names
from kb.validation.columns import ColumnChecks

SUITE = Namespace("http://www.w3.org/ns/shacl-test#")
MANIFEST = Namespace("http://www.w3.org/2001/sw/DataAccess/tests/test-manifest#")
KNOWN_FAILURES = {"uniqueLang-002.ttl": 'the engine takes "1"^^xsd:boolean for true'}
CONSTRAINTS = {
    "uncertainty:certainty": ["sh:minInclusive 0.5", "sh:maxExclusive 1", "sh:datatype xsd:integer", "sh:lessThan values:hasValue"],
    "values:hasValue": ['sh:in ("on" "off")', 'sh:pattern "^o"', "sh:datatype xsd:double", "sh:minExclusive 3", "sh:maxLength 2",
                        "sh:or ([sh:datatype xsd:string] [sh:maxInclusive 5])", 'sh:hasValue "on"', "sh:not [sh:datatype xsd:string]"],
    "sensor:producedBySensor": ["sh:class sensor:MotionSensor, sensor:NumericSensor", "sh:nodeKind sh:Literal",
                                "sh:node [sh:property [sh:path sensor:attachedTo; sh:minCount 1]]"],
    "time:occurredAt": ['sh:maxInclusive "2024-03-02T05:00:00+02:00"^^xsd:dateTime', "sh:lessThan time:endedAt", "sh:disjoint time:endedAt"],
    "time:endedAt": ["sh:minCount 1", "sh:maxCount 0", "sh:equals time:occurredAt"],
    "(sensor:producedBySensor location:locatedAt)": ["sh:class location:Bedroom"],
    "actor:causedBy": ["sh:minCount 1; sh:severity sh:Warning", "sh:minCount 1; sh:deactivated true"],
}  # fmt: skip


def results(graph, root=None):
    parts = SH.focusNode, SH.resultPath, SH.sourceConstraintComponent, SH.resultSeverity, SH.value
    nodes = graph.objects(root, SH.result) if root else graph.subjects(RDF.type, SH.ValidationResult)
    plain = [[graph.value(node, part) for part in parts] for node in nodes]
    return Counter(
        tuple(
            None if isinstance(term, BNode | None) else (str(term) if "<" in term else term.toPython()) for term in row
        )
        for row in plain
    )


@pytest.mark.parametrize("general", [False, True])
@pytest.mark.parametrize("seed", range(8))
def test_both_paths_agree_with_pyshacl(workspace, write, monkeypatch, seed, general):
    random = Random(seed)
    rows = [
        f"2024-03-02 0{hour}:00,{random.choice(['', f'2024-03-02 0{hour}:{random.randint(0, 1)}0'])},{random.choice(['bed', 'hall motion', 'x'])},"
        f"{random.choice(['on', 'off', 'über', '2.5', '7'])},{random.choice([1, 0.5, 0.25])},{random.choice(['', 'P 1'])}\n"
        for hour in range(9)
    ]
    workspace.ingest(write("time,end,sensor,value,certainty,actor\n" + "".join(rows)))
    picks = [(path, random.choice(CONSTRAINTS[path])) for path in random.choices(list(CONSTRAINTS), k=8)]
    text = "".join(
        f":s{n} sh:targetClass kernel:Event; sh:property [sh:path {path}; {said}] .\n"
        for n, (path, said) in enumerate(picks)
    )
    shapes = read_document(write(PREFIXES + text, "shapes.ttl"))
    if general:
        monkeypatch.setattr(ColumnChecks, "can_check", lambda *_: False)
    ontology = load_workspace(workspace.root)
    rows, mentioned = tables(workspace.homes()[0], Names(ontology.graph))
    everything = (Graph() + ontology.graph + mentioned).parse(data=rows[0].triples(), format="nt")
    report = pyshacl.validate(everything, shacl_graph=Graph() + shapes.graph)[1]
    expected = results(report, report.value(None, RDF.type, SH.ValidationReport))
    (workspace.root / "ontologies/shapes/shapes.ttl").unlink()
    assert results(workspace.validate(shapes=[shapes.path]).report) == expected


def test_the_w3c_suite(data):
    outcomes = {}
    for file in sorted(data.glob("w3c-shacl/*/*/*.ttl")):
        graph = read_document(file).graph
        for case in graph.subjects(RDF.type, SUITE.Validate):
            action, expected = graph.value(case, MANIFEST.action), graph.value(case, MANIFEST.result)
            files = [
                Path(unquote(urlsplit(graph.value(action, link)).path)) for link in (SUITE.dataGraph, SUITE.shapesGraph)
            ]
            try:
                validation = kb.validate(files[0], shapes=files[1:])
                conforms = graph.value(expected, SH.conforms)
                outcomes[file] = conforms is not None and (validation.conforms, results(validation.report)) == (
                    conforms.toPython(),
                    results(graph, expected),
                )
            except kb.InputError:
                outcomes[file] = expected == SUITE.Failure
    assert len(outcomes) == 98 + 23
    assert {file.name for file, passed in outcomes.items() if not passed} == KNOWN_FAILURES.keys()


def test_a_finding_has_plain_words_a_line_and_a_standard_report(workspace, write, run):
    workspace.ingest(write(NIGHT))
    shapes = workspace.root / "ontologies/shapes/mine.ttl"
    shapes.write_text(
        PREFIXES + ':s sh:targetClass kernel:Event; sh:property [sh:path values:hasValue; sh:in ("on")] .'
    )
    outcome = run("validate", "-o", "report.ttl")
    assert (outcome.code, outcome.out.count("must be one of (on)")) == (1, 1)
    assert "  log.csv:3  found off\n" in outcome.out
    assert len(set(Graph().parse("report.ttl").objects(None, SH.result))) == 5


def test_sparql_constraints_see_the_rows_and_idle_shapes_are_noted(workspace, write):
    workspace.ingest(write(NIGHT))
    query = "SELECT $this WHERE { $this <https://w3id.org/activity-kb/time#occurredAt> ?t FILTER(HOURS(?t) = 22) }"
    shapes = write(
        PREFIXES
        + f':s sh:targetClass kernel:Event; sh:sparql [sh:message "late"; sh:select "{query}"] . :t sh:targetClass :Evnt .',
        "s.ttl",
    )
    validation = workspace.validate(shapes=[shapes])
    assert [(finding.message, finding.source) for finding in validation.shacl] == [("late", "log.csv:2")]
    assert "checks nothing" in validation.notes[0]


def test_many_violations_are_all_counted(workspace, write):
    workspace.ingest(write("time,sensor,value\n" + "".join(f"{1_700_000_000 + n},a,on\n" for n in range(1500))))
    shapes = write(
        PREFIXES + ":s sh:targetClass kernel:Event; sh:property [sh:path actor:causedBy; sh:minCount 1] .", "s.ttl"
    )
    assert sum(1 + finding.unlisted for finding in workspace.validate(shapes=[shapes]).shacl) == 1500


def lints(validation):
    return {(finding.component, finding.focus.rpartition("#")[2]) for finding in validation.lints}


def test_a_new_workspace_is_clean(workspace):
    validation = workspace.validate()
    assert (validation.results, validation.notes) == ([], [])


def test_lints_on_ontologies(workspace, write):
    workspace.ingest(write(NIGHT))
    tell(workspace, """:Nap a owl:Class; rdfs:subClassOf everyday:Sleping. h:bed a sensor:MotionSensor, sensor:FlowSensor;
        location:locatedAt h:bed_object.""")  # fmt: skip
    (workspace.root / "ontologies/stray.owl").write_text("")
    validation = workspace.validate()
    assert lints(validation) >= {
        ("MissingLabel", "Nap"),
        ("UndefinedName", "Sleping"),
        ("DisjointClasses", "bed"),
        ("NotImported", "stray.owl"),
    }
    (wrong,) = validation.shacl
    file, line = wrong.source.rsplit(":", 1)
    assert wrong.message == "locatedAt must be a Room"
    assert "locatedAt" in Path(file).read_text(encoding="utf-8").splitlines()[int(line) - 1]


def test_a_sensor_under_another_name_than_its_own(workspace, write):
    workspace.ingest(write(NIGHT))
    tell(workspace, "h:showr a sensor:IgnoredSensor . :toilet sensor:attachedTo h:bed_object . :hall a location:Room .")
    assert [finding.message for finding in workspace.validate().lints if finding.component == "UnloggedSensor"] == [
        "toilet has no loggedAs, so no reading is of it. Did you mean <https://w3id.org/activity-kb/homes/home#toilet>?",
        "showr has no loggedAs, so no reading is of it. Did you mean shower?",
    ]


def test_lints_on_rules_and_data(workspace, write):
    # Someone lives there for 200 hours. A sensor that reported alone would be taken for a timer.
    visit = ((0, "hall motion,on"), (60, "toilet,on"), (120, "toilet,off"))
    busy = "".join(f"{1709400000 + 3600 * hour + second},{said}\n" for hour in range(200) for second, said in visit)
    workspace.ingest(
        write(NIGHT + "".join(f"{1709400000 + n},tap,on\n" for n in range(30)) + "1709400000,bed,on\n" + busy)
    )
    model(workspace, "(define-concept Lunch (w-sum (0.6 Meel) (0.6 *top*)))\n(define-concept Diner *top*)")
    validation = workspace.validate()
    assert lints(validation) >= {
        ("UndefinedName", "Meel"), ("WeightsOverOne", "w-sum"), ("UnusedConcept", "Diner"), ("RuleCannotFire", "Leaving"),
        ("StuckSensor", "bed"), ("SilentSensor", "tap"),
    }  # fmt: skip
    assert ("RuleCannotFire", "Sleeping") not in lints(validation)
    assert validation.results[0].message == "Meel is not defined. Did you mean Meal?"


def test_the_mistakes_of_the_paper(data, write):
    file = data / "cad120/rules/as_printed.fdl"
    six = {"nullSA", "eatCup", "placeCup", "reachArrangeable", "moveArrangeable", "placeArrangeable"}
    validation = kb.validate(file)
    # The file supplies the six at its end; the paper does not.
    assert {focus for kind, focus in lints(validation) if kind == "UsedBeforeDefined"} == six
    printed = kb.validate(write(file.read_text().partition("% ADDED")[0], "printed.fdl"))
    assert {focus for kind, focus in lints(printed) if kind == "UndefinedName"} == six
    assert [finding.focus for finding in validation.lints if finding.component == "IdenticalRules"] == ["antecedent4"]
    assert any("every book is a microwave" in finding.message for finding in validation.lints)


@pytest.mark.parametrize(
    "body", ["(some hasActiveSensor Bed)", "(some hasEvent (some attachedTo Bed))", "(some lately Activated)"]
)
def test_a_filler_of_the_wrong_kind(workspace, body):
    tell(workspace, ':lately a owl:ObjectProperty; rdfs:label "lately"; rdfs:subPropertyOf time:nearEvent .')
    model(workspace, f"(define-concept Sleeping (or (some hasEvent Activated)\n{body}))")
    assert [(finding.component, finding.source[-11:]) for finding in workspace.validate().results] == [
        ("RuleCannotFire", "rules.fdl:2")
    ]


def test_mistakes_in_shapes(workspace, write):
    shape = PREFIXES + ":s sh:targetClass kernel:Event; sh:property [sh:path :x; {}] ."
    assert (
        "Did you mean minCount?" in workspace.validate(shapes=[write(shape.format("sh:mincount 1"), "s.ttl")]).notes[-1]
    )
    with pytest.raises(kb.InputError, match="no regular expression"):
        workspace.validate(shapes=[write(shape.format('sh:pattern "("'), "s.ttl")])


def test_a_models_file_is_checked_with_its_workspaces_names(workspace):
    assert not kb.validate(workspace.root / "rules/home/everyday.fdl").results


def test_the_standard_report_holds_the_lints_that_are_violations(write):
    validation = kb.validate(write("(define-concept Tea Ketle)", "tea.fdl"))
    report = Graph().parse(data=validation.turtle(), format="turtle")
    (result,) = report.objects(None, SH.result)
    assert report.value(result, SH.sourceConstraintComponent).endswith("#UndefinedName")
    assert [conforms.toPython() for conforms in report.objects(None, SH.conforms)] == [False]
