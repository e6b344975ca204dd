"""Event and action rules, from readings to explanations."""

from pathlib import Path
from random import Random

import polars as pl
import pytest
from helpers.homes import model
from helpers.manual import blocks, follow
from helpers.owl_api import save_with_owl_api

import kb
from kb.data.deduced import deduced
from kb.ontology.documents import read_document
from kb.ontology.rule_files import read_rules
from kb.ontology.swrl import SWRL
from perception.errors import InputError
from reasoning.language import concepts as c
from reasoning.language import patterns as p
from reasoning.language import theory as t
from reasoning.language.parser import parse
from reasoning.language.writer import theory_text
from reasoning.spans import DAY, SECOND

START = 1_700_000_040


def workspace_with(folder, rows, starter="home"):
    workspace = kb.Workspace.create(folder / "w", starter=starter, zone="UTC")
    lines = [f"{START + time},{sensor},{value},{certainty}\n" for time, sensor, value, certainty in rows]
    (folder / "log.csv").write_text("time,sensor,value,certainty\n" + "".join(lines))
    workspace.ingest(folder / "log.csv")
    return workspace


def derived(home, text):
    deductions = deduced(home, home.vocabulary.resolved(parse(text, "rules.fdl"))).deduced
    rows = zip(deductions.rule, deductions.time, deductions.certainty, strict=True)
    return sorted(
        (deductions.rules[rule].name.name, time / SECOND - START, round(sure, 6)) for rule, time, sure in rows
    )


ROWS = [(0, "a", "on", 0.9), (3, "b", "on", 0.7), (4, "c", "on", 0.2), (60, "a", "on", 1), (70, "b", "on", 1)]
RULES = """\
(define-event Pair (and {a} (after 5 {b})))
(define-action Calm (and Pair (not (after 5 {c}))))
"""


def test_certainty_follows_equation_1_through_a_chain(tmp_path):
    (home,) = workspace_with(tmp_path, ROWS).homes()
    more = (
        "(define-action Loud (and Pair (after 5 {c}))) (define-event Any (and {c} (or (before 5 {a}) (before 5 {b}))))"
    )
    assert derived(home, RULES + more) == [("Any", 4, 0.2), ("Calm", 0, 0.7), ("Loud", 0, 0.2), ("Pair", 0, 0.7)]
    assert deduced(home, parse("")) is home
    assert deduced(home, parse(RULES)).deduced.chain.reach == (0, 5 * SECOND)
    assert len(deduced(home, parse(RULES)).recordings[0].stream.time) == 9
    with pytest.raises(InputError, match=r"(?s)rules.fdl.*needs.*Break the cycle"):
        derived(home, "(define-event A (and {a} (after 1 B)))\n(define-event B A)")


def random_pattern(random, depth, names):
    def condition(depth):
        kind = random.choice(["near", "near", "near", "not", "and", "or"] if depth > 0 else ["near"] * 3)
        if kind == "near":
            low = random.randint(-6, 4)
            return p.Near(low, low + random.randint(0, 6), random_pattern(random, depth - 1, names))
        return p.Combined(kind, tuple(condition(depth - 1) for _ in range(1 if kind == "not" else 2)))

    kind = random.choice(["fires", "and", "and", "or"] if depth > 0 else ["fires"])
    if kind == "fires":
        source = random.choice([*map(c.Nominal, "abc"), *map(c.Name, names)])
        return p.Fires(source, isinstance(source, c.Nominal) and random.random() < 0.3)
    if kind == "or":
        return p.Either(tuple(random_pattern(random, depth - 1, names) for _ in range(2)))
    return p.Provided(
        random_pattern(random, depth - 1, names), (condition(depth - 1), condition(0))[: random.randint(1, 2)]
    )


def naively(node, time, events):
    match node:
        case p.Fires(source, stops):
            return events.get((source.name, stops, time), 0)
        case p.Near(low, high, pattern):
            return max(naively(pattern, time + gap, events) for gap in range(int(low), int(high) + 1))
        case p.Combined("not", [operand]):
            return 1 - naively(operand, time, events)
    best = max if isinstance(node, p.Either) or getattr(node, "kind", "") == "or" else min
    return best(naively(part, time, events) for part in p.parts(node))


def random_log(random):
    """Rows in which each sensor turns on and off in turn, and the certainty by sensor, whether it stops, and time."""
    rows = []
    events = {}
    on = set()
    for time in sorted(random.choices(range(60), k=70)):
        sensor = random.choice("abc")
        stops = sensor in on
        on ^= {sensor}
        certainty = 1 if stops else random.randint(1, 8) / 8
        rows.append((time, sensor, "off" if stops else "on", certainty))
        events[sensor, stops, time] = max(certainty, events.get((sensor, stops, time), 0))
    return rows, events


