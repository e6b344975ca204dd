"""Event and action rules, from readings to explanations."""

import pytest

import kb
from kb.data.deduced import deduced
from perception.errors import InputError
from reasoning.language.parser import parse
from reasoning.spans import SECOND

START = 1_700_000_040


def workspace_with(folder, rows, starter="home"):
    workspace = kb.Workspace.create(folder / "w", starter=starter, zone="UTC")
    lines = [f"{START + time},{sensor},{value},{certainty}\n" for time, sensor, value, certainty in rows]
    (folder / "log.csv").write_text("time,sensor,value,certainty\n" + "".join(lines))
    workspace.ingest(folder / "log.csv")
    return workspace


def derived(home, text):
    found = deduced(home, home.vocabulary.resolved(parse(text, "rules.fdl"))).deduced
    rows = zip(found.rule, found.time, found.certainty, strict=True)
    return sorted((found.rules[rule].name.name, time / SECOND - START, round(sure, 6)) for rule, time, sure in rows)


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
