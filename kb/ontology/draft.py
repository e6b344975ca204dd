"""The ontology that ingest writes: an individual for each sensor, room, object and label of the logs."""

from collections import Counter
from collections.abc import Iterator, Set
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import polars as pl
from rdflib import OWL, RDF, RDFS, Literal, Namespace, URIRef
from rdflib.term import Node

from kb.ontology.draft_file import DraftFile
from kb.ontology.loading import load_workspace
from kb.ontology.logged_names import folded
from kb.ontology.older_versions import with_additions
from kb.ontology.sensor_declarations import SensorDeclarations
from kb.ontology.synonyms import Synonyms, words
from kb.ontology.terms import BASE, INGESTED, KERNEL, LOCATION, SENSOR, local_name, of_home, slug
from perception.errors import InputError, suggestion

MAX_NAMES = 10_000
MOST_DOUBTS = 10
ANY_SENSOR = {OWL.NamedIndividual, SENSOR.NumericSensor}  # Types that do not say what kind it is.
WITHOUT_THRESHOLD = {"strongest", "mean"}  # The methods of imputation whose sensors are meant to have none.
LABELS = Namespace(f"{BASE}labels#")


@dataclass(frozen=True)
class Unclassified:
    """What ingest could not place in the ontology."""

    sensors: list[str]  # Neither on a known object nor in a known room.
    labels: list[str]  # Bound to a class of their own.
    values: dict[str, list[str]]  # By sensor, words that are neither on nor off, or "numbers" without a threshold.
    ignored: list[str]  # Health channels and the like, which rules do not see.


class Clues(NamedTuple):
    """What a file's columns say of a sensor, and the classes whose name patterns its name fits."""

    source: str
    name: str  # Its source and its title.
    type: str | None
    object: str | None
    room: str | None
    type_by_pattern: Node | None
    object_by_pattern: Node | None
    room_by_pattern: Node | None


