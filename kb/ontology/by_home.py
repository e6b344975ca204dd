"""Each home's part of the vocabulary, so that the work on a home does not grow with the number of others."""

import re
from collections import defaultdict
from dataclasses import replace

from kb.ontology.vocabulary import Vocabulary

OWNER = re.compile(r"https://w3id\.org/activity-kb/homes/([^/#]+)#")


class ByHome:
    """A home has its own individuals, those of no home, and whatever these are related to."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.order = {iri: index for index, iri in enumerate(vocabulary.individuals)}
        self.by_home: dict[str, list[str]] = defaultdict(list)  # The individuals of no home are under "".
        self.by_name: dict[str, list[str]] = defaultdict(list)  # Facts name an individual by its IRI or local name.
        for iri, name in vocabulary.individuals.items():
            self.by_name[iri].append(iri)
            if name:
                self.by_name[name].append(iri)
                owner = OWNER.match(iri)
                self.by_home[owner[1] if owner else ""].append(iri)

    def of(self, home: str) -> Vocabulary:
        """The vocabulary with only this home's individuals and sensors."""
        whole = self.vocabulary
        sensors = whole.sensors.get(home, {})
        waiting = [*self.by_home[""], *self.by_home[home], *(sensor.iri for sensor in sensors.values())]
        kept = set()
        while waiting:
            iri = waiting.pop()
            if iri in self.order and iri not in kept:
                kept.add(iri)
                for name in whole.related.get(iri, ()):
                    waiting += self.by_name[name]
        individuals = {iri: whole.individuals[iri] for iri in sorted(kept, key=self.order.__getitem__)}
        return replace(whole, individuals=individuals, sensors={home: sensors})
