"""The worked examples in the manual's pages on forgetting and on many homes."""

from pathlib import Path

from helpers.manual import blocks, follow


def test_forgetting_a_day(workspace, run, monkeypatch):
    Path("log.csv").write_text(blocks("docs/forgetting.md", "csv")[0], encoding="utf-8")
    follow(blocks("docs/forgetting.md", "console")[0], run, monkeypatch)


def test_two_homes(workspace, run, monkeypatch):
    north = blocks("docs/fleets.md", "csv")[0]
    Path("north.csv").write_text(north, encoding="utf-8")
    Path("south.csv").write_text(north.replace("23:00", "22:00").replace("07:00", "06:00"), encoding="utf-8")
    follow(blocks("docs/fleets.md", "console")[0], run, monkeypatch)
