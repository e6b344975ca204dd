"""The results that a watch gives, as they are printed and published."""

from dataclasses import dataclass
from typing import Any

from kb.live.incremental import Row
from kb.support.times import local
from reasoning.live.follower import Instance
from reasoning.recognition.decoder import NO_DATA

Result = dict[str, Any]


@dataclass(frozen=True)
class ResultFormat:
    """Makes the results of one home. An `actor` is empty for a model that is of no one resident."""

    home: str
    zone: str

    def final(self, actor: str, row: Row) -> Result:
        return self._result("final", actor, self._instance(row))

    def revision(self, actor: str, withdrawn: list[Row], added: list[Row]) -> Result:
        content = {"withdrawn": list(map(self._instance, withdrawn)), "added": list(map(self._instance, added))}
        return self._result("revision", actor, content)

    def provisional(self, actor: str, now: int, current: Instance, names: list[str]) -> Result:
        """The result for the window at `now`, with nulls if it has no data. `names` are those of the activities."""
        content: Result = {"time": self._time(now), "activity": None, "degree": None, "confidence": None}
        if current.activity != NO_DATA:
            content["activity"] = names[current.activity]
            content["degree"] = round(current.degree, 4)
            content["confidence"] = round(current.confidence, 4)
        return self._result("provisional", actor, content)

    def _instance(self, row: Row) -> Result:
        start, end, activity, degree, confidence = row
        return {
            "start": self._time(start),
            "end": self._time(end),
            "activity": activity,
            "degree": round(degree, 4),
            "confidence": round(confidence, 4),
        }

    def _time(self, time: int) -> str:
        return local(time, self.zone).isoformat()

    def _result(self, status: str, actor: str, content: Result) -> Result:
        heading = {"status": status, "home": self.home}
        if actor:
            heading["actor"] = actor
        return heading | content
