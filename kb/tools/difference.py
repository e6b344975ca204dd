"""What changed between two files, models or git revisions: axioms, rules and, in a workspace, the timeline."""

import json
import re
import shutil
import subprocess
import tomllib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import networkx as nx
import numpy as np
from rdflib import OWL, Graph, URIRef

from kb.models.model import DESCRIPTION, Model, all_models, chosen
from kb.ontology.catalogs import CATALOG
from kb.ontology.documents import read_document
from kb.ontology.manchester import annotated_groups, axioms, exact, manchester
from kb.ontology.rule_files import SUFFIXES, is_fuzzydl, read_rules
from kb.ontology.terms import local_name
from kb.ontology.vocabulary import load_vocabulary
from kb.recognition.run import Recognition
from kb.support.files import inside
from kb.support.settings import read_settings
from kb.workspace import Workspace
from perception.errors import InputError, Place
from perception.text import read_text
from reasoning import spans
from reasoning.language import theory as t
from reasoning.language.writer import canonical, statement_text

KNOWLEDGE = ("ontologies", "rules", "kb.toml")
Lines = dict[str, tuple[str, str]]  # By what identifies a statement: what it is about, and how to show it.


@dataclass(frozen=True)
class Shift:
    home: str
    before: str
    after: str
    minutes: float


@dataclass(frozen=True)
class Difference:
    """`changed` pairs the only statement removed and the only one added about one thing. `timeline` needs data."""

    added: list[str]
    removed: list[str]
    changed: list[tuple[str, str]]
    timeline: list[Shift] | None = field(default=None)


def diff(before: str | Path, after: str | Path | None = None, *, workspace: Workspace | None = None) -> Difference:
    """Compares two files or models; in a workspace, also two git revisions, or one with the present."""
    models = {model.name: model.folder for model in all_models(workspace.root)} if workspace else {}
    if after and {before, after} <= models.keys():
        before, after = models[str(before)], models[str(after)]
    paths = [Path(each) for each in (before, after) if each is not None and Path(each).exists()]
    if len(paths) == 2:
        rules = any(path.is_dir() or is_fuzzydl(path) for path in paths)
        found = _compared(*(_lines(path, rules) for path in paths))
    elif paths or workspace is None:
        missing = next((each for each in (before, after) if each is None or not Path(each).exists()), None)
        raise InputError(
            f"{missing or 'the second file'} is not there. Give two files or, in a workspace, git revisions."
        )
    if workspace is None:
        return found
    with TemporaryDirectory() as folder, _placed_within(folder):
        roots = [Path(folder, "before"), Path(folder, "after")]
        for root, revision in zip(roots, (before, after), strict=True):
            _copy(workspace.root, root, None if paths or revision is None else str(revision))
        if not paths:
            return replace(_compared(*map(_workspace_lines, roots)), timeline=_shifts(workspace, roots, None))
        own = [
            path.resolve().relative_to(workspace.root)
            for path in paths
            if path.resolve().is_relative_to(workspace.root)
        ]
        target = next((path for path in own if path.parts[0] in KNOWLEDGE and len(path.parts) > 1), None)
        if target is None:
            return found
        # Each version takes the place of the one that is in the workspace.
        for root, path in zip(roots, paths, strict=True):
            if path.is_dir():
                shutil.rmtree(root / target)
                shutil.copytree(path, root / target)
            else:
                for version in own:
                    (root / version).unlink(missing_ok=True)
                shutil.copyfile(
                    path, (root / target).with_suffix(path.suffix) if target.parts[0] == "rules" else root / target
                )
        return replace(
            found, timeline=_shifts(workspace, roots, target.parts[1] if target.parts[0] == "rules" else None)
        )


@contextmanager
def _placed_within(folder: str) -> Iterator[None]:
    """Errors name a file as before/… or after/…, not by where its copy was."""
    try:
        yield
    except InputError as error:
        place = error.place and error.place._replace(file=error.place.file.removeprefix(folder)[1:])
        raise InputError(
            error.message.replace(f"{folder}/", ""),
            place if error.place and error.place.file.startswith(folder) else error.place,
        ) from None


def _lines(path: Path, rules: bool) -> Lines:
    if path.is_dir():
        return _theory_lines(Model(path).rules) | _settings_lines(path / DESCRIPTION)
    if rules:
        return _theory_lines(read_rules(path))
    graph = read_document(path).graph
    _chain_equals(graph)
    stated = [*axioms(graph), *annotated_groups(graph)]
    # Syntaxes differ in which of the terms that a file uses they declare.
    used = {term for each in stated if not each.declares for triple in each.triples for term in triple}
    return {
        manchester(each, graph, str, exact): (f"{each.subject} {each.predicate}", manchester(each, graph))
        for each in stated
        if not (each.declares and (each.subject in used or not each.terms or not local_name(each.subject)))
    }


def _chain_equals(graph: Graph) -> None:
    """Links each group of equal named terms in alphabetical order, since syntaxes split a group into other pairs."""
    for predicate in (OWL.equivalentClass, OWL.equivalentProperty, OWL.sameAs):
        pairs = [pair for pair in graph.subject_objects(predicate) if all(isinstance(term, URIRef) for term in pair)]
        groups = list(nx.connected_components(nx.Graph(pairs)))
        graph -= [(first, predicate, second) for first, second in pairs]
        graph += [(first, predicate, second) for group in groups for first, second in pairwise(sorted(group))]


