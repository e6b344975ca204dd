import gzip
from datetime import datetime, timedelta
from random import Random
from xml.etree import ElementTree

import numpy as np
import pytest
from helpers.owl_api import save_with_owl_api
from rdflib import OWL, RDF, Graph

import kb
from kb.data.residents import residents
from kb.exports.activity_models import MODELS, ActivityModel
from kb.models.class_files import write_classes
from kb.models.model import all_models, model_named
from kb.ontology.rule_files import read_rules
from reasoning import spans
from reasoning.expressions.learner import instances
from reasoning.homes.domain import ACTIVE, ORDER, WINDOW
from reasoning.homes.interpreter import WindowInterpreter
from reasoning.homes.segmentation import Segmentation
from reasoning.language import concepts as c
from reasoning.language.parser import parse
from reasoning.language.theory import Definition
from reasoning.learning import defined_classes
from reasoning.learning.event_sequences import ending_with, sequences, statistical_length

ORDERS = {"Arriving": ("door", "lamp"), "Going": ("lamp", "door"), "Brewing": ("kettle", "kettle")}
CONTEXT = [ACTIVE, *map(c.Role, ORDER)]


@pytest.fixture
def routine(workspace, write, monkeypatch):
    """Simulated: two activities differ only in the order of their events."""
    monkeypatch.setattr(defined_classes, "EXPRESSIONS", 20_000)
    random, readings, labels = Random(0), ["time,sensor,value"], ["start,end,activity"]
    for hour in range(72):
        start, name = datetime(2024, 1, 1) + timedelta(hours=hour), random.choice(list(ORDERS))
        for second, sensor in zip((5, 35), ORDERS[name], strict=True):
            readings += [f"{start + timedelta(seconds=second + n)},{sensor},{s}" for n, s in enumerate(("on", "off"))]
        labels.append(f"{start},{start + timedelta(seconds=59)},{name}")
    workspace.ingest(write("\n".join(readings)), write("\n".join(labels), "labels.csv"))
    return workspace


def concept(text):
    return parse(f"(define-concept asked {text})", "test").of(Definition)[0].concept


def event(name, time, **others):
    said = {"concept:name": name, "time:timestamp": f"2024-01-01T{time}:00+01:00"} | others
    return "<event>" + "".join(f'<string key="{key}" value="{value}"/>' for key, value in said.items()) + "</event>\n"


def test_xes_logs_come_back_as_they_were(workspace, write, run, tmp_path):
    readings = """time,sensor,value,certainty,actor
2024-01-01 08:00:00.250001,<tap> & é,on,0.7,ann
2024-01-01 08:00:30,heat,1e-05,1,
2024-01-01 08:01:10,<tap> & é,off,1,"""
    labels = """start,end,activity,actor
2024-01-01 08:00,2024-01-01 08:30,Tea,ann
2024-01-01 08:01,2024-01-01 08:02,Tea,ann"""
    lasting = "start,end,sensor\n2024-01-01 08:00:40,2024-01-01 08:03:00,seat"
    workspace.ingest(write(readings), write(labels, "labels.csv"), write(lasting, "lasting.csv"))
    files = tmp_path / "sensors.xes.gz", tmp_path / "activities.xes"
    assert run("export", "-o", files[0]).code == run("export", "--log", "activities", "-o", files[1]).code == 0
    assert len(ElementTree.fromstring(gzip.decompress(files[0].read_bytes())).findall("{*}trace")) == 1
    other = kb.Workspace.create(tmp_path / "other", zone="Asia/Tokyo")
    other.ingest(*files)
    for kind in ("readings", "labels"):
        before, after = (
            getattr(copy.homes()[0], kind).drop("line", "file").sort("time") for copy in (workspace, other)
        )
        assert before.height > 1
        assert after.equals(before)

    assert run("export", "--window", 60, "-o", tmp_path / "windows.xes").code == 0
    traces = ElementTree.parse(tmp_path / "windows.xes").findall("{*}trace")
    values = [[element.get("value") for element in trace.findall("{*}event/*[@key='value']")] for trace in traces]
    assert values == [["on", "1e-05", "on"], ["off"], [], ["off"]]
    assert {trace.find("*[@key='activity']").get("value") for trace in traces} == {"Tea"}


