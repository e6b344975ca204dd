"""What the workbench shows: the report's views and its own, each made again only when the workspace has changed.

What the timeline does not need is imported when it is first asked for.
"""

import json
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from hashlib import sha256
from pathlib import Path
from threading import RLock
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from kb.data.fleet import Fleet
from kb.data.storage.corrections import corrections
from kb.data.storage.store import Store
from kb.learning.evaluation import SAVED, saved_evaluation
from kb.ontology.loading import load_workspace
from kb.recognition.run import Recognition
from kb.recognition.timeline import Timeline
from kb.report.knowledge import ontology_page
from kb.report.page import environment, home_page, scripted, with_data
from kb.report.recordings import recordings
from kb.support.files import fingerprint
from kb.support.times import to_the_minute
from perception.errors import InputError

if TYPE_CHECKING:
    from kb.validation.findings import Validation

FOLDER = Path(__file__).parent
DATA_VIEWS = "tiles", "totals", "quality", "rules", "steps", "corrections"  # Templates, sent with the timeline.
T = TypeVar("T")


class LatestResult(Generic[T]):
    """A function that keeps its latest result, for as long as the stamp and the arguments stay the same."""

    def __init__(self, make: Callable[..., T], stamp: Callable[[], object], lock: "RLock | None" = None) -> None:
        self._make = make
        self._stamp = stamp
        self._lock = lock or RLock()
        self._key: object = None
        self._result: T | None = None

    def __call__(self, *arguments: str | None) -> T:
        with self._lock:
            key = self._stamp(), arguments
            if self._result is None or self._key != key:
                self._result = None  # A year should not be in memory twice.
                self._result = self._make(*arguments)
                self._key = key
            return self._result


