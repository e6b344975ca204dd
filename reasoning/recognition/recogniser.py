"""What every recogniser does: it gives each activity a degree in each window, and can say by which terms."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from reasoning import spans
from reasoning.arrays import Floats, Singles
from reasoning.engine.compiler import Rules
from reasoning.engine.program import Program
from reasoning.homes.domain import Domain
from reasoning.homes.stream import Stream
from reasoning.homes.windows import Recording, Windows
from reasoning.language import concepts as c

SCALE = 20.0


def as_degrees(scores: Floats, scale: float = SCALE) -> Floats:
    """Degrees from an activities × windows matrix of scores: 1 + log(share) / scale, for the shares of their softmax.

    The decoder's softmax of scale × degree then gives the same shares back.
    """
    scores = scores - scores.max(axis=0)
    log_shares = scores - np.log(np.exp(scores).sum(axis=0))
    degrees: Floats = (1 + log_shares / scale).clip(0, 1)
    return degrees


class WindowDegrees(NamedTuple):
    """What a recogniser makes of windows."""

    degrees: Singles  # Windows × activities.
    blind: NDArray[np.bool_]  # For each window, whether it has no data to judge by.


class Term(NamedTuple):
    """One weighted part of an activity's rule."""

    weight: float
    concept: c.Concept

    @property
    def literals(self) -> tuple[c.Concept, ...]:
        """The operands of a conjunction, or else the concept alone."""
        if isinstance(self.concept, c.Connective) and self.concept.kind in c.CONJUNCTIONS:
            return self.concept.operands
        return (self.concept,)


class Rule(NamedTuple):
    """How an activity's degree comes from its weighted terms."""

    kind: Literal["the sum of", "the best of", "led by", "supported by"]
    terms: list[Term]


class FilterStage(NamedTuple):
    """What one filter made of the candidates. `ratios` and `kept` are windows × `columns`."""

    name: str
    columns: list[int]  # The activities that are filtered, as indices into the recogniser's.
    ratios: Floats
    kept: NDArray[np.bool_]


@dataclass(frozen=True)
class Belief:
    """An activity's bounds by Dempster's rule. At a conflict of 1 the rule is undefined, and they are 0 and 1."""

    belief: float
    plausibility: float
    conflict: float


class Recogniser(ABC):
    """Runs a program on windows, and makes the degrees of activities from its outputs. The first activity is Idle."""

    domain: Domain
    rules: Rules
    activities: list[str]
    program: Program
    is_rule_based = False  # Whether its degrees come from fuzzy rules, with no arithmetic outside the program.

    @property
    def programs(self) -> list[Program]:
        """All the programs that it runs on windows."""
        return [self.program]

    def combined(self, outputs: Floats) -> Floats:
        """The activities × windows matrix of degrees, from the program's outputs × windows."""
        return outputs

    @abstractmethod
    def rule(self, activity: str, outputs: Floats | None = None) -> Rule:
        """The activity's terms: in general, or in a window in which the program gave these outputs."""

    def term_count(self) -> int:
        """How many terms the model has over all activities, not counting constants."""
        terms = (term for activity in self.activities for term in self.rule(activity).terms)
        return sum(not isinstance(term.concept, c.Constant) for term in terms)

    def fitted_arrays(self) -> dict[str, Any]:
        """The arrays, by name, that must be saved beside the rule files to load the model again."""
        return {}

    def filter_stages(self, recording: Recording, windows: Windows) -> list[FilterStage]:
        """What each of its filters made of the windows, in the order in which they run. Most recognisers have none."""
        return []

    def outputs(self, recording: Recording, windows: Windows, window: int) -> Floats:
        """What the program gives in one window."""
        from reasoning.homes.interpreter import WindowInterpreter

        interpreter = WindowInterpreter(self.program, self.domain, recording.stream, windows, recording.zone)
        (block,) = interpreter.blocks(window, window + 1)
        return self.program.run(block.interpretation)[:, 0]

    def belief(self, activity: str, recording: Recording, windows: Windows, window: int) -> Belief | None:
        """The activity's belief and plausibility in one window; None unless the recogniser combines evidence."""
        return None

    def window_degrees(self, recording: Recording, windows: Windows) -> WindowDegrees:
        """Each activity's degree in each window, and the windows without data.

        An unavailable sensor is no evidence either way. So a degree is the lesser of two: with such sensors silent,
        and with them firing. A window that then looks idle, but did not in both cases, has no data.
        """
        from reasoning.homes.interpreter import WindowInterpreter

        def degrees_from(stream: Stream) -> Singles:
            interpreter = WindowInterpreter(self.program, self.domain, stream, windows, recording.zone)
            return interpreter.degrees(self.combined, len(self.activities))

        degrees = degrees_from(recording.stream)
        suspected = recording.stream.suspected(recording.end)
        if suspected is None:
            return WindowDegrees(degrees, np.zeros(len(windows), bool))
        if_firing = degrees_from(suspected)
        busy_in_either = (degrees.argmax(axis=1) > 0) | (if_firing.argmax(axis=1) > 0)
        np.minimum(degrees, if_firing, out=degrees)
        outages = spans.united(recording.stream.outages(recording.end)[:, :2])
        blind = busy_in_either & (degrees.argmax(axis=1) == 0) & spans.contain(outages, windows.middle)
        degrees[blind, 0] = 1  # Or a tie would carry the activity before the outage through it.
        return WindowDegrees(degrees, blind)
