"""The ontology that ingest writes: an individual for each sensor, room, object and label of the logs."""

from collections import Counter
from collections.abc import Iterator, Set
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

import polars as pl
from rdflib import OWL, RDF, RDFS, Graph, Literal, Namespace, URIRef
from rdflib.term import Node

from kb.ontology.digest import sensor_reader
from kb.ontology.loading import DRAFT, ROOT, load_workspace
from kb.ontology.synonyms import Synonyms, words
from kb.ontology.terms import BASE, INGESTED, KERNEL, LOCATION, PREFIXES, SENSOR, local_name, of_home, slug
from kb.ontology.vocabulary import folded
from kb.support.files import write_whole
from perception.errors import InputError, Place, suggestion

MAX_NAMES, MOST_DOUBTS = 10_000, 10
ANY_SENSOR = {OWL.NamedIndividual, SENSOR.NumericSensor}  # Types that do not say what kind it is.
LABELS = Namespace(f"{BASE}labels#")


@dataclass(frozen=True)
class Unclassified:
    sensors: list[str]  # Neither on a known object nor in a known room.
    labels: list[str]  # Bound to a class of their own.
    values: dict[str, list[str]]  # By sensor, words that are neither on nor off, or "numbers" without a threshold.
    ignored: list[str]  # Health channels and the like, which rules do not see.


