"""A home with the events and actions that rules derive from its readings."""

from dataclasses import replace
from typing import TYPE_CHECKING

import polars as pl

from kb.data.home import Home
from kb.ontology.vocabulary import Vocabulary, derived_source
from perception.logs.log import INSTANT
from reasoning.events.chain import Chain
from reasoning.language.theory import EventRule, Theory

if TYPE_CHECKING:
    from reasoning.events.joins import Deductions


def deduced(home: Home, rules: Theory) -> Home:
    """The home with what the event rules derive. Each such event comes from a source of the conclusion's class."""
    if not rules.of(EventRule):
        return home
    from reasoning.events.joins import deduce

    home = home.observed
    vocabulary, chain = chained(home.vocabulary, home.name, rules)
    return replace(home, vocabulary=vocabulary, deduced=deduce(chain, home.recordings))


def derived_rows(deductions: "Deductions") -> pl.DataFrame:
    """The derived events as readings that last no time."""
    source = pl.Series([derived_source(rule.name.name) for rule in deductions.rules]).gather(deductions.rule)
    rows = pl.DataFrame(
        {"time": pl.Series(deductions.time).cast(INSTANT), "source": source, "certainty": deductions.certainty}
    )
    return rows.with_columns(end="time", word=pl.lit("on"))


def chained(vocabulary: Vocabulary, home: str, rules: Theory) -> tuple[Vocabulary, Chain]:
    """The vocabulary with a source for each conclusion, and the compiled rules. Raises `InputError` at a cycle."""
    levels = {rule.name.name: rule.level for rule in rules.of(EventRule)}
    vocabulary = vocabulary.with_derived(home, levels)
    heads = {name: vocabulary.sensor(home, derived_source(name)).number for name in levels}
    return vocabulary, Chain(vocabulary.domain, rules, heads)
