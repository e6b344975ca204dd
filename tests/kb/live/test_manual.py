"""The worked example in the manual's page on live homes."""

from pathlib import Path

from helpers.manual import blocks, follow


def test_replaying_a_night(workspace, run, monkeypatch):
    Path("night.csv").write_text(blocks("docs/live.md", "csv")[0], encoding="utf-8")
    follow(blocks("docs/live.md", "console")[0], run, monkeypatch)
