"""Reads back what corrections have labelled."""

import numpy as np

from kb.data.residents import residents
from kb.support.times import micros
from reasoning import spans


def at(minute):
    """The time so many minutes into the day of `NIGHT`."""
    return f"2024-03-02T{minute // 60:02}:{minute % 60:02}"


def truth(workspace, minutes, actor=None):
    """What kb learn is told of each minute; None where it is told nothing."""
    (resident,) = residents(workspace.homes(), spans.ALWAYS, actor)
    numbers = resident.labels.at(np.array([micros(at(minute), "UTC") + 30 * spans.SECOND for minute in minutes]))
    return [resident.labels.names[number] if number >= 0 else None for number in numbers]
