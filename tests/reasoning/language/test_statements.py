"""Each kind of statement: what it reads as, and the error for a wrong one."""

import re

import pytest

from perception.errors import InputError
from reasoning.language.parser import parse
from reasoning.language.theory import subclasses
from reasoning.language.writer import theory_text


@pytest.mark.parametrize(
    "text",
    [
        "(define-event E (and A (after 2 B) (before 1 4 (stops C)) (not (within -1 4 (or A B)))))",
        "(define-feature F (fires A) (stops B) (within 3) (decay 0.1) (full 2) (equation 2))",
        "(define-subsequences A\n  (a, b, false, 1)\n  (c, true, 2)\n  (position P))",
        "(define-fuzzy-concept A modified(very, B))",
        "(supports A (B C) 0.5)",
        "(inverse-functional R)",
        "(range f *integer* 0 9)",
        "(related a b R 0.5)",
    ],
)
def test_a_statement_is_written_as_it_was_read(text):
    assert theory_text(parse(text)) == f"{text}\n"


def test_arithmetic_on_fuzzy_numbers():
    theory = parse("(define-fuzzy-number A (1, 2, 4)) (define-fuzzy-number B (f- (f* A 3) A))")
    # (3, 6, 12) − (1, 2, 4) runs from 3 − 4, through 6 − 2, to 12 − 1.
    assert theory.fuzzy_sets["B"].numbers[2:] == (-1, 4, 11)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("(define-fuzzy-number N (f/ 1 (-1, 0, 1)))", "may be zero"),
        ("(define-fuzzy-number N (1, 2))", "write a fuzzy number as (a, b, c)"),
        ("(define-fuzzy-concept A round(0, 1))", "round is no shape"),
        ("(define-concept A ([> 0.5] B))", "write a threshold as"),
        ("(define-feature F (within 1) (within 2))", "write this as (define-feature"),
        ("(define-feature F (within 0))", "within must be from 1 to 86400"),
        ("(define-event E (and A (after 5 1 B)))", "the lesser first"),
        ("(define-event E (and A (within 5 B)))", "expected a condition"),
        ("(define-subsequences A (a, true, 1))", "not optional"),
    ],
)
def test_a_wrong_statement_gets_its_remedy(text, words):
    with pytest.raises(InputError, match=re.escape(words)):
        parse(text)


def test_subclasses_are_followed_through_conjunctions_and_cycles():
    theory = parse("(implies B A) (implies C (and B X)) (implies A C) (implies D (or A X)) (implies (not E) A)")
    assert subclasses(theory, "A") == {"A", "B", "C"}
