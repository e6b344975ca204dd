"""CASAS logs: date, time, sensor and value on each line, with any of the project's ways of labelling them."""

import re
from collections.abc import Set
from datetime import datetime
from pathlib import PurePath
from typing import NamedTuple

import polars as pl

from perception.logs.cells import header_lines
from perception.logs.columns import by_name
from perception.logs.document import LogFile
from perception.logs.headless import GAPS, START, first_line, lines, untitled
from perception.logs.log import LABELS, LOG_LEVELS, REFUSED, Log, Options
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
SENTENCE = re.compile(r"\d [^\W\d_]+(?: [a-z]+)+\W*$")  # After a time, as in a program's `server started`.
MAX_SENTENCES = 0.1  # Of the lines.
PAIRS = r"^[0-9]+( [0-9]+)*$"


def is_casas(document: LogFile, options: Options) -> bool:
    """Whether most of the first lines are events of sensors, with no header of a table above them."""
    first_lines = untitled(document.text[:START]).split("\n")[:200]
    filled = [line for line in first_lines if re.search(rf"[^{GAPS}]", line)]
    events = [line for line in filled if _could_be_event(line)]
    if len(events) <= len(filled) / 2:
        return False
    above = document.text[:START].split("\n")[: first_lines.index(events[0])]
    if any(map(_is_header, above)):
        return False
    states = {*STATES, *options.states}
    words = _words("\n".join(events))["words"].to_list()
    others = [line for line, said in zip(events, words, strict=True) if not _is_event(said, states)]
    sentences = [line for line in others if SENTENCE.search(line)]
    return len(events) - len(others) > len(filled) / 2 and len(sentences) <= MAX_SENTENCES * len(filled)


def _is_header(line: str) -> bool:
    """Whether the line has more cells than a title, or names a time and another field."""
    if len(re.findall(r'[,;|\t][\s"]*\w', line)) > 1:
        return True
    columns = next((by_name(cells) for _, _, cells in header_lines(line)), {})
    return "time" in columns and len(columns) > 1


def _could_be_event(line: str) -> bool:
    """Whether the line starts with a time, and goes on with neither a second time nor numbers alone."""
    stamp = re.match(f"(?>{_stamp('.')})(?:,[0-9]+(?=[ \t;|]))?[{GAPS}]+(?=[^{GAPS}])", line)
    return stamp is not None and not NO_EVENT.search(line[stamp.end() :])


def _is_event(words: list[str], states: Set[str]) -> bool:
    """Whether the words after a time are a sensor, perhaps after its room, and a value. A program's log has prose."""
    for place in range(1, min(3, len(words))):  # Of the value.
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
    """The pattern of the date, time and zone that start a line, with these marks before a second's fraction."""
    fraction = f"(?:[{decimal}][0-9]+)?"
    clock = "[0-9]{1,2}(?::[0-9]{1,2}(?::[0-9]{1,2}" + fraction + ")?|-[0-9]{2}-[0-9]{2}" + fraction + ")"
    return rf"^[{GAPS}]*{DATE}[{GAPS}T]+{clock}(?:{HALF})?(?:{ZONE})?"


def _words(text: str) -> pl.DataFrame:
    """The `line` and `time` of each event, and the `words` after that."""
    has_commas = _is_comma_separated(first_line(text))
    line = pl.col("text")
    tail = pl.col("tail")  # What follows the time.
    rows = lines(text.replace("\xa0", " ")).lazy()
    rows = rows.with_columns(tail=line.str.replace(_stamp("." if has_commas else ".,"), ""))
    stamp = line.str.head(line.str.len_chars() - tail.str.len_chars())
    time = stamp.str.replace_all(r'[\t;|"]|,(?:[ "]|([0-9]+:|[AaPpUG]))', " $1").str.strip_chars()

    names_hold_spaces = tail.str.contains(CELLS) & ~tail.str.contains(MIXED)
    tabbed = tail.str.replace_all(" ", "\t", literal=True)
    rows = rows.with_columns(tail=pl.when(names_hold_spaces).then(tail).otherwise(tabbed))
    letter = r'[^\s,;|="]'
    word = rf'"-?[0-9]+,[0-9]+"|{letter}+(?: +{letter}+)*' if has_commas else rf"{letter}+(?:(?: +|,){letter}+)*"
    problem = pl.when(tail.str.contains(EMPTY_CELL)).then(pl.lit("no sensor or no value is given"))
    return rows.select("line", time=time, words=tail.str.extract_all(word), problem=problem).collect()


def _is_comma_separated(line: str) -> bool:
    """Whether commas separate the cells after the time. Otherwise a comma between digits is a decimal comma."""
    tail = re.sub(r'^.*?(?::\d\d?| \d\d?-\d\d)|"\S*\d,\d+"', "", line).strip()
    return "," in tail and bool(re.search(r"\D,|,\D", tail) or not re.search(r"[\s;|]", tail))


def _word(index: int) -> pl.Expr:
    return pl.col("words").list.get(index, null_on_oob=True)


