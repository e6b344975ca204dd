"""Which home a file goes to, and the signs that a log without a home's name is another home's."""

import re
from collections.abc import Sequence
from pathlib import Path, PurePath

from kb.data.storage.manifest import HOME, LIVE, Entry, Manifest
from kb.data.storage.store import several_homes_message
from perception.errors import InputError, Place
from reasoning.spans import DAY

DEFAULT_HOME = "home"
MANY_SENSORS = 10
# Folders that hold parts of one home's time: 2024, 05, 2024-05-01 export, May, week 3, old.
PERIOD = re.compile(
    r"(?i)^[\d\W_]+$|(?<!\d)(19|20)\d\d|\d[-.]\d\d?[-.]\d|(?<![a-z])("
    r"jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(tember)?|oct(ober)?|(nov|dec)(ember)?"
    r"|(mon|tues|wednes|thurs|fri|satur|sun)?day|week|weekend|month|year|q|part|session|visit|export|backup|old|new"
    r"|train|training|test|download|batch|phase|wave|wk|baseline|follow.?up|spring|summer|autumn|winter)s?(?![a-z])"
)


def chosen_home(chosen: str | None, manifest: Manifest) -> str:
    """The name of the home that is meant: the chosen one as the store spells it, or else the only one."""
    if chosen is not None and not HOME.fullmatch(chosen):
        raise InputError(f"{chosen} cannot name a home. Use up to 64 letters, digits, - and _.")
    homes = manifest.homes
    if chosen is None and len(homes) > 1:
        raise InputError(several_homes_message(homes))
    # The log of an only home that was forgotten must not return under the default name.
    forgotten = sorted({record.home for record in manifest.forgotten if not record.paths})
    if not homes and len(forgotten) == 1:
        homes = forgotten
    if chosen is None:
        return homes[0] if homes else DEFAULT_HOME
    if chosen in homes:
        return chosen
    return next((home for home in homes if home.casefold() == chosen.casefold()), chosen)


def home_called(name: str, entry: Entry | None, manifest: Manifest, is_only_name: bool) -> str:
    """The home for rows that their file says are of `name`.

    A file's only name, such as a participant's, may be what it calls a home that is there under another. That is so
    if the file was ingested there before, or if the workspace's only home has not been named by any file.
    """
    spelled = chosen_home(name, manifest)
    if spelled in manifest.homes:
        return spelled
    for old in manifest.files:
        if (old.named_home or "").casefold() == name.casefold():
            return old.home
    if not is_only_name:
        return spelled
    unnamed = set(manifest.homes) - {old.home for old in manifest.files if old.named_home}
    earlier = {old.home for old in manifest.files if entry and entry.path in old.paths and old.part == entry.part}
    if len(earlier) == 1 and earlier <= unnamed:
        return earlier.pop()
    # Readings do not join a home to which the user gave another name.
    may_join = not (entry and entry.sources) or manifest.homes == [DEFAULT_HOME]
    return unnamed.pop() if may_join and len(unnamed) == len(manifest.homes) == 1 else spelled


def check_labels_meet_readings(entries: Sequence[Entry], manifest: Manifest) -> None:
    """Raises `InputError` if labels name a home without readings, while another home lacks labels for its readings.

    The readings may then name the house, and the labels whoever lives there.
    """
    with_readings = {entry.home for entry in manifest.files if entry.sources}
    with_labels = {entry.home for entry in manifest.files if entry.activities}
    unlabelled = [entry for entry in manifest.files if entry.sources and entry.home not in with_labels]
    for labels in (entry for entry in entries if entry.home not in with_readings):
        first, last = labels.extent
        meanwhile = [log.home for log in unlabelled if log.extent[0] <= last and first <= log.extent[1]]
        if meanwhile:
            raise InputError(
                f"has labels of {labels.home}, which has no readings, while the readings of {meanwhile[0]} have no "
                f"labels. If these are its labels, give --home {meanwhile[0]}, and for several residents also "
                "--columns 'actor=COLUMN'. If they are another home's, give --columns 'home=COLUMN'.",
                Place(labels.path),
            )


def check_same_home(entry: Entry, others: Sequence[Entry]) -> None:
    """Raises `InputError` if a log, whose time none of the home's other logs shares, seems to be of another home."""
    logs = [other for other in others if other.sources and other.format != LIVE and entry.path not in other.paths]
    if not logs or not entry.sources or entry.scripted:
        return
    sign = _namesake(entry, logs) or _other_sensors(entry, logs)
    if sign:
        raise InputError(
            f"{sign}, so it looks like another home's log. Ingest it with --home NAME, or give --homes with one file "
            f"or folder for each home. If all are of one home, give --home {entry.home}.",
            Place(entry.path),
        )


def _namesake(entry: Entry, logs: Sequence[Entry]) -> str | None:
    """The sign that study/P02/log.csv gives beside study/P01/log.csv: the same name and sensors in a sibling folder."""
    path = PurePath(entry.path)
    if PERIOD.search(path.parent.name):
        return None
    namesakes = set[str]()
    for other in logs:
        if not other.path.endswith(path.name):
            continue
        theirs = Path(other.path)
        is_sibling = theirs.name == path.name and theirs.parent.parent == path.parent.parent
        if is_sibling and not PERIOD.search(theirs.parent.name) and not set(entry.sources).isdisjoint(other.sources):
            namesakes.add(theirs.parent.name)
    if len(namesakes) != 1:  # With several, the user has said already that such folders are of one home.
        return None
    return f"has the name and sensors of {namesakes.pop()}/{path.name} in a folder beside that"


def _other_sensors(entry: Entry, logs: Sequence[Entry]) -> str | None:
    """The sign that both the log and the home have many sensors, of which the other lacks a quarter or more."""
    if len(entry.sources) < MANY_SENSORS or entry.extent[1] - entry.extent[0] < DAY:
        return None  # In a shorter log, many sensors have not reported.
    ours = {source.casefold() for source in entry.sources}
    theirs = {source.casefold() for other in logs for source in other.sources}
    shared = len(ours & theirs)
    if len(theirs) >= MANY_SENSORS and 4 * shared <= 3 * min(len(ours), len(theirs)):
        return f"has {len(ours)} sensors, and only {shared} of them are among the {len(theirs)} of the logs so far"
    return None
