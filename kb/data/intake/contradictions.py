"""The ways in which a new entry can contradict those in the store. Each is refused with its remedy."""

from pathlib import Path

import polars as pl

from kb.data.intake.rivals import rival
from kb.data.storage.manifest import Entry
from perception.errors import InputError, Place
from perception.logs.names import unspaced

CHANCE = 100  # Two homes may have so many readings in common, such as their first states at midnight.


def check_not_elsewhere(entry: Entry, elsewhere: list[Entry]) -> None:
    """Raises `InputError` if the log is stored in another home, from before its column of homes was read."""
    homes = [old.home for old in elsewhere if old.named_home is None]
    if homes:
        raise InputError(
            f"was ingested into {homes[0]} before, and names the home {entry.home}, so its rows would be there twice. "
            "Give --replace to move them.",
            Place(entry.path),
        )


def check_not_renamed(entry: Entry, old: Entry, gone: pl.DataFrame, readings: pl.DataFrame) -> None:
    """Raises `InputError` if readings of the file's earlier version are now those of a sensor with a new name."""
    gone = gone.filter(~pl.col("source").is_in(entry.sources))
    newly_named = readings.filter(~pl.col("source").is_in(old.sources))
    same = gone.join(newly_named, on=["time", "word", "number"], nulls_equal=True, maintain_order="left")
    if same.height:
        raise InputError(
            f"was ingested before with the sensor {same['source'][0]}, which is now read as {same['source_right'][0]}, "
            "so its rows would be there twice. Give --replace.",
            Place(entry.path),
        )


def check_not_moved(entry: Entry, others: list[Entry]) -> None:
    """Raises `InputError` if one of the entry's sensors is in another room than in the last file that placed it."""
    rooms = {source: room for other in others for source, room in other.rooms.items()}
    for source, room in entry.rooms.items():
        if unspaced(rooms.get(source, room)) != unspaced(room):
            raise InputError(
                f"has {source} in {room}, while an earlier file has it in {rooms[source]}. If they are two sensors, "
                "name them by both columns, as in --columns time=Time,sensor=Room+Sensor,value=Value. If this is "
                f"another home, give --home NAME. If the sensor has moved, give --home {entry.home}.",
                Place(entry.path),
            )


def check_annotations(entry: Entry, new: pl.DataFrame, stored: pl.DataFrame) -> None:
    """Raises `InputError` if another file annotates one of the same steps differently."""
    rivals = stored.filter(pl.col("file") != entry.path).join(new, on="time")
    if rivals.height:
        message = f"annotates a recording otherwise than {rivals['file'][0]} does. Ingest it with --home NAME."
        raise InputError(message, Place(entry.path, rivals["line_right"][0]))


def only_extends(readings: pl.DataFrame, new: pl.DataFrame, stored: pl.DataFrame) -> bool:
    """Whether the readings overlap those stored and add nothing among them, which is quick to see."""
    among = new["time"].is_between(stored["time"].min(), stored["time"].max(), closed="none")
    return readings.height - new.height > CHANCE and not among.any()


def check_rooms(entry: Entry, near: list[Entry]) -> None:
    """Raises `InputError` if another file of that time puts one of the entry's sensors in another room."""
    for other in near:
        for source, room in entry.rooms.items():
            if unspaced(other.rooms.get(source, room)) != unspaced(room):
                raise InputError(
                    f"has {source} in {room} while {Path(other.path).name} has it in {other.rooms[source]}, so they "
                    "are two sensors. Name them by both columns, as in --columns time=Time,sensor=Room+Sensor,"
                    "value=Value, or give each home its own name with --home or --homes.",
                    Place(entry.path),
                )


def check_home(entry: Entry, readings: pl.DataFrame, near: list[Entry], stored: pl.DataFrame) -> None:
    """Raises `InputError` if the readings look like another home's.

    Those from a broker or a pipe may be stamped with the time of their arrival, so they contradict no export.
    """
    sensors = {source.lower() for source in entry.sources}
    files = [old for old in near if Path(old.path).is_absolute()]
    others = [old for old in files if not sensors.isdisjoint(map(str.lower, old.sources))]
    if others and (path := rival(entry, readings, others, stored)):
        raise InputError(
            f"has other readings than {Path(path).name} for the same sensors and hours, so it looks like another "
            "home's log. Ingest it with --home NAME, or give --homes with one file or folder for each home. "
            f"If both are of one home, give --home {entry.home}.",
            Place(entry.path),
        )
