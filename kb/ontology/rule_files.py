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
    """Whether the file is fuzzyDL: by its ending, or because it starts with a bracket, as no OWL syntax does."""
    if path.suffix.lower() in FUZZYDL_SUFFIXES:
        return True
    lines = (line.strip() for line in read_text(path, MAX_BYTES * 16).split("\n"))
    first_statement = next((line for line in lines if line and line[0] not in "%#"), None)
    return first_statement is None or first_statement.startswith("(")


def read_rules(path: str | Path) -> Theory:
    """The statements in a file of rules, without those of the files that it imports.

    Args:
        path: A file of fuzzyDL, or of Fuzzy OWL 2 in any of Protégé's syntaxes.

    >>> path = Path("tea.fdl")
    >>> _ = path.write_text("(define-concept Tea (some hasEvent KettleSensor))")
    >>> [statement.name.name for statement in kb.read_rules(path).statements]
    ['Tea']
    """
    path = Path(path)
    if is_fuzzydl(path):
        return parse(read_text(path, MAX_BYTES), str(path))
    from kb.ontology.documents import read_document
    from kb.ontology.fuzzy_owl import read_fuzzy_owl

    return read_fuzzy_owl(read_document(path))


def ask(*files: str | Path, note: Callable[[str], object] = lambda remark: None) -> "list[QueryAnswer]":
    """The answers to the queries in fuzzyDL files, in an open world.

    Raises `InputError`, naming the line, where a name is misspelt or an answer cannot be derived exactly.

    Args:
        files: Files of fuzzyDL or Fuzzy OWL 2, which are read as one knowledge base.
        note: Is called with a remark on each name that only a query uses, and that is no misspelling.

    >>> path = Path("ann.fdl")
    >>> _ = path.write_text("(instance ann Cooking 0.8) (implies Cooking Awake) (min-instance? ann Awake)")
    >>> [result.answer for result in kb.ask(path)]
    [0.8]
    """
    from reasoning.open_world.spelling import Spelling

    paths = [Path(file) for file in files]
    theory = sum(map(read_rules, paths), Theory())
    if not theory.of(Query):
        raise InputError("there is no query. Add one such as (min-instance? a C) or (sat?).", Place(str(files[-1])))
    declared = {name for path in paths if not is_fuzzydl(path) for name in _declared(path)}
    spelling = Spelling(theory, declared)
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
