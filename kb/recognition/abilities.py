"""Which activities a home's sensors can show at all."""

from kb.data.home import Home
from kb.ontology.vocabulary import DERIVED
from reasoning.homes.satisfiability import SatisfiabilityCheck
from reasoning.language import concepts as c
from reasoning.recognition.recogniser import Recogniser


def unseen_activities(recogniser: Recogniser, home: Home) -> list[str]:
    """The activities whose rules no readings of this home's sensors could make hold."""
    logged = [sensor.number for sensor in home.sensors.values() if not sensor.ignored]
    derived = [source for name in DERIVED.values() for source in recogniser.domain.things.concepts[name]]
    check = SatisfiabilityCheck(recogniser.domain, recogniser.rules, logged + derived)
    unseen = []
    for activity in recogniser.activities[1:]:
        terms = [term.concept for term in recogniser.rule(activity).terms if term.concept != c.TOP]
        if terms and not any(map(check.can_fire, terms)):
            unseen.append(activity)
    return unseen
