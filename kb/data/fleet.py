"""The homes of a workspace as of one commit. Each is a partition, whose rows are read only when it is worked on."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from kb.data.actors import spelled_alike
from kb.data.home import Home
from kb.data.imputed import with_imputed
from kb.data.store import Damaged, Entry, Manifest, Store, several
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
            entries = {name: own for name, own in manifest.by_home().items() if home in (None, name)}
            return cls(root, entries, manifest.imputed, settings, load_vocabulary(root, ontology), build)

    @property
    def names(self) -> list[str]:
        return list(self.entries)

    @property
    def labelled(self) -> list[str]:
        """The homes with labels, or with recordings that may have annotated sub-activities."""
        return [name for name, own in self.entries.items() if any(each.covers or each.recordings for each in own)]

    def axis(self, name: str) -> TimeAxis:
        """The home's time axis, for which no rows are read."""
        return axis_of(self.entries[name], self.settings.timezone)

    def counts_frames(self, name: str) -> bool:
        return any(entry.recordings for entry in self.entries[name])

    def has_readings(self, name: str) -> bool:
        return any(entry.parts.keys() & {"readings", "tracks"} for entry in self.entries[name])

    def only(self) -> Home:
        if not self.entries:
            raise InputError("nothing has been ingested yet. Add a log with kb ingest FILE.")
        if len(self.entries) > 1:
            raise InputError(several(self.names))
        return self.home(*self.entries)

    def home(self, name: str) -> Home:
        return self._read(name, self.vocabulary_of(name))

    def together(self) -> list[Home]:
        """All homes at once, with their sensors numbered in one vocabulary."""
        if len(self.entries) == 1:
            return [self.home(*self.entries)]
        vocabulary = self.vocabulary.knowing(self._sources(self.entries))
        return [self._read(name, vocabulary) for name in self.entries]

    def vocabulary_of(self, name: str) -> Vocabulary:
        alone = self.vocabulary.sensors.keys() <= {name}
        return (self.vocabulary if alone else self._by_home.of(name)).knowing(self._sources([name]))

    @cached_property
    def _by_home(self) -> ByHome:
        return ByHome(self.vocabulary)

    def _sources(self, names: Iterable[str]) -> list[tuple[str, str]]:
        return [(name, source) for name in names for entry in self.entries[name] for source in entry.sources]

    def _read(self, name: str, vocabulary: Vocabulary) -> Home:
        store = Store(self.root)

        def read(own: list[Entry], known: Vocabulary) -> Home:
            rows = spelled_alike(own, store.rows(own, "readings"), store.rows(own, "labels"))
            return Home(name, *rows, store.rows(own, "refused"), known, self.settings, store.tracks(own))

        try:
            home = read(self.entries[name], vocabulary)
        except Damaged:
            # Long work holds no lock, so a later commit may have replaced the files. The home is then read as of that.
            with store.open() as manifest:
                own = manifest.of(name)
                added = [(name, source) for entry in own for source in entry.sources]
                others = self._sources(vocabulary.sensors.keys() & self.entries.keys())
                home = read(own, vocabulary.knowing(others + added))
        if home.slots:
            from kb.data.perceived import with_tracks
            from kb.models.model import PERCEIVERS, all_models, latest_learned

            home = with_tracks(
                self.build, home, next(iter(latest_learned(all_models(self.root), name, *PERCEIVERS)), None)
            )
        return with_imputed(self.build, home) if name in self.imputed else home


def _check_names(root: Path, manifest: Manifest, settings: Settings, home: str | None) -> None:
    homes = manifest.homes
    if home is not None and home not in homes:
        hint = suggestion(home, homes) or f" The homes are: {', '.join(homes) or 'none yet'}."
        raise InputError(f"{home} is no home of this workspace.{hint}")
    for unknown in (each.home for each in settings.exclude if homes and each.home and each.home not in homes):
        message = f"time is excluded for {unknown}, which is no home.{suggestion(unknown, homes)}"
        raise InputError(message, Place(str(root / "kb.toml")))
