"""Open-world answers, against hand calculations and the suite of another reasoner."""

import csv
from contextlib import suppress

import pytest

import kb
from reasoning.language.parser import parse
from reasoning.language.theory import Refusal
from reasoning.open_world.queries import answer_queries

ZADEH = "(define-fuzzy-logic zadeh)"


def answer(text):
    return answer_queries(parse(text))[0].answer


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(instance a A 0.3) (min-instance? a (not A))", 0),
        ("(instance a A 0.3) (max-instance? a (not A))", 0.7),
        ("(related a b R) (instance b C) (min-instance? a (all R C))", 0),
        ("(functional R) (related a b R) (instance b C 0.6) (min-instance? a (all R C))", 0.6),
        ("(instance a A) (instance a B 0.5) (min-instance? a (choquet (1 0.4) (A B)))", 0.7),
        (
            "(instance a (= f 3)) (define-concept A (0.5 (>= f 2))) (min-instance? a (choquet (0.4 1) (A (<= f 5))))",
            0.7,
        ),
        ("(instance a (= f 3)) (min-instance? a (kd-implies (>= f 4) *bottom*))", 1),
        ("(instance a C 0.8) (min-instance? a (g-or A (g-and B C)))", 0),
        ("(instance a A 0.8) (min-instance? a (w-sum (.5 (g-or A B)) (.5 C)))", 0.4),
        ("(instance a A 0.9) (min-instance? a (0.5 A))", 0.45),
        ("(related a b R 0.6) (related a b R 0.8) (min-related? a b R)", 0.8),
        ("(crisp-role R) (related a b R 0.3) (min-related? a b R)", 1),
        ("(instance a A) (instance a B) (min-instance? a (w-sum (.33 A) (.56 B) (.11 A)))", 1),
        ("(instance a B 0.8) (implies (w-sum (.5 A) (.5 B)) A) (min-instance? a A)", 0.8),
        ("(disjoint A B) (instance a A 0.3) (instance a B 0.3) (sat?)", "inconsistent"),
        ("(range f *real* 0 10) (instance a (= f 11)) (sat?)", "inconsistent"),
        (
            "(define-fuzzy-concept L linear(0, 100, 50, .2)) (instance a (= f 30) 0.4) (min-instance? a (some f L))",
            0.12,
        ),
        (ZADEH + "(instance a (l-implies A B) 0.6) (instance a A 0.8) (min-instance? a B)", 0.4),
        (ZADEH + "(implies A (some R B)) (range R C) (instance a A 0.8) (min-instance? a (some R (and B C)))", 0.8),
    ],
)
def test_answers_follow_the_documented_semantics(text, expected):
    assert answer(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "(define-concept A (and B C)) (instance a A 0.8) (min-instance? a (w-sum (.5 B) (.5 C)))",
        "(implies A (or B C)) (implies B D) (implies C D) (instance a A 0.8) (min-instance? a D)",
        "(define-concept W (w-sum (.5 A) (.5 B))) (instance a W 0.8) (min-instance? a A)",
        ZADEH + "(min-instance? a (or A (not A)))",
        "(instance a B 0.6) (min-instance? a ([<= 0.7] B))",
        "(define-fuzzy-concept H right-shoulder(0, 99, 20, 60)) (instance a (>= f 30)) (min-instance? a (some f H))",
    ],
)
def test_where_bottom_up_would_be_wrong_it_refuses(text):
    with pytest.raises(Refusal, match="<text>:1"):
        answer(text)


