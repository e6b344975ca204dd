"""A workspace's kb.toml."""

from dataclasses import dataclass, field
from datetime import date, datetime
from pathlib import Path

from kb.support.files import inside
from kb.support.times import checked_zone, span
from kb.support.toml_files import read_toml
from perception.errors import InputError

FORMAT = 1


@dataclass(frozen=True)
class Exclusion:
    """Time to treat as having no data, such as a visit or a repair."""

    start: str | datetime | date
    end: str | datetime | date
    home: str | None = None

    def __post_init__(self) -> None:
        span(self.start, self.end, "UTC")


@dataclass(frozen=True)
class Settings:
    """The keys of kb.toml."""

    format: int
    timezone: str
    starter: str = "home"
    model: str | None = None
    longest_silence_hours: float | None = None
    exclude: list[Exclusion] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.format != FORMAT:
            raise InputError(f"format {self.format} is not that of this release, {FORMAT}. Upgrade activity-kb.")
        if self.longest_silence_hours is not None and not 0 < self.longest_silence_hours <= 8784:
            raise InputError("longest_silence_hours must be above 0 and at most 8784, a year.")
        checked_zone(self.timezone)
        for exclusion in self.exclude:
            span(exclusion.start, exclusion.end, self.timezone)


def read_settings(root: Path) -> Settings:
    return read_toml(inside(root, "kb.toml"), Settings)
