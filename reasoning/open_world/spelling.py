"""Misspelt names. fuzzyDL declares nothing, so to a reasoner a typing error is a new name, of degree 0."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Set
from dataclasses import replace
from difflib import get_close_matches
from typing import Any, NamedTuple, get_args

from perception.errors import InputError, Place
from reasoning.language import concepts as c
from reasoning.language import theory as t
from reasoning.language.renaming import KINDS, transformed
from reasoning.language.sexpr import quote
from reasoning.open_world.queries import QueryAnswer, answer_queries

DECLARATIONS = {
    "concept": "(define-primitive-concept {} *top*)",
    "role": "(domain {} *top*)",
    "individual": "(instance {} *top*)",
}
NOUNS = {"concept": "a concept", "role": "a role or feature", "individual": "an individual"}
# What tells the members of a series apart, as in s1 and s2, RoomA and RoomB, or door_a and door_b.
SERIAL = re.compile(r"\d+|(?<=[a-z])[A-Z](?![a-z])|(?<=[_-])[A-Za-z](?![a-z])")
COMPOUND = frozenset(get_args(c.Concept))
SHORTEST = 3  # Shorter names are all one letter apart.
LONGEST = 200  # Nobody types a longer name.


class Mention(NamedTuple):
    kind: str
    name: str


class Spelling:
    """The uses of each name in a theory. The `declared` names, such as an OWL file's, are right as they are."""

    def __init__(self, theory: t.Theory, declared: Set[str] = frozenset()) -> None:
        self.theory = theory
        self.declared = declared
        self.stated: dict[Mention, list[t.Statement]] = defaultdict(list)
        self.asked: dict[Mention, Place | None] = {}
        for statement in theory.statements:
            for term, place in _mentions(statement):
                if isinstance(statement, t.Query):
                    self.asked.setdefault(term, place or statement.place)
                else:
                    self.stated[term].append(statement)
        self.unknown = [term for term in self.asked if term not in self.stated and term.name not in declared]

    def notes(self) -> list[str]:
        """A remark on each name that only queries use."""
        return [f"{self.asked[term]}: nothing is stated about {term.name}." for term in self.unknown]

    def answers(self) -> list[QueryAnswer]:
        """The answers to the theory's queries. Raises `InputError` if one would rest on a misspelt name."""
        for term in self.unknown:
            self._check_asked(term)
        slips = dict(self._slips())
        if not slips:
            return answer_queries(self.theory)
        answers = _attempt(self.theory)
        if _attempt(_corrected(self.theory, slips)) != answers:
            term = self._culprit(slips, answers)
            reason = f"{term.name} is used nowhere else. Did you mean {slips[term]}?"
            raise _error(term, reason, self._place(term))
        return answer_queries(self.theory) if answers is None else answers

    def _check_asked(self, term: Mention) -> None:
        """Raises if a name that only queries use is like a stated one."""
        stated = [other.name for other in self.stated if other.kind == term.kind]
        names = {name.casefold(): name for name in sorted([*stated, *self.declared])}
        folded = term.name.casefold()
        variants = _shortened(folded)
        close = get_close_matches(folded, names, n=1, cutoff=0.7) or [
            name for name in names if min(len(name), len(folded)) >= SHORTEST and variants & _shortened(name)
        ]
        if close:
            reason = f"nothing is stated about {term.name}. Did you mean {names[close[0]]}?"
            raise _error(term, reason, self.asked[term])
        if kinds := [kind for kind in NOUNS if Mention(kind, term.name) in self.stated]:
            reason = f"{term.name} is {NOUNS[kinds[0]]}, but stands here as {NOUNS[term.kind]}. Check the order."
            raise _error(term, reason, self.asked[term])

    def _slips(self) -> Iterator[tuple[Mention, str]]:
        """Each name that one statement alone uses, with another that is a letter away."""
        alike: dict[tuple[str, ...], list[Mention]] = defaultdict(list)
        keys = {term: _keys(term) for term in self.stated}
        for term in self.stated:
            for key in keys[term]:
                alike[key].append(term)
        taken = set()  # Of two such names, only one is the slip.
        for term in reversed(self.stated):
            if term in taken or term in self.asked or term.name in self.declared or self._uses(term) > 1:
                continue
            others = {other for key in keys[term] for other in alike[key]} - {term}
            others = {other for other in others if not self._are_siblings(term, other)}
            if others:
                meant = max(sorted(others), key=self._uses)
                taken.add(meant)
                yield term, meant.name

    def _uses(self, term: Mention) -> int:
        return len({statement.place for statement in self.stated[term]})

    def _are_siblings(self, term: Mention, other: Mention) -> bool:
        """Whether both are defined, or the same is said of both, which shows that two names were meant."""
        statement = self.stated[term][0]
        if _defines(statement, term):
            return any(_defines(stated, other) for stated in self.stated[other])
        (corrected,) = _corrected(t.Theory((statement,)), {term: other.name}).statements
        return _ungraded(corrected) in map(_ungraded, self.stated[other])

    def _culprit(self, slips: Mapping[Mention, str], answers: list[QueryAnswer] | None) -> Mention:
        """A slip whose correction, with those before it, changes the answers."""
        pairs = list(slips.items())
        harmless, harmful = 0, len(pairs)
        while harmful - harmless > 1:
            middle = (harmless + harmful) // 2
            if _attempt(_corrected(self.theory, dict(pairs[:middle]))) == answers:
                harmless = middle
            else:
                harmful = middle
        return pairs[harmful - 1][0]

    def _place(self, term: Mention) -> Place | None:
        statement = self.stated[term][0]
        return dict(_mentions(statement))[term] or statement.place