def _has_rooms(rows: pl.DataFrame, options: Options) -> bool:
    """Whether a room stands before the sensor, so that the value is the third word and not the second."""

    def count_values(word: pl.Expr) -> pl.Expr:
        return (word.str.to_lowercase().is_in({*STATES, *options.states}) | word.str.contains(NUMBER)).sum()

    # A fourth word is a label only after a room; otherwise it is a mark or a number.
    is_label = ~_word(3).str.contains(r"(?i)^(begin|end|[0-9]+)$")
    sample = rows.head(10_000)
    counts = sample.select(second=count_values(_word(1)), third=count_values(_word(2)), labels=is_label.sum())
    second, third, labels = counts.row(0)
    half = sample.height / 2
    if max(second, third) > half > min(second, third):
        return bool(third > second)
    return bool(labels > half)


def read_casas(document: LogFile, options: Options) -> list[Log]:
    """The file's readings, and its labels in whichever way it gives them."""
    log = Log("casas")
    rows = _words(document.text)
    has_rooms = _has_rooms(rows, options)
    rows = typed(_with_fields(rows, has_rooms), log, options, document.file)
    add_readings(log, rows)
    _add_labels(log, rows, document.file)
    fields = ["time", "room", "sensor", "value"] if has_rooms else ["time", "sensor", "value"]
    if rows["rest"].count():
        fields.append("activity")
    log.columns = {field: [str(place)] for place, field in enumerate(fields, 1)}
    return [log]


def _with_fields(rows: pl.DataFrame, has_rooms: bool) -> pl.DataFrame:
    """The rows with their words as perhaps a `room`, then `source`, `value` and the `rest`."""
    sensor_at = 1 if has_rooms else 0
    source = _word(sensor_at)
    if has_rooms:
        room = _word(0)
        rows = rows.with_columns(room=room)
        # Without ids, one name is a different sensor in each area.
        is_unique = source.str.contains(SENSOR_ID) | (source == room)
        source = pl.when(is_unique).then(source).otherwise(room + "_" + source)
    value = _word(sensor_at + 1).str.strip_chars('"')
    rest = pl.col("words").list.slice(sensor_at + 2).list.join(" ").replace("", None)
    return rows.with_columns(source=source, value=value, rest=rest).drop("words")


def _add_labels(log: Log, rows: pl.DataFrame, file: str) -> None:
    """Adds the labels that the file's name gives, or else those in the `rest` of its lines."""
    rests = rows["rest"].drop_nulls()
    if task := TASK_FILE.fullmatch(PurePath(file).name):
        log.scripted = True
        add_labels(log, runs(rows.with_columns(activity=pl.lit(task[2].lower()), actor=pl.lit(task[1].lower()))))
    elif rests.str.contains(MARK).any():
        marked = pl.col("rest").str.contains(MARK)
        _add_marked(log, rows.filter(marked))
        if not rests.str.contains(MARK).all():
            _add_bare(log, rows.with_columns(rest=pl.when(~marked).then("rest"), marked=marked))
    elif rests.str.contains(PAIRS).sum() > len(rests) / 2:
        log.scripted = True
        _add_paired(log, rows.drop_nulls("rest"))
    else:
        add_labels(log, runs(rows.drop_nulls("rest").with_columns(activity=one_spelling("rest"))))


class Beginning(NamedTuple):
    """A mark `Name begin` that waits for its end."""

    line: int
    time: datetime
    activity: str


def _add_marked(log: Log, rows: pl.DataFrame) -> None:
    """Adds labels from `Name begin` and `Name end` after the value. Activities may nest and interleave."""
    begun: dict[str, Beginning] = {}
    labels = []
    unmatched = []
    for line, time, rest in rows.select("line", "time", "rest").iter_rows():
        for activity, mark in re.findall(MARK, rest):
            earlier = begun.pop(activity.casefold(), None)
            if mark.lower() == "begin":
                begun[activity.casefold()] = Beginning(line, time, activity)
                if earlier:
                    unmatched.append((earlier.line, f"{activity} begins again before it ends"))
            elif earlier and earlier.time <= time:
                labels.append((earlier.line, earlier.time, time, earlier.activity, None))
            else:
                unmatched.append((line, f"{activity} ends without having begun"))
    unmatched += [(beginning.line, f"{beginning.activity} never ends") for beginning in begun.values()]
    add_labels(log, pl.DataFrame(labels, LABELS, orient="row"))
    _refuse_labels(log, pl.DataFrame(unmatched, REFUSED, orient="row"))


def _add_bare(log: Log, rows: pl.DataFrame) -> None:
    """Adds the labels on single events, in a file that also has marks.

    A run of them ends at a mark, or at a state without a label.
    """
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
    """Adds labels from pairs of resident and task after the value."""
    paired = pl.col("rest").str.contains(r"^[0-9]+ [0-9]+( [0-9]+ [0-9]+)*$")
    _refuse_labels(log, rows.filter(~paired).select("line", reason=pl.lit("expected pairs of resident and task")))
    pairs = rows.filter(paired).with_columns(pl.col("rest").str.extract_all(r"[0-9]+ [0-9]+")).explode("rest")
    numbers = pl.col("rest").str.split(" ")
    add_labels(log, runs(pairs.with_columns(actor=numbers.list.first(), activity="t" + numbers.list.last())))


def _refuse_labels(log: Log, rows: pl.DataFrame) -> None:
    refuse(log, rows.with_columns(reason=pl.col("reason") + "; the reading is kept without this label"))
