"""Replaces names throughout a theory."""

from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar

from reasoning.language import concepts as c
from reasoning.language import theory as t

T = TypeVar("T")
Aliases = Mapping[str, Mapping[str, str]]  # For each of concept, role and individual: other names, and their meaning.
KINDS = {c.Name: "concept", c.Role: "role", c.Nominal: "individual"}


def transformed(tree: T, change: Callable[[Any], Any]) -> T:
    """A statement or concept with `change` applied to every node of it, innermost first."""

    def visit(value: Any) -> Any:
        if type(value) is tuple:
            items = tuple(map(visit, value))
            unchanged = all(new is old for new, old in zip(items, value, strict=True))
            return value if unchanged else items
        if not is_dataclass(value) or isinstance(value, type):
            return value
        changed = {}
        for field in fields(value):
            if field.compare:  # Places are no part of the tree.
                old = getattr(value, field.name)
                new = visit(old)
                if new is not old:
                    changed[field.name] = new
        return change(replace(value, **changed) if changed else value)

    result: T = visit(tree)
    return result


def renamed(theory: t.Theory, aliases: Aliases) -> t.Theory:
    """The theory with each alias replaced by the name that it stands for.

    A plain name that the theory defines is kept, even if it is also a label in the ontology.
    """
    defined = {name for name in theory.defined if ":" not in name and " " not in name}

    def rename(node: Any) -> Any:
        kind = KINDS.get(type(node))
        if kind and node.name in aliases[kind] and node.name not in defined:
            return replace(node, name=aliases[kind][node.name])
        if isinstance(node, t.Assertion) and node.individual in aliases["individual"]:
            return replace(node, individual=aliases["individual"][node.individual])
        return node

    return t.Theory(transformed(theory.statements, rename))