def test_the_peers_suite(data):
    with (data / "fuzzydl-suite/expected.tsv").open() as table:
        rows = {row["file"]: row for row in csv.DictReader(table, delimiter="\t")}
    rows["aggregation2.txt"]["expected"] = "0"  # The file bounds D only from above.
    rows["hasValue2.txt"]["expected"] = "0.2"  # The peer cannot parse it; 1 − 0.8 by hand.
    answered = {}
    for file in rows:
        with suppress(Refusal):
            answered[file] = kb.ask(data / "fuzzydl-suite" / file)[0].answer
    expected = {file: rows[file]["expected"] for file in answered}
    assert answered == {
        file: e if e == "inconsistent" else pytest.approx(float(e), abs=1e-4) for file, e in expected.items()
    }
    assert {file for file, row in rows.items() if row["fragment"].startswith("horn")} <= answered.keys()
    assert len(answered) >= 60


def test_the_cad120_rules_with_an_abox(data, write, run):
    abox = """
        (instance Natalia User) (instance Natalia Rule1) (instance Natalia Rule6)
        (related Natalia s1 performsSubActivity 0.8) (instance s1 reaching 0.9) (related s1 o1 usesObject)
        (related Natalia s2 performsSubActivity) (instance s2 pouring 0.5) (related s2 o2 usesObject 0.6)
        (instance o1 milk) (instance o2 box)
        (min-instance? Natalia (some performsActivity cereal))
        (min-instance? Natalia (some performsActivity stacking))"""
    outcome = run("ask", write((data / "cad120/rules/repaired.fdl").read_text() + abox, "window.fdl"), "--json")
    assert outcome.json == [
        {
            "query": "(min-instance? Natalia (some performsActivity cereal))",
            "answer": pytest.approx(0.17 * 0.8 + 0.16 * 0.5),
        },
        {"query": "(min-instance? Natalia (some performsActivity stacking))", "answer": 0},
    ]


def test_exit_codes(write, run):
    assert run("ask", write("(instance a *bottom*) (sat?)", "a.fdl"))[:2] == (1, "(sat?)  inconsistent\n")
    assert run("ask", write("(instance a (or A B)) (sat?)", "a.fdl")).code == 2


MAMDANI = """
(define-fuzzy-logic zadeh) (range level *real* 0 10) (range fan *real* 0 100) (instance room (= level 4))
(define-fuzzy-concept Low left-shoulder(0, 10, 0, 10)) (define-fuzzy-concept High right-shoulder(0, 10, 0, 10))
(define-fuzzy-concept Slow triangular(0, 100, 0, 21, 70)) (define-fuzzy-concept Fast triangular(0, 100, 30, 80, 100))
(define-concept Rules (or (and (some level Low) (some fan Slow)) (and (some level High) (some fan Fast))))
(define-concept Both (and (some fan Slow) (some fan Fast)))
"""


def test_defuzzification_by_hand():
    # The first rule wins at 0.6, where Slow runs from 0.6 × 21 to 70 − 0.6 × 49.
    assert [answer(MAMDANI + f"(defuzzify-{kind}? Rules room fan)") for kind in ("som", "mom", "lom")] == [
        12.6,
        26.6,
        40.6,
    ]
    assert answer(MAMDANI + "(defuzzify-mom? Both room fan)") == pytest.approx((70 * 50 + 30 * 49) / 99, abs=1e-5)
    with pytest.raises(Refusal, match="not settled by known values"):
        answer(MAMDANI + "(defuzzify-mom? Rules elsewhere fan)")


def test_defuzzification_of_an_integer_a_known_value_and_a_feature_without_a_range():
    whole_numbers = MAMDANI.replace("fan *real*", "fan *integer*")
    assert answer(whole_numbers + "(defuzzify-som? Rules room fan)") == 13
    assert answer(MAMDANI + "(defuzzify-mom? Rules room level)") == 4
    with pytest.raises(Refusal, match="no range to search"):
        answer(MAMDANI + "(defuzzify-mom? Rules room noise)")


def test_all_instances_gives_an_answer_for_each_individual():
    answers = answer_queries(parse("(instance a A 0.3) (instance b B) (all-instances? A)"))
    assert answers == [("(min-instance? a A)", 0.3), ("(min-instance? b A)", 0)]
