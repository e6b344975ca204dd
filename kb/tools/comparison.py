"""Compares two files, models or sets of a workspace's files, statement by statement."""

import json
import tomllib
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import networkx as nx
from rdflib import OWL, Graph, URIRef

from kb.models.model import SETTINGS_FILE, Model, all_models
from kb.ontology.documents import read_document
from kb.ontology.manchester import annotated_groups, axioms, exact, manchester
from kb.ontology.rule_files import SUFFIXES, is_fuzzydl, read_rules
from kb.ontology.terms import local_name
from perception.errors import InputError, Place
from perception.text import read_text
from reasoning.language import theory as t
from reasoning.language.writer import canonical, statement_text


class Line(NamedTuple):
    about: str  # What the statement defines or sets.
    shown: str


Lines = dict[str, Line]  # By a text that only equal statements share.


class Changes(NamedTuple):
    added: list[str]
    removed: list[str]
    changed: list[tuple[str, str]]


def compare_paths(before: Path, after: Path) -> Changes:
    """The changes between two files or models. They are compared as rules if one of them is a model or fuzzyDL."""
    if any(path.is_dir() or is_fuzzydl(path) for path in (before, after)):
        return _changes(_rule_lines(before), _rule_lines(after))
    return _changes(_axiom_lines(before), _axiom_lines(after))


def compare_workspaces(before: Path, after: Path) -> Changes:
    """The changes between the ontologies, models and settings under two roots. Each starts with its file or model."""
    return _changes(_workspace_lines(before), _workspace_lines(after))


def _changes(before: Lines, after: Lines) -> Changes:
    """What only one side has. The only line removed and the only one added about a thing are one change."""
    only_before = {key: line for key, line in before.items() if key not in after}
    only_after = {key: line for key, line in after.items() if key not in before}
    # Statements that differ but look alike, as after a change of namespace or logic, are shown in full.
    alike = {line.shown for line in only_before.values()} & {line.shown for line in only_after.values()}

    def listed(lines: Lines) -> list[Line]:
        return sorted(Line(line.about, key) if line.shown in alike else line for key, line in lines.items())

    removed = listed(only_before)
    added = listed(only_after)
    removals = Counter(line.about for line in removed)
    additions = Counter(line.about for line in added)
    replacements = {line.about: line.shown for line in added if removals[line.about] == additions[line.about] == 1}
    return Changes(
        added=[line.shown for line in added if line.about not in replacements],
        removed=[line.shown for line in removed if line.about not in replacements],
        changed=[(line.shown, replacements[line.about]) for line in removed if line.about in replacements],
    )


def _workspace_lines(root: Path) -> Lines:
    ontologies = [path for path in sorted(root.glob("ontologies/**/*")) if path.suffix.lower() in SUFFIXES]
    by_path = {path: _axiom_lines(path) for path in ontologies}
    by_path |= {model.folder: _rule_lines(model.folder) for model in all_models(root)}
    by_path[root / "kb.toml"] = _settings_lines(root / "kb.toml")
    whole = {}
    for path, lines in by_path.items():
        name = path.relative_to(root).as_posix()
        for key, line in lines.items():
            whole[f"{name}: {key}"] = Line(f"{name}: {line.about}", f"{name}: {line.shown}")
    return whole


def _axiom_lines(path: Path) -> Lines:
    graph = read_document(path).graph
    _chain_equals(graph)
    stated = [*axioms(graph), *annotated_groups(graph)]
    used = {term for axiom in stated if not axiom.declares for triple in axiom.triples for term in triple}
    lines = {}
    for axiom in stated:
        # Syntaxes differ in whether they declare the terms in use, OWL's own terms, and a nameless ontology.
        if axiom.declares and (axiom.subject in used or not axiom.terms or not local_name(axiom.subject)):
            continue
        in_full = manchester(axiom, graph, str, exact)
        lines[in_full] = Line(f"{axiom.subject} {axiom.predicate}", manchester(axiom, graph))
    return lines


def _chain_equals(graph: Graph) -> None:
    """Links each group of equal named terms in alphabetical order, since syntaxes split a group into other pairs."""
    for predicate in (OWL.equivalentClass, OWL.equivalentProperty, OWL.sameAs):
        pairs = [pair for pair in graph.subject_objects(predicate) if all(isinstance(term, URIRef) for term in pair)]
        groups = list(nx.connected_components(nx.Graph(pairs)))
        graph -= [(first, predicate, second) for first, second in pairs]
        graph += [(first, predicate, second) for group in groups for first, second in pairwise(sorted(group))]


def _rule_lines(path: Path) -> Lines:
    """The statements of a file of rules, or the statements and settings of a model."""
    if path.is_dir():
        return _theory_lines(Model(path).rules) | _settings_lines(path / SETTINGS_FILE)
    return _theory_lines(read_rules(path))


def _theory_lines(theory: t.Theory) -> Lines:
    lines = {}
    for statement in (t.Logic(theory.logic), *theory.statements):
        about = (
            statement.name.name if isinstance(statement, t.Definition | t.FuzzySet | t.EventRule) else repr(statement)
        )
        lines[statement_text(canonical(statement, theory.logic))] = Line(about, statement_text(statement))
    return lines


def _settings_lines(path: Path) -> Lines:
    try:
        settings = tomllib.loads(read_text(path) if path.exists() else "")
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"this is not TOML: {error}. Mend it.", Place(str(path))) from None
    return {line.shown: line for line in _table_lines(settings, ())}


def _table_lines(table: dict[str, Any], names: tuple[str, ...]) -> Iterator[Line]:
    """The settings of a TOML table and of those in it, as `[decoder] lag = 3`."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _table_lines(value, (*names, key))
        else:
            about = f"[{'.'.join(names)}] {key}" if names else key
            yield Line(about, f"{about} = {json.dumps(value, ensure_ascii=False, default=str)}")
