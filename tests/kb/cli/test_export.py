"""`kb export` chooses one export, and refuses the options of the others."""

import pytest
from helpers.homes import NIGHT


@pytest.fixture
def night(workspace, write):
    workspace.ingest(write(NIGHT))
    return workspace


@pytest.mark.parametrize(
    ("options", "name", "content"),
    [
        (["--daily", "--day-start", "12:00"], "days.csv", "2024-03-01,Sleeping,537.0,1,"),
        ([], "log.XES", '<string key="concept:name" value="shower"/>'),
        (["--window", "600"], "windows.xes", 'value="2024-03-02T07:30:00+00:00"'),
        (["--decoder", "plain", "--to", "2024-03-01T22:05"], "day.owl", "2024-03-01 22:04:00 window"),
        (["--model", "home"], "all.nq", "facts/inferred>"),
    ],
)
def test_the_options_and_the_ending_choose_the_export(night, run, tmp_path, options, name, content):
    assert run("export", *options, "-o", tmp_path / name).code == 0
    assert content in (tmp_path / name).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--log", "sensors", "-o", "all.nq"], "--log is for XES logs, and not for RDF."),
        (["--method", "svm", "-o", "all.nq"], "--method is for daily measures and .owl files, and not for RDF."),
        (["--daily", "-o", "log.xes"], "--daily is for daily measures, and not for XES logs."),
        (["--daily", "--actor", "1"], "--actor is for examples and XES logs, and not for daily measures."),
        (["--examples", "oma"], "Give it as -o FOLDER."),
        (["--json"], "say what to export"),
    ],
)
def test_an_option_of_another_export_is_refused(night, run, options, words):
    outcome = run("export", *options)
    assert (outcome.code, words in outcome.err) == (2, True), outcome.err
