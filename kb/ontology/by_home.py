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
        self.owned, self.called = defaultdict[str, list[str]](list), defaultdict[str, list[str]](list)
        for iri, name in vocabulary.individuals.items():
            self.called[iri].append(iri)
            if name:
                self.called[name].append(iri)
                self.owned[owner[1] if (owner := OWNER.match(iri)) else ""].append(iri)

    def of(self, home: str) -> Vocabulary:
        whole = self.vocabulary
        sensors = whole.sensors.get(home, {})
        waiting, kept = [*self.owned[""], *self.owned[home], *(each.iri for each in sensors.values())], set[str]()
        while waiting:
            if (iri := waiting.pop()) in self.order and iri not in kept:
                kept.add(iri)
                waiting += (each for name in whole.related.get(iri, ()) for each in self.called[name])
        return replace(
            whole,
            individuals={iri: whole.individuals[iri] for iri in sorted(kept, key=self.order.__getitem__)},
            sensors={home: sensors},
        )
