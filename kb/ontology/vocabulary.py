"""What commands need of the ontologies, cached in build/ so that recognition does not have to load RDF."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from hashlib import sha256
from inspect import getfile
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from kb.ontology.logged_names import folded, squeezed
from kb.ontology.sensor import Sensor
from kb.ontology.steps import LAYOUT as LAYOUT_SOURCE
from kb.ontology.steps import step_parts
from kb.support.build import Build
from kb.support.files import fingerprint, inside
from kb.support.starters import artefacts
from perception.errors import Place
from reasoning.health.expectations import Expectation
from reasoning.homes.domain import LAYOUT, SUB_ACTIVITY, USES, Domain
from reasoning.homes.event_state import State
from reasoning.language import concepts as c
from reasoning.language.parser import parse
from reasoning.language.renaming import Aliases, renamed
from reasoning.language.theory import Assertion, Theory
from reasoning.spans import SECOND

if TYPE_CHECKING:
    from kb.ontology.loading import Ontology

_parsed = lru_cache(64)(parse)  # The axioms are the same for each home.
DERIVED = {"event": "DerivedEvent", "action": "DerivedAction"}


def derived_source(name: str) -> str:
    """The source of a derived event. It clashes with no logged source, since those have only plain spaces."""
    return f"{name}\N{NO-BREAK SPACE}(derived)"


def object_iri(kind: str) -> str:
    return f"https://w3id.org/activity-kb/objects/{quote(kind, safe='')}"


@dataclass(frozen=True)
class Vocabulary:
    """The terms, axioms, facts and sensors of a workspace's ontologies."""

    files: dict[str, str]  # The digest of each file that this was made from.
    axioms: dict[str, str]  # For each file, its axioms as fuzzyDL, each on the line where the file states it.
    facts: dict[str, list[tuple[str, int, str]]]  # By individual, the file, line and fuzzyDL of each assertion.
    related: dict[str, list[str]]  # By individual, those that its facts name.
    classes: list[str]
    properties: list[str]
    features: list[str]
    individuals: dict[str, str]  # The name of each IRI.
    aliases: Aliases
    titles: dict[str, str]  # The rdfs:label of each name.
    graded: dict[str, list[float]]  # For each graded temporal role, the corners of its trapezoid, in seconds.
    horizons: dict[str, float]  # How many seconds a temporal role reaches.
    sensors: dict[str, dict[str, Sensor]]  # By home and folded name.
    plain: Sensor  # Stands in for a sensor that the ontology does not know.
    bindings: dict[str, str | None]  # The class of each folded label, or None if it is ignored.
    drafted_labels: list[str]  # The folded labels for which ingest made a class.
    step_classes: dict[str, str]  # By `squeezed` name, label or synonym.
    object_classes: dict[str, str]
    steps: dict[str, list[str]] = field(default_factory=dict)  # For each source of steps, its class and its objects'.
    derived: dict[str, list[str]] = field(default_factory=dict)  # The classes that event rules give to sources.

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "Vocabulary":
        sensors = {
            home: {name: Sensor.from_json(sensor) for name, sensor in by_name.items()}
            for home, by_name in content["sensors"].items()
        }
        return replace(cls(**content), sensors=sensors, plain=Sensor.from_json(content["plain"]))

    @property
    def stated(self) -> Theory:
        """The axioms, and the facts about this vocabulary's individuals. A fleet's other facts are not parsed."""
        axioms = sum((_parsed(text, file) for file, text in self.axioms.items()), Theory())
        facts = sorted(fact for iri in self.individuals for fact in self.facts.get(iri, ()))
        assertions = parse(" ".join(text for _, _, text in facts), "").statements
        places = [Place(file, line) for file, line, _ in facts]
        placed = (replace(assertion, place=place) for assertion, place in zip(assertions, places, strict=True))
        return axioms + Theory(tuple(placed))

    @cached_property
    def domain(self) -> Domain:
        """What rules are compiled against: all that is stated, with the classes of steps and of derived events."""
        about_derived = (Assertion(iri, c.Name(name)) for iri, names in self.derived.items() for name in names)
        theory = self.stated + Theory((*self._about_steps(), *about_derived))
        graded = {
            name: (start * SECOND, full_from * SECOND, full_until * SECOND, end * SECOND)
            for name, (start, full_from, full_until, end) in self.graded.items()
        }
        horizons = {name: seconds * SECOND for name, seconds in self.horizons.items()}
        return Domain(theory, self.classes, self.properties, self.features, self.individuals, graded, horizons)

    def _about_steps(self) -> Iterator[Assertion]:
        for iri, (kind, *objects) in self.steps.items():
            yield Assertion(iri, c.Name(kind))
            if kind not in (LAYOUT, SUB_ACTIVITY):
                yield Assertion(iri, c.Name(SUB_ACTIVITY))
            for name in objects:
                yield Assertion(iri, c.Some(USES, c.Nominal(object_iri(name))))
                yield Assertion(object_iri(name), c.Name(name))

    def step_class(self, name: str) -> str:
        """The class of a sub-activity. One that the ontology does not know is a class of its own."""
        return self.step_classes.get(squeezed(name), name)

    def with_steps(self, home: str, sources: list[str]) -> "Vocabulary":
        """This vocabulary, with a home's sources as sub-activities that use objects."""
        known = self.knowing([(home, source) for source in sources])
        steps = dict(self.steps)
        for source in sources:
            sensor = known.sensor(home, source)
            if source == LAYOUT_SOURCE:
                steps[sensor.iri] = [LAYOUT]
                known.sensors[home][source] = replace(sensor, numeric=True)
                continue
            step, *objects = step_parts(source)
            object_classes = [self.object_classes.get(squeezed(name), name) for name in objects]
            steps[sensor.iri] = [self.step_class(step), *object_classes]
            known.individuals.update({object_iri(name): name for name in object_classes})
        return replace(known, steps=steps)

    def with_derived(self, home: str, levels: dict[str, str]) -> "Vocabulary":
        """This vocabulary, with a source for each derived event or action. `levels` says which of the two a name is.

        A sensor that is logged under such a name reports that event too.
        """
        individuals = dict(self.individuals)
        sensors = dict(self.sensors.get(home, {}))
        names = {squeezed(name): name for name in levels}
        derived = {
            sensor.iri: [names[squeezed(source)]] for source, sensor in sensors.items() if squeezed(source) in names
        }
        for name, level in levels.items():
            iri = f"https://w3id.org/activity-kb/homes/{home}/derived/{quote(name, safe='')}"
            individuals[iri] = f"{name}_derived"
            derived[iri] = [name, DERIVED[level]]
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

    def is_drafted(self, label: str) -> bool:
        """Whether ingest made the label's class, since the ontologies had none for it."""
        return folded(label) in self.drafted_labels

    def knowing(self, sources: list[tuple[str, str]]) -> "Vocabulary":
        """This vocabulary with the sensors of these pairs of home and source numbered; an unknown one is plain."""
        individuals = dict(self.individuals)
        sensors: dict[str, dict[str, Sensor]] = {}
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
    """The workspace's vocabulary, from build/ if that is current. If not, `ontology` or its files are read."""
    build = Build.of(root)
    cache = build.path("vocabulary.json")
    with suppress(OSError, ValueError, TypeError, KeyError, AttributeError):  # A missing or damaged cache is rebuilt.
        content = json.loads(cache.read_bytes())
        if content["files"] == digests(root, list(content["files"])):
            return Vocabulary.from_json(content)

    # These load rdflib, which a command with a current cache does without.
    from kb.ontology.digest import digest
    from kb.ontology.loading import load_workspace

    before = fingerprint(root)
    vocabulary = digest(ontology() if ontology else load_workspace(root), root)
    if fingerprint(root) == before:  # Or a file saved meanwhile would be taken for the one that was read.
        build.cache(cache, json.dumps(vocabulary, default=vars))
    return vocabulary


def digests(root: Path, files: list[str]) -> dict[str, str]:
    """The SHA-256 of each of the workspace's files and, under the empty name, that of `release_files`."""
    contents = {file: inside(root, file).read_bytes() for file in files if file}
    contents[""] = b"".join(path.read_bytes() for path in release_files())
    return {file: sha256(content).hexdigest() for file, content in contents.items()}


def release_files() -> list[Path]:
    """The files of this release that decide what the cache holds, so that a release which changes one rebuilds it."""
    language = Path(getfile(Theory)).parent  # Axioms and facts are stored as fuzzyDL.
    return [
        *sorted(Path(__file__).parent.glob("*.py")),
        *sorted(language.glob("*.py")),
        Path(getfile(Expectation)),
        Path(getfile(State)),
        *sorted((artefacts() / "ontologies").glob("*.owl")),  # Older ontologies take their limits from these.
    ]
