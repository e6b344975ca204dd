"""Dempster's rule on simple support functions."""

from collections import defaultdict
from collections.abc import Iterable

from reasoning.language.theory import Refusal
from reasoning.recognition.rules import Belief

MOST_FOCAL_SETS = 200_000
Hypotheses = frozenset[str]


def combined(frame: Hypotheses, supports: Iterable[tuple[Hypotheses, float]]) -> dict[Hypotheses, float]:
    """The conjunctive combination, in which the conflict stays on the empty set."""
    masses = {frame: 1.0}
    for focus, mass in (each for each in supports if each[1] > 0):
        following: dict[Hypotheses, float] = defaultdict(float)
        for known, share in masses.items():
            following[known & focus] += share * mass
            following[known] += share * (1 - mass)
        if len(masses := following) > MOST_FOCAL_SETS:
            raise Refusal(f"this evidence has over {MOST_FOCAL_SETS:,} focal sets. Use fewer sets of activities.")
    return masses


def belief_in(hypothesis: str, masses: dict[Hypotheses, float]) -> Belief:
    agreed = sum(mass for focus, mass in masses.items() if focus)
    if agreed == 0:
        return Belief(0.0, 1.0, 1.0)
    plausibility = sum(mass for focus, mass in masses.items() if hypothesis in focus) / agreed
    # Rounding must not turn strong conflict into total conflict.
    conflict = min(round(1 - agreed, 4), 0.9999)
    return Belief(round(masses.get(frozenset([hypothesis]), 0) / agreed, 4), round(plausibility, 4), conflict + 0.0)
