"""The list of what a store holds, and of what it has forgotten."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from kb.data.storage.forgotten import Forgotten, path_digests
from kb.data.storage.moving import paths_after_move, paths_after_unknown_move
from kb.support.times import checked_zone
from perception.errors import InputError
from reasoning import spans

HOME = re.compile(r"\w[\w-]{0,63}")
LIVE = "live"  # The format of what kb watch took.
MALFORMED = (ValueError, TypeError, KeyError, AttributeError, RecursionError, InputError)


@dataclass
class Entry:
    """One ingested file. It keeps all its rows, so that forgetting another file never takes any of them away."""

    id: str
    path: str
    format: str
    home: str
    observes: list[list[int]]  # The time for which the file speaks of its sensors.
    covers: list[list[int]]  # The time for which it speaks of activities.
    extent: list[int] = field(default_factory=list)  # The first and last time of any row.
    sources: list[str] = field(default_factory=list)
    activities: list[str] = field(default_factory=list)
    actors: list[str] = field(default_factory=list)
    parts: dict[str, list[str]] = field(default_factory=dict)
    recordings: dict[str, int] = field(default_factory=dict)  # For a file that counts frames, the slot of each.
    zone: str | None = None  # The workspace's, as of its days and its times without an offset. Unknown for old entries.
    part: str | None = None  # The sheet or member of the file.
    sampled: bool = False  # One column a sensor.
    scripted: bool = False
    partial: bool = False
    rooms: dict[str, str] = field(default_factory=dict)  # Of the sensors for which the file names one.
    # What its sensors would be called beside namesakes of another device, object, type or unit.
    long_names: dict[str, list[str]] = field(default_factory=dict)
    named_home: str | None = None  # What the file itself calls its home, as in a column of participants.
    given_zone: str | None = None  # That of --tz, if the file has times without an offset.
    other_paths: list[str] = field(default_factory=list)  # Where else the file may be, since the workspace moved.

    @property
    def paths(self) -> list[str]:
        """Every place where the file may be."""
        return [self.path, *self.other_paths]

    @property
    def has_clock(self) -> bool:
        """Whether its rows have real times. Otherwise they count frames."""
        return not self.recordings


@dataclass
class Manifest:
    files: list[Entry] = field(default_factory=list)
    columns: dict[str, str] = field(default_factory=dict)  # What --columns said, by the header that it fitted.
    # The order of dates that files showed, by their header. None once two have disagreed.
    date_orders: dict[str, str | None] = field(default_factory=dict)
    drafted: dict[str, str] = field(default_factory=dict)  # Digests of what ingest wrote, to tell it from edits.
    imputed: list[str] = field(default_factory=list)  # The homes whose gaps are filled.
    forgotten: list[Forgotten] = field(default_factory=list)
    root: str | None = None  # Where the workspace was at the last commit.

    def of(self, home: str) -> list[Entry]:
        """The entries of one home, in the order in which they came."""
        return [entry for entry in self.files if entry.home == home]

    def forgotten_of(self, home: str) -> list[Forgotten]:
        """What was forgotten of a home with this name, in any letter case."""
        return [record for record in self.forgotten if record.home.casefold() == home.casefold()]

    def by_home(self) -> dict[str, list[Entry]]:
        """The entries of each home, with the homes in order of name."""
        homes: dict[str, list[Entry]] = {home: [] for home in self.homes}
        for entry in self.files:
            homes[entry.home].append(entry)
        return homes

    @property
    def homes(self) -> list[str]:
        return sorted({entry.home for entry in self.files})

    def move_to(self, root: Path) -> None:
        """Finds the files again, if the workspace was elsewhere at its last commit."""
        if self.root == str(root):
            return
        current = {entry.path for entry in self.files}
        for entry in self.files:
            if self.root:
                paths = paths_after_move(entry.paths, self.root, root)
            else:
                paths = paths_after_unknown_move(entry.path, root)
            entry.path, *entry.other_paths = (path for path in paths if path == entry.path or path not in current)
        if self.root is None:
            self.forgotten += _forgotten_before(root, self)
        self.root = str(root)


def parsed(text: bytes) -> Manifest:
    """The manifest. Raises one of `MALFORMED` if this program cannot have written it."""
    content = json.loads(text)
    files = [checked(Entry(**entry)) for entry in content["files"]]
    forgotten = [_checked_record(Forgotten(**record)) for record in content.get("forgotten", ())]
    if not isinstance(content.get("root") or "", str):
        raise TypeError
    return Manifest(**content | {"files": files, "forgotten": forgotten})


def checked(entry: Entry) -> Entry:
    """The entry. Raises `ValueError` or `TypeError` if this program cannot have written it."""
    times = [bound for start, end in (*entry.observes, *entry.covers) for bound in (start, end)]
    names = [entry.id, *entry.paths, *entry.sources, *entry.activities, *entry.actors]
    names += [*entry.rooms.values(), entry.named_home or ""]
    names += [name for long_names in entry.long_names.values() for name in long_names]
    if not (HOME.fullmatch(entry.home) and _all_of_type(int, times + entry.extent) and _all_of_type(str, names)):
        raise ValueError
    for zone in (entry.zone, entry.given_zone):
        if zone is not None:
            checked_zone(zone)
    return entry


def _checked_record(record: Forgotten) -> Forgotten:
    start, end = record.time
    names = [record.home, checked_zone(record.zone or "UTC"), *record.paths, *record.marks, *record.lifted]
    names += [checked_zone(zone) for zone in record.origins.values() if zone is not None]
    if not (_all_of_type(int, record.time) and _all_of_type(str, names)) or max(abs(start), abs(end)) > spans.ALWAYS[1]:
        raise ValueError
    return record


def _all_of_type(kind: type, values: Iterable[object]) -> bool:
    return set(map(type, values)) <= {kind}


def _forgotten_before(root: Path, manifest: Manifest) -> list[Forgotten]:
    """Records for what the first release forgot and did not note: the holes in its files' time."""
    records = []
    for entry in manifest.files:
        if entry.format != LIVE and entry.has_clock:
            for hole in spans.complement(entry.observes)[1:-1].tolist():
                observed = [span for other in manifest.of(entry.home) for span in other.observes]
                of_all_files = not any(start < hole[1] and hole[0] < end for start, end in observed)
                paths = [] if of_all_files else sorted(path_digests(root, entry.paths))
                records.append(Forgotten(entry.home, hole, None, paths))
    return records
