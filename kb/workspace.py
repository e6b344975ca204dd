"""A workspace, with one method for each command. Each imports what it needs, so that a command starts quickly."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Unpack

from kb.support import starters
from kb.support.root import find_root
from kb.support.scheduler import Scheduler
from kb.support.settings import Settings, read_settings
from kb.support.times import Moment

if TYPE_CHECKING:
    import polars as pl

    from kb.data.home import Home
    from kb.data.imputed import Imputed
    from kb.data.intake.ingest import Ingested
    from kb.data.storage.corrections import Correction
    from kb.learning.evaluation import Evaluation
    from kb.learning.new_models import NewModel
    from kb.learning.training import LearningOptions
    from kb.ontology.entailment import Reasoning
    from kb.recognition.explanation import Explanation
    from kb.recognition.timeline import Timeline
    from kb.sparql.answer import Answer
    from kb.validation.findings import Validation


class Workspace:
    """The workspace at or above a folder. Each call reads the files as they are then, so edits need no reload.

    Methods raise `InputError` for bad input. These parameters mean the same in all of them:

    - `start`, `end`: a span of time, with its start and without its end. Each is ISO 8601 text or a datetime, and
      without an offset it is in the workspace's zone.
    - `home`: the name of one home, where there are several.
    - `actor`: the name of one resident, where several have labels.
    - `method`: the kind of model, such as `rules`, `evidence` or `svm`. The latest learned model of it is used.
    - `model`: a folder of rules/, which is used whatever has been learned.
    - `decoder`: `viterbi`, `plain`, `conditions` or `agacy`, in place of the model's.

    Args:
        folder: The workspace's folder, or any inside it.
        scheduler: The address of a Dask scheduler, whose workers run `ingest`, `validate`, `recognise` and `evaluate`.

    >>> kb.Workspace("simulated").settings.timezone
    'UTC'
    """

    def __init__(self, folder: str | Path = ".", *, scheduler: str | None = None) -> None:
        self.root = find_root(folder)
        self.scheduler = Scheduler(self.root, scheduler)

    @classmethod
    def create(cls, folder: str | Path, *, starter: str = "home", zone: str | None = None) -> "Workspace":
        """A new workspace.

        Args:
            folder: Where to make it. No file there is replaced.
            starter: The ontologies and rules to start from: `home`, `ucami`, `cad120` or `opportunity`.
            zone: Its time zone; by default this machine's.

        >>> kb.Workspace.create("flat", zone="Europe/Madrid").settings.timezone
        'Europe/Madrid'
        """
        starters.create(Path(folder), starter, zone)
        return cls(folder)

    @property
    def settings(self) -> Settings:
        """What kb.toml says now.

        >>> workspace.settings.starter
        'home'
        """
        return read_settings(self.root)

    def ingest(
        self, *paths: str | Path, format: str | None = None, columns: str | None = None, zone: str | None = None,
        dates: str | None = None, home: str | None = None, homes: bool = False, replace: bool = False,
        partial: bool = False, unforget: bool = False, encoding: str | None = None,
    ) -> "Ingested":  # fmt: skip
        """What was taken from logs, labels and lists of sensors. If one file is unusable, nothing changes.

        Args:
            paths: Files or folders.
            format: The files' format; by default it is recognised from their content.
            columns: Which column holds what, as `time=Day+Hour,sensor=Device`.
            zone: The zone of times without an offset, if it is not the workspace's.
            dates: `dmy`, `mdy` or `ymd`, for dates such as 01/02/24.
            homes: Whether each path is a home, named after it.
            replace: Whether to drop what came from these paths before.
            partial: Whether time without a label is unknown, and not idle.
            unforget: Whether to take rows that were forgotten.
            encoding: The encoding of the text, such as `cp1250`.

        >>> _ = Path("late.csv").write_text("time,sensor,value\\n2024-05-01 23:00,bed pressure,on\\n")
        >>> workspace.ingest("late.csv").files[0].readings
        1
        """
        from kb.data.intake.ingest import ingest

        return ingest(
            self.scheduler, [Path(path) for path in paths], format=format, columns=columns, zone=zone, dates=dates,
            encoding=encoding, home=home, homes=homes, replacing=replace, partial=partial, unforget=unforget,
        )  # fmt: skip

    def forget(
        self, *, file: str | Path | None = None, start: Moment | None = None, end: Moment | None = None,
        home: str | None = None,
    ) -> dict[str, int]:  # fmt: skip
        """How many readings and labels are gone, after deleting them for good along with all of build/.

        Args:
            file: An ingested file, by path or name, whose rows alone are deleted.

        >>> workspace.forget(file="simulated-labels.csv")["readings"]
        0
        """
        from kb.data.intake.forgetting import forget

        return forget(self.root, Path(file) if file else None, start, end, home)

    def homes(self, home: str | None = None) -> "list[Home]":
        """The stored `readings` and `labels` of one home or of all, as of one commit.

        >>> [home.name for home in workspace.homes()]
        ['simulated']
        """
        from kb.data.fleet import Fleet

        return Fleet.of(self.root, home).together()

    def impute(self, *, home: str | None = None, remove: bool = False) -> "list[Imputed]":
        """How many readings each home gains by filling its gaps. Later ingests are filled too.

        Args:
            remove: Whether to take all imputed readings away again.

        >>> workspace.impute(remove=True)[0].imputed
        {}
        """
        from kb.data.imputing import impute

        return impute(self.root, home, remove)

    def validate(self, *, shapes: Sequence[str | Path] = (), timeout: float | None = None) -> "Validation":
        """The findings of SHACL and of the lints on the ontologies, rules and data.

        Args:
            shapes: Files of shapes, which are used beside those in ontologies/shapes.
            timeout: The seconds after which shapes are stopped; by default 60, and 60 more for each million triples.

        >>> workspace.validate().conforms
        True
        """
        from kb.validation.checks import check_workspace

        return check_workspace(self.root, [Path(path) for path in shapes], self.scheduler, timeout)

    def compile(self) -> list[dict[str, object]]:
        """Each model's identity, activities and number of instructions, with a `note` if it has no SPARQL query.

        It also writes the queries and the models to build/queries as SPARQL.

        >>> [model["name"] for model in workspace.compile()]
        ['home']
        """
        from kb.sparql.compilation import compile_workspace

        return compile_workspace(self.root)

    def learn(
        self, *, start: Moment | None = None, end: Moment | None = None, home: str | None = None,
        actor: str | None = None, **options: "Unpack[LearningOptions]",
    ) -> "list[NewModel]":  # fmt: skip
        """A model learned from the labels, for each home and resident. Each gets a new folder, so no edit is lost.

        Args:
            options: Those of `kb learn`: `method`, `causal`, `start_from`, `weights_only`, `perceived`, `window` and
                `shared`.

        >>> workspace.learn(end="2024-04-04")[0].name
        'learned-1'
        """
        from kb.learning.new_models import learn

        return learn(self.root, start=start, end=end, home=home, actor=actor, **options)

    def evaluate(
        self, *, split: str | None = None, model: str | None = None, start: Moment | None = None,
        end: Moment | None = None, home: str | None = None, actor: str | None = None, decoder: str | None = None,
        noise: float = 0, certainties: str = "paper", seed: int = 0,
        progress: Callable[[int, int], object] = lambda done, total: None, **options: "Unpack[LearningOptions]",
    ) -> "Evaluation":  # fmt: skip
        """The scores of cross-validating `learn`, or of `model` as it stands. Homes are pooled.

        Args:
            split: What is left out in turn: `day`, `subject` or `home`; or `holdout`, for the last 30% of the days.
            noise: How many simulated false readings to add for each true one, in this evaluation only.
            certainties: `paper` or `overlapping`: the ranges of the certainties of true and of false readings.
            seed: The seed of the noise.
            progress: A function that is told how many folds are done, and of how many.
            options: Those of `learn`.

        >>> workspace.evaluate(model="home").accuracy > 0.8
        True
        """
        from kb.learning.evaluation import evaluate_workspace
        from kb.learning.noise import Noise

        return evaluate_workspace(
            self.scheduler, split=split, model=model, start=start, end=end, home=home, actor=actor, decoder=decoder,
            noise=Noise(noise, certainties, seed), progress=progress, **options,
        )  # fmt: skip

    def sweep(
        self, methods: Sequence[str], windows: Sequence[str | int | None], noises: Sequence[float], **options: Any
    ) -> "tuple[pl.DataFrame, Path]":
        """The scores of each combination of a method, a window and a noise, and the path of a page of plots.

        Args:
            methods: The methods to compare.
            windows: Their windows, in seconds or as `20 events`; None is the starter's.
            noises: The numbers of false readings for each true one.
            options: Those of `evaluate`.

        >>> scores, page = workspace.sweep(["rules"], [60, 300], [0])
        >>> scores.height, page.name
        (2, 'sweep.html')
        """
        from kb.report.sweep import sweep

        return sweep(self.root, partial(self.evaluate, **options), methods, windows, noises)

    def recognise(
        self, *, start: Moment | None = None, end: Moment | None = None, home: str | None = None,
        method: str = "rules", model: str | None = None, decoder: str | None = None,
    ) -> "Timeline":  # fmt: skip
        """The timeline. A span only cuts it: every instance has the degree that it has in the whole.

        >>> workspace.recognise(start="2024-04-02T03:00", end="2024-04-02T03:01").instances["activity"][0]
        'Sleeping'
        """
        from kb.recognition.timeline import recognise

        return recognise(self.scheduler, start=start, end=end, home=home, method=method, model=model, decoder=decoder)

    def explain(
        self, time: Moment, *, home: str | None = None, method: str = "rules", model: str | None = None,
        decoder: str | None = None,
    ) -> "list[Explanation]":  # fmt: skip
        """The reasons for what is recognised at a time: one explanation for each resident with a model.

        Args:
            time: The moment. Where recordings count frames, a recording's name, or that and a frame as `name:120`.

        >>> workspace.explain("2024-04-02T03:00")[0].activity
        'Sleeping'
        """
        from kb.recognition.explanation import explanations

        return explanations(self.recognise(home=home, method=method, model=model, decoder=decoder), time)

    def report(
        self, output: str | Path | None = None, *, day_start: str = "00:00", start: Moment | None = None,
        end: Moment | None = None, home: str | None = None, method: str = "rules", model: str | None = None,
        decoder: str | None = None,
    ) -> Path:  # fmt: skip
        """The path of a new report: one HTML file that needs no network.

        Args:
            output: Where to write it; by default build/report.html.
            day_start: The time at which a day begins. `12:00` keeps nights whole.

        >>> workspace.report().name
        'report.html'
        """
        from kb.report.page import write_report

        timeline = partial(self.recognise, start=start, end=end, home=home, method=method, model=model, decoder=decoder)
        return write_report(self.root, timeline, Path(output) if output else None, day_start)

    def watch(self, source: str | Path, **options: Any) -> Iterator[dict[str, Any]]:
        """The results of `kb watch`, as they come.

        Args:
            source: A growing file, `mqtt://host/topic`, or `-` for standard input.
            options: Those of `kb watch`, such as `home`, `replay` and `publish`.

        >>> next(workspace.watch("simulated/simulated-readings.csv", replay=True))["home"]
        'simulated'
        """
        from kb.live.watching import watch

        return watch(self.root, source, **options)

    def serve(self, **options: Any) -> None:
        """Runs the workbench and its SPARQL endpoint until it is interrupted.

        Args:
            options: Those of `kb serve`, such as `port`. `ready` is a function that gets the page's address, and notes.

        >>> def stop(address, notes):
        ...     raise SystemExit(address.rpartition(":")[0])
        >>> workspace.serve(port=0, ready=stop)
        Traceback (most recent call last):
        SystemExit: http://127.0.0.1
        """
        from kb.server.serving import serve

        serve(self.scheduler, **options)

    def label(
        self, start: Moment, end: Moment, activity: str, *, home: str | None = None, actor: str | None = None
    ) -> "Correction":
        """A new correction, which marks a span with an activity in place of the labels that it has.

        Args:
            activity: What happened then; `Idle` for nothing.

        >>> workspace.label("2024-04-02T15:00", "2024-04-02T15:30", "Reading").activity
        'Reading'
        """
        from kb.data.intake.labelling import label

        return label(self.root, start, end, activity, home=home, actor=actor)

    def unlabel(self, correction: str) -> None:
        """Undoes a correction, so that the labels under it count again.

        Args:
            correction: Its `id`.

        >>> workspace.unlabel(workspace.label("2024-04-02T15:00", "2024-04-02T15:30", "Reading").id)
        """
        from kb.data.intake.labelling import unlabel

        unlabel(self.root, correction)

    def reason(self) -> "Reasoning":
        """What a DL reasoner finds in the ontologies. It needs the `reason` extra, and Java.

        >>> workspace.reason().consistent
        True
        """
        from kb.ontology.entailment import reason_on
        from kb.ontology.loading import load_workspace

        return reason_on(load_workspace(self.root))

    def query(
        self, query: str | Path, *, start: Moment | None = None, end: Moment | None = None, home: str | None = None,
        model: str | None = None, endpoint: str | None = None, timeout: float | None = 600,
    ) -> "Answer":  # fmt: skip
        """The answer to a SPARQL query.

        Args:
            query: A name in queries/, a model's name, a file, or the query's text.
            endpoint: The address of a server that answers in place of the workspace.
            timeout: The seconds after which a query that runs here is stopped. It is also stopped at 8 GiB.

        >>> workspace.query("ASK { ?sensor a kernel:Sensor }").json["boolean"]
        True
        """
        from kb.sparql import queries
        from kb.sparql.scope import Scope

        return queries.query(Scope(self.root, start, end, home, model), query, endpoint, timeout)

    def publish(
        self, endpoint: str, *, start: Moment | None = None, end: Moment | None = None, home: str | None = None,
        model: str | None = None, windows: bool = False,
    ) -> dict[str, int]:  # fmt: skip
        """The number of triples that were sent to each of the three graphs, which are replaced on a server.

        Args:
            endpoint: The address at which the server takes SPARQL Update.
            windows: Whether to add the facts that a model's query reads.

        >>> workspace.publish("localhost")
        Traceback (most recent call last):
        perception.errors.InputError: ...
        """
        from kb.sparql.remote import Server, publish
        from kb.sparql.scope import Scope

        return publish(Scope(self.root, start, end, home, model), Server(endpoint), windows)

    def export_rdf(
        self, output: str | Path | BinaryIO, *, start: Moment | None = None, end: Moment | None = None,
        home: str | None = None, model: str | None = None, windows: bool = False,
    ) -> None:  # fmt: skip
        """Writes all that `query` sees.

        Args:
            output: A .nq, .trig, .nt or .ttl file, or a stream, which gets N-Quads.
            windows: Whether to add the facts that a model's query reads.

        >>> workspace.export_rdf("day.trig", start="2024-04-02", end="2024-04-03")
        """
        from kb.sparql.export import export
        from kb.sparql.scope import Scope

        target = self.output(output) if isinstance(output, str | Path) else output
        export(Scope(self.root, start, end, home, model), target, windows)

    def export_owl(self, timeline: "Timeline", output: str | Path) -> Path:
        """The path of a new file for Protégé, with a timeline's windows and events and the ontologies.

        Args:
            timeline: What `recognise` gave, for a day at most.
            output: A .owl, .rdf, .ttl or .nt file.

        >>> hour = workspace.recognise(start="2024-04-02T08:00", end="2024-04-02T09:00")
        >>> workspace.export_owl(hour, "hour.owl").name
        'hour.owl'
        """
        from kb.exports.targets import write_owl

        return write_owl(self.root, timeline, self.output(output))

    def export_xes(
        self, output: str | Path, *, log: str = "sensors", window: str | int | None = None,
        start: Moment | None = None, end: Moment | None = None, home: str | None = None, actor: str | None = None,
    ) -> Path:  # fmt: skip
        """The path of a new XES log, for process mining.

        Args:
            output: A .xes or .xes.gz file.
            log: What it holds: `sensors`, labelled `activities`, or `windows`.
            window: For a log of windows, their length in seconds, or such as `20 events`.

        >>> workspace.export_xes("days.xes", log="activities").name
        'days.xes'
        """
        from kb.exports.targets import write_xes

        path = self.output(output)
        return write_xes(self.root, path, log=log, window=window, start=start, end=end, home=home, actor=actor)

    def export_examples(
        self, folder: str | Path, vocabulary: str = "oma", *, window: str | int | None = None,
        start: Moment | None = None, end: Moment | None = None, home: str | None = None, actor: str | None = None,
    ) -> Path:  # fmt: skip
        """A new folder with an ontology of windows, and for each activity its examples for DL-Learner.

        Args:
            folder: Where to write them.
            vocabulary: The model of activities: `salguero`, `oma`, `sphere`, `cosar` or `noor`.
            window: The windows' length in seconds, or such as `20 events`.

        >>> workspace.export_examples("examples", window="activity", end="2024-04-02").is_dir()
        True
        """
        from kb.exports.targets import write_examples

        return write_examples(
            self.root, Path(folder), vocabulary, window=window, start=start, end=end, home=home, actor=actor
        )

    def output(self, path: str | Path, *endings: str) -> Path:
        """The path, if writing a result there would destroy no part of the workspace and no ingested file.

        Args:
            path: Where a result is to go.
            endings: The endings that it may have; by default any.

        >>> workspace.output("timeline.csv", ".csv").name
        'timeline.csv'
        """
        from kb.data.outputs import checked_output

        return checked_output(Path(path), root=self.root, endings=endings)
