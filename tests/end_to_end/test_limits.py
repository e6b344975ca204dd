"""Input past a limit of docs/limits.md is refused, in a process with little memory and processor time."""

import gzip
import inspect
import json
import lzma
import os
import signal
import subprocess
import sys
import zipfile

import pytest
from helpers.homes import NIGHT, model

import kb
from kb.sparql import templates
from kb.sparql.queries import answer, query_text
from kb.sparql.scope import Scope
from kb.support.confinement import confined
from perception.errors import Place

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces limits on memory")

MEBIBYTE = 2**20
CHILD = """
import json, sys, kb
from pathlib import Path
from kb.ontology.loading import load
from kb.sparql.syntax import SparqlQuery
from kb.support.settings import read_settings
for path in map(Path, sys.argv[1:]):
    try:
        match path.suffix:
            case ".rq": SparqlQuery(path.read_text(encoding="utf-8"), {}).check_syntax()
            case ".toml": read_settings(path.parent)
            case ".xml": load(path.with_name("importer.ttl"))
            case _: kb.read_rules(path)
        print(json.dumps("accepted"))
    except kb.InputError as error:
        print(json.dumps(error.message))
"""


def capped():
    import resource

    resource.setrlimit(resource.RLIMIT_DATA, (1024 * MEBIBYTE,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def entities(innermost, body):
    levels = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    return f'<!DOCTYPE a [<!ENTITY e0 "{innermost}">{levels}]>{body}'


def doubling(link):
    """Thirty lines, each of which uses the next twice."""
    return ":A owl:equivalentClass _:n0 .\n" + "".join(
        link.format(f"_:n{n}", f"_:n{n + 1}" if n < 29 else ":B") for n in range(30)
    )


PARTS = "".join(
    f":P{n} <https://w3id.org/activity-kb/rules#partOf> :A ; owl:equivalentClass [ owl:unionOf (:P{n + 1} :P{n + 1}) ] .\n"
    for n in range(28)
)
SUMS = " ".join(f"VALUES ?v{n} {{ {' '.join(map(str, range(100)))} }}" for n in range(6))
# A number is the size of a file of zeros, which takes no room on the disk.
CASES = {
    "large.fdl": (17 * MEBIBYTE, "limit of 16 MiB"),
    "large.owl": (257 * MEBIBYTE, "limit of 256 MiB"),
    "kb.toml": (5 * MEBIBYTE, "limit of 4 MiB"),
    "large.rq": (5 * MEBIBYTE, "limit of 4 MiB"),
    "bomb.owl.gz": (gzip.compress(b" " * MEBIBYTE) * 4096, "limit of 256 MiB"),
    "bomb.owl.xz": (lzma.compress(b" " * MEBIBYTE) * 4096, "limit of 256 MiB"),
    "deep.fdl": ("(" * MEBIBYTE, "nested more than 64"),
    "deep.owl": ('<?xml version="1.0"?>' + "<a>" * MEBIBYTE, "nested too deeply"),
    "deep.ttl": ("<a:a> <a:b> " + "(" * MEBIBYTE, "nested too deeply"),
    "deep.omn": ("Ontology: Class: <a:a> SubClassOf: " + "(" * MEBIBYTE, "nested too deeply"),
    "chain.omn": ("Ontology: Class: <http://a/a> SubClassOf: " + "<http://a/r> some " * 50_000 + "<http://a/b>", "too deep"),
    "group.ofn": (f"Ontology(DisjointClasses({' '.join(f'<http://a/{n}>' for n in range(5000))}))", "over 1,000 classes"),
    "text.owl": (entities("x" * 100, "<a>&e9;</a>"), "expand it over 10 times"),
    "elements.owl": (entities("<b/>", f"<a><!--{' ' * 50_000}-->&e9;</a>"), "expand it over 10 times"),
    "attribute.owl": (entities("x" * 100, '<a b="&e9;"/>'), "amplification"),
    "catalog-v001.xml": (entities("<uri/>", "<a>&e9;</a>"), "expand it over 10 times"),
    "shared.ttl": (doubling("{0} owl:unionOf ({1} {1}) .\n"), "over 10,000 parts"),
    "exactly.ttl": (doubling("{0} owl:onProperty :r ; owl:qualifiedCardinality 2 ; owl:onClass {1} .\n"), "over 10,000 parts"),
    "least.ttl": (doubling("{0} owl:onProperty :r ; owl:minQualifiedCardinality 2 ; owl:onClass {1} .\n"), "accepted"),
    "foreign.ttl": (doubling("{0} owl:sameAs {1} ; owl:hasKey {1} .\n"), "no OWL 2 class expression"),
    "parts.ttl": (f":A owl:equivalentClass [ owl:complementOf :P0 ] .\n{PARTS}", "over 10,000 parts"),
    "deep.rq": ("ASK " + "{" * 100_000, "nested over 100"),
    "hidden.rq": ("ASK { FILTER (1<" + "(" * 100_000 + "1>2) }", "nested over 100"),
    "slow.rq": ("ASK { FILTER (" + "SUBSTR(" * 40 + "1" + ", 1)" * 40 + ") }", "nested over 12"),
    "negated.rq": ("ASK { FILTER (" + "!(" * 40, "nested over 12"),
    "count.rq": (f"SELECT (COUNT(*) AS ?n) {{ {SUMS} }}", "accepted"),
    "sort.rq": (f"CONSTRUCT {{}} {{ {SUMS} }} ORDER BY ?v0", "accepted"),
}  # fmt: skip


def test_files_past_a_limit_are_refused_in_little_memory_and_time(tmp_path):
    (tmp_path / "importer.ttl").write_text("")
    for name, (content, _) in CASES.items():
        with (tmp_path / name).open("wb") as stream:
            if isinstance(content, int):
                stream.truncate(content)
            else:
                stream.write(content.encode() if isinstance(content, str) else content)
    command = [sys.executable, "-c", CHILD, *CASES]
    done = subprocess.run(command, cwd=tmp_path, preexec_fn=capped, capture_output=True, text=True, check=False)
    said = dict(zip(CASES, map(json.loads, done.stdout.splitlines()), strict=False))
    assert {name: said.get(name) for name, (_, words) in CASES.items() if words not in said.get(name, "")} == {}, (
        done.stderr
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}", "limit of 2 s"),
        ("{% for a in range(99999) %}{{ 'x' * 999 }}{% endfor %}", ": the template fails: it gives more than 4 MiB"),
        ("\n{{ start | center(2000000000) | length }}", ":2: the template fails: it needs too much memory"),
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", ":1: the template fails: maximum recursion"),
    ],
    ids=["time", "size", "memory", "recursion"],
)
def test_a_template_is_stopped(workspace, write, monkeypatch, text, words):
    monkeypatch.setattr(templates, "SECONDS", 2 if "limit of" in words else 10)
    with pytest.raises(kb.InputError, match=words):
        workspace.query(write(text, "own.rq.j2"))


