"""Scores by the minute, written without the product."""

from sklearn.metrics import accuracy_score, f1_score


def minutes(intervals, first, last):
    """The activity at the middle of each minute; of two, the shorter."""
    by_minute = dict.fromkeys(range(first + 30, last, 60), "Idle")
    for start, end, name in sorted(intervals, key=lambda interval: interval[0] - interval[1]):
        for middle in range(int(start.timestamp()) // 60 * 60 + 30, int(end.timestamp()) + 1, 60):
            if middle in by_minute and start.timestamp() <= middle < end.timestamp():
                by_minute[middle] = name
    return list(by_minute.values())


def by_the_minute(labels, instances, skipped_days=0):
    """Accuracy and macro-F1 over the days that the labels touch."""
    first = (int(labels["time"].min().timestamp()) // 86400 + skipped_days) * 86400
    last = (int(labels["end"].max().timestamp()) // 86400 + 1) * 86400
    truth = minutes(labels["time", "end", "activity"].rows(), first, last)
    guess = minutes(instances["start", "end", "activity"].rows(), first, last)
    return accuracy_score(truth, guess), f1_score(truth, guess, labels=sorted(set(truth)), average="macro")
