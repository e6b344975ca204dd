"""The worked examples in the manual's pages on ingest and motion."""

from helpers.manual import blocks, follow

import kb


def test_the_example_of_an_export(workspace, run, monkeypatch):
    (workspace.root / "export.csv").write_text(blocks("docs/ingest.md", "csv")[0], "utf-8")
    follow(blocks("docs/ingest.md", "console")[0], run, monkeypatch)


def test_the_example_on_tracks(tmp_path, monkeypatch, capsys):
    kb.demo(tmp_path, tracks=True)
    monkeypatch.chdir(tmp_path)
    capsys.readouterr()
    exec(blocks("docs/motion.md", "python")[0], scope := {})
    assert capsys.readouterr().out == blocks("docs/motion.md", "text")[0]
    assert scope["scores"].shape == (len(scope["objects"]), len(scope["perceiver"].classes))
