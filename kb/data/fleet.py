"""The homes of a workspace as of one commit. Each is a partition, whose rows are read only when it is worked on."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from kb.data.actors import spelled_alike
from kb.data.home import Home
from kb.data.imputed import with_imputed
from kb.data.storage.store import Damaged, Entry, Manifest, Store, several_homes_message
from kb.data.time_axis import TimeAxis, axis_of
from kb.ontology.by_home import ByHome
from kb.ontology.vocabulary import Vocabulary, load_vocabulary
from kb.support.build import Build
from kb.support.settings import Settings, read_settings
from perception.errors import InputError, Place, suggestion

if TYPE_CHECKING:
    from kb.ontology.loading import Ontology


@dataclass(frozen=True)
class Fleet:
    """The homes that a command works on, with the settings and the vocabulary that they share."""

    root: Path
    entries: dict[str, list[Entry]]  # Of each home that was asked for.
    imputed: list[str]
    settings: Settings
    vocabulary: Vocabulary  # Of all homes.
    build: Build

    @classmethod
    def of(cls, root: Path, home: str | None = None, ontology: "Callable[[], Ontology] | None" = None) -> "Fleet":
        """All homes, or the one that is named."""
        settings = read_settings(root)
        with Store(root).open() as manifest:
            build = Build.of(root)
            _check_names(root, manifest, settings, home)
            entries = {name: files for name, files in manifest.by_home().items() if home in (None, name)}
            return cls(root, entries, manifest.imputed, settings, load_vocabulary(root, ontology), build)

    @property
    def names(self) -> list[str]:
        return list(self.entries)

    @property
    def labelled(self) -> list[str]:
        """The homes with labels, or with recordings that may have annotated sub-activities."""
        return [
            name
            for name, entries in self.entries.items()
            if any(entry.covers or not entry.has_clock for entry in entries)
        ]

    def axis(self, name: str) -> TimeAxis:
        """The home's time axis, for which no rows are read."""
        return axis_of(self.entries[name], self.settings.timezone)

    def has_readings(self, name: str) -> bool:
        """Whether the home has readings or tracks, and not only labels."""
        return any(entry.parts.keys() & {"readings", "tracks"} for entry in self.entries[name])

    def only(self) -> Home:
        """The one home. Raises `InputError` if there are none or several."""
        if not self.entries:
            raise InputError("nothing has been ingested yet. Add a log with kb ingest FILE.")
        if len(self.entries) > 1:
            raise InputError(several_homes_message(self.names))
        return self.home(*self.entries)

    def home(self, name: str) -> Home:
        """One home with its rows, which are read now."""
        return self._read(name, self.vocabulary_of(name))

    def together(self) -> list[Home]:
        """All homes at once, with their sensors numbered in one vocabulary."""
        if len(self.entries) == 1:
            return [self.home(*self.entries)]
        vocabulary = self.vocabulary.knowing(self._sources(self.entries))
        return [self._read(name, vocabulary) for name in self.entries]

    def vocabulary_of(self, name: str) -> Vocabulary:
        """The vocabulary with this home's sensors, and no other's."""
        alone = self.vocabulary.sensors.keys() <= {name}
        return (self.vocabulary if alone else self._by_home.of(name)).knowing(self._sources([name]))

    @cached_property
    def _by_home(self) -> ByHome:
        return ByHome(self.vocabulary)

    def _sources(self, names: Iterable[str]) -> list[tuple[str, str]]:
        return [(name, source) for name in names for entry in self.entries[name] for source in entry.sources]

    def _read(self, name: str, vocabulary: Vocabulary) -> Home:
        """The home with its stored rows, and with the perceived and imputed ones that follow from them."""
        store = Store(self.root)
        try:
            home = self._stored(store, name, self.entries[name], vocabulary)
        except Damaged:
            # Long work holds no lock, so a later commit may have replaced the files. The home is then read as of that.
            with store.open() as manifest:
                entries = manifest.of(name)
                added = [(name, source) for entry in entries for source in entry.sources]
                others = self._sources(vocabulary.sensors.keys() & self.entries.keys())
                home = self._stored(store, name, entries, vocabulary.knowing(others + added))
        if not home.axis.has_clock:
            home = self._with_tracks(home)
        return with_imputed(self.build, home) if name in self.imputed else home

    def _stored(self, store: Store, name: str, entries: list[Entry], vocabulary: Vocabulary) -> Home:
        readings = store.rows(entries, "readings")
        labels = store.rows(entries, "labels")
        refused = store.rows(entries, "refused")
        tracks = store.tracks(entries)
        entries, readings, labels = spelled_alike(entries, readings, labels)
        return Home(name, entries, readings, labels, refused, vocabulary, self.settings, tracks)

    def _with_tracks(self, home: Home) -> Home:
        from kb.data.perceived import with_tracks
        from kb.models.methods import PERCEIVERS
        from kb.models.model import all_models, latest_learned

        perceivers = latest_learned(all_models(self.root), home.name, *PERCEIVERS)
        return with_tracks(self.build, home, next(iter(perceivers), None))


def _check_names(root: Path, manifest: Manifest, settings: Settings, home: str | None) -> None:
    """Raises `InputError` if the home that is asked for, or one with excluded time, does not exist."""
    homes = manifest.homes
    if home is not None and home not in homes:
        hint = suggestion(home, homes) or f" The homes are: {', '.join(homes) or 'none yet'}."
        raise InputError(f"{home} is no home of this workspace.{hint}")
    unknown = [exclusion.home for exclusion in settings.exclude if exclusion.home and exclusion.home not in homes]
    if homes and unknown:
        message = f"time is excluded for {unknown[0]}, which is no home.{suggestion(unknown[0], homes)}"
        raise InputError(message, Place(str(root / "kb.toml")))