def _theory_lines(theory: t.Theory) -> Lines:
    return {
        statement_text(canonical(each, theory.logic)): (
            each.name.name if isinstance(each, t.Definition | t.FuzzySet | t.EventRule) else repr(each),
            statement_text(each),
        )
        for each in (t.Logic(theory.logic), *theory.statements)
    }


def _settings_lines(path: Path) -> Lines:
    try:
        settings = tomllib.loads(read_text(path) if path.exists() else "")
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"this is not TOML: {error}. Mend it.", Place(str(path))) from None
    return dict(_table_lines(settings, ()))


def _table_lines(table: dict[str, Any], names: tuple[str, ...]) -> Iterator[tuple[str, tuple[str, str]]]:
    """The `Lines` of a TOML table and of those in it, as `[decoder] lag = 3`."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _table_lines(value, (*names, key))
        else:
            about = f"[{'.'.join(names)}] {key}" if names else key
            shown = f"{about} = {json.dumps(value, ensure_ascii=False, default=str)}"
            yield shown, (about, shown)


def _workspace_lines(root: Path) -> Lines:
    files = [
        path
        for path in sorted(root.glob("ontologies/**/*"))
        if path.suffix.lower() in SUFFIXES and path.name != CATALOG
    ]
    parts = {path: _lines(path, rules=False) for path in (*files, *(model.folder for model in all_models(root)))}
    parts[root / "kb.toml"] = _settings_lines(root / "kb.toml")
    return {
        f"{name}: {key}": (f"{name}: {about}", f"{name}: {shown}")
        for name, lines in ((path.relative_to(root).as_posix(), lines) for path, lines in parts.items())
        for key, (about, shown) in lines.items()
    }


def _compared(before: Lines, after: Lines) -> Difference:
    # Statements that differ but look alike, as after a change of namespace or logic, are shown in full.
    alike = {before[key][1] for key in before.keys() - after.keys()} & {
        after[key][1] for key in after.keys() - before.keys()
    }
    before, after = (
        {key: (about, key if shown in alike else shown) for key, (about, shown) in lines.items()}
        for lines in (before, after)
    )
    removed, added = (
        sorted(lines[key] for key in lines.keys() - others.keys())
        for lines, others in ((before, after), (after, before))
    )
    gone, new = (Counter(about for about, _ in lines) for lines in (removed, added))
    paired = {about for about in gone if gone[about] == new[about] == 1}
    plus, minus = ([shown for about, shown in lines if about not in paired] for lines in (added, removed))
    return Difference(plus, minus, [(shown, dict(added)[about]) for about, shown in removed if about in paired])


def _copy(source: Path, root: Path, revision: str | None) -> None:
    """The workspace's knowledge as it is, or at a revision. Git's plumbing runs none of a repository's filters."""

    def git(*arguments: str) -> bytes:
        done = subprocess.run(
            ["git", "-c", "protocol.allow=never", *arguments], cwd=source, capture_output=True, check=False
        )
        if done.returncode:
            raise InputError(
                f"{revision} is neither a file nor a git revision of this workspace. Check it with git log."
            )
        return done.stdout

    if revision is None:
        files = [path for name in KNOWLEDGE for path in (source / name, *(source / name).rglob("*")) if path.is_file()]
        contents = {path.relative_to(source): inside(source, path).read_bytes() for path in files}
    else:
        listing = git("ls-tree", "-r", "-z", "--end-of-options", revision, *KNOWLEDGE).decode()
        blobs = re.findall(r"100\d+ blob (\w+)\t([^\0]+)", listing)
        contents = {Path(name): git("cat-file", "blob", blob) for blob, name in blobs}
    for name, content in contents.items():
        inside(root, name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)


def _shifts(workspace: Workspace, roots: list[Path], name: str | None) -> list[Shift] | None:
    """The minutes that pass from one activity to another, on the data as they are now."""
    homes, shifts = [home for home in workspace.homes() if home.readings.height], Counter[tuple[str, str, str]]()
    for home in homes:
        sides = []
        for root in roots:
            settings, vocabulary = (
                read_settings(root),
                load_vocabulary(root).knowing([(home.name, each) for each in home.sources]),
            )
            own = replace(home, vocabulary=vocabulary, settings=settings)
            sides.append(
                [Recognition(own, model) for model in chosen(all_models(root), settings, home.name, "rules", name)]
            )
        for pair in ((old, new) for new in sides[1] for old in sides[0] if old.model.actor in (None, new.model.actor)):
            old, new = (
                {name: each.time_of(index) for index, name in enumerate(each.names)} | {"(no data)": each.gaps}
                for each in pair
            )
            for was, now in ((was, now) for was in old for now in new if was != now):
                shifts[home.name, was, now] += int(np.diff(spans.without(old[was], spans.complement(new[now]))).sum())
    return [Shift(*key, length / spans.MINUTE) for key, length in shifts.most_common() if length] if homes else None
