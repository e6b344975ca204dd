"""Files that list example individuals, one a line."""

import re
from collections import defaultdict
from pathlib import Path
from unicodedata import normalize

from rdflib import URIRef

from kb.description.assertions import Assertions
from kb.ontology.terms import local_name
from perception.errors import InputError, Place, suggestion
from perception.text import read_text

MAX_BYTES = 64 * 2**20


Known = dict[str, list[int]]  # The numbers of the individuals that have each IRI or local name.


def read_examples(assertions: Assertions, positives: Path, negatives: Path) -> tuple[list[int], list[int]]:
    """The numbers of the individuals that the two files list.

    An individual is given by its IRI, its prefixed name or, if no other shares it, its local name.
    """
    known: Known = defaultdict(list)
    for term, index in assertions.individuals.items():
        if isinstance(term, URIRef):
            for word in {normalize("NFC", str(term)), normalize("NFC", local_name(term))}:
                known[word].append(index)
    namespaces = {prefix: str(namespace) for prefix, namespace in assertions.graph.namespaces()}
    wanted = _listed(positives, known, namespaces)
    unwanted = _listed(negatives, known, namespaces)
    for index, place in unwanted.items():
        if index in wanted:
            raise InputError(f"{place.text} is also a positive example, at {wanted[index]}. Keep one of them.", place)
    return sorted(wanted), sorted(unwanted)


def _listed(path: Path, known: Known, namespaces: dict[str, str]) -> dict[int, Place]:
    """The individuals that the file lists, each with its line."""
    places = {}
    text = normalize("NFC", read_text(path, MAX_BYTES))
    for number, line in enumerate(text.split("\n"), 1):
        # A # without spaces round it belongs to an IRI, or may begin a name such as #anna.
        before_comment = re.split(r"(?:^|\s)#(?:\s|$)", line)[0]
        word = before_comment.strip("\ufeff \t\xa0,;\"'<>")
        is_comment = word.startswith("#") and word[1:] not in known
        if word and not is_comment:
            place = Place(str(path), number, text=word)
            places[_individual(word, known, namespaces, place)] = place
    if not places:
        raise InputError("lists no individual. List one IRI or name a line.", Place(str(path)))
    return places


def _individual(word: str, known: Known, namespaces: dict[str, str], place: Place) -> int:
    """The number of the one individual that the word names."""
    prefix, _, rest = word.partition(":")
    expanded = namespaces.get(prefix, "") + rest if rest else word
    meant = known.get(word.removeprefix("#")) or known.get(expanded)
    has_unknown_prefix = word not in known and prefix and rest and prefix not in namespaces
    if not meant or has_unknown_prefix:
        hint = suggestion(local_name(word), (name for name in known if ":" not in name))
        raise InputError(f"the ontology has no individual {word[:200]}. List one IRI or name a line.{hint}", place)
    if len(meant) > 1:
        raise InputError(f"{len(meant)} individuals are called {word}. Give the whole IRI.", place)
    return meant[0]