def test_an_unpaired_xes_event_is_kept_aside_with_its_line(workspace, write):
    steps = [("Tea", "08:00", "START"), ("Nap", "08:10", "complete"), ("Tea", "08:20", "complete")]
    events = "".join(event(name, time, **{"lifecycle:transition": step}) for name, time, step in steps)
    (taken,) = workspace.ingest(write(f"<log><trace>\n{events}</trace></log>", "log.xes")).files
    assert [(row["line"], row["reason"]) for row in taken.refused] == [(3, "Nap completes without having started")]
    assert [f"{time:%H:%M}" for time in workspace.homes()[0].labels["time", "end"].row(0)] == ["07:00", "07:20"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("<log>\n<trace></log>", "log.xes:2: XML: mismatched tag"),
        ("<log/> <log >", "XML: junk"),
        ("<log></log>", "no event"),
        ("<log>" + "<list>" * 300, "nested over 200"),
        (f'<!DOCTYPE log [<!ENTITY a "{"x" * 999}">]><log>{"&a;" * 99}</log>', "expand it over 10 times"),
    ],
)
def test_bad_xes_is_refused(workspace, write, text, message):
    with pytest.raises(kb.InputError, match=message):
        workspace.ingest(write(text, "log.xes"))


def test_the_sztyler_logs_load(workspace, data):
    files = workspace.ingest(data / "xes_sztyler").files
    assert [2 * taken.labels for taken in files] == [1392, 488, 1152, 420, 4200, 1728, 1390, 368]
    assert not any(taken.refused for taken in files)


def statistical(workspace):
    ((home, _, labels, _),) = residents(workspace.homes(), spans.ALWAYS, None)
    cuts, truth = ending_with(home.recordings, labels, statistical_length(labels))
    return sequences(home.vocabulary.domain, cuts), np.array(labels.names)[truth]


@pytest.mark.parametrize(
    ("model", "text", "activities"),
    [
        ("salguero", "(some hasItem (and door_set (some isFollowedBy lamp_clear)))", ["Arriving"]),
        ("oma", "(some endsWithEvent (b-some producedBySensor door))", ["Going"]),
        ("sphere", "(some has (and door_set (some isHadBy (some has lamp_set))))", ["Arriving", "Going"]),
        ("cosar", "(at-least 4 hasOccurrence (some isProducedBy kettle_sensor))", ["Brewing"]),
        ("noor", "(some hasInterval (and MiddleInterval (some hasFiredSensor lamp_sensor)))", ["Arriving"]),
    ],
)
def test_each_model_says_what_it_should(routine, model, text, activities):
    examples, truth = statistical(routine)
    said = instances(ActivityModel(model).facts(examples), concept(text), examples.windows)
    assert said.any()
    assert (said == np.isin(truth, activities)).all()


def test_a_statistical_window_does_not_show_its_label_by_its_length(workspace, write):
    labels = "".join(
        f"2024-01-01 0{n}:00,2024-01-01 0{n}:{end},A{end}\n" for n, end in enumerate(("01", "04", "50"), 1)
    )
    readings = "time,sensor,value\n2024-01-01 00:00,tap,on\n2024-01-01 09:00,tap,off"
    workspace.ingest(write(readings), write(f"start,end,activity\n{labels}", "labels.csv"))
    examples, _ = statistical(workspace)
    assert examples.facts.numbers["duration"][1].tolist() == [240] * 3


def test_exported_examples_are_owl_2_dl_and_can_be_described(routine, run, tmp_path):
    for model in MODELS:
        folder = tmp_path / model
        assert run("export", "--examples", model, "-o", folder).code == 0
        lists = folder / "Brewing/pos.txt", folder / "Brewing/neg.txt"
        assert kb.describe(folder / "ontology.owl", *lists).f1 == 1
        examples = [line for path in lists for line in path.read_text().split()]
        assert examples == (folder / "Brewing/dl-learner.conf").read_text().split('"')[9:-2:2]
        assert "Brewing" not in (folder / "ontology.owl").read_text()
    assert "already exists" in run("export", "--examples", "oma", "-o", tmp_path / "oma").err
    assert "Choose from" in run("export", "--examples", "other", "-o", tmp_path / "new").err
    assert run("export", "--examples", "oma", "--window", "activity", "-o", tmp_path / "counted").code == 0
    jobs = [("turtle", tmp_path / model / "ontology.owl", tmp_path / "saved.ttl") for model in MODELS]
    save_with_owl_api(routine.root / "ontologies/catalog-v001.xml", jobs)


