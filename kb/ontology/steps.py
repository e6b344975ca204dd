"""The names under which sub-activities and the layout of objects are stored as sources."""

import re

LAYOUT = "object layout"


def step_parts(source: str) -> list[str]:
    """The sub-activity and the objects in a source such as `opening [box, cup]`."""
    parts = re.fullmatch(r"(.*) \[([^\[\]]*)\]", source)
    return [parts[1], *parts[2].split(", ")] if parts else [source]
