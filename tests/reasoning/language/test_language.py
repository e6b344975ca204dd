from contextlib import suppress
from random import Random

import pytest
from helpers import generators
from hypothesis import given
from hypothesis import strategies as st

from perception.errors import InputError
from reasoning.language import concepts as c
from reasoning.language import fuzzy_set_parser, parser
from reasoning.language.english import english
from reasoning.language.parser import parse
from reasoning.language.theory import Definition, Refusal
from reasoning.language.writer import concept_text, theory_text


def concept(text):
    return parse(f"(define-concept X {text})").of(Definition)[0].concept


def test_a_mistake_gets_a_caret_and_a_suggestion():
    with pytest.raises(InputError) as raised:
        parse("% rules\n(define-concept A (smoe R B))", "my.fdl")
    assert str(raised.value) == (
        "my.fdl:2:20: smoe cannot start a concept. Did you mean some?\n"
        "  (define-concept A (smoe R B))\n"
        "                     ^"
    )


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("(sat?)\n(define-concept A (and B C)\n(sat?)", 2, "never closed"),
        ("(sat?))", 1, "closes nothing"),
        ("\n(instance a A 1.5)", 2, "not between 0 and 1"),
        ("(define-concept A (w-sum (0,5 B)))", 1, "decimal point"),
        ("(define-concept A (some R))", 1, "(some role C)"),
        ("(defin-concept A B)", 1, "Did you mean define-concept?"),
        ("My rules\n(sat?)", 1, "comment starts with %"),
        ("(define-fuzzy-concept A triangular(0, 1, 2))", 1, "triangular(low, high, a, b, c)"),
        ("(" * 100_000, 1, "nested more than 64"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_mistakes_name_their_line_and_remedy(text, line, words):
    with pytest.raises(InputError) as raised:
        parse(text)
    assert raised.value.place.line == line
    assert words in raised.value.message


def test_what_needs_a_solver_is_refused_by_name():
    with pytest.raises(Refusal, match=r":2:2: constraints needs a solver"):
        parse("(sat?)\n(constraints (x = 0.7))")


def test_keywords_ignore_case_and_names_do_not():
    assert (
        concept("(G-AND Cup (SOME uses cup))") == concept("(g-and Cup (some uses cup))") != concept("(g-and cup cup)")
    )


@pytest.mark.parametrize("seed", range(30))
def test_written_concepts_read_back_the_same(seed):
    leaves = [c.Name("A"), c.Name('an "odd" name %(x)'), c.Nominal("é 1"), c.Compare("=", c.Role("f"), "12"), c.TOP]
    roles = [(c.Role("R"), 0), (c.Role("S", inverse=True), 0)]
    made = generators.concept(Random(seed), 0, [leaves], [roles], depth=4)
    assert concept(concept_text(made)) == made


def test_real_files_survive_writing_and_reading(data):
    from kb.ontology.rule_files import read_rules

    files = [*data.glob("fuzzy-owl2/*.fdl"), *data.glob("cad120/rules/*")]
    assert len(files) > 10
    for theory in map(read_rules, files):
        assert parse(theory_text(theory)) == theory


WORDS = [
    *parser.USAGE,
    *fuzzy_set_parser.SHAPES,
    "and",
    "some",
    "w-sum",
    "owa",
    "q-owa",
    "=",
    "f/",
    "A",
    "0",
    "0.5",
    "1e999",
    "modified",
]
FORMS = st.recursive(
    st.sampled_from(WORDS), lambda inner: st.lists(inner, max_size=4).map(lambda items: f"({' '.join(items)})")
)


@given(st.sampled_from(sorted(parser.USAGE)), st.lists(FORMS, max_size=4), st.text('()[]{}"\\ a', max_size=3))
def test_any_text_is_a_theory_or_an_input_error(keyword, forms, junk):
    with suppress(InputError):
        theory = parse(f"({keyword} {' '.join(forms)}{junk})")
        assert isinstance(theory_text(theory), str)


def test_english():
    assert english(concept("(and BedOccupied (not (or TVIsOn M008_fired_just_now)))")) == (
        "bed occupied, and not (TV is on, or M008 fired just now)"
    )
    assert english(concept("(and (not a_door_sensor_fires_soon) (not Fridge_fired_today) (not Night))")) == (
        "no door sensor fires soon, and Fridge did not fire today, and not night"
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_rules_as_people_save_them(write, encoding):
    from kb.ontology.rule_files import read_rules

    text = "% Règles\r\n(Define-Concept\u00a0“Café crème”\t(AND „Thé vert“ B))\r\n(DEFINE-FUZZY-CONCEPT C MODIFIED(very, D))"
    plain = '(define-concept "Café crème" (and "Thé vert" B)) (define-fuzzy-concept C modified(very, D))'
    assert read_rules(write(text, "own.fdl", encoding)) == parse(plain)


def test_marks_left_by_joining_files_are_blank_and_curly_quotes_in_a_name_survive():
    assert parse("\ufeff(sat?)\n\ufeff(instance a\u200b A)") == parse("(sat?) (instance a A)")
    assert concept(concept_text(c.Name("“a”"))) == c.Name("“a”")


@pytest.mark.parametrize("text", ["(define-event A (and B (after 1,5 C)))", "(instance a A 0,5)"])
def test_a_decimal_comma_is_never_read_as_two_numbers(text):
    with pytest.raises(InputError, match="decimal point"):
        parse(text)


def test_a_fuzzy_number_that_overflows_is_refused():
    with pytest.raises(InputError, match=r":1:24: .* too large"):
        parse("(define-fuzzy-number N (f* 1e308 1e308))")
