"""A workspace, with one method for each command."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Unpack

from kb import starters
from kb.scheduler import Scheduler
from kb.settings import Settings, read_settings
from kb.times import Moment, checked_zone, micros, span
from perception.errors import InputError, Place

if TYPE_CHECKING:
    import polars as pl

    from kb.data.corrections import Correction
    from kb.data.fleet import Fleet
    from kb.data.home import Home
    from kb.data.imputed import Imputed
    from kb.data.ingest import Ingested
    from kb.explanation import Explanation
    from kb.learning.evaluation import Evaluation
    from kb.learning.new_models import NewModel
    from kb.learning.training import How
    from kb.ontology.entailment import Reasoning
    from kb.sparql.answer import Answer
    from kb.timeline import Timeline
    from kb.validation.findings import Validation


class Workspace:
    """The workspace at or above a folder. Each call reads the files as they are then, so edits need no reload.

    Methods raise `InputError` for bad input. Times are ISO 8601 text or datetimes; without an offset they are in the
    workspace's zone. A span includes its start and not its end. With the address of a Dask `scheduler`, `ingest`,
    `validate`, `recognise` and `evaluate` run on its workers.
    """

    def __init__(self, folder: str | Path = ".", *, scheduler: str | None = None) -> None:
        start = Path(folder).resolve()
        found = [each for each in (start, *start.parents) if (each / "kb.toml").is_file()]
        if not found:
            raise InputError("no kb.toml here or above. Make a workspace with kb init DIR.", Place(str(start)))
        self.root, self.scheduler = found[0], Scheduler(found[0], scheduler)

    @classmethod
    def create(cls, folder: str | Path, *, starter: str = "home", zone: str | None = None) -> "Workspace":
        """A new workspace, in this machine's time zone unless one is given."""
        starters.create(Path(folder), starter, zone)
        return cls(folder)

    @property
    def settings(self) -> Settings:
        return read_settings(self.root)

    def ingest(
        self, *paths: str | Path, format: str | None = None, columns: str | None = None, zone: str | None = None,
        dates: str | None = None, home: str | None = None, homes: bool = False, replace: bool = False,
        partial: bool = False, unforget: bool = False, encoding: str | None = None,
    ) -> "Ingested":  # fmt: skip
        """Takes in readings, labels and lists of sensors, from files or folders. One unusable file changes nothing.

        With `partial`, labels speak only of their own time, and the rest of their days is not taken to be idle.
        With `homes`, each path is a home, named after it. Forgotten rows stay out, unless `unforget` is set.
        """
        from kb.data.ingest import ingest
        from kb.data.staging import Staging
        from perception.logs.log import Options

        usual_zone = self.settings.timezone
        options = Options(checked_zone(zone or usual_zone), dates, columns, encoding=encoding)
        if home and homes:
            raise InputError("--homes names each home after its path. Leave out --home.")
        staging = Staging(self.root, options, format, usual_zone, partial, zone_given=zone is not None)
        files = [Path(path) for path in paths]
        return ingest(staging, files, self.scheduler, home=home, homes=homes, replacing=replace, unforget=unforget)

    def forget(
        self, *, file: str | Path | None = None, start: Moment | None = None, end: Moment | None = None,
        home: str | None = None,
    ) -> dict[str, int]:  # fmt: skip
        """Deletes ingested rows for good, and all of build/. Returns how many readings and labels are gone."""
        from kb.data.forgetting import forget

        if file is None and start is None and end is None and home is None:
            raise InputError("say what to forget, with --file, --from, --to or --home.")
        zone = self.settings.timezone
        return forget(self.root, Path(file) if file else None, span(start, end, zone), home, zone)

    def homes(self, home: str | None = None) -> "list[Home]":
        """The stored data of one home or of all, as of one commit."""
        return self._fleet(home).together()

    def _fleet(self, home: str | None = None) -> "Fleet":
        from kb.data.fleet import Fleet

        return Fleet.of(self.root, home)

    def impute(self, *, home: str | None = None, remove: bool = False) -> "list[Imputed]":
        """Fills gaps in the readings, now and after each later ingest. With `remove`, takes all that away again."""
        from kb.data.imputed import summary, switch

        switch(self.root, self._fleet(home).names, not remove)
        fleet = self._fleet(home)
        return [summary(fleet.home(name)) for name in fleet.names]

    def validate(self, *, shapes: Sequence[str | Path] = (), timeout: float | None = None) -> "Validation":
        """SHACL and lints on the ontologies, rules and data. `shapes` are used beside those in ontologies/shapes.

        Shapes are stopped after `timeout` seconds; by default a minute, and one more for each million triples.
        """
        from kb.validation.checks import check_workspace

        return check_workspace(self.root, [Path(each) for each in shapes], self.scheduler, timeout)

    def compile(self) -> list[dict[str, object]]:
        """Compiles every model, and writes the queries and models to build/queries as SPARQL.

        Returns each model's identity, activities and number of instructions, and a `note` if it has no query.
        """
        from kb.models import all_models
        from kb.sparql.queries import compile_queries
        from kb.sparql.scope import Scope

        scope = Scope(self)
        compiled = [(model, model.recogniser(scope.vocabulary)) for model in all_models(self.root)]
        notes = compile_queries(scope)
        return [
            {**model.identity, "activities": each.activities, "instructions": len(each.program.code)}
            | ({"note": notes[model.name]} if model.name in notes else {})
            for model, each in compiled
        ]

    def learn(
        self, *, start: Moment | None = None, end: Moment | None = None, home: str | None = None,
        actor: str | None = None, **how: "Unpack[How]",
    ) -> "list[NewModel]":  # fmt: skip
        """Learns a model from the labels, for each home and resident. Each gets a new folder, so no edit is lost."""
        from kb.learning.new_models import learn_each
        from kb.learning.training import Training

        fleet, training = self._fleet(home), Training.of(self.root, self.settings, **how)
        return learn_each(fleet, training, span(start, end, self.settings.timezone), actor)

    def evaluate(
        self, *, split: str | None = None, model: str | None = None, start: Moment | None = None,
        end: Moment | None = None, home: str | None = None, actor: str | None = None, decoder: str | None = None,
        noise: float = 0, certainties: str = "paper", seed: int = 0,
        progress: Callable[[int, int], object] = lambda done, total: None, **how: "Unpack[How]",
    ) -> "Evaluation":  # fmt: skip
        """Cross-validates `learn` with the same options, or scores `model` as it stands. Homes are pooled.

        `noise` adds that many simulated false readings for each true one, for this evaluation only.
        """
        from kb.learning.evaluation import Trial, evaluate, save
        from kb.learning.noise import Noise
        from kb.learning.training import Training
        from kb.models import all_models, named

        if model and any(how.get(name) for name in ("causal", "start_from", "window")):
            raise InputError("--model is scored as it stands, so it takes no option for learning. Leave one out.")
        fixed = named(all_models(self.root), model) if model else None
        how["method"] = fixed.description.method if fixed else how.get("method", "rules")
        fleet, training = self._fleet(home), Training.of(self.root, self.settings, **how)
        split = split or ("subject" if any(map(fleet.counts_frames, fleet.labelled[:1])) else "holdout")
        within, actor = span(start, end, self.settings.timezone), actor or (fixed and fixed.actor) or None
        trial = Trial(fleet, training, fixed, split, within, actor, decoder, Noise(noise, certainties, seed))
        evaluation = evaluate(trial, self.scheduler, progress)
        if not noise:
            save(evaluation, fleet)
        return evaluation

    def sweep(
        self, methods: Sequence[str], windows: Sequence[str | int | None], noises: Sequence[float], **options: Any
    ) -> "tuple[pl.DataFrame, Path]":
        """Evaluates each combination, with the options of `evaluate`. Returns the scores, and a page of plots."""
        from kb.build import Build
        from kb.report.sweep import sweep_page, swept

        build = Build.of(self.root)
        table = swept(partial(self.evaluate, **options), methods, windows, noises)
        return table, build.write(build.path("sweep.html"), sweep_page(self.root.name, table))

    def recognise(
        self, *, start: Moment | None = None, end: Moment | None = None, home: str | None = None,
        method: str = "rules", model: str | None = None, decoder: str | None = None,
    ) -> "Timeline":  # fmt: skip
        """The timeline. A span only cuts it: every instance has the degree that it has in the whole."""
        from kb.models import all_models, chosen
        from kb.timeline import Recognising, Timeline

        fleet, models = self._fleet(home), all_models(self.root)
        used = {
            name: chosen(models, fleet.settings, name, method, model)
            for name in fleet.names
            if fleet.has_readings(name)
        }
        if not used:
            raise InputError("there are no readings yet. Add some with kb ingest FILE.")
        return Timeline(Recognising(fleet, used, span(start, end, fleet.settings.timezone), decoder), self.scheduler)

    def explain(
        self,
        time: Moment,
        *,
        home: str | None = None,
        method: str = "rules",
        model: str | None = None,
        decoder: str | None = None,
    ) -> "list[Explanation]":
        """The reasons for what is recognised at a time: one explanation for each resident with a model.

        Where recordings count frames, the time is a recording's name, or that and a frame as `name:120`.
        """
        from kb.data.store import several
        from kb.explanation import explain, moment_in

        timeline = self.recognise(home=home, method=method, model=model, decoder=decoder)
        if len(timeline.job.models) > 1:
            raise InputError(several(list(timeline.job.models)))
        recognitions = timeline.recognitions
        own = recognitions[0].home
        return [
            explain(each, moment_in(own, str(time)) if own.slots else micros(time, own.zone)) for each in recognitions
        ]

    def watch(self, source: str | Path, **options: Any) -> Iterator[dict[str, Any]]:
        """The results of `kb watch`, as they come. The options are that command's."""
        from kb.live.watching import watch

        return watch(self.root, source, **options)

    def serve(self, **options: Any) -> None:
        """Runs the workbench of `kb serve` until interrupted. The options are that command's."""
        from kb.server.serving import serve

        serve(self, **options)

    def label(
        self, start: Moment, end: Moment, activity: str, *, home: str | None = None, actor: str | None = None
    ) -> "Correction":
        """Marks a span with an activity, in place of the labels that it has."""
        from kb.labelling import label

        return label(self, start, end, activity, home=home, actor=actor)

    def unlabel(self, correction: str) -> None:
        """Undoes the correction with this id."""
        from kb.labelling import unlabel

        unlabel(self, correction)

    def reason(self) -> "Reasoning":
        """Checks the ontologies with a DL reasoner. Needs the `reason` extra, and Java."""
        from kb.ontology.entailment import reason_on
        from kb.ontology.loading import load_workspace

        return reason_on(load_workspace(self.root))

    def export_owl(self, timeline: "Timeline", output: str | Path) -> Path:
        """Writes the timeline's windows and events, with the ontologies, as one file that opens in Protégé."""
        from kb.conversion import write_graph
        from kb.exports.event_lists import event_lists
        from kb.ontology.loading import load_workspace

        return write_graph(event_lists(load_workspace(self.root), timeline), self.output(output))

    def export_xes(
        self, output: str | Path, *, log: str = "sensors", window: str | int | None = None,
        start: Moment | None = None, end: Moment | None = None, home: str | None = None, actor: str | None = None,
    ) -> Path:  # fmt: skip
        """Writes a log of `sensors`, of labelled `activities`, or of `windows`, to a .xes or .xes.gz file."""
        from kb.exports.xes_logs import export_xes
        from kb.learning.training import Training

        if window is not None and log != "windows":
            raise InputError("--window cuts a log of windows. Give --log windows.")
        training, within = (
            Training.of(self.root, self.settings, window=window),
            span(start, end, self.settings.timezone),
        )
        return export_xes(self._fleet(home).only(), log, within, training, actor, self.output(output))

    def export_examples(
        self, folder: str | Path, vocabulary: str = "oma", *, window: str | int | None = None,
        start: Moment | None = None, end: Moment | None = None, home: str | None = None, actor: str | None = None,
    ) -> Path:  # fmt: skip
        """Writes a new folder with an ontology of windows, and for each activity its examples for DL-Learner."""
        from kb.exports.activity_models import ActivityModel
        from kb.exports.example_sets import export_examples
        from kb.learning.training import Training

        model, training = ActivityModel(vocabulary.lower()), Training.of(self.root, self.settings, window=window)
        within = span(start, end, self.settings.timezone)
        return export_examples(self._fleet(home), within, actor, training, model, Path(folder))

    def query(
        self, query: str | Path, *, start: Moment | None = None, end: Moment | None = None, home: str | None = None,
        model: str | None = None, endpoint: str | None = None, timeout: float | None = 600,
    ) -> "Answer":  # fmt: skip
        """Runs SPARQL, given as a name in queries/, a model's name, a file or text, here or on the `endpoint`.

        A query that runs here is stopped after `timeout` seconds, or at 8 GiB.
        """
        from kb.sparql.queries import answer, query_text
        from kb.sparql.scope import Scope

        scope = Scope(self, start, end, home, model)
        return answer(query_text(query, scope), scope, endpoint, timeout)

    def export_rdf(
        self, output: str | Path | BinaryIO, *, start: Moment | None = None, end: Moment | None = None,
        home: str | None = None, model: str | None = None, windows: bool = False,
    ) -> None:  # fmt: skip
        """Writes all that `query` sees: to a .nq, .trig, .nt or .ttl file, or as N-Quads to a stream."""
        from kb.sparql.export import export
        from kb.sparql.scope import Scope

        target = self.output(output) if isinstance(output, str | Path) else output
        export(Scope(self, start, end, home, model), target, windows)

    def publish(
        self, endpoint: str, *, start: Moment | None = None, end: Moment | None = None, home: str | None = None,
        model: str | None = None, windows: bool = False,
    ) -> dict[str, int]:  # fmt: skip
        """Replaces the three graphs on a server, by SPARQL Update. Returns the number of triples sent to each."""
        from kb.sparql.scope import Scope
        from kb.sparql.server import Server, publish

        return publish(Scope(self, start, end, home, model), Server(endpoint), windows)

    def output(self, path: str | Path, *endings: str) -> Path:
        """The path, if writing a result there would destroy none of the workspace and no ingested file."""
        from kb.outputs import checked_output

        return checked_output(Path(path), workspace=self, endings=endings)

    def report(
        self, output: str | Path | None = None, *, day_start: str = "00:00", start: Moment | None = None,
        end: Moment | None = None, home: str | None = None, method: str = "rules", model: str | None = None,
        decoder: str | None = None,
    ) -> Path:  # fmt: skip
        """Writes one HTML file that needs no network, by default build/report.html, and returns its path."""
        from kb.build import Build
        from kb.report.page import page

        build = Build.of(self.root)
        path = self.output(output, ".html", ".htm") if output else build.path("report.html")
        timeline = self.recognise(start=start, end=end, home=home, method=method, model=model, decoder=decoder)
        return build.write(path, page(self.root, timeline, day_start))
