"""A knowledge base: axioms, assertions and queries over concepts."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

from perception.errors import InputError, Place
from reasoning.language.concepts import BOTTOM, CONJUNCTIONS, Concept, Connective, Modified, Name, Role, walk
from reasoning.language.patterns import Pattern, premises


class Refusal(InputError):
    """Well-formed input that cannot be evaluated exactly."""


@dataclass(frozen=True)
class Statement:
    """An axiom, assertion or query, with its place in a file. Statements compare without their places."""

    place: Place | None = field(default=None, compare=False, repr=False, kw_only=True)


@dataclass(frozen=True)
class Logic(Statement):
    name: str


@dataclass(frozen=True)
class Inclusion(Statement):
    """The implication of `kind` from body to head holds everywhere, to at least this degree."""

    body: Concept
    head: Concept
    kind: str = "z-implies"
    degree: float = 1.0


@dataclass(frozen=True)
class Definition(Statement):
    name: Name
    concept: Concept


@dataclass(frozen=True)
class Disjoint(Statement):
    """No individual has a degree above 0 in two of the concepts."""

    concepts: tuple[Concept, ...]


@dataclass(frozen=True)
class Crisp(Statement):
    """The named concept has only the degrees 0 and 1."""

    name: Name


@dataclass(frozen=True)
class Assertion(Statement):
    """A lower bound for an individual. An edge is an assertion of `(b-some role target)`."""

    individual: str
    concept: Concept
    degree: float = 1.0


@dataclass(frozen=True)
class RoleInclusion(Statement):
    sub: Role
    role: Role
    degree: float = 1.0


@dataclass(frozen=True)
class RoleTrait(Statement):
    """`trait` is functional, transitive, reflexive or crisp-role."""

    trait: str
    role: Role


@dataclass(frozen=True)
class FeatureRange(Statement):
    """The datatype of a feature's values and, for numbers, the least and the greatest."""

    role: Role
    datatype: str
    bounds: tuple[float, ...] = ()


@dataclass(frozen=True)
class Shape:
    """A membership function: its fuzzyDL keyword and its numbers as fuzzyDL writes them."""

    kind: str
    numbers: tuple[float, ...]


@dataclass(frozen=True)
class FuzzySet(Statement):
    """A named fuzzy set of values, or a modifier, which is a fuzzy set of degrees."""

    name: Name
    shape: Shape | Modified


@dataclass(frozen=True)
class Subsequence:
    """Pairs of sub-activity and object that follow one another, at least this many times over."""

    pairs: tuple[Name, ...]
    optional: bool = False
    repetitions: int = 1


@dataclass(frozen=True)
class Subsequences(Statement):
    """The order of an activity's steps, and a concept of windows that says how its objects move."""

    activity: Name
    subsequences: tuple[Subsequence, ...]
    position: Name | None = None


@dataclass(frozen=True)
class EventRule(Statement):
    """Wherever the pattern happens, so does the named event or action (Sfar et al., §4.2)."""

    name: Name
    pattern: Pattern
    level: str = "event"


SHORT_TERM_SECONDS = 600  # Seconds. A feature that reaches further back is a long-term one.


@dataclass(frozen=True)
class Feature(Statement):
    """A concept of windows: the decayed weight of recent actions (Sfar et al., Eq. 2 or 3), as a share of `full`.

    The actions are the activations of the sources that `fires` describes, and the deactivations of `stops`.
    """

    name: Name
    fires: Concept = BOTTOM
    stops: Concept = BOTTOM
    within: float = 180.0
    decay: float = 0.05
    full: float = 1.0
    equation: float = 3.0


@dataclass(frozen=True)
class Support(Statement):
    """A simple support function: the concept's degree × the reliability is a mass on the set of activities."""

    concept: Concept
    activities: tuple[Name, ...]
    reliability: float = 1.0


@dataclass(frozen=True)
class Query(Statement):
    """A question for `kb ask`. `kind` is its fuzzyDL keyword, and `text` the query as it is printed."""

    kind: str
    text: str
    concept: Concept
    individual: str | None = None
    feature: Role | None = None


@dataclass(frozen=True)
class Foreign(Statement):
    """An OWL axiom that fuzzyDL has no form for. A theory with one can be read and compared, but not evaluated."""

    text: str


S = TypeVar("S", bound=Statement)


@dataclass(frozen=True)
class Theory:
    """The statements of one or more rule files, in order."""

    statements: tuple[Statement, ...] = ()

    def __add__(self, other: "Theory") -> "Theory":
        return Theory(self.statements + other.statements)

    def of(self, kind: type[S]) -> list[S]:
        """The statements of one class, in order."""
        return [statement for statement in self.statements if isinstance(statement, kind)]

    @cached_property
    def logic(self) -> str:
        """The declared logic; Łukasiewicz, as in fuzzyDL, where none is."""
        first, *others = self.of(Logic) or [Logic("lukasiewicz")]
        for other in others:
            if other != first:
                raise InputError(f"the logic is already {first.name} ({first.place}). Keep one logic.", other.place)
        return first.name

    @cached_property
    def fuzzy_sets(self) -> dict[str, Shape | Modified]:
        """The shape of each fuzzy set and modifier, by name."""
        shapes: dict[str, Shape | Modified] = {}
        for fuzzy_set in self.of(FuzzySet):
            name = fuzzy_set.name.name
            if shapes.setdefault(name, fuzzy_set.shape) != fuzzy_set.shape:
                raise InputError(f"{name} already has another shape. Rename one of the two.", fuzzy_set.place)
        return shapes

    @property
    def defined(self) -> set[str]:
        """The names of the concepts, fuzzy sets, features and events that the theory defines."""
        kinds = (Definition, FuzzySet, Feature, EventRule)
        return {statement.name.name for statement in self.statements if isinstance(statement, kinds)}

    def refuse_foreign(self) -> None:
        """Raises `Refusal` at the first OWL axiom that fuzzyDL has no form for."""
        if foreign := self.of(Foreign):
            message = f"{foreign[0].text} cannot be evaluated as a fuzzy rule. Remove it, or use kb reason."
            raise Refusal(message, foreign[0].place)

    def concepts(self) -> Iterator[Concept]:
        """Every concept that a statement holds, sub-concepts included."""
        for statement in self.statements:
            for value in vars(statement).values():
                items = value if type(value) is tuple else (value,)
                for item in items:
                    if isinstance(item, Concept):
                        yield from walk(item)
                    elif isinstance(item, Subsequence):
                        yield from item.pairs
                    elif isinstance(item, Pattern):
                        for premise in premises(item):
                            yield from walk(premise.sources)


def subclasses(theory: Theory, root: str) -> set[str]:
    """The root and all the names that the theory's inclusions put under it, directly or not."""
    children: dict[str, list[str]] = {}
    for inclusion in theory.of(Inclusion):
        if not isinstance(inclusion.body, Name):
            continue
        head = inclusion.head
        parents = head.operands if isinstance(head, Connective) and head.kind in CONJUNCTIONS else (head,)
        for parent in parents:
            if isinstance(parent, Name):
                children.setdefault(parent.name, []).append(inclusion.body.name)

    reached: set[str] = set()
    waiting = [root]
    while waiting:
        name = waiting.pop()
        reached.add(name)
        waiting += [child for child in children.get(name, ()) if child not in reached]
    return reached
