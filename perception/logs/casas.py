"""CASAS logs: date, time, sensor and value on each line, with any of the project's ways of labelling them."""

import re
from datetime import datetime
from pathlib import PurePath

import polars as pl

from perception.logs.log import LABELS, Log, Options
from perception.logs.rows import add_labels, add_readings, refuse, runs, typed

LINE = re.compile(r"^[ \"]*\d{1,4}[-/.]\w{1,3}[-/.]\d{1,4}[ \t,;T\"]+\d{1,2}:\d\d\S*[ \t,;]+\S", re.MULTILINE)
TASK_FILE = re.compile(r"(p\d+)\.(t\d+)(\.\w+)?", re.IGNORECASE)
SENSOR_ID = r"^[A-Z]+[0-9]+(-[A-Z])?$"
MARK = r"(?i)(\S+) (begin|end)\b"
PAIRS = r"^[0-9]+( [0-9]+)*$"


def is_casas(text: str) -> bool:
    """Whether most of the first lines are events, with no header of a table above them."""
    lines = [line for line in text[:20_000].split("\n")[:100] if line.strip()]
    events = [line for line in lines if LINE.match(line) and len(re.findall(r"\d:\d\d(?::\d\d)?", line)) == 1]
    above = lines[: lines.index(events[0])] if events else []
    return len(events) > len(lines) / 2 and not any(len(re.findall(r"[,;\t]\s*\w", line)) > 1 for line in above)


def read_casas(text: str, options: Options, file: str) -> Log:
    log = Log("casas")
    words = pl.col("text").str.replace(r"([0-9])T([0-9])", "$1 $2").str.extract_all(r'[^\s,;="]+')
    rows = pl.DataFrame({"text": text.split("\n")}).with_row_index("line", 1).select("line", words=words)
    rows = rows.filter(pl.col("words").list.len() > 0)

    def word(index: int) -> pl.Expr:
        return pl.col("words").list.get(index, null_on_oob=True)

    # The sixth word is a label only where the room stands before the sensor; otherwise it is a mark or a number.
    labelled = word(5).str.contains(r"(?i)^(begin|end|[0-9]+)$").not_().fill_null(False)
    first = 3 if rows.select(labelled.mean()).item() > 0.5 else 2
    source = word(first)
    if first == 3:
        # Without ids, one name is a different sensor in each area.
        plain = source.str.contains(SENSOR_ID) | (source == word(2))
        rows = rows.with_columns(room=word(2))
        source = pl.when(plain).then(source).otherwise(word(2) + "_" + source)
    rest = pl.col("words").list.slice(first + 2).list.join(" ").replace("", None)
    rows = rows.with_columns(time=word(0) + " " + word(1), source=source, value=word(first + 1), rest=rest)
    rows = typed(rows.drop("words"), log, options, file)
    add_readings(log, rows)
    notes = rows["rest"].drop_nulls()
    if task := TASK_FILE.fullmatch(PurePath(file).name):
        log.scripted = True
        add_labels(log, runs(rows.with_columns(activity=pl.lit(task[2].lower()), actor=pl.lit(task[1].lower()))))
    elif notes.str.contains(MARK).any():
        _add_marked(log, rows.drop_nulls("rest"))
    elif notes.str.contains(PAIRS).sum() > len(notes) / 2:
        log.scripted = True
        _add_paired(log, rows.drop_nulls("rest"))
    else:
        add_labels(log, runs(rows.drop_nulls("rest").rename({"rest": "activity"})))
    return log


def _add_marked(log: Log, rows: pl.DataFrame) -> None:
    """`Name begin` and `Name end` after the value; activities may nest and interleave."""
    begun: dict[str, tuple[int, datetime]] = {}
    labels, unmatched = [], []
    for line, time, rest in rows.select("line", "time", "rest").iter_rows():
        marks = re.findall(MARK, rest)
        if not marks:
            unmatched.append((line, "its label has neither begin nor end"))
        for activity, mark in marks:
            earlier = begun.pop(activity, None)
            if mark.lower() == "begin":
                begun[activity] = line, time
                unmatched += [(earlier[0], f"{activity} begins again before it ends")] if earlier else []
            elif earlier and earlier[1] <= time:
                labels.append((*earlier, time, activity, None))
            else:
                unmatched.append((line, f"{activity} ends without having begun"))
    unmatched += [(line, f"{activity} never ends") for activity, (line, _) in begun.items()]
    add_labels(log, pl.DataFrame(labels, LABELS, orient="row"))
    _refuse_labels(log, pl.DataFrame(unmatched, {"line": pl.UInt32, "reason": pl.String}, orient="row"))


def _add_paired(log: Log, rows: pl.DataFrame) -> None:
    """Pairs of resident and task after the value."""
    paired = pl.col("rest").str.contains(r"^[0-9]+ [0-9]+( [0-9]+ [0-9]+)*$")
    _refuse_labels(log, rows.filter(~paired).select("line", reason=pl.lit("expected pairs of resident and task")))
    pairs = rows.filter(paired).with_columns(pl.col("rest").str.extract_all(r"[0-9]+ [0-9]+")).explode("rest")
    numbers = pl.col("rest").str.split(" ")
    add_labels(log, runs(pairs.with_columns(actor=numbers.list.first(), activity="t" + numbers.list.last())))


def _refuse_labels(log: Log, rows: pl.DataFrame) -> None:
    refuse(log, rows.with_columns(reason=pl.col("reason") + "; the reading is kept without this label"))
