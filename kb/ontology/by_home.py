"""Each home's part of the vocabulary, so that the work on a home does not grow with the number of others."""

import re
from collections import defaultdict
from dataclasses import replace

from kb.ontology.vocabulary import Vocabulary
from reasoning.language import concepts as c
from reasoning.language.theory import Assertion, Theory

OWNER = re.compile(r"https://w3id\.org/activity-kb/homes/([^/#]+)#")


class ByHome:
    """A home has its own individuals, those of no home, and whatever these are related to."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary, self.statements = vocabulary, vocabulary.stated.statements
        self.order = {iri: index for index, iri in enumerate(vocabulary.individuals)}
        self.owned, self.called = defaultdict[str, list[str]](list), defaultdict[str, list[str]](list)
        for iri, name in vocabulary.individuals.items():
            self.called[iri].append(iri)
            if name:
                self.called[name].append(iri)
                self.owned[owner[1] if (owner := OWNER.match(iri)) else ""].append(iri)
        self.about, self.targets = defaultdict[str, list[int]](list), defaultdict[str, list[str]](list)
        for index, each in enumerate(self.statements):
            self.about[each.individual if isinstance(each, Assertion) else ""].append(index)
            match each:
                case Assertion(subject, c.Some(_, c.Nominal(target))):
                    self.targets[subject] += self.called[target]

    def of(self, home: str) -> Vocabulary:
        whole = self.vocabulary
        sensors = whole.sensors.get(home, {})
        waiting, kept = [*self.owned[""], *self.owned[home], *(each.iri for each in sensors.values())], set[str]()
        while waiting:
            if (iri := waiting.pop()) in self.order and iri not in kept:
                kept.add(iri)
                waiting += self.targets[iri]
        said = sorted(index for subject in ("", *kept) for index in self.about[subject])
        return replace(
            whole,
            individuals={iri: whole.individuals[iri] for iri in sorted(kept, key=self.order.__getitem__)},
            sensors={home: sensors},
            narrowed=Theory(tuple(self.statements[index] for index in said)),
        )
