"""What must be known of a query before it runs. Whatever guards it is decided by the engine's own parser."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from uuid import uuid4

from pyoxigraph import Literal, NamedNode, Store, Variable

from kb.sparql.depth import too_deep
from kb.support.times import local, micros
from perception.errors import InputError, Place, suggestion

MOST_BYTES = 4 * 2**20
DATE_TIME = "http://www.w3.org/2001/XMLSchema#dateTime"
TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
# Each group's letter stands for its tokens in a query's outline.
TOKEN = re.compile(
    r"""(?P<comment>\#[^\n\r]*)
    |(?P<l>"{3}(?:[^"\\]|\\.|"(?!""))*+"{3}|'{3}(?:[^'\\]|\\.|'(?!''))*+'{3}|"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'
        |\d++(?:\.\d+)?(?:e[+-]?\d+)?|(?:true|false)\b(?![-:]))
    |(?P<i><[^<>"{}|^`\x00-\x20]*+>|(?:[^\W\d][\w.-]{0,99}+)?:(?:[\w:%-]|\\.|\.+(?=[\w:%-]))*+)
    |(?P<v>[?$]\w+)|(?P<k>\w+)|\S""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
KEYWORDS = {"a": "a", "select": "S", "by": "S", "values": "V", "describe": "D", "base": "D", "prefix": "P"}
# A variable or a negated set as predicate, a class that is not named, DESCRIBE, or relative IRIs.
OPEN = re.compile(r"[vil;\[\]]v[vila\[(<+-]|a(?!i(?!,))|\^\(?a|!\(?[ia^]|D")
GRAPH_FORM = re.compile(
    r"""(?:\s|\#[^\n\r]*|base|prefix(?:\s|\#[^\n\r]*)*+[^:]*:|version|"[^"]*"|'[^']*'|<[^>]*>)*+(?:construct|describe)""",
    re.IGNORECASE,
)
FORMS = ("SELECT", "ASK", "CONSTRUCT", "DESCRIBE", "VERSION")
UPDATE = re.compile(r"insert|delete|load|clear|drop|create|add|move|copy|with", re.IGNORECASE)


def time_term(microseconds: int) -> str:
    return str(Literal(local(microseconds, "UTC").isoformat().replace("+00:00", "Z"), datatype=NamedNode(DATE_TIME)))


@dataclass(frozen=True)
class SparqlQuery:
    text: str
    known: Mapping[str, str]  # Prefixes that need no declaration.
    file: str = "query"

    @cached_property
    def tokens(self) -> list[re.Match[str]]:
        if len(self.text) > MOST_BYTES:
            raise InputError(f"longer than the limit of {MOST_BYTES >> 20} MiB. Split the query.", Place(self.file))
        return [each for each in TOKEN.finditer(self.text) if each.lastgroup != "comment"]

    @cached_property
    def outline(self) -> str:
        """One character for each token."""
        return "".join(
            KEYWORDS.get(each[0].lower(), "k") if each.lastgroup == "k" else each.lastgroup or each[0]
            for each in self.tokens
        )

    @cached_property
    def declared(self) -> dict[str, str]:
        found = (each.start() for each in re.finditer("Pii", self.outline))
        return {self.tokens[at + 1][0][:-1]: self.tokens[at + 2][0][1:-1] for at in found}

    @cached_property
    def undeclared(self) -> list[str]:
        used = {each[0].partition(":")[0] for each in self.tokens if each.lastgroup == "i" and each[0][0] != "<"}
        return sorted(used - set(self.declared) - {"_"})

    @property
    def prologue(self) -> list[str]:
        return [f"PREFIX {each}: <{self.known[each]}>" for each in self.undeclared if each in self.known]

    @property
    def whole(self) -> str:
        """The text as any engine takes it."""
        return "\n".join([*self.prologue, self.text])

    def iri(self, token: str) -> str:
        prefix, _, name = token.partition(":")
        space = self.declared.get(prefix) or self.known.get(prefix, "")
        return token[1:-1] if token[0] == "<" else space + name.replace("\\", "")

    @property
    def terms(self) -> set[str] | None:
        """The IRIs that it names; None if it may match properties or classes that it does not name."""
        iris = [self.iri(each[0]) if each.lastgroup == "i" else "" for each in self.tokens]
        outline = "".join("a" if iri == TYPE else kind for iri, kind in zip(iris, self.outline, strict=True))
        patterns = re.sub(r"Sk?v+|V\(v*\)", "k", outline)
        return None if OPEN.search(patterns) or any("\\" in each for each in iris) else set(iris)

    def parameters(self, name: str) -> list[re.Match[str]]:
        """Where the outline has `VALUES ?name { … }`."""
        found = re.finditer(r"Vv\{[^{}]*\}", self.outline)
        return [each for each in found if self.tokens[each.start() + 1][0][1:] == name]

    def bound(self, values: Mapping[str, str], zone: str) -> "SparqlQuery":
        """With these RDF terms as the values of its parameters, and with times that give no zone put in this one."""
        edits = {}
        for at in (each.start() for each in re.finditer(r"l\^\^i", self.outline)):
            literal, datatype = self.tokens[at], self.tokens[at + 3]
            if self.iri(datatype[0]) == DATE_TIME and not re.search(r"T.*[Z+-]", literal[0]):
                try:
                    edits[literal.start(), datatype.end()] = time_term(micros(literal[0].strip("\"'"), zone))
                except InputError as error:
                    raise InputError(error.message, self._place(literal.start())) from None
        for name, term in values.items():
            for each in self.parameters(name):
                edits[self.tokens[each.start() + 2].end(), self.tokens[each.end() - 1].start()] = f" {term} "
        parts, done = list[str](), 0
        for (first, last), term in sorted(edits.items(), key=lambda edit: (edit[0][0], -edit[0][1])):
            if first >= done:
                parts, done = [*parts, self.text[done:first], term], last
        return SparqlQuery("".join([*parts, self.text[done:]]), self.known, self.file)

    @cached_property
    def makes_graph(self) -> bool:
        """Whether it is a CONSTRUCT or DESCRIBE. Raises unless it is a query."""
        if excess := too_deep(zip(self.tokens, self.outline, strict=True)):
            raise InputError(excess[0], self._place(excess[1]))
        try:
            _parse(self.whole)
        except SyntaxError as error:
            raise self._explained(error) from None
        return GRAPH_FORM.match(_unescaped(self.text)) is not None

    def uses(self, keyword: str) -> bool:
        """A word is a keyword if misspelling it breaks the query; in a name, a string or a comment it does not."""
        if not re.search(keyword, text := _unescaped(self.whole), re.IGNORECASE):
            return False
        try:
            _parse(re.sub(f"(?i)(?<={keyword[:2]})(?={keyword[2:]})", "q", text))
        except SyntaxError:
            return True
        return False

    def _place(self, at: int) -> Place:
        return Place(self.file, self.text.count("\n", 0, at) + 1)

    def _explained(self, error: SyntaxError) -> InputError:
        first = next((each[0] for each, kind in zip(self.tokens, self.outline, strict=True) if kind in "kS"), "")
        if UPDATE.fullmatch(first):
            return InputError("an update is refused: queries only read. Edit the files instead.", Place(self.file))
        if (first.upper() not in FORMS) and (hint := suggestion(first, FORMS)):
            return InputError(f"{first} starts no query.{hint}", self._place(self.text.find(first)))
        if "SELECT contains a variable that is unbound" in str(error):
            return InputError(
                "a selected variable is neither aggregated nor in GROUP BY. Add it there.", Place(self.file)
            )
        for prefix in (each for each in self.undeclared if each not in self.known):
            hint = suggestion(prefix, self.known) or " Declare it with PREFIX."
            at = next(each.start() for each in self.tokens if each[0].startswith(f"{prefix}:"))
            return InputError(f"the prefix {prefix}: is unknown.{hint}", self._place(at))
        line, column, reason = (
            found.groups() if (found := re.search(r"(?s)(\d+):(\d+): (.*)", str(error))) else (0, 0, error)
        )
        lines, line = self.text.split("\n"), int(line) - len(self.prologue)
        place = Place(self.file, line, int(column), lines[line - 1]) if 0 < line <= len(lines) else Place(self.file)
        return InputError(f"this is not SPARQL 1.1: {' '.join(str(reason).split())[:160]}. Mend the query.", place)


def _unescaped(text: str) -> str:
    """SPARQL allows any letter, even of a keyword, to be written as its code point."""
    return re.sub(
        r"(?<!\\)\\(?:u|U0000)00(4[1-9A-Fa-f]|[57][0-9Aa]|6[1-9A-Fa-f])", lambda found: chr(int(found[1], 16)), text
    )


def _parse(text: str) -> None:
    """Raises `SyntaxError`. Binding a variable that the query lacks stops the engine before it runs anything."""
    offline = re.sub(r"(?i)service(\s+silent\b)?", "GRAPH", _unescaped(text))  # The same syntax, and calls nobody.
    with suppress(RuntimeError):
        Store().query(offline, substitutions={Variable(f"v{uuid4().hex}"): Literal("")})
