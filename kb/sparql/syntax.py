"""What must be known of a query before it runs. Whatever guards it is decided by the engine's own parser."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple
from uuid import uuid4

from pyoxigraph import Literal, NamedNode, Store, Variable

from kb.sparql.depth import too_deep
from kb.sparql.tokens import (
    ONE_VARIABLES_VALUES,
    PREFIX_DECLARATION,
    TYPED_LITERAL,
    Token,
    letter_of,
    matches_unnamed_terms,
    tokens_of,
)
from kb.support.times import local, micros
from perception.errors import InputError, Place, suggestion

MOST_BYTES = 4 * 2**20
DATE_TIME = "http://www.w3.org/2001/XMLSchema#dateTime"
TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
FORMS = ("SELECT", "ASK", "CONSTRUCT", "DESCRIBE", "VERSION")
UPDATE = re.compile(r"insert|delete|load|clear|drop|create|add|move|copy|with", re.IGNORECASE)
# Read from the text, because the engine needs no space after a keyword, and the tokens do.
GRAPH_FORM = re.compile(
    r"""(?: \s | \#[^\n\r]*                          # The prologue has space and comments,
        | base | prefix(?:\s|\#[^\n\r]*)*+[^:]*: | version  # keywords,
        | "[^"]*" | '[^']*' | <[^>]*>                # and their values.
    )*+ (?:construct|describe)""",
    re.VERBOSE | re.IGNORECASE,
)
ESCAPED_LETTER = re.compile(r"(?<!\\)\\(?:u|U0000)00(4[1-9A-Fa-f]|[57][0-9Aa]|6[1-9A-Fa-f])")


def time_term(microseconds: int) -> str:
    """The instant as an xsd:dateTime in UTC."""
    text = local(microseconds, "UTC").isoformat().replace("+00:00", "Z")
    return str(Literal(text, datatype=NamedNode(DATE_TIME)))


class _Edit(NamedTuple):
    start: int
    end: int
    text: str


@dataclass(frozen=True)
class SparqlQuery:
    """A query's text, which need not be valid."""

    text: str
    known: Mapping[str, str]  # Prefixes that need no declaration.
    file: str = "query"

    @cached_property
    def tokens(self) -> list[Token]:
        if len(self.text) > MOST_BYTES:
            raise InputError(f"longer than the limit of {MOST_BYTES >> 20} MiB. Split the query.", Place(self.file))
        return tokens_of(self.text)

    @cached_property
    def outline(self) -> str:
        """One character for each token; see `kb.sparql.tokens`."""
        return "".join(map(letter_of, self.tokens))

    @cached_property
    def declared(self) -> dict[str, str]:
        """The namespace of each prefix that the query declares."""
        namespaces = {}
        for declaration in PREFIX_DECLARATION.finditer(self.outline):
            _, prefix, namespace = self._tokens_in(declaration)
            namespaces[prefix[0][:-1]] = namespace[0][1:-1]
        return namespaces

    @cached_property
    def undeclared(self) -> list[str]:
        """The prefixes that the query uses and does not declare."""
        names = (token[0] for token in self.tokens if token.lastgroup == "i")
        used = {name.partition(":")[0] for name in names if not name.startswith("<")}
        return sorted(used - set(self.declared) - {"_"})

    @property
    def prologue(self) -> list[str]:
        """The lines that declare the known prefixes that the query uses."""
        return [f"PREFIX {prefix}: <{self.known[prefix]}>" for prefix in self.undeclared if prefix in self.known]

    @property
    def whole(self) -> str:
        """The text after its prologue, as any engine takes it."""
        return "\n".join([*self.prologue, self.text])

    def iri(self, token: str) -> str:
        """The IRI that a prefixed name or <…> stands for."""
        if token.startswith("<"):
            return token[1:-1]
        prefix, _, name = token.partition(":")
        namespace = self.declared.get(prefix) or self.known.get(prefix, "")
        return namespace + name.replace("\\", "")

    @property
    def terms(self) -> set[str] | None:
        """The IRIs that the query names; None if it may match properties or classes that it does not name."""
        iris = set()
        letters = list(self.outline)
        for index, token in enumerate(self.tokens):
            if token.lastgroup == "i":
                iri = self.iri(token[0])
                iris.add(iri)
                if iri == TYPE:
                    letters[index] = "a"
        has_escapes = any("\\" in iri for iri in iris)
        return None if has_escapes or matches_unnamed_terms("".join(letters)) else iris

    def parameters(self, name: str) -> list[tuple[int, int]]:
        """For each `VALUES ?name { … }`, where the text between its braces starts and ends."""
        places = []
        for clause in ONE_VARIABLES_VALUES.finditer(self.outline):
            _, variable, opening, *_, closing = self._tokens_in(clause)
            if variable[0][1:] == name:
                places.append((opening.end(), closing.start()))
        return places

    def bound(self, values: Mapping[str, str], zone: str) -> "SparqlQuery":
        """The query with these RDF terms as its parameters' values, and with times that give no zone in this one."""
        edits = list(self._zoned_times(zone))
        for name, term in values.items():
            edits += [_Edit(start, end, f" {term} ") for start, end in self.parameters(name)]
        parts = []
        position = 0
        for edit in sorted(edits, key=lambda edit: (edit.start, -edit.end)):
            if edit.start >= position:  # Otherwise it is a time among values that have just been replaced.
                parts += [self.text[position : edit.start], edit.text]
                position = edit.end
        return replace(self, text="".join([*parts, self.text[position:]]))

    def check_syntax(self) -> None:
        """Raises `InputError` unless this is a query that the engine can parse."""
        if excess := too_deep(zip(self.tokens, self.outline, strict=True)):
            message, position = excess
            raise InputError(message, self._place(position))
        try:
            _parse(self.whole)
        except SyntaxError as error:
            raise self._common_mistake(error) or self._located(error) from None

    @cached_property
    def makes_graph(self) -> bool:
        """Whether it is a CONSTRUCT or DESCRIBE. Raises as `check_syntax` does."""
        self.check_syntax()
        return GRAPH_FORM.match(_unescaped(self.text)) is not None

    def uses(self, keyword: str) -> bool:
        """Whether a valid query has the keyword, in the engine's own reading.

        Misspelling a keyword breaks the query. Misspelling the same word in a name, a string or a comment does not.
        """
        text = _unescaped(self.whole)
        if not re.search(keyword, text, re.IGNORECASE):
            return False
        misspelt = re.sub(f"(?i)(?<={keyword[:2]})(?={keyword[2:]})", "q", text)
        try:
            _parse(misspelt)
        except SyntaxError:
            return True
        return False

    def _tokens_in(self, part_of_outline: re.Match[str]) -> list[Token]:
        return self.tokens[part_of_outline.start() : part_of_outline.end()]

    def _zoned_times(self, zone: str) -> Iterator[_Edit]:
        """An edit for each xsd:dateTime without a zone, which the engine could not compare with stored times."""
        for typed in TYPED_LITERAL.finditer(self.outline):
            literal, *_, datatype = self._tokens_in(typed)
            if self.iri(datatype[0]) != DATE_TIME or re.search(r"T.*[Z+-]", literal[0]):
                continue
            try:
                instant = micros(literal[0].strip("\"'"), zone)
            except InputError as error:
                raise InputError(error.message, self._place(literal.start())) from None
            yield _Edit(literal.start(), datatype.end(), time_term(instant))

    def _place(self, position: int) -> Place:
        return Place(self.file, self.text.count("\n", 0, position) + 1)

    def _common_mistake(self, error: SyntaxError) -> InputError | None:
        """A better message than the engine's, if the mistake is one of a few that are often made."""
        words = (token[0] for token, letter in zip(self.tokens, self.outline, strict=True) if letter in "kS")
        first_word = next(words, "")
        if UPDATE.fullmatch(first_word):
            return InputError("an update is refused: queries only read. Edit the files instead.", Place(self.file))
        if first_word.upper() not in FORMS and (hint := suggestion(first_word, FORMS)):
            return InputError(f"{first_word} starts no query.{hint}", self._place(self.text.find(first_word)))
        if "SELECT contains a variable that is unbound" in str(error):
            message = "a selected variable is neither aggregated nor in GROUP BY. Add it there."
            return InputError(message, Place(self.file))
        if unknown := [prefix for prefix in self.undeclared if prefix not in self.known]:
            prefix = unknown[0]
            hint = suggestion(prefix, self.known) or " Declare it with PREFIX."
            first_use = next(token for token in self.tokens if token[0].startswith(f"{prefix}:"))
            return InputError(f"the prefix {prefix}: is unknown.{hint}", self._place(first_use.start()))
        return None

    def _located(self, error: SyntaxError) -> InputError:
        """The engine's message, at its line and column in the user's text."""
        reason = str(error)
        place = Place(self.file)
        if located := re.search(r"(?s)(?P<line>\d+):(?P<column>\d+): (?P<reason>.*)", reason):
            reason = located["reason"]
            line = int(located["line"]) - len(self.prologue)
            lines = self.text.split("\n")
            if 0 < line <= len(lines):
                place = Place(self.file, line, int(located["column"]), lines[line - 1])
        reason = " ".join(reason.split())[:160]
        return InputError(f"this is not SPARQL 1.1: {reason}. Mend the query.", place)


def _unescaped(text: str) -> str:
    """The text with its letters written out. SPARQL allows any letter, even of a keyword, to be a code point."""
    return ESCAPED_LETTER.sub(lambda escape: chr(int(escape[1], 16)), text)


def _parse(text: str) -> None:
    """Raises `SyntaxError` if the engine does, and runs nothing."""
    # GRAPH has the syntax of SERVICE, and calls nobody.
    offline = re.sub(r"(?i)service(\s+silent\b)?", "GRAPH", _unescaped(text))
    # Binding a variable that the query lacks stops the engine, with a RuntimeError, just after it has parsed.
    with suppress(RuntimeError):
        Store().query(offline, substitutions={Variable(f"v{uuid4().hex}"): Literal("")})
