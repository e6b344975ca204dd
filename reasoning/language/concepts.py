"""The syntax tree of concepts. Nodes are immutable and compare by structure, never by place."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from perception.errors import Place


@dataclass(frozen=True, slots=True)
class Role:
    """A role or feature. With `inverse`, the role is followed backwards."""

    name: str
    inverse: bool = False
    place: Place | None = field(default=None, compare=False, repr=False)

    def inverted(self) -> "Role":
        return replace(self, inverse=not self.inverse)


@dataclass(frozen=True, slots=True)
class Name:
    """A named concept, fuzzy set or modifier."""

    name: str
    place: Place | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Nominal:
    """The concept that holds of one named individual."""

    name: str
    place: Place | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Constant:
    """The concept that has the same degree everywhere."""

    degree: float


@dataclass(frozen=True, slots=True)
class Not:
    operand: "Concept"


@dataclass(frozen=True, slots=True)
class Connective:
    """A conjunction, disjunction or implication; `kind` is its fuzzyDL keyword."""

    kind: str
    operands: tuple["Concept", ...]


@dataclass(frozen=True, slots=True)
class Aggregate:
    """A weighted combination; `kind` is its fuzzyDL keyword. A q-owa has a quantifier in place of weights."""

    kind: str
    weights: tuple[float, ...]
    operands: tuple["Concept", ...]
    quantifier: Name | None = None
    place: Place | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Threshold:
    """The operand's degree where it passes the test, else 0."""

    test: str
    bound: float
    operand: "Concept"


@dataclass(frozen=True, slots=True)
class Modified:
    """The operand's degree, passed through a modifier such as "very"."""

    modifier: Name
    operand: "Concept"


@dataclass(frozen=True, slots=True)
class Some:
    """An existential restriction. On a feature, the filler is a fuzzy set of values."""

    role: Role
    operand: "Concept"


@dataclass(frozen=True, slots=True)
class All:
    """A universal restriction."""

    role: Role
    operand: "Concept"


@dataclass(frozen=True, slots=True)
class SigmaCount:
    """The membership, in a fuzzy set, of the summed degrees of the fillers."""

    role: Role
    operand: "Concept"
    fuzzy_set: Name


@dataclass(frozen=True, slots=True)
class AtLeast:
    """Holds, crisply, where the summed degrees of the fillers reach `count`."""

    count: float
    role: Role
    operand: "Concept"


@dataclass(frozen=True, slots=True)
class Self:
    """The degree to which the role relates an individual to itself."""

    role: Role


@dataclass(frozen=True, slots=True)
class Compare:
    """A crisp test on the value of a feature."""

    test: str
    role: Role
    value: float | str


Unary = Not | Threshold | Modified | Some | All | SigmaCount | AtLeast
Restriction = Some | All | SigmaCount | AtLeast | Self | Compare
Concept = Name | Nominal | Constant | Connective | Aggregate | Unary | Self | Compare

TOP = Constant(1.0)
BOTTOM = Constant(0.0)
CONJUNCTIONS = ("and", "g-and", "l-and")
DISJUNCTIONS = ("or", "g-or", "l-or")
IMPLICATIONS = ("implies", "g-implies", "l-implies", "kd-implies", "z-implies")


def parts(concept: Concept) -> tuple[Concept, ...]:
    """The direct sub-concepts."""
    if isinstance(concept, Connective | Aggregate):
        return concept.operands
    return (concept.operand,) if isinstance(concept, Unary) else ()


def rebuilt(concept: Concept, change: Callable[[Concept], Concept]) -> Concept:
    """The concept with `change` applied to each direct sub-concept."""
    if isinstance(concept, Connective | Aggregate):
        return replace(concept, operands=tuple(map(change, concept.operands)))
    return replace(concept, operand=change(concept.operand)) if isinstance(concept, Unary) else concept


def walk(concept: Concept) -> Iterator[Concept]:
    """The concept and everything in it, outermost first."""
    yield concept
    for part in parts(concept):
        yield from walk(part)


def conjuncts(concept: Concept) -> Iterator[Concept]:
    """The parts of an OWL intersection, however it is nested."""
    if isinstance(concept, Connective) and concept.kind == "g-and":
        for operand in concept.operands:
            yield from conjuncts(operand)
    else:
        yield concept


def joined(kind: str, *operands: Concept) -> Concept:
    """The operands under one connective, or the operand itself if there is only one."""
    return operands[0] if len(operands) == 1 else Connective(kind, operands)


def in_logic(kind: str, logic: str) -> str:
    """The connective that a plain `and`, `or` or `implies` stands for."""
    if kind not in ("and", "or", "implies"):
        return kind
    if logic == "lukasiewicz":
        return f"l-{kind}"
    return "z-implies" if kind == "implies" else f"g-{kind}"
