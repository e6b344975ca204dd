"""The part of a workspace that a query, an export or a publication is about."""

from dataclasses import dataclass, field
from functools import cached_property

from kb.build import Build
from kb.data.store import Manifest, Store
from kb.ontology.vocabulary import Vocabulary, load_vocabulary
from kb.sparql.knowledge import Knowledge, load_knowledge
from kb.times import Moment, span
from kb.workspace import Workspace


@dataclass(frozen=True)
class Scope:
    workspace: Workspace
    start: Moment | None = None
    end: Moment | None = None
    home: str | None = None
    model: str | None = None
    build: Build = field(init=False, compare=False)

    def __post_init__(self) -> None:
        # Taken before anything is read, so that no result outlives rows that are forgotten meanwhile.
        object.__setattr__(self, "build", Build.of(self.workspace.root))

    @cached_property
    def zone(self) -> str:
        return self.workspace.settings.timezone

    @cached_property
    def span(self) -> tuple[int, int]:
        return span(self.start, self.end, self.zone)

    @cached_property
    def manifest(self) -> Manifest:
        with Store(self.workspace.root).open() as manifest:
            return manifest

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return load_vocabulary(self.workspace.root)

    @cached_property
    def knowledge(self) -> Knowledge:
        return load_knowledge(self.build, self.vocabulary)
