"""Plots of scores against the length of windows and the ratio of noise (Sfar et al., Figs. 4 and 5)."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from kb.report.page import environment

AXES = {"window_seconds": "window, in seconds", "noise": "false readings for each true one"}
MEASURES = {"macro_precision": "Macro precision", "macro_f1": "Macro-F1"}


def sweep_page(title: str, table: pl.DataFrame) -> str:
    return environment().get_template("sweep.html").render(title=title, plots=list(_plots(table)), table=table)


def _plots(table: pl.DataFrame) -> Iterator[dict[str, Any]]:
    """For each setting that varies, and each value of the other one. Coordinates are from 0 to 1."""
    for axis, other in zip(AXES, reversed(AXES), strict=True):
        ticks = sorted(set(table[axis]))
        across = {tick: (tick - ticks[0]) / ((ticks[-1] - ticks[0]) or 1) for tick in ticks}
        for (fixed,), rows in table.sort(axis).partition_by(other, as_dict=True).items() if len(ticks) > 1 else ():
            for measure, name in MEASURES.items():
                methods = rows.partition_by("method", as_dict=True)
                lines = {key[0]: [(across[x], y) for x, y in own[axis, measure].rows()] for key, own in methods.items()}
                yield {
                    "title": f"{name}; {AXES[other]}: {fixed:g}",
                    "axis": AXES[axis],
                    "ticks": across,
                    "lines": lines,
                }
