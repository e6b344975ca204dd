"""What the workbench shows: the report's views and its own, each made again only when the workspace has changed.

What the timeline does not need is imported when it is first asked for.
"""

import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from hashlib import sha256
from pathlib import Path
from threading import RLock
from typing import Any, Generic, TypeVar

from kb.data.corrections import corrections
from kb.data.fleet import Fleet
from kb.data.store import Store
from kb.learning.evaluation import SAVED, saved
from kb.ontology.loading import load_workspace
from kb.recognition.run import Recognition
from kb.recognition.timeline import Timeline
from kb.report.knowledge import ontology_page
from kb.report.page import environment, home_page, scripted, with_data
from kb.report.recordings import recordings
from kb.support.files import fingerprint
from kb.support.scheduler import Scheduler
from kb.support.times import micros, to_the_minute
from perception.errors import InputError

FOLDER = Path(__file__).parent
OF_DATA = "tiles", "totals", "quality", "rules", "steps", "corrections"
T = TypeVar("T")


class Kept(Generic[T]):
    """The latest result, for as long as its stamp and arguments stay the same."""

    def __init__(self, make: Callable[..., T], stamp: Callable[[], object], lock: "RLock | None" = None) -> None:
        self._make, self._stamp, self._lock = make, stamp, lock or RLock()
        self._kept: tuple[object, T] | None = None

    def __call__(self, *arguments: str | None) -> T:
        with self._lock:
            stamp = self._stamp(), arguments
            if self._kept is None or self._kept[0] != stamp:
                self._kept = None  # A year should not be in memory twice.
                self._kept = stamp, self._make(*arguments)
            return self._kept[1]


class Views:
    """One home is recognised at a time. With `home`, no other is shown."""

    def __init__(self, scheduler: Scheduler, recognise: Callable[..., Timeline], home: str | None) -> None:
        self.scheduler = scheduler
        self.root = scheduler.root
        self._templates = environment(FOLDER)
        self._recognise, self._only = recognise, home
        self._running = RLock()  # A recogniser serves one thread at a time.
        self._ontology = Kept(partial(load_workspace, self.root), self._ontology_files)
        self._recognitions = Kept(self._recognised, self.stamp, self._running)
        self._timelines = Kept(self._timeline, self.stamp, self._running)
        self.knowledge = Kept(self._knowledge, partial(fingerprint, self.root))
        self.findings, self.evaluation = Kept(self._findings, self.stamp), Kept(self._evaluation, self.stamp)

    def page(self) -> tuple[str, str]:
        """The frame that the views fill, and the hash of its script."""
        script = scripted(*(FOLDER / f"{name}.js" for name in ("marking", "editor", "workbench")))
        return self._html("workbench", homes=[], day_start="00:00", **script), script["script_hash"]

    def stamp(self) -> str:
        """It changes with each save, commit and evaluation. Opening the store takes in what kb watch has heard."""
        with suppress(InputError), Store(self.root).open():
            pass
        files = [*self.root.glob("data/manifest.json"), *self.root.glob(f"build/{SAVED}")]
        written = [(status.st_ino, status.st_mtime_ns, status.st_size) for status in map(Path.stat, files)]
        return sha256(repr((fingerprint(self.root), written)).encode()).hexdigest()

    def timeline(self, home: str = "") -> str:
        """That of the first home, unless another is named."""
        homes = self._homes()
        return self._timelines(home if home in homes else next(iter(homes), None))

    def explanation(self, home: str, index: int, time: str) -> str:
        from kb.recognition.explanation import explain, moment_in

        with self._running:
            if home not in self._homes() or not 0 <= index < len(shown := self._recognitions(home)):
                raise InputError("that home is no longer shown. Choose another.")
            own = shown[index].home
            found = explain(shown[index], moment_in(own, time) if own.slots else micros(time, own.zone))
        return self._html("explanation", found=found)

    def example(self, name: str, home: str | None = None) -> str:
        from kb.sparql.queries import query_text
        from kb.sparql.query_files import query_files
        from kb.sparql.scope import Scope

        if name not in (files := query_files(self.root)):
            raise InputError("there is no such file in queries/. Choose another.")
        return query_text(files[name], Scope(self.root, home=home)).text.strip()

    def _homes(self) -> list[str]:
        with Store(self.root).open() as manifest:
            return [self._only] if self._only else manifest.homes

    def _ontology_files(self) -> object:
        return [each for each in fingerprint(self.root) if Path(each[0]).is_relative_to(self.root / "ontologies")]

    def _recognised(self, home: str | None) -> list[Recognition]:
        timeline = self._recognise(home=home)
        with ThreadPoolExecutor(1) as pool:  # The kernels leave the interpreter free meanwhile.
            pool.submit(lambda: [self._ontology(), *(self._templates.get_template(f"{name}.html") for name in OF_DATA)])
            return with_data(timeline)

    def _timeline(self, home: str | None) -> str:
        choice = {"households": self._homes(), "household": home}
        try:
            shown = self._recognitions(home)
        except InputError as error:
            if error.place:
                raise
            # No file is broken, so there is nothing to show. What was forgotten must leave the screen too.
            return _json(views=dict.fromkeys(OF_DATA, ""), owners=[], homes=[], fault=error.message, **choice)
        if shown[0].home.slots:
            homes, names = list(map(recordings, shown)), ["steps", "rules"]
        else:
            homes = [home_page(each, "00:00", self._ontology()) for each in shown]
            names = ["tiles", "totals", "quality", "rules"]
        views = dict.fromkeys(OF_DATA, "") | {name: self._html(name, homes=homes, unfolded=True) for name in names}
        views["corrections"] = self._html("corrections", homes=list(map(_corrections, shown)))
        owners = [{"actor": each.model.actor, "actors": _actors(each)} for each in shown]
        return _json(views=views, owners=owners, homes=[each["drawn"] for each in homes if "drawn" in each], **choice)

    def _evaluation(self) -> str:
        found = (
            saved(self.root, Fleet.of(self.root, self._only).together())
            if (self.root / "build" / SAVED).exists()
            else None
        )
        return _json(views={"evaluation": self._html("evaluation", evaluation=found) if found else ""})

    def _knowledge(self) -> str:
        from kb.sparql.query_files import query_files
        from kb.sparql.scope import Scope

        views = {"ontology": self._html("ontology", ontology=ontology_page(self._ontology()))}
        examples = [name for name in query_files(self.root) if name[0] != "_"]
        return _json(views=views, examples=examples, prefixes=Scope(self.root).knowledge.prefixes)

    def _findings(self) -> str:
        from kb.validation.checks import check_workspace
        from kb.validation.findings import Validation, lint

        try:
            found = check_workspace(self.root, [], self.scheduler, None)
        except InputError as error:
            found = Validation(lints=[lint("CannotBeRead", "", error.message, error.place, "Violation")])
        html = self._html("findings", found=found, root=f"{self.root}/")
        return _json(views={"findings": html}, count=len(found.results), violated=found.violated, title=self.root.name)

    def _html(self, name: str, **values: Any) -> str:
        return self._templates.get_template(f"{name}.html").render(values)


def _actors(recognition: Recognition) -> list[str]:
    return sorted({name for entry in recognition.home.entries for name in entry.actors})


def _corrections(recognition: Recognition) -> list[dict[str, Any]]:
    when = partial(to_the_minute, zone=recognition.home.zone)
    return [
        vars(each) | {"start": when(each.time[0][0]), "end": when(each.time[-1][1])}
        for each in reversed(corrections(recognition.home.entries))
    ]


def _json(**content: Any) -> str:
    return json.dumps(content, separators=(",", ":"), default=str)
