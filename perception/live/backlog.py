"""Messages that waited while nothing watched, and the states that a broker retains."""

from perception.live.readings import Gap, Group, Reading


class Backlog:
    """A reading that waited and has no time cannot be placed. Only its sensor's last state is of use."""

    def __init__(self, remedy: str) -> None:
        self._remedy = remedy
        self._untimed = False
        self._states: dict[str, Reading] = {}
        self._retained: list[Reading] = []
        self.broken = False  # Whether there has been a gap.
        self.incomplete = False  # Whether readings may be missing among the rest.

    def gap(self, reason: str, at_start: bool = False) -> Gap:
        self.broken = True
        return Gap(reason, at_start)

    def cut_short(self, reason: str) -> Gap:
        """The gap after a queue that lacks its end, and so does not give the sensors' last states."""
        self._states.clear()
        return self.gap(reason)

    def waited(self, reading: Reading) -> Group:
        """What can be given at once of a reading that has waited."""
        if reading.time is not None:
            self._states.pop(reading.source, None)
            return [reading._replace(isolated=True) if self.incomplete else reading]
        self._states[reading.source] = reading
        self.incomplete = True
        if self._untimed:
            return []
        self._untimed = True
        reason = "readings without a time waited in a queue, so when they happened is lost"
        return [self.gap(f"{reason}. Only each sensor's last state is kept. {self._remedy}")]

    def retained(self, reading: Reading) -> None:
        if reading.time is None or reading.restated:
            self._states[reading.source] = reading
        if reading.time is not None:
            self._retained.append(reading)

    def present(self, now: int) -> list[Reading]:
        """The sensors' states, once the backlog is over.

        After a gap they are stated again as of the last change among them, since which all are known to have held.
        The older changes are stored at their own times, but say nothing of the time around them.
        """
        states = [state._replace(arrived=now, restated=True, isolated=False) for state in self._states.values()]
        if not self.broken:
            untimed = [state for state in states if state.time is None]
            return [*self._retained, *untimed]
        times = [reading.time for reading in [*states, *self._retained] if reading.time is not None]
        since = max(times) if times and all(state.time for state in states) else None
        restated = [
            state._replace(time=since, wall_clock=False, still_holds=True)
            for state in states
            if state.word != "off" or state.time in (None, since) or since is None
        ]
        earlier = [
            reading._replace(restated=False, isolated=reading.time != since)
            for reading in self._retained
            if not reading.restated or reading.time != since
        ]
        return [*earlier, *restated]
