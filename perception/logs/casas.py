"""CASAS logs: date, time, sensor and value on each line, with any of the project's ways of labelling them."""

import re
from collections.abc import Set
from datetime import datetime
from pathlib import PurePath

import polars as pl

from perception.logs.headless import GAPS, START, first_line, lines, untitled
from perception.logs.log import LABELS, LOG_LEVELS, Log, Options
from perception.logs.names import one_spelling
from perception.logs.rows import add_labels, add_readings, refuse, runs, typed
from perception.logs.values import NUMBER

DATE = r"[0-9]{1,4}[-/. ][0-9a-zA-Z]{1,9}[-/. ][0-9]{1,4}"
HALF = r"[ \t,;]?[AaPp](?:[Mm]\b|\.[Mm]\.)"
# Zones that the clock refuses are here too, or they would be taken for rooms.
ZONE = (
    r" ?(?:UTC|GMT)?[+-][0-9]{2}:?[0-9]{2}|[ \t,;]?(?:UTC|GMT|[ECMP][SD]T|CES?T|BST|(?:Europe|America|Asia)/\w+)\b"
    r"|Z|[+-][0-9]{2}"
)
TASK_FILE = re.compile(r"(p\d+)\.(t\d+)(\.\w+)?", re.IGNORECASE)
SENSOR_ID = r"(?i)^[A-Z]+[0-9]+(-[A-Z])?$"
STATES = ("on", "off", "open", "close")
NAME = r"\w[\w .()/#&'’+:\u0300-\u036f-]*(?<!:)"
LABEL = r"(?i)|[^\W\d][^\s:]*( [^\s:]+){0,3}|.+ (begin|end)|[0-9]+ [0-9]+( [0-9]+ [0-9]+)*"
ONLY_MARK = r"(?i)|\S+ (begin|end)"
MARK = r"(?i)(\S.{0,200}?) (begin|end)(?: |$)"
# In a line of cells, a name may hold spaces. The published files mix tabs and spaces, as in M02 ON 2 2.
CELLS = r'^[ "]*[\t,;|]+[^\t,;|]+[\t,;|]+[^\t,;|]'
MIXED = r"(?i)[0-9] +(on|off|open|close|[0-9.,]+)\b|[\t,;|](on|off|(?-i:OPEN|CLOSE)|[0-9.,]+) +[^\s,;|]"
EMPTY_CELL = r'^[\t"]*[,;|](?:[^,;|]*[,;|])?[\t"]*[,;|]'
NO_EVENT = re.compile(rf"\d:\d\d|^(?:[-\d.]++[{GAPS}]*+){{3,}}$")  # An interval, or one column a sensor.
PAIRS = r"^[0-9]+( [0-9]+)*$"


def is_casas(text: str, options: Options) -> bool:
    """Whether most of the first lines are events of sensors, with no header of a table above them."""
    top = [line for line in untitled(text[:START]).split("\n")[:200] if re.search(rf"[^{GAPS}]", line)]
    stamp = re.compile(f"(?>{_stamp('.')})(?:,[0-9]+(?=[ \t;|]))?[{GAPS}]+(?=[^{GAPS}])")
    events = [line for line in top if (found := stamp.match(line)) and not NO_EVENT.search(line[found.end() :])]
    if len(events) <= len(top) / 2:
        return False
    if any(len(re.findall(r'[,;|\t][\s"]*\w', line)) > 1 for line in top[: top.index(events[0])]):
        return False
    states = {*STATES, *options.states}
    return sum(_is_event(words, states) for words in _words("\n".join(events))["words"].to_list()) > len(top) / 2


