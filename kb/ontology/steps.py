"""The names under which sub-activities and the layout of objects are stored as sources."""

import re

LAYOUT = "object layout"


def step_parts(source: str) -> list[str]:
    """The sub-activity and the objects in a source such as `opening [box, cup]`."""
    found = re.fullmatch(r"(.*) \[([^\[\]]*)\]", source)
    return [found[1], *found[2].split(", ")] if found else [source]
