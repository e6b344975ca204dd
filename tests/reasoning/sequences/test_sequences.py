import re
from functools import cache

import numpy as np
import pytest
from helpers import manual
from helpers.homes import model, rows
from hypothesis import given
from hypothesis import strategies as st

import kb
from reasoning.language import concepts as c
from reasoning.language.parser import parse
from reasoning.language.theory import Subsequence, Subsequences
from reasoning.language.writer import theory_text
from reasoning.sequences.consensus import Pair, consensus
from reasoning.sequences.patterns import Patterns

STEPS = {
    "open": "null; reaching, microwave; opening, microwave",
    "shut": "reaching, microwave; closing, microwave",
    "in": "reaching, bowl; moving, bowl; placing, bowl+microwave",
    "out": "reaching, bowl+microwave; moving, bowl; placing, bowl",
    "pile": "reaching, plate; moving, plate; placing, plate",
}
blocks = st.tuples(st.text("abc", min_size=1, max_size=3), st.booleans(), st.integers(1, 2))


def ratios(pattern, steps):
    patterns = Patterns.of([[Subsequence(tuple(map(c.Name, pairs)), *rest) for pairs, *rest in pattern]])
    degrees = np.array([[step == pair.name for pair in patterns.pairs] for step in steps], float)
    return patterns.ratios(degrees, np.array([[0, len(steps)]]))[:, 0, 0].tolist()


def test_the_three_ratios_by_hand():
    # Required: a b a b d. Of "b a b c", two of three pairs occur and three of five in order; an a and the d are missing.
    assert ratios([("ab", False, 2), ("c", True, 1), ("d", False, 1)], "babc") == pytest.approx(
        [2 / 3, 3 / 5, 1 - 2 / 9]
    )


@given(
    st.lists(blocks, min_size=1, max_size=3).filter(lambda pattern: not all(b[1] for b in pattern)),
    st.text("abc", min_size=1, max_size=5),
)
def test_the_subsequence_ratio_counts_the_edits_to_the_nearest_allowed_sequence(pattern, steps):
    @cache
    def edits(a, b):
        if not a or not b:
            return len(a + b)
        return min(edits(a[1:], b) + 1, edits(a, b[1:]) + 1, edits(a[1:], b[1:]) + 2 * (a[0] != b[0]))

    allowed = [""]
    for pairs, optional, least in pattern:
        counts = range(0 if optional else least, 6)
        allowed = [before + pairs * count for before in allowed for count in counts]
    required = sum(len(pairs) * least for pairs, optional, least in pattern if not optional)
    assert ratios(pattern, steps)[2] == pytest.approx(
        1 - min(edits(steps, sequence) for sequence in allowed) / (len(steps) + required)
    )


def test_the_papers_triples_are_read_and_survive_conversion(write, tmp_path):
    text = "(define-subsequences meal (reachCup, true, 1) (moveCup, eatCup, moveCup, false, 2) (position P))"
    (read,) = parse(text).statements
    assert read.subsequences[1] == Subsequence((c.Name("moveCup"), c.Name("eatCup"), c.Name("moveCup")), False, 2)
    assert parse(theory_text(parse(text))).statements == (read,)
    assert kb.read_rules(kb.convert(write(text, "a.seq"), tmp_path / "a.owl")).of(Subsequences) == [read]


@pytest.mark.parametrize(
    ("triples", "message"),
    [
        ("(a, b, 1)", "write a subsequence as"),
        ("(a, false, 0)", "from 1 to 99"),
        ("(a, true, 1)", "not optional"),
        (f"({'a ' * 11} false 99)", "over 1,000"),
    ],
)
def test_a_bad_subsequence_names_its_line(triples, message):
    with pytest.raises(kb.InputError, match=rf"a.seq:2:\d+: .*{message}"):
        parse(f"\n(define-subsequences meal {triples})", "a.seq")


def test_consensus_marks_what_is_optional_and_what_repeats():
    result = consensus(
        [
            [Pair(c.Name(kind), frozenset()) for kind in steps]
            for steps in ("xabab", "xabab", "xababz", "xababz", "abab")
        ]
    )
    assert [("".join(pair.kind.name for pair in pairs), *rest) for pairs, *rest in result] == [
        ("x", False, 1),
        ("ab", False, 2),
        ("z", True, 1),
    ]


@pytest.fixture
def lab(tmp_path, monkeypatch, write):
    """Simulated: two people who each heat food, take it out, stack and unstack."""
    scripts = {
        "microwaving": "open in shut",
        "takeout": "open out shut",
        "stacking": "pile pile",
        "unstacking": "pile pile",
    }
    steps, activities, tracks = (
        ["recording,first,last,step,objects,actor"],
        ["recording,activity,actor"],
        ["recording,frame,part,x,y"],
    )
    for actor in "AB":
        for activity, script in scripts.items():
            activities.append(f"{actor} {activity},{activity},{actor}")
            for n, step in enumerate("; ".join(STEPS[part] for part in script.split()).split("; ")):
                kind, _, objects = step.partition(", ")
                steps.append(f"{actor} {activity},{10 * n},{10 * n + 9},{kind},{objects},{actor}")
            for frame in range(60 * ("stack" in activity)):
                apart = frame if activity == "unstacking" else 59 - frame
                tracks += [f"{actor} {activity},{frame},plate {k},{(k - 2) * apart},0" for k in (1, 2, 3)]
    workspace = kb.Workspace.create(tmp_path / "lab", starter="cad120", zone="Europe/Madrid")
    workspace.ingest(*(write("\n".join(lines), f"{n}.csv") for n, lines in enumerate((steps, activities, tracks))))
    monkeypatch.chdir(workspace.root)
    return workspace


