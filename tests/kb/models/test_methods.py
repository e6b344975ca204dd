import numpy as np
import pytest
from helpers.homes import model

import kb
from kb.models.methods import METHODS, Method
from kb.simulation.home import Simulation
from reasoning.language.parser import parse
from reasoning.learning.learner import LearnedModel
from reasoning.recognition.decoder import Decoder
from reasoning.recognition.rules import RuleRecogniser


class Damped(RuleRecogniser):
    """A recogniser with arithmetic of its own: each activity's degree is multiplied by a fitted factor."""

    def __init__(self, domain, rules, factors):
        super().__init__(domain, rules, alone=True)
        self.factors = factors

    def combined(self, outputs):
        return outputs * self.factors[:, None]

    def fitted_arrays(self):
        return {"factors": self.factors}


def learn_toy(task):
    """The activity with the longest label goes on whenever the bed is in use."""
    labels = task.labels
    longest = labels.names[labels.activity[np.argmax(labels.end - labels.start)]]
    text = f"(define-concept {longest} (some hasActiveSensor (some attachedTo Bed)))"
    return LearnedModel(text, Decoder(), Damped(task.vectoriser.domain, parse(text), np.array([1, 0.75])))


def load_toy(model, domain, rules):
    return Damped(domain, rules, model.fitted(lambda arrays: arrays["factors"]))


@pytest.fixture
def labelled(workspace, write):
    home = Simulation(days=3, seed=0)
    workspace.ingest(write(home.readings.write_csv()), write(home.labels.write_csv(), "labels.csv"))
    return workspace


def test_a_new_method_is_one_module_and_one_row(labelled, monkeypatch, run):
    monkeypatch.setitem(METHODS, "toy", Method(learn_toy, load=load_toy, summary=lambda terms: "a toy"))

    assert "Learned a toy for 1 activity" in run("learn", "--method", "toy").out
    instances = labelled.recognise(method="toy").instances
    assert set(instances["activity"]) == {"Sleeping"}
    assert instances["degree"].max() == pytest.approx(0.75, abs=0.01)
    assert labelled.explain("2024-04-02T03:00", method="toy")[0].activity == "Sleeping"
    scores = {scored.activity: scored.f1 for scored in labelled.evaluate(method="toy").classes}
    assert scores["Sleeping"] > 0.9
    assert f"Choose from {', '.join(METHODS)}." in run("learn", "--method", "other").err


def test_which_model_a_method_uses(labelled):
    def used(**options):
        return labelled.recognise(**options).models[0]["name"]

    with pytest.raises(kb.InputError, match="kb learn --method evidence"):
        used(method="evidence")
    written = model(labelled, "(supports (some hasActiveSensor *top*) (Sleeping) 0.9)", 'method = "evidence"')
    assert used(method="evidence") == written
    (learned,) = labelled.learn(method="evidence")
    assert (used(method="evidence"), used(), used(model=written)) == (learned.name, "home", written)
    with pytest.raises(kb.InputError, match="is a model of evidence, not svm"):
        used(method="svm", model=written)
