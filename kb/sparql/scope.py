"""The part of a workspace that a query, an export or a publication is about."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from kb.data.storage.store import Manifest, Store
from kb.ontology.vocabulary import Vocabulary, load_vocabulary
from kb.sparql.knowledge import Knowledge, load_knowledge
from kb.support.build import Build
from kb.support.settings import Settings, read_settings
from kb.support.times import Moment, span

if TYPE_CHECKING:
    from kb.data.home import Home


@dataclass(frozen=True)
class Scope:
    """A span, a home and a model, any of which may be open.

    What it reads of the workspace's settings, manifest and ontologies is read once. `replace(scope)` reads anew.
    """

    root: Path
    start: Moment | None = None
    end: Moment | None = None
    home: str | None = None
    model: str | None = None
    build: Build = field(init=False, compare=False)

    def __post_init__(self) -> None:
        # Taken before anything is read, so that no result outlives rows that are forgotten meanwhile.
        object.__setattr__(self, "build", Build.of(self.root))

    @cached_property
    def settings(self) -> Settings:
        return read_settings(self.root)

    def homes(self) -> "list[Home]":
        """The stored data of the chosen home, or of all."""
        from kb.data.fleet import Fleet

        return Fleet.of(self.root, self.home).together()

    @property
    def zone(self) -> str:
        return self.settings.timezone

    @cached_property
    def span(self) -> tuple[int, int]:
        """The start and end in microseconds."""
        return span(self.start, self.end, self.zone)

    @cached_property
    def manifest(self) -> Manifest:
        with Store(self.root).open() as manifest:
            return manifest

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return load_vocabulary(self.root)

    @cached_property
    def knowledge(self) -> Knowledge:
        return load_knowledge(self.build, self.vocabulary)
