import numpy as np
import polars as pl
import pytest
from helpers.scoring import by_the_minute

import kb
from kb.data.residents import residents
from kb.learning.training import Training
from kb.simulation.home import Simulation
from kb.support.times import micros
from reasoning import spans
from reasoning.evaluation import Fold, run_fold
from reasoning.homes.segmentation import Segmentation
from reasoning.learning.labels import Labels

CUT = "2024-04-08"


def test_scrambling_the_test_labels_changes_no_prediction(labelled):
    (resident,) = residents(labelled.homes(), spans.ALWAYS, None)
    labels, cut = resident.labels, micros(CUT, "UTC")
    later, random = labels.start >= cut, np.random.default_rng(0)
    end = np.where(labels.end > cut, labels.end + random.integers(0, spans.HOUR, len(later)), labels.end)
    activity = np.where(later, random.integers(1, len(labels.names) + 1, len(later)), labels.activity)
    scrambled = Labels([*labels.names, "Unheard_of"], labels.start, end, activity, labels.covered)

    def outcome(labels):
        def fit(known):
            learned = Training().learn(resident.home.vocabulary, resident.home.recordings, known)
            return learned.recogniser, learned.decoder

        fold = Fold(spans.united([0, cut]), spans.complement([0, cut]))
        return run_fold(fold, fit, resident.home.recordings, labels, Segmentation())

    honest, wrong = outcome(labels), outcome(scrambled)
    assert honest.truth != wrong.truth
    assert (honest.guess, honest.recognised) == (wrong.guess, wrong.recognised)


def test_evaluate_scores_what_recognise_gives(labelled, run):
    result = run("evaluate", "--json", "--to", "2024-04-11").json
    labelled.learn(end=CUT)
    labels = labelled.homes()[0].labels.with_columns(
        pl.col("end").clip(upper_bound=pl.datetime(2024, 4, 10, 23, 59, 59, time_zone="UTC"))
    )
    assert (result["accuracy"], result["macro_f1"]) == pytest.approx(
        by_the_minute(labels, labelled.recognise().instances, 7)
    )
    assert (result["n"], result["folds"]) == (3 * 1440, 1)
    assert result["majority"]["accuracy"] < 0.5
    assert "True ↓" in labelled.report().read_text(encoding="utf-8")


def test_leaving_a_day_out_scores_every_day_once(labelled):
    result = labelled.evaluate(split="day", start="2024-04-02", end="2024-04-05")
    assert (result.folds, result.n) == (3, 3 * 1440)


def test_a_learned_model_is_never_scored_on_its_own_labels(labelled, run):
    labelled.learn(end="2024-04-10")
    assert labelled.evaluate(model="learned-1", split="day", end="2024-04-11").n == 1440
    outcome = run("evaluate", "--model", "learned-1", "--to", "2024-04-10")
    assert outcome.code == 2
    assert "would flatter" in outcome.err


def test_leaving_a_subject_out(workspace, data):
    workspace.ingest(*sorted(data.glob("casas_adlnormal/p0[1-6].t?")))
    result = workspace.evaluate(split="subject")
    assert result.folds == 6
    assert result.accuracy > result.majority["accuracy"] + 0.3


def test_learned_rules_beat_the_forest_on_a_real_home(workspace, data):
    workspace.ingest(data / "ordonez/OrdonezB_Sensors.txt", data / "ordonez/OrdonezB_ADLs.txt")
    assert workspace.evaluate().macro_f1 > 0.656


@pytest.mark.parametrize(
    ("method", "window"), [("rules", "activity"), ("svm", "6events"), ("evidence", "statistical"), ("ann", "activity")]
)
def test_each_recogniser_takes_other_windows(labelled, method, window):
    result = labelled.evaluate(method=method, window=window)
    assert result.macro_f1 > result.majority["macro_f1"] + 0.2


def test_shared_rules_name_no_sensor_and_transfer_to_an_unseen_home(workspace, tmp_path):
    for seed in range(3):
        home = Simulation(days=5, seed=seed)
        home.readings.write_csv(tmp_path / f"r{seed}.csv")
        home.labels.write_csv(tmp_path / f"l{seed}.csv")
        workspace.ingest(tmp_path / f"r{seed}.csv", tmp_path / f"l{seed}.csv", home=f"h{seed}")
    result = workspace.evaluate(split="home")
    assert (result.folds, result.accuracy > 0.85, result.majority["accuracy"] < 0.5) == (3, True, True)
    (shared,) = workspace.learn(shared=True)
    assert "b-some" not in shared.path.read_text(encoding="utf-8")
    assert [used["name"] for used in workspace.recognise().models] == [shared.name]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"split": "week"}, "week is no split"),
        ({"split": "subject"}, "needs people who take turns"),
        ({"split": "home"}, "two homes or more"),
        ({"end": "2024-04-02"}, "cover one day only"),
        ({"shared": True}, "Give --split home"),
        ({"model": "home", "causal": True}, "scored as it stands"),
        ({"noise": 11}, "from 0 to 10"),
    ],
)
def test_an_evaluation_that_cannot_be_made_says_why(labelled, options, message):
    with pytest.raises(kb.InputError, match=message):
        labelled.evaluate(**options)


def test_the_end_of_the_last_night_is_never_the_whole_holdout(tmp_path):
    kb.demo(tmp_path, days=3)
    evaluation = kb.Workspace(tmp_path).evaluate(model="home")
    assert 1440 < evaluation.n < 2 * 1440
    assert {"Sleeping", "Dinner"} <= {scores.activity for scores in evaluation.classes if scores.windows}
