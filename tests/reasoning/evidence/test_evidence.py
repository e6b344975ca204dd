import math
import re
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from helpers.homes import model, rows
from helpers.manual import ROOT
from hypothesis import given
from hypothesis import strategies as st

import kb
from kb.learning.noise import Noise
from reasoning import spans
from reasoning.certainty.trust import learn_trust
from reasoning.evidence.dempster import belief_in, combined
from reasoning.homes.features import Actions
from reasoning.homes.windows import Windows
from reasoning.language import concepts as c
from reasoning.language.parser import parse
from reasoning.language.theory import Feature
from reasoning.language.writer import theory_text
from reasoning.recognition.decoder import ActivityDecoding, Agacy, Decoder
from reasoning.recognition.rules import WindowDegrees

FRAME = frozenset("abc")
LOG = "time,sensor,value,certainty\n2024-03-01 07:00:00,bed,on,1\n2024-03-01 07:30:00,bed,off,1\n2024-03-01 08:00:10,fridge,on,0.5\n"
(NETWORK,) = re.findall(r"(?s)```lisp\n(.*?)```", (ROOT / "docs/evidence.md").read_text(encoding="utf-8"))


@given(
    st.lists(st.tuples(st.integers(0, 4000), st.floats(0, 1)), max_size=20),
    st.sampled_from([(120, 3), (600, 3), (900, 3), (120, 2)]),
)
def test_weights_are_eq_2_and_eq_3(actions, settings):
    (within, equation), actions = settings, sorted(actions)
    time, shares = np.array([t for t, _ in actions], np.int64) * spans.SECOND, np.array([share for _, share in actions])
    ends = np.arange(60, 4200, 60)

    def factor(delay):
        if equation == 2:
            return math.exp(-0.05 * delay)
        return math.exp(-0.05 * delay / 3600) if within > 600 else 1 / (0.05 * delay) if 0.05 * delay > 1 else 1

    expected = [
        min(1, sum(share * factor(end - t) for t, share in actions if 0 < end - t <= within) / 3) for end in ends
    ]
    found = Actions(Feature(c.Name("F"), within=within, full=3, equation=equation), time, time, shares)
    np.testing.assert_allclose(found.degrees(ends * spans.SECOND), expected, atol=1e-9)
    np.testing.assert_allclose(found.degrees(ends[30:] * spans.SECOND), expected[30:], atol=1e-9)


@given(st.lists(st.tuples(st.frozensets(st.sampled_from("abc"), min_size=1), st.floats(0, 0.9)), max_size=5))
def test_dempsters_rule_equals_the_sum_over_every_choice_of_focal_sets(supports):
    masses = {}
    for choice in product(*([(focus, mass), (FRAME, 1 - mass)] for focus, mass in supports)):
        focus = FRAME.intersection(*(each for each, _ in choice))
        masses[focus] = masses.get(focus, 0) + math.prod(mass for _, mass in choice)
    conflict, found = masses.get(frozenset(), 0), belief_in("a", combined(FRAME, supports))
    plausible = sum(mass for focus, mass in masses.items() if "a" in focus)
    expected = masses.get(frozenset("a"), 0) / (1 - conflict), plausible / (1 - conflict), conflict
    assert (found.belief, found.plausibility, found.conflict) == pytest.approx(expected, abs=2e-4)


def test_a_readings_certainty_reaches_belief_and_plausibility(workspace, write, run):
    workspace.ingest(write(LOG))
    name = model(workspace, NETWORK)
    assert parse(theory_text(parse(NETWORK))) == parse(NETWORK)
    result = workspace.explain("2024-03-01T08:00:05", model=name)[0].result
    # Cooking is 0.5 / 2, so the masses are 0.225 on the meals, 0.2 on Breakfast, and 0.3 on Idle.
    conflict = 0.3 * (1 - 0.775 * 0.8)
    assert (result.activity, result.belief.conflict) == ("Breakfast", pytest.approx(conflict))
    assert result.belief.belief == pytest.approx(0.7 * 0.2 / (1 - conflict), abs=1e-4)
    assert result.belief.plausibility == pytest.approx(0.7 / (1 - conflict), abs=1e-4)
    assert result.confidence == pytest.approx(0.7 / (0.7 + 2 * 0.7 * 0.8 + 0.775 * 0.8), abs=1e-3)