class Draft:
    """Adds to ingested.owl, and removes only what it wrote itself: Protégé saves an edit where the statement stood."""

    def __init__(self, root: Path, drafted: dict[str, str]) -> None:
        self.ontology, self.drafted = load_workspace(root), drafted
        own = [document for document in self.ontology.documents if document.path.name == DRAFT]
        if not own:
            raise InputError(f"must import {DRAFT}. Add the import again.", Place(str(root / "ontologies" / ROOT)))
        self.document, self.graph = own[0], self.ontology.graph
        roots = KERNEL.Sensor, SENSOR.Object, LOCATION.Room, KERNEL.Activity
        self.types, self.objects, self.rooms, self.activities = (Synonyms(self.ontology, root) for root in roots)
        logged = [(term, folded(str(name))) for term, name in self.graph.subject_objects(KERNEL.loggedAs)]
        self.sensors = {
            (str(home), name): term for term, name in logged for home in self.graph.objects(term, KERNEL.inHome)
        }
        self.labels = {name: term for term, name in logged if (term, RDF.type, KERNEL.Label) in self.graph}
        self.taken = {folded(local_name(term)) for term in self.graph.subjects(RDF.type, OWL.Class)}
        self.unedited = {term for term in map(URIRef, drafted) if self._digest(term) == drafted[str(term)]}
        self.values: dict[str, list[str]] = {}
        self.changed = False
        self._added: list[Node] = []
        self._read = sensor_reader(self.ontology)

    def state_words(self) -> set[str]:
        return set(self._read(KERNEL.Sensor).words)

    def add_sensors(self, home: str, sensors: pl.DataFrame, readings: pl.DataFrame) -> None:
        _check_count(sensors.height, "sensors")
        for row in self._matched(sensors):
            if (home, folded(row["source"])) not in self.sensors:
                self._classify(home, self._sensor(home, row["source"]), row)
        number = pl.col("number")
        seen = readings.group_by("source", maintain_order=True).agg(
            pl.col("word").drop_nulls().unique(maintain_order=True).head(100), ((number != 0) & (number != 1)).any()
        )
        for source, said, numeric in seen.iter_rows():
            term = self.sensors[home, folded(source)]
            if numeric:
                self._add(term, RDF.type, SENSOR.NumericSensor)
            sensor = self._read(term)
            numeric &= not {"strongest", "mean"} & set(sensor.imputation)  # These are meant to have no threshold.
            unknown = [word for word in said if word not in sensor.words] + ["numbers"] * (
                numeric and sensor.above is None
            )
            if unknown and not sensor.ignored:
                self.values[source] = list(dict.fromkeys(self.values.get(source, []) + unknown))

    def _doubts(self, home: str, sensors: pl.DataFrame) -> list[str]:
        """What looks mistyped in a user's list of sensors. It may well name new rooms, and sensors not yet heard."""
        listed = {folded(name): name for name in sensors["source"]}
        known = {name: term for (own, name), term in self.sensors.items() if own == home}
        others = [str(self.graph.value(term, KERNEL.loggedAs)) for name, term in known.items() if name not in listed]
        new = [name for key, name in listed.items() if known and key not in known]
        found = [f"no log names {name}.{suggestion(name, others)}" for name in new[:MOST_DOUBTS]]
        for column, kinds in (("type", self.types), ("object", self.objects), ("room", self.rooms)):
            unknown = [word for word in sensors[column].drop_nulls().unique().sort() if not kinds.within(word)]
            usual = [" ".join(phrase) for phrase in kinds.phrases]
            found += [f"{word} is no known {column}.{suggestion(word, usual)}" for word in unknown[:MOST_DOUBTS]]
        return found

    def describe(self, home: str, sensors: pl.DataFrame) -> list[str]:
        """Applies a user's list of sensors, which replaces what was guessed. Returns what looks mistyped."""
        _check_count(sensors.height, "sensors")
        doubts = self._doubts(home, sensors)
        for row in self._matched(sensors):
            term = self.sensors.get((home, folded(row["source"]))) or self._sensor(home, row["source"])
            said = {
                RDF.type: self.types.within(row["type"]),
                SENSOR.attachedTo: row["object"],
                LOCATION.locatedAt: row["room"],
            }
            for predicate in filter(said.get, said):
                for value in set(self.document.graph.objects(term, predicate)) - ANY_SENSOR:
                    self._remove(term, predicate, value)
            self._classify(home, term, row, stated=True)
            self.unedited.discard(term)
        return doubts

    def _matched(self, sensors: pl.DataFrame) -> Iterator[dict[str, Any]]:
        """The rows, each with the type, object and room whose pattern its name fits."""
        found = [kinds.matching(sensors["source"]) for kinds in (self.types, self.objects, self.rooms)]
        return (row | {"matched": [each.get(row["source"]) for each in found]} for row in sensors.iter_rows(named=True))

    def _sensor(self, home: str, source: str) -> URIRef:
        term = self.sensors[home, folded(source)] = self._new(of_home(home), slug(source), source, OWL.NamedIndividual)
        self._added.append(term)
        self._add(term, KERNEL.loggedAs, Literal(source))
        self._add(term, KERNEL.inHome, Literal(home))
        return term

    def _classify(self, home: str, term: Node, row: dict[str, Any], stated: bool = False) -> None:
        """Says what is not yet said, from the file's columns or the sensor's name. A `stated` type always wins."""
        source, graph, (its_type, its_object, its_room) = row["source"], self.graph, row["matched"]
        name = f"{source} {row['title'] or ''}"
        if not set(graph.objects(term, RDF.type)) - ANY_SENSOR:
            # A device's health channels carry the name and often the type of the device itself.
            mentioned = [*self.types.all_within(row["type"]), its_type, *self.types.all_within(name)]
            ignored = (kind for kind in mentioned if kind and SENSOR.IgnoredSensor in self.ontology.ancestors(kind))
            kind = self.types.within(row["type"]) if stated else None
            kind = kind or next(ignored, None) or self.types.within(row["type"]) or its_type or self.types.within(name)
            self._add(term, RDF.type, kind or KERNEL.Sensor)
        watched = self.objects.within(row["object"]) if row["object"] else (
            its_object or self.objects.within(name) or self.objects.within(row["type"])
        )  # fmt: skip
        if (watched or row["object"]) and (term, SENSOR.attachedTo, None) not in graph:
            title = row["object"] or local_name(watched)
            thing = self._new(of_home(home), f"{local_name(term)}_object", title, OWL.NamedIndividual)
            self._add(thing, RDF.type, watched or SENSOR.Object)
            self._add(term, SENSOR.attachedTo, thing)
        usual = graph.value(watched, LOCATION.usualRoom) if watched else None
        room = self.rooms.within(row["room"]) if row["room"] else its_room or self.rooms.within(name) or usual
        if (room or row["room"]) and (term, LOCATION.locatedAt, None) not in graph:
            # Synonyms of a class are one room; a name with anything more, such as a number, is another.
            title = row["room"] if row["room"] and words(row["room"]) not in self.rooms.phrases else local_name(room)
            place = of_home(home)[f"{slug(title)}_room"]
            if (place, None, None) not in graph:
                self._add(
                    self._new(of_home(home), local_name(place), title, OWL.NamedIndividual),
                    RDF.type,
                    room or LOCATION.Room,
                )
            self._add(term, LOCATION.locatedAt, place)

    def add_labels(self, labels: list[str]) -> None:
        """Binds one home's new labels. Two of its labels never get the same class, unless both mean idle."""
        spelled = {folded(label): label for label in reversed(labels)}
        _check_count(len(spelled), "activities")
        used = {self.graph.value(self.labels[key], KERNEL.denotes) for key in spelled if key in self.labels}
        new = sorted(
            (label for key, label in spelled.items() if key not in self.labels),
            key=lambda label: (words(label) not in self.activities.exact, label),
        )
        claims = Counter(self.activities.phrases.get(words(label)) for label in new)
        for label in new:
            kind = self.activities.phrases.get(words(label))
            free = kind not in used and (claims[kind] == 1 or words(label) in self.activities.exact)
            if kind is None or not (free or kind == KERNEL.Idle):
                name = slug(label)
                while folded(name) in self.taken:
                    name += "_activity"
                self.taken.add(folded(name))
                parent, kind = kind or KERNEL.Activity, self._new(INGESTED, name, label, OWL.Class)
                self._add(kind, RDFS.subClassOf, parent)
            used.add(kind)
            term = self.labels[folded(label)] = self._new(LABELS, f"{slug(label)}_label", label, OWL.NamedIndividual)
            self._add(term, RDF.type, KERNEL.Label)
            self._add(term, KERNEL.loggedAs, Literal(label))
            self._add(term, KERNEL.denotes, kind)

    def activity(self, label: str) -> str | None:
        """The IRI of the class that a bound label denotes, or None if the label is ignored."""
        kind = self.graph.value(self.labels[folded(label)], KERNEL.denotes)
        return None if kind == OWL.Nothing else str(kind or label)

    def keep_only(self, sources: Set[tuple[str, str]], labels: Set[str]) -> None:
        """Removes the unedited terms that neither the data nor any other statement needs."""
        needed = {self.sensors.get((home, folded(source))) for home, source in sources}
        needed |= {self.labels.get(folded(label)) for label in labels}
        for document in self.ontology.documents:
            if document is not self.document:
                needed |= document.graph.all_nodes()
        while unused := [term for term in self.unedited - needed if (None, None, term) not in self.graph]:
            for term in unused:
                for predicate, value in list(self.document.graph.predicate_objects(term)):
                    self._remove(term, predicate, value)
                self.unedited.discard(term)

    def save(self) -> None:
        self.drafted.clear()
        self.drafted.update({str(term): self._digest(term) for term in sorted(self.unedited)})
        if self.changed:
            ordered = Graph(store="SimpleMemory", bind_namespaces="core")  # It keeps the order, so diffs stay small.
            for prefix, namespace in PREFIXES.items():
                ordered.bind(prefix, namespace)
            for triple in sorted(self.document.graph, key=str):
                ordered.add(triple)
            write_whole(self.document.path, ordered.serialize(format="xml"), shared=True)

    def unclassified(self, homes: Set[str]) -> Unclassified:
        def vague(term: Node) -> bool:
            related = [
                each for role in (SENSOR.attachedTo, LOCATION.locatedAt) for each in self.graph.objects(term, role)
            ]
            kinds = {kind for each in related for kind in self.graph.objects(each, RDF.type)}
            generic = {OWL.NamedIndividual, SENSOR.Object, LOCATION.Room}
            return kinds <= generic and SENSOR.IgnoredSensor not in self.ontology.kinds(term)

        def spelled(terms: list[Node]) -> list[str]:
            return sorted(str(name) for term in terms for name in self.graph.objects(term, KERNEL.loggedAs))

        own = [
            term for term in self.labels.values() if str(self.graph.value(term, KERNEL.denotes)).startswith(INGESTED)
        ]
        sensors = [term for (home, _), term in self.sensors.items() if home in homes and vague(term)]
        ignored = [term for term in self._added if SENSOR.IgnoredSensor in self.ontology.kinds(term)]
        return Unclassified(spelled(sensors), spelled(own), self.values, spelled(ignored))

    def _new(self, namespace: Namespace, name: str, label: str, kind: URIRef) -> URIRef:
        term, number = namespace[name], 1
        while (term, None, None) in self.document.graph:
            term = namespace[f"{name}_{(number := number + 1)}"]
        self._add(term, RDF.type, kind)
        self._add(term, RDFS.label, Literal(label))
        self.unedited.add(term)
        return term

    def _add(self, subject: Node, predicate: Node, value: Node) -> None:
        self.changed |= (subject, predicate, value) not in self.document.graph
        for graph in (self.document.graph, self.graph):
            graph.add((subject, predicate, value))

    def _remove(self, subject: Node, predicate: Node, value: Node) -> None:
        self.changed = True
        for graph in (self.document.graph, self.graph):
            graph.remove((subject, predicate, value))

    def _digest(self, term: Node) -> str:
        said = sorted(f"{predicate} {value}" for predicate, value in self.document.graph.predicate_objects(term))
        return sha256("\n".join(said).encode()).hexdigest()[:16]


def _check_count(count: int, what: str) -> None:
    if count > MAX_NAMES:
        raise InputError(f"{count:,} {what} are more than a home can have, {MAX_NAMES:,}. Check the columns.")
