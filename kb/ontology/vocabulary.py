"""What commands need of the ontologies, cached in build/ so that recognition does not have to load RDF."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from kb.ontology.steps import LAYOUT as LAYOUT_SOURCE
from kb.ontology.steps import step_parts
from kb.support.build import Build
from kb.support.files import fingerprint, inside
from perception.errors import Place
from reasoning.health.expectations import Expectation
from reasoning.homes.domain import LAYOUT, SUB_ACTIVITY, USES, Domain
from reasoning.language import concepts as c
from reasoning.language.parser import parse
from reasoning.language.renaming import Aliases, renamed
from reasoning.language.theory import Assertion, Theory
from reasoning.spans import SECOND

if TYPE_CHECKING:
    from kb.ontology.loading import Ontology

_parsed = lru_cache(64)(parse)  # The axioms are the same for each home.
DERIVED = {"event": "DerivedEvent", "action": "DerivedAction"}


def folded(name: str) -> str:
    """Logged names that differ only in letter case are one name."""
    return name.casefold()


def squeezed(name: str) -> str:
    """Sub-activities and objects are found whatever stands between their words."""
    return re.sub(r"[\W_]+", "", name).casefold()


def derived_source(name: str) -> str:
    """No logged source is called so, since those have single plain spaces."""
    return f"{name}\N{NO-BREAK SPACE}(derived)"


def object_iri(kind: str) -> str:
    return f"https://w3id.org/activity-kb/objects/{quote(kind, safe='')}"


@dataclass(frozen=True)
class Sensor:
    """`words` gives the `State` of each declared value; `number` is its place among the individuals."""

    iri: str
    words: dict[str, int]
    above: float | None = None
    numeric: bool = False
    ignored: bool = False
    imputation: list[str] = field(default_factory=list)  # The methods that its classes choose.
    number: int = -1
    reliability: float = 1.0  # No reading of it is more certain than this.
    expected: Expectation = field(default_factory=Expectation)

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "Sensor":
        return replace(cls(**content), expected=Expectation(**content["expected"]))


@dataclass(frozen=True)
class Vocabulary:
    files: dict[str, str]  # The digest of each file that this was made from.
    axioms: dict[str, str]  # For each file, its axioms as fuzzyDL, each on the line where the file states it.
    facts: dict[str, list[tuple[str, int, str]]]  # By individual, the file, line and fuzzyDL of each assertion.
    related: dict[str, list[str]]  # By individual, those that its facts name.
    classes: list[str]
    properties: list[str]
    features: list[str]
    individuals: dict[str, str]
    aliases: Aliases
    titles: dict[str, str]
    graded: dict[str, list[float]]
    horizons: dict[str, float]
    sensors: dict[str, dict[str, Sensor]]  # By home and folded name.
    plain: Sensor
    bindings: dict[str, str | None]
    step_classes: dict[str, str]  # By `squeezed` name, label or synonym.
    object_classes: dict[str, str]
    steps: dict[str, list[str]] = field(default_factory=dict)  # For each source of steps, its class and its objects'.
    derived: dict[str, list[str]] = field(default_factory=dict)  # The classes that event rules give to sources.

    @property
    def stated(self) -> Theory:
        """Of a fleet's facts, only those about these individuals are parsed."""
        facts = sorted(fact for iri in self.individuals for fact in self.facts.get(iri, ()))
        parsed = zip(parse(" ".join(text for *_, text in facts), "").statements, facts, strict=True)
        placed = Theory(tuple(replace(each, place=Place(file, line)) for each, (file, line, _) in parsed))
        return sum((_parsed(text, file) for file, text in self.axioms.items()), Theory()) + placed

    @cached_property
    def domain(self) -> Domain:
        theory = self.stated + Theory(tuple(self._about_steps()))
        theory += Theory(tuple(Assertion(iri, c.Name(name)) for iri, own in self.derived.items() for name in own))
        graded = {name: (a * SECOND, b * SECOND, c * SECOND, d * SECOND) for name, (a, b, c, d) in self.graded.items()}
        horizons = {name: seconds * SECOND for name, seconds in self.horizons.items()}
        return Domain(theory, self.classes, self.properties, self.features, self.individuals, graded, horizons)

    def _about_steps(self) -> Iterator[Assertion]:
        for iri, (kind, *objects) in self.steps.items():
            yield from (Assertion(iri, c.Name(name)) for name in {kind, kind if kind == LAYOUT else SUB_ACTIVITY})
            for name in objects:
                yield from (
                    Assertion(iri, c.Some(USES, c.Nominal(object_iri(name)))),
                    Assertion(object_iri(name), c.Name(name)),
                )

    def step_class(self, name: str) -> str:
        """A sub-activity that the ontology does not know is a class of its own."""
        return self.step_classes.get(squeezed(name), name)

    def with_steps(self, home: str, sources: list[str]) -> "Vocabulary":
        """This vocabulary, with a home's sources as sub-activities that use objects."""
        known, steps = self.knowing([(home, source) for source in sources]), dict(self.steps)
        for source in sources:
            kind, *objects = step_parts(source)
            classes = [self.step_class(kind), *(self.object_classes.get(squeezed(name), name) for name in objects)]
            steps[known.sensor(home, source).iri] = [LAYOUT] if source == LAYOUT_SOURCE else classes
            known.individuals.update({object_iri(name): name for name in classes[1:]})
            if source == LAYOUT_SOURCE:
                known.sensors[home][source] = replace(known.sensor(home, source), numeric=True)
        return replace(known, steps=steps)

    def with_derived(self, home: str, levels: dict[str, str]) -> "Vocabulary":
        """With a source for each named event or action. A sensor that is logged under such a name reports it too."""
        individuals, sensors = dict(self.individuals), dict(self.sensors.get(home, {}))
        names = {squeezed(name): name for name in levels}
        derived = {each.iri: [names[squeezed(source)]] for source, each in sensors.items() if squeezed(source) in names}
        for name, level in levels.items():
            iri = f"https://w3id.org/activity-kb/homes/{home}/derived/{quote(name, safe='')}"
            individuals[iri], derived[iri] = f"{name}_derived", [name, DERIVED[level]]
            number = list(individuals).index(iri)
            sensors[derived_source(name)] = replace(self.plain, iri=iri, number=number, reliability=1.0)
        return replace(self, individuals=individuals, sensors=self.sensors | {home: sensors}, derived=derived)

    def resolved(self, rules: Theory) -> Theory:
        """The rules with prefixed names and labels replaced by the names that they stand for."""
        return renamed(rules, self.aliases)

    def sensor(self, home: str, source: str) -> Sensor:
        known = self.sensors[home]
        return known.get(source) or known[folded(source)]

    def activity(self, label: str) -> str | None:
        """The class that a label denotes; None if it is ignored. A label that is not bound stands for itself."""
        return self.bindings.get(folded(label), label)

    def knowing(self, sources: list[tuple[str, str]]) -> "Vocabulary":
        """This vocabulary with the sensors of these pairs of home and source numbered; an unknown one is plain."""
        individuals, sensors = dict(self.individuals), dict[str, dict[str, Sensor]]()
        # Counted here and never cached: kernels index arrays by these numbers without checking them.
        numbers = {iri: number for number, iri in enumerate(individuals)}
        for home, source in sources:
            iri = f"https://w3id.org/activity-kb/homes/{home}/unknown/{quote(folded(source), safe='')}"
            sensor = self.sensors.get(home, {}).get(folded(source)) or replace(self.plain, iri=iri)
            individuals.setdefault(sensor.iri, source)
            number = numbers.setdefault(sensor.iri, len(numbers))
            sensors.setdefault(home, {})[folded(source)] = replace(sensor, number=number)
        return replace(self, individuals=individuals, sensors=sensors)


def load_vocabulary(root: Path, ontology: "Callable[[], Ontology] | None" = None) -> Vocabulary:
    build = Build.of(root)
    cache = build.path("vocabulary.json")
    with suppress(OSError, ValueError, TypeError, KeyError, AttributeError):
        content = json.loads(cache.read_bytes())
        if content["files"] == digests(root, list(content["files"])):
            sensors = {
                home: {name: Sensor.from_json(each) for name, each in known.items()}
                for home, known in content["sensors"].items()
            }
            return Vocabulary(**content | {"sensors": sensors, "plain": Sensor.from_json(content["plain"])})

    from kb.ontology.digest import digest
    from kb.ontology.loading import load_workspace

    before, vocabulary = fingerprint(root), digest(ontology() if ontology else load_workspace(root), root)
    if fingerprint(root) == before:  # Or a file saved meanwhile would be taken for the one that was read.
        build.cache(cache, json.dumps(vocabulary, default=vars))
    return vocabulary


def digests(root: Path, files: list[str]) -> dict[str, str]:
    """Under the empty name stands this package's own code, which a new release changes."""
    code = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    contents = {file: inside(root, file).read_bytes() for file in files if file} | {"": code}
    return {file: sha256(content).hexdigest() for file, content in contents.items()}
