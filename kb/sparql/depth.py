"""Queries that the engine's parser cannot bear. It recurses on each bracket, and on each link of a chain."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from kb.sparql.tokens import Token

DEEPEST = 100
LONGEST = 2500
MOST_DOUBLINGS = 12
# The parser reads the operands of these twice, so nesting them doubles its time at each level.
TWICE = re.compile(r"!|regex|substr|replace|group_concat", re.IGNORECASE)
LINKS = "+-*/!|&^{k"  # The operators, groups and keywords of an outline, each of which may lengthen a chain.
NO_NEW_LINK = ("||", "&&", "l^", "^^")  # The second half of an operator, and the mark of a datatype.
TOO_DEEP = f"nested over {DEEPEST} deep, or chains over {LONGEST:,} operators or clauses. Simplify it."
TOO_SLOW = f"!, REGEX, SUBSTR and REPLACE are nested over {MOST_DOUBLINGS} deep. Name the inner part with BIND."


@dataclass
class _Level:
    """An open bracket. Its counts include those of the brackets around it."""

    bracket: str
    links: int
    doublings: int


def too_deep(tokens: Iterable[tuple[Token, str]]) -> tuple[str, int] | None:
    """The complaint and its position in the text, or None. Each token comes with its letter in the query's outline."""
    levels = [_Level("", 0, 0)]
    pending = 0  # Doublings whose bracket has not opened yet: two after `!REGEX`.
    previous = ""
    for token, letter in tokens:
        # After an operand, the engine reads <…> as two comparisons with an expression between them.
        compares = token[0][0] == "<" and previous in "vli)" and levels[-1].bracket == "("
        symbols = token[0] if compares else letter
        for symbol in symbols:
            level = levels[-1]
            if symbol in LINKS and previous + symbol not in NO_NEW_LINK:
                level.links += 1
            if symbol in "({[":
                level = _Level(symbol, level.links, level.doublings + pending)
                levels.append(level)
            elif symbol in ")}]" and len(levels) > 1:
                levels.pop()
            if symbol not in "!ki":
                pending = 0
            elif symbol == "!" or TWICE.fullmatch(token[0]):
                pending += 1
            previous = symbol
            if len(levels) > DEEPEST or level.links > LONGEST:
                return TOO_DEEP, token.start()
            if level.doublings + pending > MOST_DOUBLINGS:
                return TOO_SLOW, token.start()
    return None
