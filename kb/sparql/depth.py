"""Queries that the engine's parser cannot bear. It recurses on each bracket, and on each link of a chain."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

DEEPEST, LONGEST, MOST_DOUBLINGS = 100, 2500, 12
# It reads the operands of these twice, so nesting them doubles its time at each level.
TWICE = re.compile(r"!|regex|substr|replace|group_concat", re.IGNORECASE)
TOO_DEEP = f"nested over {DEEPEST} deep, or chains over {LONGEST:,} operators or clauses. Simplify it."
TOO_SLOW = f"!, REGEX, SUBSTR and REPLACE are nested over {MOST_DOUBLINGS} deep. Name the inner part with BIND."


@dataclass
class _Level:
    """An open bracket. Its counts include those of the brackets around it."""

    bracket: str
    links: int
    doublings: int


def too_deep(tokens: Iterable[tuple[re.Match[str], str]]) -> tuple[str, int] | None:
    """The complaint and its position, given each token with its letter in the query's outline."""
    levels, waiting, before = [_Level("", 0, 0)], 0, ""
    for token, kind in tokens:
        # After an operand, the engine reads <…> as two comparisons with an expression between them.
        compares = token[0][0] == "<" and before in "vli)" and levels[-1].bracket == "("
        for each in token[0] if compares else kind:
            level = levels[-1]
            level.links += each in "+-*/!|&^{k" and before + each not in ("||", "&&", "l^", "^^")
            if each in "({[":
                levels.append(level := _Level(each, level.links, level.doublings + waiting))
            elif each in ")}]" and len(levels) > 1:
                levels.pop()
            waiting, before = waiting + bool(each == "!" or TWICE.fullmatch(token[0])) if each in "!ki" else 0, each
            if len(levels) > DEEPEST or level.links > LONGEST:
                return TOO_DEEP, token.start()
            if level.doublings + waiting > MOST_DOUBLINGS:
                return TOO_SLOW, token.start()
    return None
