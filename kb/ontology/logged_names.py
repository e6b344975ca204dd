"""When two names in logs count as one."""

import re


def folded(name: str) -> str:
    """The name without letter case. Logged names that differ only in case are one name."""
    return name.casefold()


def squeezed(name: str) -> str:
    """The name's letters and digits, without case. Sub-activities and objects are looked up by these."""
    return re.sub(r"[\W_]+", "", name).casefold()
