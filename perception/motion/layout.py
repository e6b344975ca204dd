"""How the objects that a person handles lie relative to each other."""

import numpy as np

from perception.motion.log import kind_of
from perception.motion.tracks import Array, Track

CHANGE = 0.5  # Two objects count as a group only if their spread ends this far from where it began.
MOVED = 0.2  # Of the distance that the group's most travelled object covers.


def spread(track: Track) -> Array:
    """By frame, how far apart sideways the largest handled group of one kind lies: near 0 for a pile.

    The unit is the group's widest spread in the recording. NaN throughout without a group.
    """
    groups: dict[str, list[Array]] = {}
    for part, positions in track.objects.items():
        groups.setdefault(kind_of(part), []).append(positions)
    handled = max((_handled(np.stack(group)) for group in groups.values()), key=len, default=np.empty(0))
    if len(handled) < 2:
        return np.full(len(track.frames), np.nan)
    sideways = np.delete(handled, 1, axis=2)
    apart: Array = np.linalg.norm(sideways - np.median(sideways, axis=0), axis=2).mean(0)
    apart /= apart.max() or 1.0
    is_group = len(handled) > 2 or abs(apart[-1] - apart[0]) > CHANGE
    return apart if is_group else np.full(len(apart), np.nan)


def _handled(group: Array) -> Array:
    """The objects that move, and any that stays where they gather, as the bottom of a pile does."""
    travel = np.linalg.norm(np.ptp(group, axis=1), axis=1)
    moved = travel > MOVED * travel.max()
    if not moved.any():
        return group[:0]
    ends = group[:, [0, -1]]
    nearest = np.linalg.norm(ends[:, None] - ends[moved], axis=3).min((1, 2))
    handled: Array = group[moved | (nearest < 0.5 * travel.max())]
    return handled
