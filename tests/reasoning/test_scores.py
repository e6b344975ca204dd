from collections import Counter

import numpy as np
import pytest
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

from reasoning.evaluation import matches, scores


def test_scores_equal_scikit_learns():
    random = np.random.default_rng(0)
    truth, guess = random.choice(["Idle", "a", "b"], 200).tolist(), random.choice(["Idle", "a", "c"], 200).tolist()
    result = scores(Counter(zip(truth, guess, strict=True)))
    expected = precision_recall_fscore_support(
        truth, guess, labels=["Idle", "a", "b"], average="macro", zero_division=0
    )
    assert (result.macro_precision, result.macro_recall, result.macro_f1) == pytest.approx(expected[:3])
    assert result.confusion == confusion_matrix(truth, guess).tolist()


def test_fragments_match_one_instance_once():
    assert (
        matches([(0, 10, "a"), (20, 30, "a"), (40, 50, "b")], [(1, 3, "a"), (4, 9, "a"), (30, 35, "a"), (40, 50, "a")])
        == 1
    )