def test_joins_agree_with_a_naive_search_and_rules_read_back(tmp_path):
    random = Random(0)
    rows, events = random_log(random)
    (home,) = workspace_with(tmp_path, rows).homes()
    count = 0
    for _ in range(25):
        known = dict(events)
        rules = []
        for index, name in enumerate("XYYZ"):
            rules.append(t.EventRule(c.Name(name), random_pattern(random, 3, sorted({*"XYYZ"[:index]} - {name}))))
            for time in range(60):
                key = name, False, time
                known[key] = max(known.get(key, 0), naively(rules[-1].pattern, time, known))
        theory = t.Theory(tuple(reversed(rules)))
        text = theory_text(theory)
        assert parse(text) == theory
        expected = sorted((name, time, sure) for (name, _, time), sure in known.items() if name in "XYZ" and sure)
        assert derived(home, text) == expected, text
        count += len(expected)
    assert count > 300


def test_rules_are_chained_fifty_deep_at_most(tmp_path):
    (home,) = workspace_with(tmp_path, ROWS).homes()
    rules = ["(define-event E1 {c})", *(f"(define-event E{depth} E{depth - 1})" for depth in range(2, 52))]
    assert ("E50", 4, 0.2) in derived(home, "\n".join(rules[:50]))
    with pytest.raises(InputError, match=r"(?s)rules.fdl:51.*more than 50 deep at E51"):
        derived(home, "\n".join(rules))


def test_no_join_crosses_a_recording(tmp_path):
    workspace = workspace_with(
        tmp_path, [(0, "a", "on", 1), (20, "b", "on", 1), (21, "a", "on", 1), (22, "b", "on", 1)]
    )
    rule = "(define-event Pair (and {a} (after 86400 {b})))"
    assert derived(workspace.homes()[0], rule) == [("Pair", 0, 1), ("Pair", 21, 1)]
    with (workspace.root / "kb.toml").open("a") as settings:
        settings.write("[[exclude]]\nstart = 2023-11-14T22:14:05\nend = 2023-11-14T22:14:10\n")
    assert derived(kb.Workspace(workspace.root).homes()[0], rule) == [("Pair", 21, 1)]


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("(not A)", "expected an event"),
        ("(and A B)", "expected a condition"),
        ("(and A (after 1e9 B))", "give seconds"),
        ("(and A (within 5 1 B))", "lesser first"),
        (f"(or {'A ' * 65})", "over 64"),
    ],
)
def test_mistakes_name_their_line(pattern, message):
    with pytest.raises(InputError, match=message) as error:
        parse(f"\n(define-event X {pattern})")
    assert error.value.place.line == 2


ACTIVITY = "(implies Resting Activity) (define-concept Resting (some performsSubActivity Calm))\n"


def test_conclusions_reach_rules_subsequences_explanations_and_sparql(tmp_path):
    workspace = workspace_with(tmp_path, ROWS)
    name = model(workspace, RULES + ACTIVITY)
    assert workspace.recognise(model=name).instances["activity", "degree"].rows() == [("Resting", 0.7)]
    (explanation,) = workspace.explain("2023-11-14T22:14:30", model=name)
    (calm,) = explanation.result.terms[0].conditions[0].observations
    pair, against = calm.premises
    assert (calm.value, calm.certainty, calm.source[-2:], calm.rule) == ("action", 0.7, ":2", RULES.split("\n")[1])
    assert [premise.source for premise in (*pair.premises, against)] == ["log.csv:2", "log.csv:3", "log.csv:4"]

    assert "derived/Calm" in workspace.export_owl(workspace.recognise(model=name), tmp_path / "day.owl").read_text()
    by_source = model(workspace, RULES + ACTIVITY.replace("Calm", "{Calm_derived}"), name="nominal")
    assert workspace.recognise(model=by_source).instances["degree"].to_list() == [0.7]

    def rows(query):
        return sorted(workspace.query(query, model=name).table.rows())

    assert rows("""SELECT ?rule ?line { ?action a uncertainty:DerivedAction ; uncertainty:derivedName "Calm" ;
        uncertainty:derivedBy/uncertainty:ruleLine ?rule ; uncertainty:hasPremise+/kernel:fromLine ?line }""") == [
        (2, 2), (2, 3), (2, 4),
    ]  # fmt: skip
    assert rows("""SELECT ?level (COUNT(?sensor) AS ?n) { ?event uncertainty:hasUncertainStatement ?it .
        ?it uncertainty:certaintyLevel ?level ; uncertainty:accordingTo ?sensor ; uncertainty:relatedTime ?time .
        ?time uncertainty:atInstant ?instant } GROUP BY ?it ?level""") == [
        (0.2, 1),
        (0.7, 1),
        (0.7, 2),
        (0.7, 3),
        (0.9, 1),
    ]
    assert not [lint for lint in workspace.validate().lints if name in repr(lint) or "Calm" in repr(lint)]
    (workspace.root / "rules" / name / "order.seq").write_text("(define-subsequences Resting (Pair, Calm, false, 1))")
    assert workspace.recognise(model=name).instances["activity"].to_list() == ["Resting"]
    (workspace.root / "rules" / name / "order.seq").write_text("\n(define-event Pair Calm)")
    assert any("Break the cycle" in lint.message for lint in workspace.validate().lints)