class Draft:
    """Classifies new sensors and labels. `drafted` is the store's record of the terms that no user has edited."""

    def __init__(self, root: Path, drafted: dict[str, str]) -> None:
        self.ontology = load_workspace(root)
        self.graph = self.ontology.graph
        self.file = DraftFile(self.ontology, root, drafted)
        self.types = Synonyms(with_additions(self.ontology), KERNEL.Sensor)
        self.objects = Synonyms(self.ontology, SENSOR.Object)
        self.rooms = Synonyms(self.ontology, LOCATION.Room)
        self.activities = Synonyms(self.ontology, KERNEL.Activity)
        logged = [(term, folded(str(name))) for term, name in self.graph.subject_objects(KERNEL.loggedAs)]
        self.sensors = {
            (str(home), name): term for term, name in logged for home in self.graph.objects(term, KERNEL.inHome)
        }
        self.labels = {name: term for term, name in logged if (term, RDF.type, KERNEL.Label) in self.graph}
        self._class_names = {folded(local_name(term)) for term in self.graph.subjects(RDF.type, OWL.Class)}
        self._undeclared_values: dict[str, list[str]] = {}
        self._classified: list[Node] = []  # The sensors that this draft has added, or found to be health channels.
        self._has_checked_channels = False
        self._declarations = SensorDeclarations(self.ontology)

    def state_words(self) -> set[str]:
        """The values that mean on, off or unavailable for any sensor."""
        return set(self._declarations.of(KERNEL.Sensor).words)

    def add_sensors(self, home: str, sensors: pl.DataFrame, readings: pl.DataFrame) -> None:
        """Adds the sensors that are new to the home, and notes the values of these readings that mean nothing."""
        _check_count(sensors.height, "sensors")
        self._ignore_missed_channels()
        for clues in self._clues(sensors):
            if (home, folded(clues.source)) not in self.sensors:
                self._classify(home, self._new_sensor(home, clues.source), clues)
        number = pl.col("number")
        values = readings.group_by("source", maintain_order=True).agg(
            words=pl.col("word").drop_nulls().unique(maintain_order=True).head(100),
            is_numeric=((number != 0) & (number != 1)).any(),
        )
        for source, logged_words, is_numeric in values.iter_rows():
            term = self.sensors[home, folded(source)]
            if is_numeric:
                self.file.add(term, RDF.type, SENSOR.NumericSensor)
            sensor = self._declarations.of(term)
            undeclared = [word for word in logged_words if word not in sensor.words]
            if is_numeric and sensor.above is None and WITHOUT_THRESHOLD.isdisjoint(sensor.imputation):
                undeclared.append("numbers")
            if undeclared and not sensor.ignored:
                earlier = self._undeclared_values.get(source, [])
                self._undeclared_values[source] = list(dict.fromkeys(earlier + undeclared))

    def missed_channels(self) -> list[Node]:
        """The sensors in use whose names make them health channels, and of which no user has said anything."""
        names = pl.Series(
            [str(self.graph.value(term, KERNEL.loggedAs)) for term in self.sensors.values()], dtype=pl.String
        )
        by_pattern = self.types.matching(names)
        return [
            term
            for term, name in zip(self.sensors.values(), names, strict=True)
            if SENSOR.HealthChannel in (by_pattern.get(name), *self.types.all_within(name))
            and self.file.is_as_drafted(term)
            and not self._is_ignored(term)
        ]

    def _ignore_missed_channels(self) -> None:
        """Corrects the type that an earlier release drafted for health channels."""
        if self._has_checked_channels:
            return
        self._has_checked_channels = True
        for term in self.missed_channels():
            for guess in set(self.file.graph.objects(term, RDF.type)) - ANY_SENSOR:
                self.file.remove(term, RDF.type, guess)
            self.file.add(term, RDF.type, self._declared(SENSOR.HealthChannel))
            self._classified.append(term)

    def describe(self, home: str, sensors: pl.DataFrame) -> list[str]:
        """Applies a user's list of sensors, which replaces what was guessed. Returns what looks mistyped."""
        _check_count(sensors.height, "sensors")
        doubts = self._doubts(home, sensors)
        for clues in self._clues(sensors):
            term = self.sensors.get((home, folded(clues.source))) or self._new_sensor(home, clues.source)
            stated_type = self.types.within(clues.type)
            stated = {RDF.type: stated_type, SENSOR.attachedTo: clues.object, LOCATION.locatedAt: clues.room}
            for predicate, replacement in stated.items():
                if replacement:
                    for guess in set(self.file.graph.objects(term, predicate)) - ANY_SENSOR:
                        self.file.remove(term, predicate, guess)
            self._classify(home, term, clues, stated_type)
            self.file.unedited.discard(term)
        return doubts

    def _doubts(self, home: str, sensors: pl.DataFrame) -> list[str]:
        """What looks mistyped in a user's list of sensors. It may well name new rooms, and sensors not yet heard."""
        doubts = []
        listed = {folded(name): name for name in sensors["source"]}
        known = {name: term for (its_home, name), term in self.sensors.items() if its_home == home}
        if known:
            unlisted = [str(self.graph.value(known[name], KERNEL.loggedAs)) for name in known if name not in listed]
            unheard = [name for key, name in listed.items() if key not in known]
            doubts += [f"no log names {name}.{suggestion(name, unlisted)}" for name in unheard[:MOST_DOUBTS]]
        for column, kinds in (("type", self.types), ("object", self.objects), ("room", self.rooms)):
            unknown = [word for word in sensors[column].drop_nulls().unique().sort() if not kinds.within(word)]
            usual = [" ".join(phrase) for phrase in kinds.phrases]
            doubts += [f"{word} is no known {column}.{suggestion(word, usual)}" for word in unknown[:MOST_DOUBTS]]
        return doubts

    def _clues(self, sensors: pl.DataFrame) -> Iterator[Clues]:
        by_pattern = [kinds.matching(sensors["source"]) for kinds in (self.types, self.objects, self.rooms)]
        for row in sensors.iter_rows(named=True):
            source = row["source"]
            matches = [classes.get(source) for classes in by_pattern]
            yield Clues(source, f"{source} {row['title'] or ''}", row["type"], row["object"], row["room"], *matches)

    def _new_sensor(self, home: str, source: str) -> URIRef:
        term = self.file.new_term(of_home(home), slug(source), source)
        self.file.add(term, KERNEL.loggedAs, Literal(source))
        self.file.add(term, KERNEL.inHome, Literal(home))
        self.sensors[home, folded(source)] = term
        self._classified.append(term)
        return term

    def _classify(self, home: str, sensor: Node, clues: Clues, stated_type: Node | None = None) -> None:
        """Gives the sensor a type, an object and a room, where it has none yet. A column wins over its name."""
        if set(self.graph.objects(sensor, RDF.type)) <= ANY_SENSOR:
            self.file.add(sensor, RDF.type, self._declared(stated_type or self._guessed_type(clues)))
        object_class = self._object_class(clues)
        if (object_class or clues.object) and (sensor, SENSOR.attachedTo, None) not in self.graph:
            title = clues.object or local_name(object_class)
            thing = self.file.new_term(of_home(home), f"{local_name(sensor)}_object", title)
            self.file.add(thing, RDF.type, object_class or SENSOR.Object)
            self.file.add(sensor, SENSOR.attachedTo, thing)
        room_class = self._room_class(clues, object_class)
        if (room_class or clues.room) and (sensor, LOCATION.locatedAt, None) not in self.graph:
            self.file.add(sensor, LOCATION.locatedAt, self._room(home, clues.room, room_class))

    def _guessed_type(self, clues: Clues) -> Node:
        # A device's health channels carry the name and often the type of the device itself.
        for kind in (*self.types.all_within(clues.type), clues.type_by_pattern, *self.types.all_within(clues.name)):
            if kind and SENSOR.IgnoredSensor in self.types.ontology.ancestors(kind):
                return kind
        return self.types.within(clues.type) or clues.type_by_pattern or self.types.within(clues.name) or KERNEL.Sensor

    def _declared(self, kind: Node) -> Node:
        """The class of sensors, or its superclass where the workspace's ontologies are too old to have it."""
        is_lacking = kind == SENSOR.HealthChannel and (kind, RDF.type, OWL.Class) not in self.graph
        return SENSOR.IgnoredSensor if is_lacking else kind

    def _object_class(self, clues: Clues) -> Node | None:
        if clues.object:
            return self.objects.within(clues.object)
        return clues.object_by_pattern or self.objects.within(clues.name) or self.objects.within(clues.type)

    def _room_class(self, clues: Clues, object_class: Node | None) -> Node | None:
        if clues.room:
            return self.rooms.within(clues.room)
        usual = self.graph.value(object_class, LOCATION.usualRoom) if object_class else None
        return clues.room_by_pattern or self.rooms.within(clues.name) or usual

    def _room(self, home: str, name: str | None, kind: Node | None) -> URIRef:
        """The home's room of this name or class, which is added if it is new."""
        # Synonyms of a class are one room; a name with anything more, such as a number, is another.
        title = name if name and words(name) not in self.rooms.phrases else local_name(kind)
        room = of_home(home)[f"{slug(title)}_room"]
        if (room, None, None) not in self.graph:
            self.file.new_term(of_home(home), local_name(room), title)
            self.file.add(room, RDF.type, kind or LOCATION.Room)
        return room

    def add_labels(self, labels: list[str]) -> None:
        """Binds one home's new labels. Two of its labels never get the same class, unless both mean idle."""
        first_spellings = {folded(label): label for label in reversed(labels)}
        _check_count(len(first_spellings), "activities")
        used = {self.graph.value(self.labels[key], KERNEL.denotes) for key in first_spellings if key in self.labels}
        new = [label for key, label in first_spellings.items() if key not in self.labels]
        # A label that is a class's own name has the first claim on it.
        new.sort(key=lambda label: (words(label) not in self.activities.exact, label))
        claims = Counter(self.activities.phrases.get(words(label)) for label in new)
        for label in new:
            kind = self.activities.phrases.get(words(label))
            is_free = kind not in used and (claims[kind] == 1 or words(label) in self.activities.exact)
            if kind is None or not (is_free or kind == KERNEL.Idle):
                kind = self._new_activity(label, parent=kind or KERNEL.Activity)
            used.add(kind)
            term = self.file.new_term(LABELS, f"{slug(label)}_label", label)
            self.file.add(term, RDF.type, KERNEL.Label)
            self.file.add(term, KERNEL.loggedAs, Literal(label))
            self.file.add(term, KERNEL.denotes, kind)
            self.labels[folded(label)] = term

    def _new_activity(self, label: str, parent: Node) -> URIRef:
        name = slug(label)
        while folded(name) in self._class_names:
            name += "_activity"
        self._class_names.add(folded(name))
        activity = self.file.new_term(INGESTED, name, label, OWL.Class)
        self.file.add(activity, RDFS.subClassOf, parent)
        return activity

    def activity(self, label: str) -> str | None:
        """The IRI of the class that a bound label denotes, or None if the label is ignored."""
        kind = self.graph.value(self.labels[folded(label)], KERNEL.denotes)
        return None if kind == OWL.Nothing else str(kind or label)

    def is_drafted(self, label: str) -> bool:
        """Whether ingest made the class of a bound label, since the ontologies had none for it."""
        return str(self.activity(label)).startswith(INGESTED)

    def keep_only(self, sources: Set[tuple[str, str]], labels: Set[str]) -> None:
        """Removes the unedited terms that neither the data nor any other statement needs."""
        needed = {self.sensors.get((home, folded(source))) for home, source in sources}
        needed |= {self.labels.get(folded(label)) for label in labels}
        self.file.remove_unused(needed)

    def save(self) -> None:
        self.file.save()

    def unclassified(self, homes: Set[str]) -> Unclassified:
        """What is left to classify: these homes' sensors, and the labels of all."""
        sensors = [term for (home, _), term in self.sensors.items() if home in homes and self._is_unplaced(term)]
        labels = [term for label, term in self.labels.items() if self.is_drafted(label)]
        ignored = [term for term in self._classified if self._is_ignored(term)]
        return Unclassified(self._logged(sensors), self._logged(labels), self._undeclared_values, self._logged(ignored))

    def _is_unplaced(self, sensor: Node) -> bool:
        """Whether rules see the sensor, but neither its object nor its room has a class."""
        kinds = set(self.graph.objects(sensor, (SENSOR.attachedTo | LOCATION.locatedAt) / RDF.type))
        return kinds <= {OWL.NamedIndividual, SENSOR.Object, LOCATION.Room} and not self._is_ignored(sensor)

    def _is_ignored(self, sensor: Node) -> bool:
        return SENSOR.IgnoredSensor in self.ontology.kinds(sensor)

    def _logged(self, terms: list[Node]) -> list[str]:
        """The names that the logs have for these terms."""
        return sorted(str(name) for term in terms for name in self.graph.objects(term, KERNEL.loggedAs))


def _check_count(count: int, what: str) -> None:
    if count > MAX_NAMES:
        raise InputError(f"{count:,} {what} are more than a home can have, {MAX_NAMES:,}. Check the columns.")
