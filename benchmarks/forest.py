"""A random forest that sees the past and the future: the black box that learned rules are timed against."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier

NEVER = 1e5  # Stands for the seconds to an event that does not exist.


def features(stream, moments):
    """A row for each moment: seven columns for each sensor, then the hour and the length of the current silence."""
    times = stream.time / 1e6
    is_on = stream.state == 1
    latest = times.searchsorted(moments + 30) - 1
    coming = (latest + 1).clip(max=len(times) - 1)
    columns = []
    for sensor in np.unique(stream.sensor):
        of_sensor = stream.sensor == sensor
        events = times[of_sensor]
        past = events.searchsorted(moments, "right")
        state = (past > 0) & is_on[of_sensor][past - 1]
        since = np.where(past > 0, moments - events[past - 1], NEVER)
        until = np.where(past < len(events), events[past.clip(max=len(events) - 1)] - moments, NEVER)
        counts = [events.searchsorted(moments + reach) - events.searchsorted(moments - reach) for reach in (30, 300)]
        columns += [state, since, until, *counts, of_sensor[latest], of_sensor[coming]]
    hour = moments % 86400 / 3600
    silence = np.where(latest >= 0, times[coming] - times[latest], NEVER)
    return np.array([*columns, hour, silence], np.float32).T


def fit(rows, activities):
    """The forest, fitted on rows of `features`."""
    trees = RandomForestClassifier(100, min_samples_leaf=3, class_weight="balanced_subsample", n_jobs=2, random_state=0)
    return trees.fit(rows, activities)
