"""What a reader of motion data returns."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.typing import NDArray

from perception.logs.log import REFUSED, shaped

JOINTS = (
    "head", "neck", "torso", "pelvis",
    *(f"{side} {joint}" for side in ("left", "right")
      for joint in ("shoulder", "elbow", "wrist", "hand", "hip", "knee", "ankle", "foot")),
)  # fmt: skip
# A position is a centre, and y points up.
TRACKS = pl.Schema({
    "recording": pl.String(), "frame": pl.Int64(), "part": pl.String(), "joint": pl.Boolean(),
    **dict.fromkeys(("x", "y", "z", "width", "height"), pl.Float32()), "actor": pl.String(),
})  # fmt: skip
STEPS = pl.Schema({
    "line": pl.UInt32(), "recording": pl.String(), "first": pl.Int64(), "last": pl.Int64(), "step": pl.String(),
    "objects": pl.List(pl.String), "certainty": pl.Float64(), "actor": pl.String(),
})  # fmt: skip
ACTIVITIES = pl.Schema({"line": pl.UInt32(), "recording": pl.String(), "activity": pl.String(), "actor": pl.String()})


@dataclass
class MotionLog:
    """The content of one file."""

    format: str
    tracks: pl.DataFrame = field(default_factory=TRACKS.to_frame)
    steps: pl.DataFrame = field(default_factory=STEPS.to_frame)
    activities: pl.DataFrame = field(default_factory=ACTIVITIES.to_frame)
    refused: pl.DataFrame = field(default_factory=REFUSED.to_frame)
    notes: list[str] = field(default_factory=list)

    def usable(self, rows: pl.DataFrame, needs: dict[str, pl.Expr]) -> pl.DataFrame:
        """The rows that meet every need. The others are refused, with the first reason that applies."""
        reasons = [pl.when(~need.fill_null(False)).then(pl.lit(reason)) for reason, need in needs.items()]
        rows = rows.with_columns(reason=pl.coalesce(pl.col("^problem$"), *reasons))
        self.refused = pl.concat([self.refused, shaped(rows.drop_nulls("reason"), REFUSED)]).sort("line")
        return rows.filter(pl.col("reason").is_null()).drop("reason")

    def add_steps(self, rows: pl.DataFrame) -> None:
        """Takes rows whose frames and certainty may still be text."""
        given = pl.col("certainty") if "certainty" in rows else pl.lit(None, pl.String)
        rows = rows.with_columns(whole("first", "last"), certainty=decimal(given.fill_null("1")))
        needs = {
            "no recording or no step is named": pl.col("recording").is_not_null() & pl.col("step").is_not_null(),
            "the first and last frame must be whole numbers, in that order": pl.col("first") <= pl.col("last"),
            "the certainty must be a number from 0 to 1": pl.col("certainty").is_between(0, 1),
        }
        steps = shaped(self.usable(rows, needs), STEPS)
        self.steps = steps.with_columns(pl.col("objects").fill_null([]).list.drop_nulls().list.unique().list.sort())

    def respell(self, known: Collection[str]) -> None:
        """Gives a recording the known name that differs from its own only in letter case."""
        spellings = {name.lower(): name for name in known}
        recordings = pl.concat(table["recording"] for table in (self.tracks, self.steps, self.activities)).unique()
        unknown = [name for name in recordings if name not in known]
        renamings = {name: spellings[name.lower()] for name in unknown if name.lower() in spellings}
        if renamings:
            renamed = pl.col("recording").replace(renamings)
            self.tracks = self.tracks.with_columns(renamed)
            self.steps = self.steps.with_columns(renamed)
            self.activities = self.activities.with_columns(renamed)


def decimal(text: pl.Expr) -> pl.Expr:
    """The number that the text gives; null unless a track can hold it."""
    value = text.str.replace_many({",": ".", "−": "-"}).cast(pl.Float64, strict=False)
    return pl.when(value.abs() < 1e15).then(value)


def whole(*columns: str) -> pl.Expr:
    """The frame numbers in these columns of text; null for other text, such as 1,000."""
    return pl.col(columns).str.extract(r"^([0-9]{1,15})(?:[.,]00?)?$").cast(pl.Int64)


def kind_of(part: str) -> str:
    """An object's name without its number."""
    kind, _, number = part.rpartition(" ")
    return kind if kind and number.isdecimal() else part


def part_rows(
    recording: str, part: str, frames: NDArray[np.int64], actor: str | None, **columns: NDArray[np.float64]
) -> pl.DataFrame:
    """One part's track as rows of TRACKS. `columns` are its x and y, and perhaps z, width and height."""
    rows = pl.DataFrame({"frame": frames, **columns}).with_columns(
        recording=pl.lit(recording), part=pl.lit(part), joint=part in JOINTS, actor=pl.lit(actor)
    )
    return shaped(rows, TRACKS)
