"""Times as users give them."""

from kb.support.times import span
from reasoning import spans


def test_open_ends_are_those_of_the_reasoner():
    assert span(None, None, "UTC") == spans.ALWAYS