def test_a_query_is_stopped_at_its_limit_and_is_otherwise_the_same(workspace, write, run):
    workspace.ingest(write(NIGHT))
    scope = Scope(workspace.root)
    assert "stopped at the limit of 0.5 s" in run("query", CASES["count.rq"][0], "--timeout", 0.5).err
    for text in ("cq2", "CONSTRUCT WHERE { ?e time:occurredAt ?t }"):
        query = query_text(text, scope)
        with_limit = answer(query, scope, seconds=60)
        assert with_limit.table.height
        assert with_limit == answer(query, scope)


def test_fitted_arrays_that_unpack_past_the_limit_are_not_read(workspace, write, monkeypatch):
    monkeypatch.setattr("kb.models.model.MAX_ARRAY_BYTES", MEBIBYTE)
    workspace.ingest(write(NIGHT))
    name = model(workspace, "", 'method = "ann"')
    with zipfile.ZipFile(workspace.root / "rules/own/network.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("hidden.npy", bytes(2 * MEBIBYTE))
    with pytest.raises(kb.InputError, match="unpacks to more than the limit of 1 MiB"):
        workspace.recognise(model=name).instances  # noqa: B018


def test_a_python_query_has_a_limit_and_the_next_one_runs(workspace):
    assert inspect.signature(workspace.query).parameters["timeout"].default == 600
    with pytest.raises(kb.InputError, match=r"stopped at the limit of 0.3 s.*timeout="):
        workspace.query(CASES["count.rq"][0], timeout=0.3)
    assert workspace.query("ASK {}").boolean


def test_a_worker_is_kept_and_is_replaced_when_it_dies():
    def worker():
        return confined(os.getpid, seconds=60, gibibytes=3, place=Place("test"))

    first = worker()
    assert worker() == first != os.getpid()
    os.kill(first, signal.SIGKILL)
    os.waitid(os.P_PID, first, os.WEXITED | os.WNOWAIT)
    assert worker() != first


def test_shapes_are_stopped(workspace, write, run, monkeypatch):
    query = "SELECT $this { " + " ".join(f"?s{n} ?p{n} ?o{n} ." for n in range(4)) + " FILTER (CONCAT(STR(?o0), STR(?o1), STR(?o2), STR(?o3)) = 'none') }"  # fmt: skip
    text = (
        f'@prefix sh: <http://www.w3.org/ns/shacl#> . <a:s> sh:targetNode <a:a> ; sh:sparql [ sh:select "{query}" ] .'
    )
    path = write(text, "slow.ttl")
    assert (
        "stopped at the limit of 0.5 s"
        in run("validate", "ontologies/home.owl", "--shapes", path, "--timeout", 0.5).err
    )
    monkeypatch.setattr("kb.validation.shapes.SECONDS", 1)
    with pytest.raises(kb.InputError, match=r"slow.ttl: was stopped at the limit of 1 s.*--timeout"):
        workspace.validate(shapes=[path])
