"""kb diff between files, models and git revisions."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from helpers.homes import NIGHT, model, tell

import kb


def test_diff_between_git_revisions_shows_the_change_in_the_timeline(workspace, write, run):
    workspace.ingest(write(NIGHT))
    for arguments in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=t", "-c", "user.email=t@example.org", "commit", "-m", "first"],
    ):
        subprocess.run(["git", *arguments], check=True, capture_output=True)
    assert run("diff", "HEAD").out == "No axiom or rule differs.\nThe timeline is the same.\n"
    tell(workspace, "h:shower sensor:attachedTo :mine . :mine a everyday:Basin .")
    rules = Path("rules/home/everyday.fdl")
    rules.write_text(rules.read_text().replace("(0.55 BusyWithFood)", "(0.5 BusyWithFood)"))
    difference = run("diff", "HEAD", "--json").json
    assert difference["added"] == [
        "ontologies/home.owl: mine Type Basin",
        "ontologies/home.owl: shower attachedTo mine",
    ]
    assert difference["changed"] == [[f"rules/home: (define-concept Snack ({w} BusyWithFood))" for w in (0.55, 0.5)]]
    assert difference["timeline"][0] == {"home": "home", "before": "Showering", "after": "Grooming", "minutes": 10}
    assert run("diff", "nowhere").code == 2


def test_diff_shows_a_long_rule_around_its_change(workspace, run):
    terms = " ".join(f"(0.01 (some withinAMinute (b-some producedBySensor s{number})))" for number in range(20))
    for name, version in {"a": terms, "b": terms.replace(" s9)", " s99)")}.items():
        model(workspace, f"(define-concept Sleeping (w-sum {version}))", name=name)
    old, new = run("diff", "a", "b").out.splitlines()
    assert (old.replace("s9", "s99")[1:], old.count("…"), len(old) < 250) == (new[1:], 2, True)


def test_diff_prints_to_a_pipe_of_any_encoding(write):
    files = [write(f'<a:a> rdfs:label "{label}" .', name) for label, name in (("küche", "a.ttl"), ("Ж", "b.ttl"))]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run(
        [sys.executable, "-m", "kb", "diff", *files], env=environment, capture_output=True, check=True
    )
    assert done.stdout.decode("cp1252").splitlines() == ['~ a:a label "küche"', r'> a:a label "\u0416"']


def test_diff_reads_settings_as_toml(workspace):
    model(workspace, "", '[decoder]\nlag = 3\nactivities."Tea#1".inside = [\n"A",\n]', name="a")
    model(workspace, "", "decoder = { lag = 3, activities = { 'Tea#1' = { inside = ['B'] } } }", name="b")
    difference = kb.diff("rules/a", "rules/b")
    assert difference.added + difference.removed == []
    assert difference.changed == [tuple(f'[decoder.activities.Tea#1] inside = ["{name}"]' for name in "AB")]


def test_a_file_from_outside_takes_the_place_of_the_workspaces_own(workspace, write):
    workspace.ingest(write(NIGHT))
    mine = Path("rules/home/everyday.fdl")
    weakened = write(mine.read_text(encoding="utf-8").replace("(0.8 BedOccupied)", "(0.1 BedOccupied)"), "new.fdl")
    difference = kb.diff(mine, weakened, workspace=workspace)
    assert (len(difference.changed), difference.timeline[0].before) == (1, "Sleeping")
    assert kb.diff(weakened, mine, workspace=workspace).timeline[0].after == "Sleeping"
    assert kb.diff(mine, weakened).timeline is None


def test_an_error_names_the_version_and_not_its_temporary_copy(workspace, write):
    workspace.ingest(write(NIGHT))
    with pytest.raises(kb.InputError, match=r"^after.rules.home.everyday\.fdl:1"):
        kb.diff("rules/home/everyday.fdl", write("(define-concept Sleeping Bedd)", "new.fdl"), workspace=workspace)


@pytest.mark.parametrize(
    ("versions", "named"), [(["kb.toml"], "the second file"), (["kb.toml", "lost.owl"], "lost.owl")]
)
def test_a_missing_version_is_named(workspace, versions, named):
    with pytest.raises(kb.InputError, match=f"^{named} is not there"):
        kb.diff(*versions, workspace=workspace)