def _is_event(words: list[str], states: Set[str]) -> bool:
    """Whether the words after a time are a sensor, perhaps after its room, and a value. A program's log has prose."""
    for place in (1, 2)[: max(0, len(words) - 1)]:
        names = words[:place]
        value = words[place].strip('"')
        label = " ".join(words[place + 1 :])
        if not all(re.fullmatch(NAME, name) and name.lower() not in LOG_LEVELS for name in names):
            return False
        is_coded = re.match(SENSOR_ID, names[-1]) is not None
        is_number = re.match(NUMBER, value) is not None
        if value.lower() in states or (is_coded and is_number):
            return re.fullmatch(LABEL, label) is not None
        if place == 1 and (is_number or (is_coded and names[0].isupper())) and re.fullmatch(ONLY_MARK, label):
            return True
    return False


def _stamp(decimal: str) -> str:
    fraction = f"(?:[{decimal}][0-9]+)?"
    clock = "[0-9]{1,2}(?::[0-9]{1,2}(?::[0-9]{1,2}" + fraction + ")?|-[0-9]{2}-[0-9]{2}" + fraction + ")"
    return rf"^[{GAPS}]*{DATE}[{GAPS}T]+{clock}(?:{HALF})?(?:{ZONE})?"


def _words(text: str) -> pl.DataFrame:
    """The `line` and `time` of each event, and the `words` after that."""
    after = re.sub(r'^.*?(?::\d\d?| \d\d?-\d\d)|"\S*\d,\d+"', "", first_line(text)).strip()
    # A comma between digits is a decimal comma, unless commas separate the cells.
    commas = "," in after and bool(re.search(r"\D,|,\D", after) or not re.search(r"[\s;|]", after))
    line, tail = pl.col("text"), pl.col("tail")
    rows = lines(text.replace("\xa0", " ")).lazy()
    rows = rows.with_columns(tail=line.str.replace(_stamp("." if commas else ".,"), ""))
    stamp = line.str.head(line.str.len_chars() - tail.str.len_chars())
    time = stamp.str.replace_all(r'[\t;|"]|,(?:[ "]|([0-9]+:|[AaPpUG]))', " $1").str.strip_chars()
    spaced = tail.str.contains(CELLS) & ~tail.str.contains(MIXED)
    rows = rows.with_columns(tail=pl.when(spaced).then(tail).otherwise(tail.str.replace_all(" ", "\t", literal=True)))
    letter = r'[^\s,;|="]'
    word = rf'"-?[0-9]+,[0-9]+"|{letter}+(?: +{letter}+)*' if commas else rf"{letter}+(?:(?: +|,){letter}+)*"
    problem = pl.when(tail.str.contains(EMPTY_CELL)).then(pl.lit("no sensor or no value is given"))
    return rows.select("line", time=time, words=tail.str.extract_all(word), problem=problem).collect()


def _has_rooms(rows: pl.DataFrame, options: Options) -> bool:
    """Whether a room stands before the sensor, so that the value is the third word and not the second."""
    second, third, fourth = (rows["words"].head(10_000).list.get(index, null_on_oob=True) for index in (1, 2, 3))
    early, late = (
        (each.str.to_lowercase().is_in({*STATES, *options.states}) | each.str.contains(NUMBER)).sum()
        for each in (second, third)
    )
    if max(early, late) > len(second) / 2 > min(early, late):
        return late > early
    # A fourth word is a label only after a room; otherwise it is a mark or a number.
    return (~fourth.str.contains(r"(?i)^(begin|end|[0-9]+)$")).sum() > len(second) / 2