def test_the_starter_tells_alike_activities_apart_and_says_how(lab, run):
    result = lab.recognise().instances
    assert result["activity"].to_list() == [name[2:] for name in result["recording"]]
    assert run("recognise").out.splitlines()[:2] == [
        "recording,start,end,activity,degree,confidence",
        "A microwaving,0,79,microwaving,1.0,0.9995",
    ]
    filters = {stage["name"]: stage for stage in run("explain", "A stacking", "--json").json["filters"]}
    assert filters["object positions"]["dropped"] == {"unstacking": 0}
    assert "frame 50 placing [bowl, microwave]  [0.csv:7]" in run("explain", "A microwaving:5").out
    assert "Did you mean A stacking?" in run("explain", "A stackin").err
    assert [finding.focus for finding in lab.validate().results] == ["medicine"]  # Nobody here takes any.
    assert "placing [bowl, microwave]" in lab.report().read_text(encoding="utf-8")


def test_a_draw_goes_to_the_activity_that_contains_the_other(lab):
    rules = """(define-fuzzy-logic zadeh)
        (define-concept takeout (some performsSubActivity reaching)) (define-concept microwaving takeout)
        (define-subsequences takeout (reaching, opening, false, 1))
        (define-subsequences microwaving (reaching, opening, false, 1) (pouring, true, 1))"""
    (result,) = lab.explain("A takeout", model=model(lab, rules, 'windows = "recording"\n[decoder]\nstart_cost = 0'))
    assert (result.activity, result.filters[-1].name) == ("microwaving", "others contained")


def test_weights_are_eq_3_and_learned_files_recognise_another_subject(lab):
    text = lab.learn()[0].path.read_text(encoding="utf-8")
    # Three of takeout's eight steps are reaching.
    assert re.search(r"define-concept takeout \(w-sum \(0.375 reaching", text)
    assert "(position objects_come_together)" in text
    assert (lab.evaluate().accuracy, lab.evaluate().n, lab.validate().conforms) == (1, 8, True)


def test_steps_are_graded_facts_in_sparql(lab):
    query = "SELECT ?e { ?e uncertainty:certainty 1e0; kernel:fromLine []; sensor:producedBySensor [a cad120:placing; action:usesObject [a cad120:microwave]] }"
    assert lab.query(query).table.height == 2


def test_frames_and_clock_do_not_mix_and_recordings_can_be_forgotten(lab, write):
    with pytest.raises(kb.InputError, match="--home NAME"):
        lab.ingest(write("time,sensor\n2024-03-01 10:00:00,bed\n"))
    lab.forget(home="home")
    assert not list((lab.root / "data").rglob("*.parquet"))


def test_subsequences_order_ambient_events(workspace, write):
    log = [("10:01", "fridge"), ("10:02", "microwave"), ("10:31", "microwave"), ("10:32", "fridge")]
    workspace.ingest(write("time,sensor\n" + "".join(f"2024-03-01 {time},{sensor}\n" for time, sensor in log)))
    rules = """(define-fuzzy-logic zadeh)
        (define-concept Cold (some attachedTo Fridge)) (define-concept Hot (some attachedTo Microwave))
        (define-concept Lunch (some performsSubActivity Hot))
        (define-subsequences Lunch (Cold, Hot, false, 1))"""
    assert rows(workspace.recognise(model=model(workspace, rules, "window_seconds = 600"))) == [
        ("01 10:00", "01 10:10", "Lunch")
    ]


def test_the_manuals_simulated_tracks_are_perceived_without_annotations(tmp_path, monkeypatch, run):
    monkeypatch.chdir(tmp_path)
    manual.follow(manual.blocks("docs/sequences.md", "console")[0], run, monkeypatch)
    workspace = kb.Workspace(tmp_path / "lab")
    assert workspace.evaluate(model="cad120").accuracy == 1
    assert workspace.evaluate(method="dtw").accuracy > 0.95
    assert workspace.evaluate(method="dtw-published").accuracy > 0.5
    assert workspace.recognise(method="dtw").instances.filter(recording="1-5")["activity"].to_list() == [
        "null",
        "reaching",
        "moving",
    ]
    assert workspace.validate().conforms


def test_cad120_activities_are_learned_across_subjects(tmp_path, data):
    workspace = kb.Workspace.create(tmp_path, starter="cad120", zone="UTC")
    workspace.ingest(data / "cad120/annotations", data / "cad120/tracks2d")
    result = workspace.evaluate()
    assert (result.n, result.folds) == (124, 4)
    assert result.accuracy > 0.9107  # The paper's.


def test_steps_that_share_a_frame_stay_two_and_rival_annotations_are_refused(lab, write):
    lab.ingest(write("recording,first,last,step\nx,0,10,moving\nx,10,20,moving\nx,21,30,movin\n", "x.csv"))
    assert (lab.homes()[0].recordings[-1].stream.state == 1).sum() == 3
    assert "movin" in [finding.focus for finding in lab.validate().results]
    with pytest.raises(kb.InputError, match=r"y.csv:2: annotates a recording otherwise than .*x.csv"):
        lab.ingest(write("recording,first,last,step\nx,0,10,placing\n", "y.csv"))


def test_a_model_gives_the_same_with_its_subsequences_in_owl(lab):
    before, order = lab.recognise().instances, lab.root / "rules/cad120/order.seq"
    kb.convert(order, order.with_suffix(".owl"))
    order.unlink()
    assert lab.recognise().instances.equals(before)


def test_a_model_as_it_stands_is_not_scored_on_annotations_when_perception_is_asked_for(lab):
    lab.forget(file="2.csv")
    assert lab.evaluate(model="cad120").n
    with pytest.raises(kb.InputError, match="track"):
        lab.evaluate(model="cad120", perceived=True)
