"""The concept language, its compiler and evaluator, and the recognisers. No printing, no workspace."""

from typing import TYPE_CHECKING

from perception.lazy import lazily

if TYPE_CHECKING:
    from reasoning.expressions.facts import Facts
    from reasoning.expressions.learner import instances, learn
    from reasoning.language.parser import parse
    from reasoning.recognition.sub_activities import SubActivity, SubActivityRules

__all__ = ["Facts", "SubActivity", "SubActivityRules", "instances", "learn", "parse"]
__getattr__ = lazily(
    Facts="reasoning.expressions.facts",
    SubActivity="reasoning.recognition.sub_activities",
    SubActivityRules="reasoning.recognition.sub_activities",
    instances="reasoning.expressions.learner",
    learn="reasoning.expressions.learner",
    parse="reasoning.language.parser",
)
