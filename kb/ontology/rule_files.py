"""Files of rules, and answering the queries in one."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from perception.errors import InputError, Place
from perception.text import read_text
from reasoning.language.parser import MAX_BYTES, parse
from reasoning.language.theory import Query, Theory

if TYPE_CHECKING:
    from reasoning.open_world.queries import QueryAnswer

OWL_SUFFIXES = (".owl", ".ttl", ".rdf", ".owx", ".ofn", ".omn")
FUZZYDL_SUFFIXES = (".fdl", ".seq")
SUFFIXES = (*FUZZYDL_SUFFIXES, *OWL_SUFFIXES)


def is_fuzzydl(path: Path) -> bool:
    """Whether the first thing after any comments is a bracket, as it is in none of OWL's syntaxes."""
    if path.suffix.lower() in FUZZYDL_SUFFIXES:
        return True
    lines = (line.strip() for line in read_text(path, MAX_BYTES * 16).split("\n"))
    return next((line for line in lines if line and line[0] not in "%#"), "(").startswith("(")


def read_rules(path: Path) -> Theory:
    """A file of fuzzyDL, or of Fuzzy OWL 2 in any of Protégé's syntaxes."""
    if is_fuzzydl(path):
        return parse(read_text(path, MAX_BYTES), str(path))
    from kb.ontology.documents import read_document
    from kb.ontology.fuzzy_owl import read_fuzzy_owl

    return read_fuzzy_owl(read_document(path))


def ask(*files: str | Path, note: Callable[[str], object] = lambda remark: None) -> "list[QueryAnswer]":
    """Answers the queries in fuzzyDL files, read as one knowledge base, in an open world.

    Raises `InputError`, naming the line, where a name is misspelt or an answer cannot be derived exactly.
    `note` is told of each other name that only a query uses.
    """
    from reasoning.open_world.spelling import Spelling

    paths = [Path(file) for file in files]
    theory = sum(map(read_rules, paths), Theory())
    if not theory.of(Query):
        raise InputError("there is no query. Add one such as (min-instance? a C) or (sat?).", Place(str(files[-1])))
    spelling = Spelling(theory, {name for path in paths if not is_fuzzydl(path) for name in _declared(path)})
    answers = spelling.answers()
    for remark in spelling.notes():
        note(remark)
    return answers


def _declared(path: Path) -> set[str]:
    """The names of an OWL file's terms, which include those that no axiom uses."""
    from kb.ontology.documents import read_document
    from kb.ontology.names import Names

    names = Names(read_document(path).graph)
    return {*names.classes.values(), *names.roles.values(), *names.individuals.values()}