def assert_both_agree(home, concepts, segmentation):
    domain, cuts = home.vocabulary.domain, [(recording, segmentation.cut(recording)) for recording in home.recordings]
    facts, windows, _ = sequences(domain, cuts, CONTEXT)
    program = domain.compile([(WINDOW, expression) for expression in concepts])
    degrees = np.concatenate(
        [
            WindowInterpreter(program, domain, recording.stream, windows, recording.zone).degrees()
            for recording, windows in cuts
        ]
    )
    assert 0 < degrees.mean() < 1
    for tested, column in zip(concepts, degrees.T, strict=True):
        assert (instances(facts, tested, windows) == column).all(), tested


@pytest.mark.parametrize("segmentation", [Segmentation(), Segmentation("events", events=7)])
def test_the_evaluator_and_the_learner_find_the_same_instances(routine, segmentation):
    random = Random(1)

    def restricted(roles, filler):
        role = c.Role(random.choice(roles))
        counted = [] if role.name == "isFollowedByEvent" else [c.AtLeast(2, role, filler)]
        restriction = random.choice([c.Some(role, filler), c.All(role, filler), *counted])
        return random.choice([restriction, c.Not(restriction)])

    def of_events(depth):
        leaf = concept(random.choice(["Activated", "Deactivated", "(b-some producedBySensor door)"]))
        if not depth:
            return leaf
        later = restricted(["hasNextEvent", "isFollowedByEvent"], of_events(depth - 1))
        return c.joined(random.choice(["g-and", "g-or"]), leaf, later)

    roles = ["hasEvent", "startsWithEvent", "endsWithEvent", *ORDER]
    concepts = [restricted(roles, of_events(n % 3)) for n in range(150)]
    concepts += map(concept, ["(>= hourOfDay 7)", "(<= duration 4000)", "(some hasActiveSensor Sensor)"])
    assert_both_agree(routine.homes()[0], concepts, segmentation)


@pytest.mark.parametrize("method", ["celoe", "ocel"])
def test_learned_classes_tell_orders_apart_and_are_repeatable(routine, run, method):
    first, second = (routine.learn(method=method)[0] for _ in range(2))
    assert first.path.read_bytes() == second.path.read_bytes()
    assert routine.evaluate(method=method).macro_f1 == 1
    assert routine.recognise(method=method).instances["activity"].equals(routine.homes()[0].labels["activity"])
    assert "door" in run("explain", "2024-01-01T01:00:30", "--method", method).out
    assert "classes.owl" not in run("validate").out


def test_classes_open_in_protege_and_read_back(routine, tmp_path):
    text = "(g-and Window (at-least 2 hasEvent Activated) (not (at-least 5 hasEvent *top*)) (>= duration 30))"
    theory = parse(f"(define-fuzzy-logic zadeh) (define-concept Brewing {text})", "test")
    path = write_classes(theory, routine.root, "home", routine.root / "rules/counted/classes.owl")
    graph = Graph().parse(path)
    assert [int(count) for count in graph.objects(None, OWL.maxQualifiedCardinality)] == [4]
    assert (None, RDF.type, OWL.AnnotationProperty) not in graph
    learned = routine.learn(method="celoe")[0].path
    jobs = [("turtle", learned, tmp_path / "learned.ttl"), ("turtle", path, tmp_path / "saved.ttl")]
    save_with_owl_api(learned.with_name("catalog-v001.xml"), jobs)
    (saved,) = read_rules(tmp_path / "saved.ttl").of(Definition)
    assert set(saved.concept.operands) == set(concept(text).operands)


def test_classes_learned_from_ordonez_b_run_as_the_learner_reads_them(workspace, data, monkeypatch):
    monkeypatch.setattr(defined_classes, "EXPRESSIONS", 20_000)
    workspace.ingest(data / "ordonez/OrdonezB_Sensors.txt", data / "ordonez/OrdonezB_ADLs.txt")
    (learned,) = workspace.learn(method="celoe", end="2012-11-27")
    rules = model_named(all_models(workspace.root), learned.name).rules
    assert_both_agree(workspace.homes()[0], [definition.concept for definition in rules.of(Definition)], Segmentation())
    scored = workspace.evaluate(model=learned.name)
    assert scored.accuracy > scored.majority["accuracy"] + 0.3
