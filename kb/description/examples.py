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


def read_examples(assertions: Assertions, positives: Path, negatives: Path) -> tuple[list[int], list[int]]:
    """An individual is given by its IRI, its prefixed name or, if no other shares it, its local name."""
    known = defaultdict[str, list[int]](list)
    for term, index in assertions.individuals.items():
        if isinstance(term, URIRef):
            for word in {normalize("NFC", each) for each in (str(term), local_name(term))}:
                known[word].append(index)
    spaces = {prefix: str(space) for prefix, space in assertions.graph.namespaces()}
    wanted, unwanted = (_listed(path, known, spaces) for path in (positives, negatives))
    for index, place in unwanted.items():
        if index in wanted:
            raise InputError(f"{place.text} is also a positive example, at {wanted[index]}. Keep one of them.", place)
    return sorted(wanted), sorted(unwanted)


def _listed(path: Path, known: dict[str, list[int]], spaces: dict[str, str]) -> dict[int, Place]:
    found = {}
    for number, line in enumerate(normalize("NFC", read_text(path, MAX_BYTES)).split("\n"), 1):
        word = re.split(r"(?:^|\s)#(?:\s|$)", line)[0].strip("\ufeff \t\xa0,;\"'<>")
        if not word or (word.startswith("#") and word[1:] not in known):
            continue
        place, (prefix, _, rest) = Place(str(path), number, text=word), word.partition(":")
        meant = known.get(word.removeprefix("#")) or known.get(spaces.get(prefix, "") + rest if rest else word)
        if not meant or (word not in known and prefix and rest and prefix not in spaces):
            hint = suggestion(local_name(word), (each for each in known if ":" not in each))
            raise InputError(f"the ontology has no individual {word[:200]}. List one IRI or name a line.{hint}", place)
        if len(meant) > 1:
            raise InputError(f"{len(meant)} individuals are called {word}. Give the whole IRI.", place)
        found[meant[0]] = place
    if not found:
        raise InputError("lists no individual. List one IRI or name a line.", Place(str(path)))
    return found
