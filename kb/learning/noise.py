"""A home with simulated false readings (Sfar et al., §6.1)."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from kb.data.home import Home
from perception.errors import InputError
from perception.logs.log import INSTANT
from reasoning.arrays import Ints
from reasoning.homes.event_state import State

# The ranges of the certainties of true readings, and of false ones.
CERTAINTIES = {"paper": ((0.8, 1.0), (0.0, 0.4)), "overlapping": ((0.4, 1.0), (0.0, 0.6))}


@dataclass(frozen=True)
class Noise:
    """`ratio` false readings for each true one: an on or off of any sensor, at any time with data."""

    ratio: float
    certainties: str = "paper"
    seed: int = 0

    def __post_init__(self) -> None:
        if not 0 <= self.ratio <= 10:
            raise InputError("the noise must be from 0 to 10 false readings for each true one.")
        if self.certainties not in CERTAINTIES:
            raise InputError(f"{self.certainties} is no kind of noise. Choose from {', '.join(CERTAINTIES)}.")

    def added_to(self, home: Home) -> Home:
        """The home with false readings among its true ones, and a random certainty for each of both."""
        if not self.ratio:
            return home
        stream = home.real.stream
        switchings = np.flatnonzero(stream.state <= State.ON)
        refusal = f"{home.name} has no sensor that turns on and off by the clock, so it takes no noise."
        home.axis.require_clock(refusal)
        if not len(switchings):
            raise InputError(refusal)

        random = np.random.default_rng(self.seed)
        count = round(self.ratio * len(switchings))
        recordings = np.array([(recording.start, recording.end) for recording in home.recordings])
        lengths = np.diff(recordings).ravel()
        false_spans = recordings[random.choice(len(recordings), count, p=lengths / lengths.sum())]
        # A false reading is a copy of a sensor's first switching, with another state and time.
        _, firsts = np.unique(stream.sensor[switchings], return_index=True)
        events = np.r_[np.arange(len(stream.time)), random.choice(switchings[firsts], count)]
        states = np.r_[stream.state, random.integers(2, size=count)]
        times = np.r_[stream.time, random.integers(*false_spans.T)]
        true_range, false_range = CERTAINTIES[self.certainties]
        certainties = np.r_[random.uniform(*true_range, len(stream.time)), random.uniform(*false_range, count)]

        rows = home.readings[stream.row[events]]
        is_switching = pl.Series(states <= State.ON)
        rows = rows.with_columns(
            time=pl.Series(times).cast(INSTANT),
            end=pl.lit(None, INSTANT),
            word=pl.when(is_switching).then(_state_words(home, rows["source"], states)).otherwise("word"),
            number=pl.when(~is_switching).then("number"),
            certainty=certainties,
        )
        return replace(home, readings=rows.sort("time", maintain_order=True))


def _state_words(home: Home, sources: pl.Series, states: Ints) -> pl.Series:
    """For each reading, a word by which its source says off or on. The plain words are preferred."""
    words = []  # Two for each source: off, then on.
    for source in home.sources:
        meanings = home.vocabulary.sensor(home.name, source).words
        for plain_word, is_on in (("off", False), ("on", True)):
            words.append(next((word for word in (plain_word, *meanings) if meanings.get(word) == is_on), None))
    source_numbers = sources.cast(pl.Enum(home.sources)).to_physical().to_numpy().astype(int)
    return pl.Series(words).gather(2 * source_numbers + states.clip(0, 1))
