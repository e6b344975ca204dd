"""Seeded random concepts."""

from reasoning.language import concepts as c
from reasoning.language.parser import parse

SETS = """
(define-fuzzy-concept Low left-shoulder(0, 24, 1, 12))
(define-fuzzy-concept Few trapezoidal(0, 24, 0.5, 1, 2, 6))
(define-fuzzy-concept High right-shoulder(0, 24, 1, 4))
(define-modifier very linear-modifier(3))
(define-modifier about triangular-modifier(0.1, 0.5, 0.9))
"""
KINDS = ("w-sum", "w-sum-zero", "w-max", "w-min", "owa", "choquet", "sugeno", "q-sugeno")


def theory(logic):
    return parse(f"(define-fuzzy-logic {logic})" + SETS)


def concept(random, sort, leaves, roles, depth=3):
    """A random concept of the sort.

    `leaves` gives each sort's simplest concepts, and `roles` its pairs of role and target sort.
    """

    def part(sort=sort):
        return concept(random, sort, leaves, roles, depth - 1)

    choice = random.randrange(12) if depth else 0
    if choice <= 1:
        return random.choice(leaves[sort])
    if choice == 2:
        return c.Not(part())
    if choice == 3:
        return c.Connective(
            random.choice(c.CONJUNCTIONS + c.DISJUNCTIONS), tuple(part() for _ in range(random.randint(2, 3)))
        )
    if choice == 4:
        return c.Connective(random.choice(c.IMPLICATIONS), (part(), part()))
    if choice == 5:
        weights = tuple(sorted(random.randint(0, 33) / 100 for _ in range(3)))
        return c.Aggregate(random.choice(KINDS), weights, (part(), part(), part()))
    if choice == 6:
        threshold = c.Threshold(random.choice([">=", "<="]), random.randint(1, 9) / 10, part())
        return random.choice([threshold, c.Modified(c.Name(random.choice(["very", "about"])), part())])
    role, target = random.choice(roles[sort])
    filler = part(target)
    counts = c.SigmaCount(role, filler, c.Name(random.choice(["Few", "High"]))), c.AtLeast(2, role, filler)
    return random.choice([c.Some(role, filler)] * 3 + [c.All(role, filler), *counts])
