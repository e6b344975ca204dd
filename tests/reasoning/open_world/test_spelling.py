"""Misspelt names in `kb ask`."""

import pytest

import kb

KITCHEN = """(define-fuzzy-logic zadeh)
(define-fuzzy-concept Warm right-shoulder(0, 100, 20, 60)) (range temperature *real* 0 100)
(define-concept Drinking (some uses (and Kitchenware (some temperature Warm))))
(instance cup Kitchenware 0.8)
(instance cup (= temperature 50))
(related anna cup uses 0.9)
(min-instance? anna Drinking)
(min-instance? cup (and Kitchenware (some temperature Warm)))
(min-related? anna cup uses)
"""


@pytest.mark.parametrize(
    ("line", "right", "wrong"),
    [
        (7, "Drinking", "Drinkng"), (7, "Drinking", "drinking"), (7, "anna", "ana"), (8, "cup", "cpu"),
        (8, "temperature", "temprature"), (8, "Warm", "Wram"), (9, "uses", "use"), (9, "cup", "cups"),
        (3, "uses", "usse"), (3, "Warm", "warm"), (4, "Kitchenware", "Kitchenwear"), (4, "cup", "cupp"),
        (5, "temperature", "temperatur"), (6, "uses", "use"),
    ],
)  # fmt: skip
def test_a_misspelt_term_is_named_with_its_line(write, line, right, wrong):
    assert [query.answer for query in kb.ask(write(KITCHEN, "right.fdl"))] == [0.75, 0.75, 0.9]
    lines = KITCHEN.split("\n")
    lines[line - 1] = lines[line - 1].replace(right, wrong)
    with pytest.raises(kb.InputError, match=rf"wrong.fdl:{line}\b.* {wrong}\b.* Did you mean {right}\?"):
        kb.ask(write("\n".join(lines), "wrong.fdl"))


def test_a_query_with_its_names_swapped_is_refused(write):
    with pytest.raises(kb.InputError, match="Kitchenware is a concept, but stands here as an individual"):
        kb.ask(write(KITCHEN + "(min-instance? Kitchenware cup)", "a.fdl"))


@pytest.mark.parametrize(
    "text",
    [
        "(instance maria Tall 0.9) (instance mario Tall 0.3) (min-instance? mario Tall)",
        "(instance room1 Lit) (instance room2 Warm 0.3) (min-instance? room2 (g-or Lit Warm))",
        "(instance b ZoneA) (instance a ZoneB 0.3) (implies ZoneB Busy) (min-instance? a Busy)",
        "(instance a Cup 0.3) (instance a *top*) (instance b Cups) (min-instance? a Cup)",
        "(instance a Cup 0.3) (define-primitive-concept Cups *top*) (min-instance? a (or Cup Cups))",
    ],
)
def test_names_that_are_alike_on_purpose_are_answered(write, text):
    assert kb.ask(write(text, "a.fdl"))[0].answer == 0.3


def test_a_name_like_no_other_is_noted(write, run):
    outcome = run("ask", write(KITCHEN + "(min-instance? cup Fragile)", "a.fdl"), "--json")
    assert (outcome.code, outcome.json[-1]["answer"]) == (0, 0)
    assert "nothing is stated about Fragile" in outcome.err


def test_of_several_likely_typos_the_one_that_changes_an_answer_is_named(write):
    harmless = "(instance sofa Furniture) (instance bed Furniture) (instance desk Furnitur 0.5)"
    with pytest.raises(kb.InputError, match="Kitchenwear is used nowhere else"):
        kb.ask(write(KITCHEN.replace("cup Kitchenware 0.8", "cup Kitchenwear 0.8") + harmless, "a.fdl"))
