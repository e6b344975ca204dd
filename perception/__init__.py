"""Files in, typed tables out. Knows no OWL."""

from typing import TYPE_CHECKING

from perception.lazy import lazily

if TYPE_CHECKING:
    from perception.dtw import Templates
    from perception.errors import InputError
    from perception.logs.formats import read_log
    from perception.logs.log import Options
    from perception.motion.formats import read_motion
    from perception.motion.perceiver import Perceiver, objects_used
    from perception.motion.tracks import tracks_of

__all__ = ["InputError", "Options", "Perceiver", "Templates", "objects_used", "read_log", "read_motion", "tracks_of"]
__getattr__ = lazily(
    InputError="perception.errors",
    Options="perception.logs.log",
    Perceiver="perception.motion.perceiver",
    Templates="perception.dtw",
    objects_used="perception.motion.perceiver",
    read_log="perception.logs.formats",
    read_motion="perception.motion.formats",
    tracks_of="perception.motion.tracks",
)
