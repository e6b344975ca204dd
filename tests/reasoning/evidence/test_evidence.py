import math
from itertools import product

import pytest
from helpers.homes import model, rows
from helpers.manual import blocks, follow
from hypothesis import given
from hypothesis import strategies as st

import kb
from reasoning.evidence.dempster import belief_in, combined
from reasoning.language.parser import parse
from reasoning.language.writer import theory_text

FRAME = frozenset("abc")
(LOG,) = blocks("docs/evidence.md", "csv")
(NETWORK,) = blocks("docs/evidence.md", "lisp")


@given(st.lists(st.tuples(st.frozensets(st.sampled_from("abc"), min_size=1), st.floats(0, 0.9)), max_size=5))
def test_dempsters_rule_equals_the_sum_over_every_choice_of_focal_sets(supports):
    masses = {}
    for choice in product(*([(focus, mass), (FRAME, 1 - mass)] for focus, mass in supports)):
        focus = FRAME.intersection(*(chosen for chosen, _ in choice))
        masses[focus] = masses.get(focus, 0) + math.prod(mass for _, mass in choice)
    conflict, result = masses.get(frozenset(), 0), belief_in("a", combined(FRAME, supports))
    plausible = sum(mass for focus, mass in masses.items() if "a" in focus)
    expected = masses.get(frozenset("a"), 0) / (1 - conflict), plausible / (1 - conflict), conflict
    assert (result.belief, result.plausibility, result.conflict) == pytest.approx(expected, abs=2e-4)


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


def test_the_manuals_example(workspace, monkeypatch, run):
    (workspace.root / "log.csv").write_text(LOG, encoding="utf-8")
    model(workspace, NETWORK, settings="", name="meals")
    follow(blocks("docs/evidence.md", "console")[0], run, monkeypatch)
