"""The activities of a workspace's homes, as tables."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import time
from functools import cached_property, partial
from itertools import chain
from typing import NamedTuple

import polars as pl

from kb.data.fleet import Fleet
from kb.data.time_axis import TimeAxis, in_zone
from kb.data.troubles import NO_PRESENCE
from kb.models.model import Model, all_models, chosen_models
from kb.recognition.daily import daily, time_of_day
from kb.recognition.run import Recognition
from kb.support.scheduler import Scheduler
from kb.support.times import Moment, span
from perception.errors import InputError

TROUBLES = {"kind": pl.String, "sensor": pl.String, "start": pl.Int64, "end": pl.Int64, "message": pl.String}
Tabulate = Callable[[Recognition], pl.DataFrame]


class Summary(NamedTuple):
    """What is kept of a recognition once its home is let go."""

    home: str
    actor: str | None
    identity: dict[str, str]
    tables: tuple[pl.DataFrame, ...]
    heard: bool  # Whether there is data in the span.


@dataclass(frozen=True)
class Recognising:
    """The job of recognising one home, which can be sent to a worker."""

    fleet: Fleet
    models: dict[str, list[Model]]  # By home.
    span: tuple[int, int]
    decoder: str | None

    def __call__(self, name: str) -> list[Recognition]:
        home = self.fleet.home(name)
        if home.readings.is_empty():
            return []
        return [Recognition(home, model, self.span, self.decoder) for model in self.models[name]]


@dataclass(frozen=True)
class Timeline:
    """Recognised activities. Tables gain `home` and `actor` columns where there are several.

    Of several homes, each is recognised when a table is first asked for, and let go before the next.

    >>> timeline = workspace.recognise(start="2024-04-02", end="2024-04-03")
    >>> timeline.instances["activity"][0]
    'Sleeping'
    """

    job: Recognising
    scheduler: Scheduler

    def __post_init__(self) -> None:
        if len({self.job.fleet.axis(name).has_clock for name in self.job.models}) > 1:
            raise InputError("some homes count frames and others have a clock. Choose one with --home.")
        if self._at_hand:
            homes = [recognition.home for recognition in self.recognitions]
            if homes and not any(home.recordings or home.excluded for home in homes):
                raise InputError(NO_PRESENCE)
            _check(list(map(_is_heard, self.recognitions)))

    @property
    def _at_hand(self) -> bool:
        """Whether the recognitions are kept in memory: they were asked for, or there is one local home."""
        return "recognitions" in vars(self) or (len(self.job.models) < 2 and not self.scheduler.address)

    @cached_property
    def recognitions(self) -> list[Recognition]:
        """One for each home and resident, with all their data in memory."""
        return [recognition for name in self.job.models for recognition in self.job(name)]

    @property
    def axis(self) -> TimeAxis:
        """The time axis of its first home. The others have one of the same kind."""
        return self.job.fleet.axis(next(iter(self.job.models)))

    @property
    def instances(self) -> pl.DataFrame:
        """Columns start, end, activity, degree and confidence. Idle time has no row, and rows may nest.

        Where recordings count frames, `recording` comes first, and start and end are the first and last frame.

        >>> workspace.recognise().instances.columns
        ['start', 'end', 'activity', 'degree', 'confidence']
        """
        return self._joined(self._instances_and_gaps)

    @property
    def gaps(self) -> pl.DataFrame:
        """Columns start and end: the time without data, which is not idle.

        >>> str(workspace.recognise(start="2024-03-31").gaps["start"][0].date())
        '2024-03-31'
        """
        return self._joined(self._instances_and_gaps, 1)

    @property
    def troubles(self) -> pl.DataFrame:
        """Columns kind, sensor, start, end and message: unexplained silences, absences, and sensors' faults.

        >>> workspace.recognise().troubles.columns
        ['kind', 'sensor', 'start', 'end', 'message']
        """
        return self._joined(self._instances_and_gaps, 2).drop("actor", strict=False).unique(maintain_order=True)

    def daily(self, day_start: str = "00:00") -> pl.DataFrame:
        """Minutes, episodes, first start, last end, coverage and unavailable sensors for each day and activity.

        Args:
            day_start: The time at which a day begins. With `12:00`, a night's sleep counts for one day.

        >>> workspace.recognise().daily("12:00").columns
        ['day', 'activity', 'minutes', 'episodes', 'first_start', 'last_end', 'coverage', 'unavailable']
        """
        self.axis.require_clock("recordings that count frames have no days. Use kb recognise.")
        return self._joined(self._summaries(partial(_daily, begin=time_of_day(day_start))))

    @property
    def models(self) -> list[dict[str, str]]:
        """The name, version and hash of each model that was used.

        >>> sorted(workspace.recognise().models[0])
        ['hash', 'name', 'version']
        """
        return list({summary.identity["name"]: summary.identity for summary in self._instances_and_gaps}.values())

    @cached_property
    def _instances_and_gaps(self) -> list[Summary]:
        return self._summaries(_instances, _gaps, _troubles)

    def _summaries(self, *tables: Tabulate) -> list[Summary]:
        """These tables for each home and resident."""
        if self._at_hand:
            summaries = _summarised(self.recognitions, tables)
        else:
            by_home = self.scheduler.map(partial(_summarise_home, self.job, tables), list(self.job.models))
            summaries = list(chain.from_iterable(by_home))
        _check([summary.heard for summary in summaries])
        return summaries

    def _joined(self, summaries: list[Summary], index: int = 0) -> pl.DataFrame:
        """One table from the one at this index in each summary, with columns that tell homes and actors apart."""
        several_homes = len({summary.home for summary in summaries}) > 1
        any_actor = any(summary.actor for summary in summaries)
        tables = []
        for summary in summaries:
            table = summary.tables[index]
            if several_homes:
                table = table.with_columns(home=pl.lit(summary.home, pl.String))
            if any_actor:
                table = table.with_columns(actor=pl.lit(summary.actor, pl.String))
            tables.append(table)
        return pl.concat(tables)


def recognise(
    scheduler: Scheduler, *, start: Moment | None = None, end: Moment | None = None, home: str | None = None,
    method: str = "rules", model: str | None = None, decoder: str | None = None,
) -> Timeline:  # fmt: skip
    """The timeline of one home or of all, each by the model that is chosen for it."""
    fleet = Fleet.of(scheduler.root, home)
    models = all_models(scheduler.root)
    used = {
        name: chosen_models(models, fleet.settings, name, method, model)
        for name in fleet.names
        if fleet.has_readings(name)
    }
    if not used:
        raise InputError("there are no readings yet. Add some with kb ingest FILE.")
    return Timeline(Recognising(fleet, used, span(start, end, fleet.settings.timezone), decoder), scheduler)


def _summarise_home(job: Recognising, tables: Sequence[Tabulate], name: str) -> list[Summary]:
    return _summarised(job(name), tables)


def _summarised(recognitions: list[Recognition], tables: Sequence[Tabulate]) -> list[Summary]:
    return [
        Summary(
            home=recognition.home.name,
            actor=recognition.model.actor,
            identity=recognition.identity,
            tables=tuple(tabulate(recognition) for tabulate in tables),
            heard=_is_heard(recognition),
        )
        for recognition in recognitions
    ]


def _is_heard(recognition: Recognition) -> bool:
    start, end = recognition.span
    return any(recording.start < end and start < recording.end for recording in recognition.home.recordings)


def _check(heard: list[bool]) -> None:
    if not heard:
        raise InputError("there are no readings yet. Add some with kb ingest FILE.")
    if not any(heard):
        raise InputError("there is no data in that time. Widen --from and --to.")


def _gaps(recognition: Recognition) -> pl.DataFrame:
    return in_zone(pl.DataFrame(recognition.gaps, ["start", "end"], orient="row"), recognition.home.zone)


def _troubles(recognition: Recognition) -> pl.DataFrame:
    return in_zone(pl.DataFrame(recognition.troubles, TROUBLES, orient="row"), recognition.home.zone)


def _daily(recognition: Recognition, begin: time) -> pl.DataFrame:
    return in_zone(daily(recognition, begin), recognition.home.zone)


def _instances(recognition: Recognition) -> pl.DataFrame:
    rounded = recognition.instances.with_columns(pl.col("degree", "confidence").round(4))
    return recognition.home.axis.tabulated(rounded)