class Views:
    """The bodies of the workbench's responses. One home is recognised at a time. With `home`, no other is shown."""

    def __init__(
        self, root: Path, recognise: Callable[..., Timeline], validate: Callable[[], "Validation"], home: str | None
    ) -> None:
        self.root = root
        self._recognise = recognise
        self._validate = validate
        self._only_home = home
        self._templates = environment(FOLDER)
        self._recognising = RLock()  # A recogniser serves one thread at a time.
        self._ontology = LatestResult(partial(load_workspace, root), self._ontology_stamp)
        self._recognitions = LatestResult(self._make_recognitions, self.stamp, self._recognising)
        self._timeline = LatestResult(self._make_timeline, self.stamp, self._recognising)
        self.knowledge = LatestResult(self._make_knowledge, partial(fingerprint, root))
        self.findings = LatestResult(self._make_findings, self.stamp)
        self.evaluation = LatestResult(self._make_evaluation, self.stamp)

    def page(self) -> tuple[str, str]:
        """The frame that the views fill, and the hash of its script."""
        script = scripted(*(FOLDER / f"{name}.js" for name in ("marking", "editor", "workbench")))
        return self._html("workbench", homes=[], day_start="00:00", **script), script["script_hash"]

    def stamp(self) -> str:
        """A digest that changes with each save, commit and evaluation."""
        with suppress(InputError), Store(self.root).open():
            pass  # Opening the store commits what kb watch has heard.
        files = [*self.root.glob("data/manifest.json"), *self.root.glob(f"build/{SAVED}")]
        written = [(status.st_ino, status.st_mtime_ns, status.st_size) for status in map(Path.stat, files)]
        return sha256(repr((fingerprint(self.root), written)).encode()).hexdigest()

    def timeline(self, home: str = "") -> str:
        """JSON with the lanes and the views of a home's data. For an unknown home, those of the first."""
        homes = self._homes()
        return self._timeline(home if home in homes else next(iter(homes), None))

    def explanation(self, home: str, index: int, time: str) -> str:
        """HTML with what `kb explain` says of a time. `index` chooses among the home's residents."""
        from kb.recognition.explanation import explain

        with self._recognising:
            recognitions = self._recognitions(home) if home in self._homes() else []
            if not 0 <= index < len(recognitions):
                raise InputError("that home is no longer shown. Choose another.")
            recognition = recognitions[index]
            explanation = explain(recognition, recognition.home.moment(time))
        return self._html("explanation", explanation=explanation)

    def example(self, name: str, home: str | None = None) -> str:
        """The SPARQL of a file in queries/, for the editor."""
        from kb.sparql.queries import query_text
        from kb.sparql.query_files import query_files
        from kb.sparql.scope import Scope

        files = query_files(self.root)
        if name not in files:
            raise InputError("there is no such file in queries/. Choose another.")
        return query_text(files[name], Scope(self.root, home=home)).text.strip()

    def _homes(self) -> list[str]:
        with Store(self.root).open() as manifest:
            return [self._only_home] if self._only_home else manifest.homes

    def _ontology_stamp(self) -> object:
        folder = self.root / "ontologies"
        return [file for file in fingerprint(self.root) if Path(file[0]).is_relative_to(folder)]

    def _make_recognitions(self, home: str | None) -> list[Recognition]:
        timeline = self._recognise(home=home)
        with ThreadPoolExecutor(1) as pool:  # The kernels leave the interpreter free meanwhile.
            pool.submit(self._preload)
            return with_data(timeline)

    def _preload(self) -> None:
        self._ontology()
        for name in DATA_VIEWS:
            self._templates.get_template(f"{name}.html")

    def _make_timeline(self, home: str | None) -> str:
        menu = {"households": self._homes(), "household": home}
        views = dict.fromkeys(DATA_VIEWS, "")
        try:
            recognitions = self._recognitions(home)
        except InputError as error:
            if error.place:
                raise
            # No file is broken, so there is nothing to show. What was forgotten must leave the screen too.
            return _json(views=views, owners=[], homes=[], fault=error.message, **menu)
        if recognitions[0].home.axis.has_clock:
            pages = [home_page(recognition, "00:00", self._ontology()) for recognition in recognitions]
            drawn = [page["drawn"] for page in pages]
            names = ["tiles", "totals", "quality", "rules"]
        else:
            pages = list(map(recordings, recognitions))
            drawn = []
            names = ["steps", "rules"]
        for name in names:
            views[name] = self._html(name, homes=pages, unfolded=True)
        views["corrections"] = self._html("corrections", homes=list(map(_corrections, recognitions)))
        return _json(views=views, owners=list(map(_owner, recognitions)), homes=drawn, **menu)

    def _make_evaluation(self) -> str:
        evaluation = None
        if (self.root / "build" / SAVED).exists():
            evaluation = saved_evaluation(self.root, Fleet.of(self.root, self._only_home).together())
        html = self._html("evaluation", evaluation=evaluation) if evaluation else ""
        return _json(views={"evaluation": html})

    def _make_knowledge(self) -> str:
        from kb.sparql.query_files import query_files, runnable
        from kb.sparql.scope import Scope

        views = {"ontology": self._html("ontology", ontology=ontology_page(self._ontology()))}
        examples = list(runnable(query_files(self.root)))
        return _json(views=views, examples=examples, prefixes=Scope(self.root).knowledge.prefixes)

    def _make_findings(self) -> str:
        from kb.validation.findings import Validation, lint

        try:
            validation = self._validate()
        except InputError as error:
            validation = Validation(lints=[lint("CannotBeRead", "", error.message, error.place, "Violation")])
        views = {"findings": self._html("findings", validation=validation, root=f"{self.root}{os.sep}")}
        return _json(views=views, count=len(validation.results), violated=validation.violated, title=self.root.name)

    def _html(self, name: str, **values: Any) -> str:
        return self._templates.get_template(f"{name}.html").render(values)


def _owner(recognition: Recognition) -> dict[str, Any]:
    """The resident whose timeline it is, if any, and all those whom the home's labels name."""
    actors = {name for entry in recognition.home.entries for name in entry.actors}
    return {"actor": recognition.model.actor, "actors": sorted(actors)}


def _corrections(recognition: Recognition) -> list[dict[str, Any]]:
    """The home's corrections, the latest first, with their times as text."""
    when = partial(to_the_minute, zone=recognition.home.zone)
    return [
        vars(correction) | {"start": when(correction.time[0][0]), "end": when(correction.time[-1][1])}
        for correction in reversed(corrections(recognition.home.entries))
    ]


def _json(**content: Any) -> str:
    return json.dumps(content, separators=(",", ":"), default=str)
