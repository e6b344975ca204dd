"""Learns steps from labelled tracks, finds them in a stream, and scores them."""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np

from perception.errors import InputError
from perception.motion import segmenter
from perception.motion.blend import Blend
from perception.motion.examples import Example
from perception.motion.features import PartNames
from perception.motion.log import JOINTS, kind_of
from perception.motion.paper import Paper
from perception.motion.scene import HANDS, objects_used
from perception.motion.tracks import Array, Track

__all__ = ["METHODS", "Perceiver", "objects_used"]

METHODS: dict[str, type[Blend] | type[Paper]] = {"best": Blend, "paper": Paper}
MAX_SEGMENTS = 8000  # Fitting holds a few square matrices of this size.
TEXT_ARRAYS = ("method", "classes", "needs", "kinds")
SOLID = "3-D positions"
FLAT = "2-D positions"


class Perceiver:
    """Finds steps in a track, and scores them. `fit` makes one from labelled tracks, and `of` from saved arrays.

    Args:
        arrays: What `arrays()` gave. `of` also checks them.

    >>> from perception import Perceiver, read_motion, tracks_of
    >>> rows = ["recording,frame,part,x,y"]
    >>> for frame in range(40):
    ...     height = min(frame, 40 - frame) / 10
    ...     rows += [f"a,{frame},head,0,3", f"a,{frame},right hand,1,{height}", f"a,{frame},cup,1,{height}"]
    >>> _ = Path("cup.csv").write_text("\\n".join(rows), "utf-8")
    >>> track = tracks_of(read_motion(Path("cup.csv")).tracks)["a"]
    >>> perceiver = Perceiver.fit([(track, [[0, 19], [20, 39]], ["lifting", "lowering"])])
    >>> perceiver.classes[perceiver.scores(track, [[22, 38]]).argmax()]
    'lowering'
    """

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        self._arrays = dict(arrays)
        (self.method,) = map(str, arrays["method"])
        self.classes = list(map(str, arrays["classes"]))
        self._needs = set(map(str, arrays["needs"]))
        self._known = PartNames(_joints(self._needs), tuple(map(str, arrays["kinds"])))
        self._scorer = METHODS[self.method](self._known, self._arrays)

    @classmethod
    def fit(cls, examples: Sequence[tuple[Track, Array, Sequence[str]]], method: str = "best") -> Self:
        """The perceiver that these examples teach.

        Args:
            examples: For each recording, its track, the first and last frame of its segments, and their labels.
            method: `best`, or `paper` for that of Díaz-Rodríguez et al.
        """
        if method not in METHODS:
            raise InputError(f"{method} is no method. Choose from {', '.join(METHODS)}.")
        examples = [(track, segments, labels) for track, segments, labels in examples if len(labels)]
        all_labels = [label for _, _, labels in examples for label in labels]
        if not 0 < len(all_labels) <= MAX_SEGMENTS:
            count = len(all_labels)
            raise InputError(f"there are {count:,} labelled steps with tracks. Give from 1 to {MAX_SEGMENTS:,}.")
        classes = np.unique(all_labels)
        tracks = [track for track, _, _ in examples]
        needs = _common_offers(tracks)
        kinds = sorted({kind_of(part) for track in tracks for part in track.objects})
        known = PartNames(_joints(needs), tuple(kinds))
        ordered = [_example(track, segments, classes.searchsorted(labels)) for track, segments, labels in examples]

        texts = {"method": [method], "classes": classes, "needs": sorted(needs), "kinds": kinds}
        arrays = {name: np.array(text, str) for name, text in texts.items()}
        arrays |= METHODS[method].fit(known, ordered, len(classes))
        arrays |= segmenter.fit(known, ordered, len(classes))
        return cls(arrays)

    def scores(self, track: Track, segments: Array) -> Array:
        """Segments × classes, from 0 to 1. The default method gives probabilities, in which neighbours have a say.

        Args:
            track: One recording, from `tracks_of`.
            segments: The first and last frame of each segment.
        """
        self._check_track(track)
        rows = track.rows(segments)
        order = _by_time(rows)
        scores = np.empty((len(rows), len(self.classes)))
        if len(rows):
            scores[order] = self._scorer.scores(track, rows[order])
        return scores

    def segments(self, track: Track) -> Array:
        """The first and last frame of each step in a stream, in order and without overlap.

        Args:
            track: One recording, from `tracks_of`.
        """
        self._check_track(track)
        return segmenter.cut(self._known, self._arrays, track)

    def arrays(self) -> dict[str, Array]:
        """All that was learned, as arrays of numbers or text."""
        return dict(self._arrays)

    @classmethod
    def of(cls, arrays: Mapping[str, Array]) -> Self:
        """The perceiver that was saved as these arrays. Raises ValueError if they do not fit together.

        Args:
            arrays: What `arrays()` gave.
        """
        try:
            with np.errstate(all="raise", under="ignore"):
                perceiver = cls(arrays)
                numbers = [array for name, array in perceiver._arrays.items() if name not in TEXT_ARRAYS]
                if not all(np.isfinite(array).all() for array in numbers):
                    raise ValueError("a number is not finite")
                perceiver._check_arrays()
        except (LookupError, TypeError, ValueError, ArithmeticError) as error:
            raise ValueError(f"the arrays are no motion model: {error}") from None
        return perceiver

    def _check_arrays(self) -> None:
        """Raises unless the arrays can cut and score a track of two still frames."""
        still = np.zeros((2, 3 if SOLID in self._needs else 2))
        parts = ("head", *HANDS, *self._known.joints)
        seen = dict.fromkeys((*parts, ""), np.ones(2, bool))
        track = Track("", np.arange(2), dict.fromkeys(parts, still), {"": still}, {"": still[:, :2]}, seen)
        segmenter.cut(self._known, self._arrays, track)
        scores = self._scorer.scores(track, np.array([[0, 1], [1, 2]]))
        states = len(self.classes) + 1  # With the pause.
        if scores.shape[1] != len(self.classes) or self._arrays["moves"].shape != (states, states):
            raise ValueError("the number of classes differs")

    def _check_track(self, track: Track) -> None:
        if missing := sorted(self._needs - _offers(track)):
            raise InputError(
                f"recording {track.recording} lacks what the model learned from: {', '.join(missing)}. "
                "Add that, or learn from recordings like this one."
            )


