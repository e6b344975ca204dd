"""Which of its two passes a time belongs to, in the hour that clocks repeat. Only the past can tell."""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from perception.live.readings import Key, Reading
from perception.logs.clock import JITTER

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)
PROMPT = timedelta(minutes=5) // MICROSECOND  # A reading that arrives so near its time is of the present.
HOUR = timedelta(hours=1) // MICROSECOND


def passes(instant: int, zone: ZoneInfo) -> tuple[int, int]:
    """The first and the last instant at which clocks showed the same time. Mostly they are one."""
    shown = (EPOCH + instant * MICROSECOND).astimezone(zone)
    return (shown.replace(fold=0) - EPOCH) // MICROSECOND, (shown.replace(fold=1) - EPOCH) // MICROSECOND


class RepeatedHour:
    """`previous` is the time of the reading before. `stored` gives the readings from one time to another."""

    def __init__(self, previous: int | None, stored: Callable[[int, int], Iterable[Key]]) -> None:
        self.previous = previous
        self._stored = stored
        self._near: int | None = None
        self._untaken = set[Key]()

    def placed(self, reading: Reading, zone: ZoneInfo, resent: bool) -> Reading:
        """The reading in its pass. One that is `resent` keeps the pass in which it was stored."""
        assert reading.time is not None
        first, second = passes(reading.time, zone)
        if first == second:
            return reading
        for candidate in (reading._replace(time=first), reading._replace(time=second)):
            if resent and self._take(candidate.key, first):
                return candidate
        for time in (first, second):
            if reading.arrived and not resent and abs(reading.arrived - time) < PROMPT:
                return reading._replace(time=time)
        return reading._replace(time=second if self._has_stepped_back(first, zone) else first)

    def _has_stepped_back(self, first: int, zone: ZoneInfo) -> bool:
        """As in a file: the time has stepped back within the hour, at this reading or before."""
        if self.previous is None or abs(self.previous - first) > 4 * HOUR:
            return False
        early, late = passes(self.previous, zone)
        return early != late and (self.previous == late or first < early - JITTER // MICROSECOND)

    def _take(self, key: Key, time: int) -> bool:
        """Whether the store has this reading, which no resent one has been taken for yet."""
        if self._near is None or abs(self._near - time) > 4 * HOUR:
            self._near = time
            self._untaken = set(self._stored(time - 4 * HOUR, time + 4 * HOUR))
        if key not in self._untaken:
            return False
        self._untaken.remove(key)
        return True
