"""Misspelt names. fuzzyDL declares nothing, so to a reasoner a typing error is a new name, of degree 0."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Set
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
    """A name, and whether it stands as a concept, a role or an individual."""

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
            for mention, place in _mentions(statement):
                if isinstance(statement, t.Query):
                    self.asked.setdefault(mention, place or statement.place)
                else:
                    self.stated[mention].append(statement)
        self.unknown = [
            mention for mention in self.asked if mention not in self.stated and mention.name not in declared
        ]

    def notes(self) -> list[str]:
        """A remark on each name that only queries use."""
        return [f"{self.asked[mention]}: nothing is stated about {mention.name}." for mention in self.unknown]

    def answers(self) -> list[QueryAnswer]:
        """The answers to the theory's queries. Raises `InputError` if one would rest on a misspelt name."""
        for mention in self.unknown:
            self._check_asked(mention)
        typos = dict(self._typos())
        if not typos:
            return answer_queries(self.theory)
        answers = _attempt(self.theory)
        if _attempt(_corrected(self.theory, typos)) != answers:
            mention = self._culprit(typos, answers)
            reason = f"{mention.name} is used nowhere else. Did you mean {typos[mention]}?"
            raise _error(mention, reason, self._place(mention))
        return answer_queries(self.theory) if answers is None else answers

    def _check_asked(self, mention: Mention) -> None:
        """Raises if a name that only queries use is like a stated one."""
        stated = [other.name for other in self.stated if other.kind == mention.kind]
        names = {name.casefold(): name for name in sorted([*stated, *self.declared])}
        if meant := _closest(mention.name.casefold(), names):
            reason = f"nothing is stated about {mention.name}. Did you mean {names[meant]}?"
            raise _error(mention, reason, self.asked[mention])
        if kinds := [kind for kind in NOUNS if Mention(kind, mention.name) in self.stated]:
            reason = f"{mention.name} is {NOUNS[kinds[0]]}, but stands here as {NOUNS[mention.kind]}. Check the order."
            raise _error(mention, reason, self.asked[mention])

    def _typos(self) -> Iterator[tuple[Mention, str]]:
        """Each name that one statement alone uses, with another that is a letter away."""
        alike: dict[tuple[str, ...], list[Mention]] = defaultdict(list)
        keys = {mention: _keys(mention) for mention in self.stated}
        for mention in self.stated:
            for key in keys[mention]:
                alike[key].append(mention)
        taken = set()  # Of two such names, only one is the typo.
        for mention in reversed(self.stated):
            if mention in taken or mention in self.asked or mention.name in self.declared or self._uses(mention) > 1:
                continue
            others = {other for key in keys[mention] for other in alike[key]} - {mention}
            others = {other for other in others if not self._are_siblings(mention, other)}
            if others:
                meant = max(sorted(others), key=self._uses)
                taken.add(meant)
                yield mention, meant.name

    def _uses(self, mention: Mention) -> int:
        """The number of statements that use the name."""
        return len({statement.place for statement in self.stated[mention]})

    def _are_siblings(self, mention: Mention, other: Mention) -> bool:
        """Whether both are defined, or the same is said of both, which shows that two names were meant."""
        statement = self.stated[mention][0]
        if _defines(statement, mention):
            return any(_defines(stated, other) for stated in self.stated[other])
        (corrected,) = _corrected(t.Theory((statement,)), {mention: other.name}).statements
        return _ungraded(corrected) in map(_ungraded, self.stated[other])

    def _culprit(self, typos: Mapping[Mention, str], answers: list[QueryAnswer] | None) -> Mention:
        """A typo whose correction, with those before it, changes the answers. It is found by bisection."""
        pairs = list(typos.items())
        harmless, harmful = 0, len(pairs)
        while harmful - harmless > 1:
            middle = (harmless + harmful) // 2
            if _attempt(_corrected(self.theory, dict(pairs[:middle]))) == answers:
                harmless = middle
            else:
                harmful = middle
        return pairs[harmful - 1][0]

    def _place(self, mention: Mention) -> Place | None:
        statement = self.stated[mention][0]
        return dict(_mentions(statement))[mention] or statement.place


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


def _closest(name: str, names: Collection[str]) -> str | None:
    """The most similar of the names or, failing that, one that is a letter away; None if there is neither."""
    if similar := get_close_matches(name, names, n=1, cutoff=0.7):
        return similar[0]
    variants = _shortened(name)
    for other in names:
        if min(len(other), len(name)) >= SHORTEST and variants & _shortened(other):
            return other
    return None


def _keys(mention: Mention) -> set[tuple[str, ...]]:
    """Keys that a name shares with its misspellings, which have the same first letter and place in a series."""
    stem = SERIAL.sub("", mention.name).casefold()
    if not SHORTEST <= len(stem) <= LONGEST:
        return set()
    serial = " ".join(SERIAL.findall(mention.name))
    variants = _shortened(stem) if len(stem) > SHORTEST else {stem}
    return {(mention.kind, stem[0], serial, variant) for variant in variants}


def _defines(statement: t.Statement, mention: Mention) -> bool:
    return isinstance(statement, t.Definition | t.FuzzySet) and statement.name == c.Name(mention.name)


def _ungraded(statement: t.Statement) -> t.Statement:
    """The statement without its degree."""
    return replace(statement, degree=1.0) if isinstance(statement, t.Assertion | t.Inclusion) else statement


def _corrected(theory: t.Theory, meant: Mapping[Mention, str]) -> t.Theory:
    """The theory with each misspelt name replaced by the one that was meant."""

    def correct(node: Any) -> Any:
        if type(node) in KINDS and (name := meant.get(Mention(KINDS[type(node)], node.name))):
            return replace(node, name=name)
        if isinstance(node, t.Assertion) and (name := meant.get(Mention("individual", node.individual))):
            return replace(node, individual=name)
        return node

    return t.Theory(transformed(theory.statements, correct))


def _attempt(theory: t.Theory) -> list[QueryAnswer] | None:
    """The answers to the theory's queries, or None if they are refused."""
    try:
        return answer_queries(theory)
    except InputError:
        return None


def _error(mention: Mention, reason: str, place: Place | None) -> InputError:
    declaration = DECLARATIONS[mention.kind].format(quote(mention.name))
    return InputError(f"{reason} If it is meant as written, add {declaration}.", place)