def test_reliability_bounds_certainty(tmp_path):
    workspace = workspace_with(tmp_path, ROWS)
    path = workspace.root / "ontologies/home.owl"
    base = "https://w3id.org/activity-kb/"
    said = '<rdf:Description rdf:about="{}"><uncertainty:reliability>{}</uncertainty:reliability></rdf:Description>'
    text = said.format(f"{base}kernel#Sensor", 0.8) + said.format(f"{base}homes/home#b", 0.5)
    path.write_text(path.read_text().replace("</rdf:RDF>", f"{text}</rdf:RDF>"))
    assert workspace.homes()[0].stream.certainty.tolist() == [0.8, 0.5, 0.2, 0.8, 0.5]
    query = "SELECT ?c { ?e kernel:fromLine ?line ; uncertainty:certainty ?c } ORDER BY ?line"
    assert workspace.query(query).table["c"].to_list() == [0.8, 0.5, 0.2, 0.8, 0.5]
    path.write_text(path.read_text().replace(">0.5<", ">50%<"))
    with pytest.raises(InputError, match="reliability of b must be one number"):
        workspace.homes()


def test_swrl_as_the_owl_api_saves_it(tmp_path):
    root = workspace_with(tmp_path, ROWS).root
    text = f"{RULES}(define-action Long (and Pair (before 1.5 9 (and (stops MotionSensor) (within -2 2 Pair)))))"
    (root / "rules.fdl").write_text(f"(define-fuzzy-logic zadeh) {text}")
    owl = kb.convert(root / "rules.fdl", root / "rules.owl")
    assert len(list(read_document(owl).graph.subjects(SWRL.head))) == 2
    syntaxes = ("rdfxml", "turtle", "owlxml", "functional", "manchester")
    save_with_owl_api(root / "catalog-v001.xml", [(syntax, owl, root / f"{syntax}.owl") for syntax in syntaxes])
    for syntax in ("rules", *syntaxes):
        assert {*read_rules(root / f"{syntax}.owl").statements} == {*read_rules(root / "rules.fdl").statements}, syntax


PAPER = """Prefix(:=<urn:x#>) Prefix(b:=<http://www.w3.org/2003/11/swrlb#>) Prefix(xsd:=<http://www.w3.org/2001/XMLSchema#>)
Ontology(<urn:x> Declaration(DataProperty(:occurredAt))
DLSafeRule(Body(ClassAtom(:Sit Variable(:e1)) DataPropertyAtom(:occurredAt Variable(:e1) Variable(:t1))
  ClassAtom(:AtTable Variable(:e2)) DataPropertyAtom(:occurredAt Variable(:e2) Variable(:t2))
  BuiltInAtom(b:greaterThanOrEqual Variable(:t1) Variable(:t2))
  BuiltInAtom(b:subtract Variable(:d) Variable(:t1) Variable(:t2))
  BuiltInAtom(b:lessThanOrEqual Variable(:d) "5"^^xsd:integer)) Head(ClassAtom(:SitAtTable Variable(:e2)))))
"""


def test_the_papers_rule_in_swrl_and_what_is_refused(write):
    expected = parse("(define-event SitAtTable (and AtTable (within 0 5 Sit)))")
    assert read_rules(write(PAPER, "paper.ofn")) == expected
    for old, new, why in (
        ("b:subtract", "b:add", "add is not supported"),
        ("b:less", "b:greater", "greatest distance"),
    ):
        with pytest.raises(InputError, match=f"SWRL rule SitAtTable .*{why}"):
            read_rules(write(PAPER.replace(old, new), f"{new[2:]}.ofn")).refuse_foreign()


