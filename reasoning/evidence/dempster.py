"""Dempster's rule on simple support functions."""

from collections import defaultdict
from collections.abc import Iterable

from reasoning.language.theory import Refusal
from reasoning.recognition.recogniser import Belief

MOST_FOCAL_SETS = 200_000
Hypotheses = frozenset[str]


def combined(frame: Hypotheses, supports: Iterable[tuple[Hypotheses, float]]) -> dict[Hypotheses, float]:
    """The mass of each focal set, by the conjunctive combination. The conflict stays on the empty set.

    Each support puts its mass on its set of hypotheses, and the rest on the whole `frame`.
    """
    masses = {frame: 1.0}
    for supported, support_mass in supports:
        if support_mass <= 0:
            continue
        next_masses: dict[Hypotheses, float] = defaultdict(float)
        for focal_set, mass in masses.items():
            next_masses[focal_set & supported] += mass * support_mass
            next_masses[focal_set] += mass * (1 - support_mass)
        masses = next_masses
        if len(masses) > MOST_FOCAL_SETS:
            raise Refusal(f"this evidence has over {MOST_FOCAL_SETS:,} focal sets. Use fewer sets of activities.")
    return masses


def belief_in(hypothesis: str, masses: dict[Hypotheses, float]) -> Belief:
    """The belief in one hypothesis, its plausibility and the conflict, from what `combined` gives."""
    agreed = sum(mass for focal_set, mass in masses.items() if focal_set)
    if agreed == 0:
        return Belief(belief=0.0, plausibility=1.0, conflict=1.0)
    belief = masses.get(frozenset([hypothesis]), 0) / agreed
    plausibility = sum(mass for focal_set, mass in masses.items() if hypothesis in focal_set) / agreed
    # Rounding must not turn strong conflict into total conflict. Adding 0.0 turns −0.0 into 0.0.
    conflict = min(round(1 - agreed, 4), 0.9999) + 0.0
    return Belief(round(belief, 4), round(plausibility, 4), conflict)
