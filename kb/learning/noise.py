"""A home with simulated false readings (Sfar et al., §6.1)."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from kb.data.home import Home
from perception.errors import InputError
from perception.logs.log import INSTANT
from reasoning.homes.stream import State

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
        if not self.ratio:
            return home
        random, (true, false), stream = (
            np.random.default_rng(self.seed),
            CERTAINTIES[self.certainties],
            home.real.stream,
        )
        switches = np.flatnonzero(stream.state <= State.ON)
        sensors, count = (
            switches[np.unique(stream.sensor[switches], return_index=True)[1]],
            round(self.ratio * len(switches)),
        )
        if home.slots or not len(sensors):
            raise InputError(f"{home.name} has no sensor that turns on and off by the clock, so it takes no noise.")
        bounds = np.array([(each.start, each.end) for each in home.recordings])
        own = bounds[random.choice(len(bounds), count, p=np.diff(bounds).ravel() / np.diff(bounds).sum())]
        events = np.r_[np.arange(len(stream.time)), random.choice(sensors, count)]
        state = np.r_[stream.state, random.integers(2, size=count)]
        words = {True: "on", False: "off"}
        said = [
            next((word for word in (words[on], *sensor.words) if sensor.words.get(word) == on), None)
            for source in home.sources
            for sensor in [home.vocabulary.sensor(home.name, source)]
            for on in (False, True)
        ]
        rows = home.readings[stream.row[events]]
        word = pl.Series(said).gather(
            2 * rows["source"].cast(pl.Enum(home.sources)).to_physical().to_numpy().astype(int) + state.clip(0, 1)
        )
        switched = pl.Series(state <= State.ON)
        rows = rows.with_columns(
            time=pl.Series(np.r_[stream.time, random.integers(*own.T)]).cast(INSTANT),
            end=pl.lit(None, INSTANT),
            word=pl.when(switched).then(word).otherwise("word"),
            number=pl.when(~switched).then("number"),
            certainty=np.r_[random.uniform(*true, len(stream.time)), random.uniform(*false, count)],
        )
        return replace(home, readings=rows.sort("time", maintain_order=True))
