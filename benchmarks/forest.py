"""The black box that learned rules are measured against: a random forest that sees the past and the future."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier

FAR = 1e5


def features(stream, moments):
    """For each sensor: its state, the seconds since and until its events, two counts, and if it is last or next."""
    time, on = stream.time / 1e6, stream.state == 1
    latest = time.searchsorted(moments + 30) - 1
    coming = (latest + 1).clip(max=len(time) - 1)
    columns = []
    for sensor in np.unique(stream.sensor):
        mine = stream.sensor == sensor
        own = time[mine]
        seen = own.searchsorted(moments, "right")
        columns += [
            (seen > 0) & on[mine][seen - 1],
            np.where(seen > 0, moments - own[seen - 1], FAR),
            np.where(seen < len(own), own[seen.clip(max=len(own) - 1)] - moments, FAR),
            *(own.searchsorted(moments + reach) - own.searchsorted(moments - reach) for reach in (30, 300)),
            mine[latest],
            mine[coming],
        ]
    silence = np.where(latest >= 0, time[coming] - time[latest], FAR)
    return np.array([*columns, moments % 86400 / 3600, silence], np.float32).T


def fit(x, y):
    return RandomForestClassifier(
        100, min_samples_leaf=3, class_weight="balanced_subsample", n_jobs=2, random_state=0
    ).fit(x, y)
