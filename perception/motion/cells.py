"""The cells of files that have no header."""

import polars as pl

from perception.logs.tables import Header, cells_under
from perception.motion.log import MotionLog, decimal, whole


def cells(text: str, file: str, width: int, separator: str = ",") -> pl.DataFrame:
    """Text under the columns' numbers, with `line`."""
    return cells_under(Header(0, separator, [""] * width, {}, False), text, file).with_columns(
        problem=pl.when(pl.col("problem").is_not_null()).then(pl.lit(f"more than {width} cells"))
    )


def numbers(log: MotionLog, text: str, file: str, width: int, separator: str = ",") -> pl.DataFrame:
    """The rows that hold a frame number and then numbers alone. Of rows with the same frame, the last."""
    names = [str(index) for index in range(width)]
    rows = cells(text, file, width, separator).filter(pl.col("0").ne_missing("END"))
    rows = rows.with_columns(whole("0"), *(decimal(pl.col(name)) for name in names[1:]))
    needs = {f"expected a frame number and {width - 1} numbers": pl.all_horizontal(pl.col(names).is_not_null())}
    return log.usable(rows, needs).unique("0", keep="last", maintain_order=True).select(names)