def _mentions(statement: t.Statement) -> list[tuple[Mention, Place | None]]:
    """The names in a statement, with their places."""
    mentions = []
    if isinstance(statement, t.Assertion | t.Query) and statement.individual:
        mentions.append((Mention("individual", statement.individual), statement.place))
    nodes = list(vars(statement).values())
    for node in nodes:
        if type(node) in KINDS:
            mentions.append((Mention(KINDS[type(node)], node.name), node.place))
        elif type(node) is tuple:
            nodes += node
        elif type(node) in COMPOUND:
            nodes += [getattr(node, field) for field in node.__match_args__]
    return mentions


def _shortened(name: str) -> set[str]:
    """The name, and the name without each letter. Two names share one if a letter is added, changed or moved."""
    return {name, *(name[:at] + name[at + 1 :] for at in range(len(name)))}


def _keys(term: Mention) -> set[tuple[str, ...]]:
    """What it shares with a slip of itself, which has the same first letter and place in a series."""
    stem = SERIAL.sub("", term.name).casefold()
    if not SHORTEST <= len(stem) <= LONGEST:
        return set()
    serial = " ".join(SERIAL.findall(term.name))
    variants = _shortened(stem) if len(stem) > SHORTEST else {stem}
    return {(term.kind, stem[0], serial, variant) for variant in variants}


def _defines(statement: t.Statement, term: Mention) -> bool:
    return isinstance(statement, t.Definition | t.FuzzySet) and statement.name == c.Name(term.name)


def _ungraded(statement: t.Statement) -> t.Statement:
    return replace(statement, degree=1.0) if isinstance(statement, t.Assertion | t.Inclusion) else statement


def _corrected(theory: t.Theory, meant: Mapping[Mention, str]) -> t.Theory:
    def correct(node: Any) -> Any:
        if type(node) in KINDS and (name := meant.get(Mention(KINDS[type(node)], node.name))):
            return replace(node, name=name)
        if isinstance(node, t.Assertion) and (name := meant.get(Mention("individual", node.individual))):
            return replace(node, individual=name)
        return node

    return t.Theory(transformed(theory.statements, correct))


def _attempt(theory: t.Theory) -> list[QueryAnswer] | None:
    try:
        return answer_queries(theory)
    except InputError:
        return None


def _error(term: Mention, reason: str, place: Place | None) -> InputError:
    declaration = DECLARATIONS[term.kind].format(quote(term.name))
    return InputError(f"{reason} If it is meant as written, add {declaration}.", place)
