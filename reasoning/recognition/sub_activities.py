"""Rules about the sub-activities that a user performs and the objects used, as Díaz Rodríguez et al. write them."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from perception.errors import InputError, suggestion
from reasoning.arrays import Floats, Ints
from reasoning.engine.closed_world import rules_of
from reasoning.engine.compiler import compile_concepts
from reasoning.engine.interpretation import Column, Edges, Interpretation, Signature
from reasoning.language.concepts import Name, Role
from reasoning.language.theory import Theory, subclasses

USER = "User"
STEP = "SubActivity"
OBJECT = "Object"
PERFORMS = (USER, Role("performsSubActivity"))
USES = (STEP, Role("usesObject"))
BLOCK = 512  # Windows.


class SubActivity(NamedTuple):
    """One step of an activity, as `SubActivityRules` takes it.

    Args:
        kinds: Its degree in each class of sub-activity. One that is left out has 0.
        objects: For each class of object, the degree to which the step used one.
        certainty: How sure it is that the step happened at all.

    >>> from reasoning import SubActivity
    >>> SubActivity({"pouring": 0.9, "moving": 0.2}, {"milk": 1.0})
    SubActivity(kinds={'pouring': 0.9, 'moving': 0.2}, objects={'milk': 1.0}, certainty=1.0)
    """

    kinds: Mapping[str, float]
    objects: Mapping[str, float]
    certainty: float = 1.0


class Batch(NamedTuple):
    """Many windows in arrays. Steps are numbered in the order of their windows."""

    performs: Edges  # From windows to their steps.
    kinds: Floats  # `SubActivityRules.kinds` × steps.
    uses: Edges  # From steps to `SubActivityRules.objects`.


class SubActivityRules:
    """Gives the degrees of activities from the steps in a window, with no workspace. Each window stands for a user.

    Its `kinds` and `objects` are the subclasses of SubActivity and of Object. Its `activities` are the subclasses
    of Activity that have a rule.

    Args:
        theory: The classes and rules, as `reasoning.parse` gives them.

    >>> from reasoning import SubActivity, SubActivityRules, parse
    >>> rules = SubActivityRules(parse('''
    ...     (define-fuzzy-logic zadeh)
    ...     (define-primitive-concept pouring SubActivity)
    ...     (define-primitive-concept milk Object)
    ...     (define-primitive-concept cereal Activity)
    ...     (define-concept cereal (some performsSubActivity (and pouring (some usesObject milk))))
    ... '''))
    >>> step = SubActivity({"pouring": 0.9}, {"milk": 1.0}, certainty=0.8)
    >>> rules.degrees([step])
    {'cereal': 0.8}

    For many windows, `batch` puts them into arrays once, and `bulk` gives a row of degrees for each:

    >>> rules.bulk(rules.batch([[step], []])).tolist()
    [[0.8], [0.0]]
    """

    def __init__(self, theory: Theory) -> None:
        rules = rules_of(theory)
        self.kinds = _classes_under(STEP, theory)
        self.objects = _classes_under(OBJECT, theory)
        self.activities = [name for name in _classes_under("Activity", theory) if rules.get(name)]
        signature = Signature(
            concepts={STEP: set(self.kinds), OBJECT: set(self.objects)},
            roles={PERFORMS: STEP, USES: OBJECT},
            universal={sort: {sort} for sort in (USER, STEP, OBJECT)},
        )
        self.program = compile_concepts([(USER, Name(name)) for name in self.activities], rules, theory, signature)
        self._kind_numbers = {name: number for number, name in enumerate(self.kinds)}
        self._object_numbers = {name: number for number, name in enumerate(self.objects)}
        self._kind_columns = [Column(STEP, "concept", name) for name in self.kinds]
        self._object_columns = {  # There is one object of each class.
            Column(OBJECT, "concept", name): row
            for name, row in zip(self.objects, np.eye(len(self.objects)), strict=True)
        }

    def degrees(self, steps: Sequence[SubActivity]) -> dict[str, float]:
        """Each activity's degree in one window that has these steps."""
        degrees = self._run(self.batch([steps]))[:, 0]
        return dict(zip(self.activities, degrees.tolist(), strict=True))

    def batch(self, windows: Sequence[Sequence[SubActivity]]) -> Batch:
        """The steps of each window, in the arrays that `bulk` takes."""
        steps = [step for window in windows for step in window]
        kinds = np.zeros((len(self.kinds), len(steps)))
        try:
            for index, step in enumerate(steps):
                for name, degree in step.kinds.items():
                    kinds[self._kind_numbers[name], index] = degree
            used = np.array([self._object_numbers[name] for step in steps for name in step.objects], np.int64)
        except KeyError as error:
            unknown = error.args[0]
            hint = suggestion(unknown, self.kinds + self.objects)
            raise InputError(f"{unknown} is no sub-activity or object of these rules.{hint}") from None
        certainties = np.array([step.certainty for step in steps], np.float64)
        use_degrees = np.array([degree for step in steps for degree in step.objects.values()], np.float64)
        performs = Edges(_offsets([len(window) for window in windows]), np.arange(len(steps)), certainties)
        uses = Edges(_offsets([len(step.objects) for step in steps]), used, use_degrees)
        return Batch(performs, kinds, uses)

    def bulk(self, batch: Batch) -> Floats:
        """A windows × activities matrix of degrees."""
        degrees = np.empty((len(batch.performs.offsets) - 1, len(self.activities)))
        for start in range(0, len(degrees), BLOCK):
            performs = _edges_from(batch.performs, start, start + BLOCK)
            first_step = batch.performs.offsets[start]
            last_step = first_step + len(performs.targets)
            block = Batch(
                performs._replace(targets=performs.targets - first_step),
                batch.kinds[:, first_step:last_step],
                _edges_from(batch.uses, first_step, last_step),
            )
            degrees[start : start + BLOCK] = self._run(block).T
        return degrees

    def _run(self, batch: Batch) -> Floats:
        sizes = {USER: len(batch.performs.offsets) - 1, STEP: batch.kinds.shape[1], OBJECT: len(self.objects)}
        columns = self._object_columns | dict(zip(self._kind_columns, batch.kinds, strict=True))
        return self.program.run(Interpretation(sizes, columns, {PERFORMS: batch.performs, USES: batch.uses}))


def _classes_under(root: str, theory: Theory) -> list[str]:
    return sorted(subclasses(theory, root) - {root})


def _offsets(edge_counts: list[int]) -> Ints:
    return np.array([0, *accumulate(edge_counts)])


def _edges_from(edges: Edges, first: int, last: int) -> Edges:
    """The edges of the individuals from `first` up to `last`, which are numbered from 0 again."""
    offsets = edges.offsets[first : last + 1]
    theirs = slice(offsets[0], offsets[-1])
    return Edges(offsets - offsets[0], edges.targets[theirs], edges.degrees[theirs])
