"""Replaces names throughout a theory."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass, replace
from typing import Any

from reasoning.language import concepts as c
from reasoning.language import theory as t

Aliases = Mapping[str, Mapping[str, str]]  # For each of concept, role and individual: other names, and their meaning.
KINDS = {c.Name: "concept", c.Role: "role", c.Nominal: "individual"}


def renamed(theory: t.Theory, aliases: Aliases) -> t.Theory:
    """A name that the theory defines itself is left alone."""
    defined = {*theory.fuzzy_sets, *(each.name.name for each in theory.of(t.Definition))}
    # A definition of a class, by any of its names, still means that class.
    defined -= {name for name in defined if ":" in name or " " in name}

    def rename(value: Any) -> Any:
        if type(value) in KINDS:
            known = aliases[KINDS[type(value)]]
            return (
                replace(value, name=known[value.name]) if value.name in known and value.name not in defined else value
            )
        if type(value) is tuple:
            items = tuple(map(rename, value))
            return value if items == value else items
        if not is_dataclass(value) or isinstance(value, type):
            return value
        parts = {each.name: getattr(value, each.name) for each in fields(value) if each.compare}
        changed = {name: new for name, part in parts.items() if (new := rename(part)) is not part}
        if parts.get("individual") in aliases["individual"]:
            changed["individual"] = aliases["individual"][parts["individual"]]
        return replace(value, **changed) if changed else value

    return t.Theory(rename(theory.statements))
