"""Random interpretations, and running concepts on them."""

from reasoning.engine.closed_world import rules_of
from reasoning.engine.compiler import compile_concepts
from reasoning.engine.interpretation import Signature
from reasoning.engine.structure import THING, Structure
from reasoning.language import concepts as c
from reasoning.language.theory import Theory

ROLES = [c.Role(name, inverse) for name in "RS" for inverse in (False, True)]
SIGNATURE = Signature({THING: {"A", "B"}}, {(THING, role): THING for role in ROLES}, {THING: {"f"}}, named={THING})
LEAVES = [c.Name("A"), c.Name("B"), c.TOP, c.BOTTOM, c.Nominal("i1"), c.Self(ROLES[0])]


def random_structure(random, size=6):
    """Individuals i0, i1, … with random degrees in A and B, edges of R and S, and values of f."""
    structure = Structure(Theory())
    for x in range(size):
        structure.add(f"i{x}")
        for name in "AB":
            structure.assign(name, x, random.choice([0, 1, random.randint(1, 9) / 10]))
        if random.random() < 0.7:
            structure.values["f"][x] = random.randint(0, 13)
    for _ in range(3 * size):
        structure.relate(
            random.choice(ROLES), random.randrange(size), random.randrange(size), random.randint(1, 10) / 10
        )
    return structure


def run(theory, concepts, structure):
    """A concepts × individuals matrix of degrees, under the theory's rules."""
    program = compile_concepts([(THING, concept) for concept in concepts], rules_of(theory), theory, SIGNATURE)
    return program.run(structure.interpretation(program))
