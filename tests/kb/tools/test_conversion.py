"""Rules converted to Fuzzy OWL 2 and back mean the same."""

from pathlib import Path
from random import Random

import numpy as np
import pytest
from helpers import generators
from helpers.homes import NIGHT
from helpers.structures import LEAVES, ROLES, random_structure
from helpers.structures import run as evaluate

import kb
from kb.ontology.loading import load
from reasoning.language import concepts as c
from reasoning.language.parser import parse
from reasoning.language.theory import Definition, Theory
from reasoning.language.writer import theory_text


@pytest.mark.parametrize("logic", ["zadeh", "lukasiewicz"])
@pytest.mark.parametrize("seed", range(6))
def test_conversion_both_ways_changes_no_degree(tmp_path, seed, logic):
    random = Random(seed)
    names = [c.Name(f"C{n}") for n in range(15)]
    made = [
        Definition(name, c.Not(generators.concept(random, 0, [LEAVES], [[(role, 0) for role in ROLES]])))
        for name in names
    ]
    graded = parse("(implies (or A B) C0 0.7) (g-implies A C1 0.4)")
    theory = generators.theory(logic) + Theory(tuple(made)) + graded
    structure = random_structure(random)
    (tmp_path / "a.fdl").write_text(theory_text(theory))
    back = kb.read_rules(kb.convert(kb.convert(tmp_path / "a.fdl", tmp_path / "b.owl"), tmp_path / "c.fdl"))
    np.testing.assert_allclose(evaluate(back, names, structure), evaluate(theory, names, structure), atol=1e-12)


def test_a_weight_edited_in_a_fuzzy_label_changes_the_timeline(workspace, write, run):
    workspace.ingest(write(NIGHT))
    assert "a model cannot hold both" in run("convert", "rules/home/everyday.fdl", "rules/home/everyday.owl").out
    assert run("diff", "rules/home/everyday.fdl", "rules/home/everyday.owl").out.startswith("No axiom or rule differs")
    assert "also defined in" in run("recognise").err
    Path("rules/home/everyday.fdl").unlink()
    file = Path("rules/home/everyday.owl")
    file.write_text(
        file.read_text(encoding="utf-8").replace('value="0.8" base="BedOccupied"', 'value="0.1" base="BedOccupied"'),
        encoding="utf-8",
    )
    assert workspace.explain("2024-03-02T01:00")[0].activity == "Idle"
    assert load(file).whole().documents[1].path.name == "home.owl"


def test_repeats_keep_their_greater_degree_and_queries_their_order(write, tmp_path):
    text = "(instance a A 0.8) (instance a A 0.5) (implies A B 0.4) (define-primitive-concept A B) (sat?) (min-instance? a B)"
    assert [query.answer for query in kb.ask(kb.convert(write(text, "a.fdl"), tmp_path / "a.owl"))] == [1, 0.8]