def test_total_conflict_recognises_nothing(workspace, write):
    workspace.ingest(write(LOG))
    name = model(workspace, "(supports (some hasActiveSensor *top*) (Sleeping))\n(supports *top* (Leaving))")
    assert rows(workspace.recognise(model=name, end="2024-03-01T07:40")) == [("01 07:30", "01 07:40", "Leaving")]
    assert workspace.explain("2024-03-01T07:10", model=name)[0].result.belief.conflict == 1


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("(supports *top* (Slepping) 0.5)", "Did you mean Sleeping"),
        ("(define-feature F (within 0))", "within must be from 1"),
        ("(define-feature F (near 3))", "write this as"),
    ],
)
def test_mistakes_in_a_network_name_their_line(workspace, write, rules, message):
    workspace.ingest(write(LOG))
    with pytest.raises(kb.InputError, match=f"rules.fdl:2.*{message}"):
        workspace.recognise(model=model(workspace, f"\n{rules}"))


@pytest.mark.parametrize(
    ("kind", "windows", "expected"),
    [
        ("plain", "AA.A..B", ["A0-2", "A3-4", "B6-7"]),
        ("conditions", "AA.A..B", ["A0-4"]),
        ("agacy", "AaA....B", ["A0-3", "B7-8"]),  # One uncertain window to two certain ones is tolerated.
        ("agacy", "aaA....B", ["B7-8"]),  # Two to one is not, and nothing is near to replace them.
        ("agacy", "a.aA..AA", ["A2-8"]),  # Here the next group is, and one window given up is beside the instance.
    ],
)
def test_decoders_by_hand(kind, windows, expected):
    """A letter is a window's best activity, in lower case where its confidence is 0.4."""
    shares = {".": [0.8, 0.1, 0.1], "A": [0.1, 0.8, 0.1], "a": [0.3, 0.4, 0.3], "B": [0.1, 0.1, 0.8]}
    degrees = 1 + np.log([shares[each] for each in windows], dtype=np.float32) / 10
    decoder = Decoder(kind=kind, agacy=Agacy(0.5, 1, 10, 10), activities={"B": ActivityDecoding(least_seconds=20)})
    cut = Windows.by_clock(0, len(windows) * 10 * spans.SECOND, 10 * spans.SECOND)
    found = decoder.decode(WindowDegrees(degrees, np.zeros(len(windows), bool)), cut, ["Idle", "A", "B"]).instances
    assert [f"{'.AB'[a]}{first}-{last}" for a, first, last in zip(*found[:3], strict=True)] == expected


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    kb.demo(folder := tmp_path_factory.mktemp("evidence"), days=8)
    return kb.Workspace(folder)


def test_trust_recovers_the_share_of_true_readings(simulated):
    (home,) = simulated.homes()
    noisy = Noise(1, "overlapping").added_to(home).stream
    assert len(noisy.time) == 2 * len(home.stream.time)
    trust = learn_trust([noisy], causal=False)
    assert trust.priors(np.array([0.2, 0.5, 0.8])).tolist() == pytest.approx([0, 0.5, 1], abs=0.1)
    assert ((trust.certainties(noisy) > 0) == np.isin(noisy.time, home.stream.time)).mean() > 0.97


def test_certainties_that_mean_nothing_are_left_as_they_are(simulated):
    stream = simulated.homes()[0].stream[:]
    object.__setattr__(stream, "certainty", np.random.default_rng(0).random(len(stream.time)))
    assert learn_trust([stream], causal=False) is None


def test_a_learned_model_keeps_its_trust_and_leaves_false_readings_out(simulated, workspace, tmp_path):
    (home,) = simulated.homes()
    Noise(1).added_to(home).readings.select("time", "certainty", sensor="source", value="word").write_csv(
        tmp_path / "noisy.csv"
    )
    workspace.ingest(tmp_path / "noisy.csv", simulated.root / "simulated-labels.csv")
    assert "(supports " in workspace.learn(method="evidence")[0].path.read_text()
    (recognition,) = workspace.recognise(method="evidence").recognitions
    assert recognition.home.stream.time.tolist() == home.stream.time.tolist()
    assert workspace.validate().conforms


def test_a_sweep_scores_and_plots_each_combination(simulated, monkeypatch, run):
    monkeypatch.chdir(simulated.root)
    found = run("evaluate", "--method", "evidence,svm", "--noise", "0,1/2", "--decoder", "agacy", "--json").json
    assert [(each["method"], each["noise"]) for each in found["sweep"]] == [
        ("evidence", 0),
        ("evidence", 0.5),
        ("svm", 0),
        ("svm", 0.5),
    ]
    assert min(each["macro_f1"] for each in found["sweep"]) > 0.6
    assert Path(found["plots"]).read_text().count("<polyline") == 4
    assert "--noise as 0.5" in run("evaluate", "--noise", "much").err
