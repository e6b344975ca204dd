"""What a model does to a home's readings before its recogniser sees them."""

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl

from kb.data.deduced import deduced
from kb.data.home import Home
from kb.models.model import Model, ModelSettings
from reasoning.certainty.trust import Trust
from reasoning.language.theory import Theory

if TYPE_CHECKING:
    from perception.motion.perceiver import Perceiver


class Stages(NamedTuple):
    """The steps before recognition: weighing readings by trust, perceiving sub-activities, deriving events."""

    trust: Trust | None
    perceiver: "Perceiver | None"
    rules: Theory  # Its event rules count.

    @classmethod
    def of(cls, model: Model) -> "Stages":
        return cls(model.description.trust, model.perceiver if model.perceives else None, model.rules)

    def applied_to(self, home: Home) -> Home:
        """The home as the recogniser is to see it."""
        if self.trust:
            home = _trusted(home, self.trust)
        if self.perceiver:
            from kb.data.perceived import perceived

            home = perceived(home, self.perceiver)
        return deduced(home, home.vocabulary.resolved(self.rules))


def _trusted(home: Home, trust: Trust) -> Home:
    """The home with each reading's certainty as the trust has it, and without those that it takes to be false."""
    certainty = home.readings["certainty"].to_numpy(writable=True)
    for recording in home.real.recordings:
        stream = recording.stream.reported
        # An interval's certainty is that of its start.
        rows, first = np.unique(stream.row, return_index=True)
        certainty[rows] = trust.certainties(stream)[first]
    believed = home.readings.with_columns(certainty=certainty).filter(pl.col("certainty") > 0)
    return replace(home, readings=believed, verdict=home.real.health)


def check_windows(description: ModelSettings, home: Home) -> None:
    """Raises `InputError` if the model's windows do not suit the home's time axis."""
    if description.windows == "time":
        home.axis.require_clock(
            f"the recordings of {home.name} count frames, so windows by time do not suit them. Make the "
            'workspace with --starter cad120, or set windows = "recording" in model.toml.'
        )
