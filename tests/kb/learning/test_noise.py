from pathlib import Path

import numpy as np
import pytest

import kb
from kb.learning.noise import Noise
from reasoning.certainty.trust import learn_trust


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    kb.demo(folder := tmp_path_factory.mktemp("evidence"), days=8)
    return kb.Workspace(folder)


def test_trust_recovers_the_share_of_true_readings(simulated):
    (home,) = simulated.homes()
    noisy = Noise(1, "overlapping").added_to(home).stream
    assert len(noisy.time) == 2 * len(home.stream.time)
    trust = learn_trust([noisy], causal=False)
    assert trust.priors(np.array([0.2, 0.5, 0.8])).tolist() == pytest.approx([0, 0.5, 1], abs=0.1)
    assert ((trust.certainties(noisy) > 0) == np.isin(noisy.time, home.stream.time)).mean() > 0.97


def test_certainties_that_mean_nothing_are_left_as_they_are(simulated):
    stream = simulated.homes()[0].stream[:]
    object.__setattr__(stream, "certainty", np.random.default_rng(0).random(len(stream.time)))
    assert learn_trust([stream], causal=False) is None


def test_a_learned_model_keeps_its_trust_and_leaves_false_readings_out(simulated, workspace, tmp_path):
    (home,) = simulated.homes()
    Noise(1).added_to(home).readings.select("time", "certainty", sensor="source", value="word").write_csv(
        tmp_path / "noisy.csv"
    )
    workspace.ingest(tmp_path / "noisy.csv", simulated.root / "simulated-labels.csv")
    assert "(supports " in workspace.learn(method="evidence")[0].path.read_text(encoding="utf-8")
    (recognition,) = workspace.recognise(method="evidence").recognitions
    assert recognition.home.stream.time.tolist() == home.stream.time.tolist()
    assert workspace.validate().conforms


def test_a_sweep_scores_and_plots_each_combination(simulated, monkeypatch, run):
    monkeypatch.chdir(simulated.root)
    result = run("evaluate", "--method", "evidence,svm", "--noise", "0,1/2", "--decoder", "agacy", "--json").json
    assert [(row["method"], row["noise"]) for row in result["sweep"]] == [
        ("evidence", 0),
        ("evidence", 0.5),
        ("svm", 0),
        ("svm", 0.5),
    ]
    assert min(row["macro_f1"] for row in result["sweep"]) > 0.6
    assert Path(result["plots"]).read_text(encoding="utf-8").count("<polyline") == 4
    assert "--noise as 0.5" in run("evaluate", "--noise", "much").err