def read_casas(text: str, options: Options, file: str) -> Log:
    log, rows = Log("casas"), _words(text)

    def word(index: int) -> pl.Expr:
        return pl.col("words").list.get(index, null_on_oob=True)

    first = int(_has_rooms(rows, options))
    source = word(first)
    if first:
        # Without ids, one name is a different sensor in each area.
        plain = source.str.contains(SENSOR_ID) | (source == word(0))
        rows = rows.with_columns(room=word(0))
        source = pl.when(plain).then(source).otherwise(word(0) + "_" + source)
    rest = pl.col("words").list.slice(first + 2).list.join(" ").replace("", None)
    rows = rows.with_columns(source=source, value=word(first + 1).str.strip_chars('"'), rest=rest)
    rows = typed(rows.drop("words"), log, options, file)
    add_readings(log, rows)
    notes = rows["rest"].drop_nulls()
    fields = ["room", "sensor", "value"][1 - first :] + (["activity"] if len(notes) else [])
    log.columns = {"time": ["1"]} | {field: [str(place)] for place, field in enumerate(fields, 2)}
    if task := TASK_FILE.fullmatch(PurePath(file).name):
        log.scripted = True
        add_labels(log, runs(rows.with_columns(activity=pl.lit(task[2].lower()), actor=pl.lit(task[1].lower()))))
    elif notes.str.contains(MARK).any():
        marked = pl.col("rest").str.contains(MARK)
        _add_marked(log, rows.filter(marked))
        if not notes.str.contains(MARK).all():
            _add_bare(log, rows.with_columns(rest=pl.when(~marked).then("rest"), marked=marked))
    elif notes.str.contains(PAIRS).sum() > len(notes) / 2:
        log.scripted = True
        _add_paired(log, rows.drop_nulls("rest"))
    else:
        add_labels(log, runs(rows.drop_nulls("rest").with_columns(activity=one_spelling("rest"))))
    return log


def _add_marked(log: Log, rows: pl.DataFrame) -> None:
    """`Name begin` and `Name end` after the value; activities may nest and interleave."""
    begun: dict[str, tuple[int, datetime, str]] = {}
    labels, unmatched = [], []
    for line, time, rest in rows.select("line", "time", "rest").iter_rows():
        for activity, mark in re.findall(MARK, rest):
            earlier = begun.pop(activity.casefold(), None)
            if mark.lower() == "begin":
                begun[activity.casefold()] = line, time, activity
                unmatched += [(earlier[0], f"{activity} begins again before it ends")] if earlier else []
            elif earlier and earlier[1] <= time:
                labels.append((*earlier[:2], time, earlier[2], None))
            else:
                unmatched.append((line, f"{activity} ends without having begun"))
    unmatched += [(line, f"{activity} never ends") for line, _, activity in begun.values()]
    add_labels(log, pl.DataFrame(labels, LABELS, orient="row"))
    _refuse_labels(log, pl.DataFrame(unmatched, {"line": pl.UInt32, "reason": pl.String}, orient="row"))


def _add_bare(log: Log, rows: pl.DataFrame) -> None:
    """Labels on each event, in a file that also has marks. A run ends at a mark, or at a state without a label."""
    wordy = pl.col("rest").str.contains(r"\p{L}")
    _refuse_labels(log, rows.filter(~wordy).select("line", reason=pl.lit("its label has neither begin nor end")))
    rows = rows.filter(pl.any_horizontal(pl.col("rest", "word", "marked").is_not_null()))
    bare = runs(rows.with_columns(activity=pl.when(wordy).then(one_spelling("rest"))))
    key = pl.col("activity").str.to_lowercase().alias("key")
    marked = log.labels.select("time", key, until="end").sort("time")
    # Between its own marks, an activity's name only repeats them.
    bare = bare.with_columns(key).sort("time").join_asof(marked, on="time", by="key", check_sortedness=False)
    add_labels(log, bare.filter((pl.col("end") > pl.col("until")).fill_null(True)))


def _add_paired(log: Log, rows: pl.DataFrame) -> None:
    """Pairs of resident and task after the value."""
    paired = pl.col("rest").str.contains(r"^[0-9]+ [0-9]+( [0-9]+ [0-9]+)*$")
    _refuse_labels(log, rows.filter(~paired).select("line", reason=pl.lit("expected pairs of resident and task")))
    pairs = rows.filter(paired).with_columns(pl.col("rest").str.extract_all(r"[0-9]+ [0-9]+")).explode("rest")
    numbers = pl.col("rest").str.split(" ")
    add_labels(log, runs(pairs.with_columns(actor=numbers.list.first(), activity="t" + numbers.list.last())))


def _refuse_labels(log: Log, rows: pl.DataFrame) -> None:
    refuse(log, rows.with_columns(reason=pl.col("reason") + "; the reading is kept without this label"))
