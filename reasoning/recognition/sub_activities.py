"""Rules about the sub-activities that a user performs and the objects used, as Díaz Rodríguez et al. write them."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from perception.errors import InputError, suggestion
from reasoning.arrays import Floats
from reasoning.engine.closed_world import rules_of
from reasoning.engine.compiler import compile_concepts
from reasoning.engine.interpretation import Column, Edges, Interpretation, Signature
from reasoning.language.concepts import Name, Role
from reasoning.language.theory import Theory, subclasses

USER, STEP, OBJECT = "User", "SubActivity", "Object"
PERFORMS, USES = (USER, Role("performsSubActivity")), (STEP, Role("usesObject"))
BLOCK = 512  # Windows.


class SubActivity(NamedTuple):
    """One step: its degree in each kind of sub-activity, how surely it used each object, and its certainty."""

    kinds: Mapping[str, float]
    objects: Mapping[str, float]
    certainty: float = 1.0


class Batch(NamedTuple):
    """Many windows in arrays. Steps are numbered in the order of their windows."""

    performs: Edges  # From windows to their steps.
    kinds: Floats  # `SubActivityRules.kinds` × steps.
    uses: Edges  # From steps to `SubActivityRules.objects`.


class SubActivityRules:
    """Each window is a user. `activities`, `kinds` and `objects` are the theory's subclasses of each sort."""

    def __init__(self, theory: Theory) -> None:
        rules = rules_of(theory)
        self.kinds, self.objects, activities = (
            sorted(subclasses(theory, root) - {root}) for root in (STEP, OBJECT, "Activity")
        )
        self.activities = [name for name in activities if rules.get(name)]
        signature = Signature(
            concepts={STEP: set(self.kinds), OBJECT: set(self.objects)},
            roles={PERFORMS: STEP, USES: OBJECT},
            universal={sort: {sort} for sort in (USER, STEP, OBJECT)},
        )
        self.program = compile_concepts([(USER, Name(name)) for name in self.activities], rules, theory, signature)
        self._kind, self._object = ({name: i for i, name in enumerate(names)} for names in (self.kinds, self.objects))
        self._kind_columns = [Column(STEP, "concept", name) for name in self.kinds]
        self._object_columns = {
            Column(OBJECT, "concept", name): row
            for name, row in zip(self.objects, np.eye(len(self.objects)), strict=True)
        }

    def degrees(self, steps: Sequence[SubActivity]) -> dict[str, float]:
        """Each activity's degree in one window."""
        return dict(zip(self.activities, self._run(self.batch([steps]))[:, 0].tolist(), strict=True))

    def batch(self, windows: Sequence[Sequence[SubActivity]]) -> Batch:
        steps = [step for window in windows for step in window]
        kinds = np.zeros((len(self.kinds), len(steps)))
        try:
            for index, step in enumerate(steps):
                for name, degree in step.kinds.items():
                    kinds[self._kind[name], index] = degree
            used = [self._object[name] for step in steps for name in step.objects]
        except KeyError as error:
            hint = suggestion(error.args[0], self.kinds + self.objects)
            raise InputError(f"{error.args[0]} is no sub-activity or object of these rules.{hint}") from None
        certainties = np.array([step.certainty for step in steps], np.float64)
        performs = Edges(np.array([0, *accumulate(map(len, windows))]), np.arange(len(steps)), certainties)
        sureness = np.array([degree for step in steps for degree in step.objects.values()], np.float64)
        uses = Edges(
            np.array([0, *accumulate(len(step.objects) for step in steps)]), np.array(used, np.int64), sureness
        )
        return Batch(performs, kinds, uses)

    def bulk(self, batch: Batch) -> Floats:
        """A windows × activities matrix."""
        performs, kinds, uses = batch
        degrees = np.empty((len(performs.offsets) - 1, len(self.activities)))
        for start in range(0, len(degrees), BLOCK):
            own = _rows(performs, start, start + BLOCK)
            first, last = performs.offsets[start], performs.offsets[start] + len(own.targets)
            block = Batch(own._replace(targets=own.targets - first), kinds[:, first:last], _rows(uses, first, last))
            degrees[start : start + BLOCK] = self._run(block).T
        return degrees

    def _run(self, batch: Batch) -> Floats:
        sizes = {USER: len(batch.performs.offsets) - 1, STEP: batch.kinds.shape[1], OBJECT: len(self.objects)}
        columns = self._object_columns | dict(zip(self._kind_columns, batch.kinds, strict=True))
        return self.program.run(Interpretation(sizes, columns, {PERFORMS: batch.performs, USES: batch.uses}))


def _rows(edges: Edges, first: int, last: int) -> Edges:
    offsets = edges.offsets[first : last + 1]
    own = slice(offsets[0], offsets[-1])
    return Edges(offsets - offsets[0], edges.targets[own], edges.degrees[own])
