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
WORDS = ("method", "classes", "needs", "kinds")
SOLID, FLAT = "3-D positions", "2-D positions"


class Perceiver:
    """Made by `fit` or `of`."""

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        self._arrays = dict(arrays)
        (self.method,), classes, needs, kinds = (map(str, arrays[name]) for name in WORDS)
        self.classes, self._needs = list(classes), set(needs)
        self._known = PartNames(_joints(self._needs), tuple(kinds))
        self._scorer = METHODS[self.method](self._known, self._arrays)

    @classmethod
    def fit(cls, examples: Sequence[tuple[Track, Array, Sequence[str]]], method: str = "best") -> Self:
        """Each example is a track, the first and last frame of its segments, and their labels."""
        if method not in METHODS:
            raise InputError(f"{method} is no method. Choose from {', '.join(METHODS)}.")
        examples = [example for example in examples if len(example[2])]
        if not 0 < (count := sum(len(labels) for _, _, labels in examples)) <= MAX_SEGMENTS:
            raise InputError(f"there are {count:,} labelled steps with tracks. Give from 1 to {MAX_SEGMENTS:,}.")
        classes = np.unique([label for _, _, labels in examples for label in labels])
        needs = set.intersection(*(_offers(track) for track, _, _ in examples))
        if not needs & {SOLID, FLAT}:
            raise InputError("some recordings are 2-D and others 3-D. Learn from one kind at a time.")
        if not set(_joints(needs)) - {"head", *HANDS}:
            needs -= {"head", *HANDS}  # Without a body there is no pose, and one hand may be out of view.
        kinds = sorted({kind_of(part) for track, _, _ in examples for part in track.objects})
        ordered = []
        for track, segments, labels in examples:
            rows = track.rows(segments)
            if len(rows) != len(labels):
                raise InputError(f"recording {track.recording} needs one label for each segment.")
            order = np.lexsort(rows.T[::-1])
            ordered.append(Example(track, rows[order], classes.searchsorted(labels)[order]))
        known = PartNames(_joints(needs), tuple(kinds))
        words = zip(WORDS, ([method], classes, sorted(needs), kinds), strict=True)
        learned = METHODS[method].fit(known, ordered, len(classes)) | segmenter.fit(known, ordered, len(classes))
        return cls({name: np.array(each, str) for name, each in words} | learned)

    def scores(self, track: Track, segments: Array) -> Array:
        """Segments × classes, from 0 to 1. The default method gives probabilities, in which neighbours have a say."""
        self._check(track)
        rows = track.rows(segments)
        scores, order = np.empty((len(rows), len(self.classes))), np.lexsort(rows.T[::-1])
        if len(rows):
            scores[order] = self._scorer.scores(track, rows[order])
        return scores

    def segments(self, track: Track) -> Array:
        """The first and last frame of each step in a stream, in order and without overlap."""
        self._check(track)
        return segmenter.cut(self._known, self._arrays, track)

    def arrays(self) -> dict[str, Array]:
        """All that was learned, as arrays of numbers or text."""
        return dict(self._arrays)

    @classmethod
    def of(cls, arrays: Mapping[str, Array]) -> Self:
        """The perceiver that gave these `arrays`. Raises ValueError if they do not fit together."""
        try:
            with np.errstate(all="raise", under="ignore"):
                made = cls(arrays)
                if not all(np.isfinite(each).all() for name, each in made._arrays.items() if name not in WORDS):
                    raise ValueError("a number is not finite")
                made._try()
        except (LookupError, TypeError, ValueError, ArithmeticError) as error:
            raise ValueError(f"the arrays are no motion model: {error}") from None
        return made

    def _try(self) -> None:
        """Arrays fit together if they can cut and score a track."""
        still, parts = np.zeros((2, 3 if SOLID in self._needs else 2)), ("head", *HANDS, *self._known.joints)
        seen = dict.fromkeys((*parts, ""), np.ones(2, bool))
        track = Track("", np.arange(2), dict.fromkeys(parts, still), {"": still}, {"": still[:, :2]}, seen)
        segmenter.cut(self._known, self._arrays, track)
        scores = self._scorer.scores(track, np.array([[0, 1], [1, 2]]))
        if scores.shape[1] != len(self.classes) or self._arrays["moves"].shape != (len(self.classes) + 1,) * 2:
            raise ValueError("the number of classes differs")

    def _check(self, track: Track) -> None:
        if missing := sorted(self._needs - _offers(track)):
            raise InputError(
                f"recording {track.recording} lacks what the model learned from: {', '.join(missing)}. "
                "Add that, or learn from recordings like this one."
            )


def _offers(track: Track) -> set[str]:
    has = {
        SOLID if track.dimensions == 3 else FLAT: True,
        "objects": bool(track.objects),
        "the sizes of objects": bool(track.sizes.keys() & track.objects.keys()),
    }
    return {*track.joints, *(name for name, given in has.items() if given)}


def _joints(needs: set[str]) -> tuple[str, ...]:
    return tuple(joint for joint in JOINTS if joint in needs)
