"""A made-up home whose every day is the same, and ways to break its log."""

from datetime import datetime, timedelta

DAY = [
    ("07:00", "bed", "off"), ("07:05", "toilet", "on"), ("07:08", "toilet", "off"),
    ("08:00", "fridge", "on"), ("08:01", "fridge", "off"),
    ("10:00", "front door", "on"), ("10:01", "front door", "off"), ("12:00", "front door", "on"), ("12:01", "front door", "off"),
    *((f"{hour}:{minute}", "kitchen motion", state) for hour in range(13, 22) for minute, state in (("10", "on"), ("11", "off"))),
    ("22:00", "toilet", "on"), ("22:03", "toilet", "off"), ("23:00", "bed", "on"),
]  # fmt: skip


def routine(days=16):
    return [(f"2024-04-{day:02} {time}", sensor, value) for day in range(1, days + 1) for time, sensor, value in DAY]


def without(rows, start, end="2025", sensor=None):
    return [row for row in rows if not (f"2024-04-{start}" < row[0] < f"2024-04-{end}" and sensor in (None, row[1]))]


def every(step, start, end, sensor, values):
    first, last = (datetime.fromisoformat(f"2024-04-{bound}") for bound in (start, end))
    count = (last - first) // timedelta(seconds=step)
    return [(f"{first + timedelta(seconds=n * step)}", sensor, values[n % len(values)]) for n in range(count)]
