"""The IPython extension: its magic and its displays."""

import re
from datetime import UTC, date, datetime, timedelta
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import homes
from helpers.manual import blocks, follow
from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell
from rdflib import Literal, URIRef

import kb
from kb.validation.findings import Validation, lint

COUNT = "SELECT (COUNT(*) AS ?n) { ?e a values:Activated }"
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def shell(workspace, write, tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    workspace.ingest(write(homes.NIGHT))
    made = InteractiveShell()
    made.run_line_magic("load_ext", "kb")
    return made


def shown(shell, value):
    return shell.display_formatter.format(value)[0]


def test_the_magic_returns_a_frame_for_a_span(shell, workspace):
    assert shell.run_cell_magic("sparql", "", COUNT).rows() == [(6,)]
    shell.user_ns["own"] = workspace
    shell.run_cell_magic("sparql", "-w own --home home --from '2024-03-02 03:00' --to 2024-03-02T07:30 -o few", COUNT)
    assert shell.user_ns["few"].rows() == [(3,)]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ('a" } ?s ?p ?o { "\n\\', ['a" } ?s ?p ?o { "\n\\']),
        ([1, np.int64(2)], [1, 2]),
        (0.25, [0.25]),
        (True, [True]),
        ([], []),
        (datetime(2024, 3, 2, 7), [datetime(2024, 3, 2, 7, tzinfo=UTC)]),
        (date(2024, 3, 2), [date(2024, 3, 2)]),
        (Literal("Küche", lang="de"), ["Küche"]),
        (URIRef("urn:a"), ["urn:a"]),
    ],
)
def test_variables_are_bound_as_terms(shell, value, expected):
    shell.user_ns["x"] = value
    table = shell.run_cell_magic("sparql", "--bind x", "SELECT ?x (isIRI(?x) AS ?iri) { VALUES ?x { UNDEF } }")
    assert table.rows() == [(cell, isinstance(value, URIRef)) for cell in expected]


@pytest.mark.parametrize(
    ("line", "cell", "message"),
    [
        ("", "SELECT ?x { ?x", "not SPARQL"),
        ("--from yesterday", COUNT, "yesterday"),
        ("--from '2024", COUNT, "quotation"),
        ("--form 2024", COUNT, "unrecognized"),
        ("cq1", COUNT, "either a name"),
        ("-w worksapce", COUNT, "no variable that holds"),
        ("--home hone", COUNT, "no home"),
        ("--endpoint nonsense", COUNT, "no address"),
        ("-b y", COUNT, "no Python variable y"),
        ("-b x", COUNT, r"Add VALUES \?x"),
        ("-b x", "ASK { VALUES ?x { UNDEF } }", "dict is no RDF term"),
        ("-b iri", "ASK { VALUES ?iri { UNDEF } }", "is no RDF term"),
    ],
)
def test_mistakes_get_a_message(shell, line, cell, message):
    shell.user_ns.update(x={}, iri=URIRef("urn:a> } #"))
    with pytest.raises(UsageError, match=message):
        shell.run_cell_magic("sparql", line, cell)


def test_views_in_a_browser_show_names_as_text(shell, workspace, write, browser):
    workspace.ingest(write(f"start,end,activity\n2024-03-01 22:00,2024-03-02 07:00,{MARKUP}", "labels.csv"))
    rules = f'(define-concept "{MARKUP}" (some hasActiveSensor (some attachedTo Bed))) (implies "{MARKUP}" Activity)'
    timeline = workspace.recognise(model=homes.model(workspace, rules, f'version = "{MARKUP}"'))
    findings = Validation(lints=[lint("name", MARKUP, MARKUP, None)])
    theory = kb.read_rules(workspace.root / "rules/own/rules.fdl")
    page = browser.new_page()
    for value in (workspace, findings, theory, timeline.recognitions[0], timeline):
        formats = shown(shell, value)
        assert formats["text/plain"] == f"<{type(value).__name__}>"
        page.set_content(formats["text/html"])
        assert MARKUP in page.inner_text("body")
        assert page.locator("img, script").count() == 0
    # The night, from 22:00 to 07:00, in rows 720 wide.
    bars = page.locator("rect:has(title)").all()
    assert sum(float(bar.get_attribute("width")) for bar in bars) == pytest.approx(9 * 30, abs=3)


def test_a_view_of_a_broken_file_names_it(shell, workspace):
    (workspace.root / "rules/home/model.toml").write_text("window_seconds = 0")
    assert re.search(r"model\.toml.*window_seconds", shown(shell, workspace)["text/html"])


def test_views_do_not_grow_with_the_data(shell, workspace, write):
    times = (datetime(2024, 3, 3) + timedelta(minutes=5 * n) for n in range(365 * 288))
    workspace.ingest(
        write(
            "time,sensor,value\n" + "".join(f"{time},shower,{('on', 'off')[n % 2]}\n" for n, time in enumerate(times)),
            "year.csv",
        )
    )
    # So restless a sensor would otherwise be found sick.
    homes.tell(workspace, "h:shower time:longestHours 10000 .")
    with (workspace.root / "kb.toml").open("a") as settings:
        settings.write("longest_silence_hours = 72\n")
    timeline = workspace.recognise(
        model=homes.model(workspace, "(define-concept Showering (some hasActiveSensor (some attachedTo Shower)))")
    )
    page = shown(shell, timeline)["text/html"]
    assert len(page) < 300_000
    assert "first 14 of 367 days" in page
    assert f"{365 * 144 + 1:,}" in page
    findings = shown(shell, Validation(lints=[lint("name", n, "long " * 999, None) for n in range(5000)]))["text/html"]
    assert len(findings) < 30_000
    assert re.search("And 4,960 more findings", findings)


def test_the_manuals_examples(shell, tmp_path, monkeypatch, run):
    monkeypatch.chdir(tmp_path)
    for cell in blocks("docs/notebooks.md", "ipython"):
        shell.run_cell(cell).raise_error()
    (table,) = blocks("docs/notebooks.md", "text")
    assert table.strip() in str(shell.user_ns["meals"])
    monkeypatch.chdir("demo")
    follow(*blocks("docs/notebooks.md", "console"), run, monkeypatch)


def test_a_backslash_is_part_of_a_path_on_windows(shell, monkeypatch):
    monkeypatch.setattr("kb.notebook.magic.sys", SimpleNamespace(platform="win32"))
    with pytest.raises(UsageError, match=re.escape(r"homes\ada is no variable")):
        shell.run_cell_magic("sparql", r"-w homes\ada", COUNT)