def _example(track: Track, segments: Array, labels: Array) -> Example:
    rows = track.rows(segments)
    if len(rows) != len(labels):
        raise InputError(f"recording {track.recording} needs one label for each segment.")
    order = _by_time(rows)
    return Example(track, rows[order], labels[order])


def _by_time(rows: Array) -> Array:
    """The order of segments by their start, and then their stop."""
    return np.lexsort((rows[:, 1], rows[:, 0]))


def _offers(track: Track) -> set[str]:
    """What the track has that a model may need, in the words of the error for its lack."""
    offers = {*track.joints, SOLID if track.dimensions == 3 else FLAT}
    if track.objects:
        offers.add("objects")
    if track.sizes.keys() & track.objects.keys():
        offers.add("the sizes of objects")
    return offers


def _common_offers(tracks: list[Track]) -> set[str]:
    """What all training tracks have, which the model will need of any other."""
    offers = set.intersection(*map(_offers, tracks))
    if not offers & {SOLID, FLAT}:
        raise InputError("some recordings are 2-D and others 3-D. Learn from one kind at a time.")
    if set(_joints(offers)) <= {"head", *HANDS}:
        offers -= {"head", *HANDS}  # Without a body there is no pose, and one hand may be out of view.
    return offers


def _joints(needs: set[str]) -> tuple[str, ...]:
    return tuple(joint for joint in JOINTS if joint in needs)