def test_the_manuals_example(tmp_path):
    workspace = workspace_with(tmp_path, [(0, "fridge", "on", 1), (3, "milk", "on", 0.9), (70, "stove", "on", 1)])
    name = model(workspace, blocks("docs/events.md", "lisp")[0])
    assert workspace.recognise(model=name).instances["activity", "degree"].rows() == [("GettingMilk", 0.9)]


def test_the_manuals_session(workspace, run, monkeypatch):
    model(workspace, blocks("docs/events.md", "lisp")[0], settings="", name="milk")
    Path("kitchen.csv").write_text(blocks("docs/events.md", "csv")[0], encoding="utf-8")
    follow(blocks("docs/events.md", "console")[0], run, monkeypatch)


def simulated_run(folder):
    """Ten simulated seconds at ten samples a second: a reach for the cup, a move, a release, and a switch."""
    names = ["MILLISEC", *["Accelerometer CUP accX; value = x, unit = milli g"] * 3]
    names += ["REED SWITCH FRIDGE S1; value = x, unit = logical (0/1)", "LOCATION TAG1 X; v, unit = millimetres"]
    names += ["Unit BACK gyroX; value = x, unit = unknown"] * 241 + ["HL_Activity", "LL_Left_Arm", "LL_Left_Arm_Object"]
    (folder / "column_names.txt").write_text("".join(f"Column: {n} {name}\n" for n, name in enumerate(names, 1)))
    legend = {102: "HL_Activity - Coffee time", 321: "LL_Left_Arm_Object - Cup"}
    legend |= {code: f"LL_Left_Arm - {name}" for code, name in ((205, "reach"), (213, "move"), (212, "release"))}
    (folder / "label_legend.txt").write_text("".join(f"{code}   -   {name}\n" for code, name in legend.items()))
    lines = []
    for n in range(100):
        second = n // 10
        arm = {1: 205, 2: 213, 6: 212}.get(second, 0)
        shake = 30 * (-1) ** n if second == 2 else 0
        cells = [100 * n, shake, 0, 1000, int(n >= 55), "NaN" if n < 5 else 700, *[7] * 241, 102 * (n >= 10), arm]
        lines.append(" ".join(map(str, [*cells, 321 * bool(arm)])))
    (folder / "runs").mkdir()
    path = folder / "runs/S1-ADL2.dat"
    path.write_text("\r\n".join([*lines, "10000 1 2", ""]))
    return path


def test_a_simulated_opportunity_run(tmp_path):
    workspace = kb.Workspace.create(tmp_path / "w", starter="opportunity", zone="UTC")
    path = simulated_run(tmp_path)
    (taken,) = workspace.ingest(path).files
    assert [row["line"] for row in taken.refused] == [101]
    (home,) = workspace.homes()
    values = dict(home.readings.group_by("source").agg("number").rows())
    assert (values["Accelerometer CUP"], values["REED SWITCH FRIDGE S1"]) == ([0, 30, 0], [0, 1])
    assert (values["LOCATION TAG1 X"], len(values)) == ([700], 6)
    ((activity, start, end),) = home.bound_labels["activity", "start", "end"].rows()
    assert (activity, end - start) == ("CoffeeTime", 9 * SECOND)
    deductions = workspace.recognise().recognitions[0].home.deduced
    assert sorted(deductions.rules[rule].name.name for rule in deductions.rule) == [
        "DrinkfromCup",
        "FetchCup",
        "PutdownCup",
    ]
    assert workspace.validate().conforms
    (tmp_path / "label_legend.txt").unlink()
    with pytest.raises(InputError, match=r"no label_legend\.txt"):
        workspace.ingest(path)


def test_the_starter_finds_the_actions_of_the_authors_run(tmp_path, data):
    workspace = kb.Workspace.create(tmp_path, starter="opportunity", zone="UTC")
    path = data / "opportunity/agacy/events_actions_derived.csv"
    workspace.ingest(path)
    deductions = workspace.recognise().recognitions[0].home.deduced
    rules = [deductions.rules[rule] for rule in deductions.rule]
    ours = {
        (rule.name.name, time % DAY / SECOND)
        for rule, time in zip(rules, deductions.time, strict=True)
        if rule.level == "action"
    }
    theirs = {*pl.read_csv(path).filter(level="action")["name", "time_s"].rows()}
    assert (len(theirs), theirs - ours, ours - theirs) == (35, set(), {("PutinDishwasher", 842.925)})
