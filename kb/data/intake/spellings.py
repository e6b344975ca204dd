"""Labels that are spelled almost alike, and may be meant as one."""

import re
from collections.abc import Callable, Iterator, Mapping
from difflib import get_close_matches

from kb.ontology.logged_names import squeezed

ALIKE = 0.85
MOST_COMPARED = 500  # Each label is compared with each other.


def near_misses(classes: Mapping[str, str | None], is_drafted: Callable[[str], bool]) -> Iterator[tuple[str, str]]:
    """Each label that is almost an earlier one but denotes another class, with a sentence that says so.

    `classes` gives each label's class, or None if it is ignored. Labels with different numbers are meant to differ,
    and so are two whose classes someone declared: `is_drafted` tells whether ingest made a label's class.
    """
    earlier: dict[str, str] = {}
    for label in [label for label, kind in classes.items() if kind][:MOST_COMPARED]:
        numbers = re.findall(r"\d+", label)
        rivals = [key for key, other in earlier.items() if re.findall(r"\d+", other) == numbers]
        for key in get_close_matches(squeezed(label), rivals, n=1, cutoff=ALIKE):
            other = earlier[key]
            if classes[other] != classes[label] and (is_drafted(label) or is_drafted(other)):
                remedy = "If they are one, correct the file, or make both labels denote one class."
                yield label, f"{label} and {other} count as two activities. {remedy}"
        earlier.setdefault(squeezed(label), label)
