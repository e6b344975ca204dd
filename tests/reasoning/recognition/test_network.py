"""The neural network as a recogniser."""

from datetime import datetime

import kb


def test_the_network_is_learned_saved_explained_and_reported(tmp_path, monkeypatch, run):
    kb.demo(tmp_path / "demo", days=6)
    monkeypatch.chdir(tmp_path / "demo")
    assert "kb learn --method ann" in run("recognise", "--method", "ann").err
    scores = run("evaluate", "--method", "ann", "--json").json
    assert scores["accuracy"] > scores["majority"]["accuracy"] + 0.3
    assert run("learn", "--method", "ann").code == 0
    assert run("recognise", "--json").json["models"][0]["name"] == "home"
    timeline = run("recognise", "--method", "ann", "--json").json
    night = max(
        timeline["instances"],
        key=lambda instance: datetime.fromisoformat(instance["end"]) - datetime.fromisoformat(instance["start"]),
    )
    result = run("explain", night["start"], "--method", "ann", "--json").json["result"]
    assert (result["activity"], result["kind"], len(result["terms"])) == (night["activity"], "led by", 8)
    assert [run(*command).code for command in (["report", "--method", "ann"], ["validate"], ["compile"])] == [0, 0, 0]
    (tmp_path / "demo/rules/learned-1/network.npz").write_bytes(b"PK")
    assert "network.npz: is damaged" in run("recognise", "--method", "ann").err
