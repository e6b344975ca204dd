"""Learned rules against the forest: the first 70% of days train, and every later minute is scored, idle included."""

import tempfile
from datetime import UTC, datetime

import forest
import numpy as np
from harness import best, data
from sklearn.metrics import accuracy_score, f1_score

import kb

HOMES = {
    "Ordóñez A": ["ordonez/OrdonezA_Sensors.txt", "ordonez/OrdonezA_ADLs.txt"],
    "Ordóñez B": ["ordonez/OrdonezB_Sensors.txt", "ordonez/OrdonezB_ADLs.txt"],
    "Kasteren A": ["kasteren/houseA"],
    "hh101": ["casas_hh/hh101-with-locations_sliced.txt"],
    "hh112": ["casas_hh/hh112-with-locations_sliced.txt"],
}
FURTHER = {
    "hh103": ["casas_hh/hh103-with-locations-only-activations.txt"],
    "AL": ["casas_hh/AL-Smarthome_data"],
    "ARAS A": ["aras/a"],
    "ARAS B": ["aras/b"],
}


def at(moments, intervals, otherwise):
    """The value at each moment; of two intervals, the shorter."""
    found = np.full(len(moments), otherwise, object)
    for start, end, value in sorted(intervals, key=lambda each: each[0] - each[1]):
        found[slice(*moments.searchsorted([start.timestamp(), end.timestamp()]))] = value
    return found


def score(truth, guess):
    return 100 * accuracy_score(truth, guess), 100 * f1_score(truth, guess, labels=sorted(set(truth)), average="macro")


def labelled(workspace, actor=None):
    """The home, its labels without those for idle time, and the middle of every minute of their days."""
    (home,) = workspace.homes()
    rows = home.labels.filter(actor=actor) if actor else home.labels
    labels = [row for row in rows["time", "end", "activity"].rows() if home.vocabulary.activity(row[2]) != "Idle"]
    first, last = (int(pick(row[i] for row in labels).timestamp()) // 86400 for i, pick in enumerate((min, max)))
    return home, labels, np.arange(first * 86400 + 30, (last + 1) * 86400, 60)


def measure(files, actor):
    with tempfile.TemporaryDirectory() as folder:
        workspace = kb.Workspace.create(folder, zone="UTC")
        workspace.ingest(*(data() / file for file in files))
        home, labels, moments = labelled(workspace, actor)
        held = 1440 * round(0.7 * len(moments) / 1440)
        truth, cut = at(moments, labels, "Idle"), datetime.fromtimestamp(moments[held] - 30, UTC)

        def train():
            x = forest.features(home.stream, moments)
            return forest.fit(x[:held], truth[:held].astype(str)), x

        def timeline(model=None):
            rows = workspace.recognise(model=model).instances["start", "end", "activity", "confidence"].rows()
            return at(moments, [row[:3] for row in rows], "Idle")[held:], at(
                moments, [(*row[:2], row[3]) for row in rows], 0
            )[held:]

        starter = score(truth[held:], timeline()[0])
        trees, x = train()
        causal = timeline(workspace.learn(end=cut, actor=actor, causal=True)[0].name)[0]
        ratio = best(lambda: workspace.learn(end=cut, actor=actor), 2) / best(train, 2)
        guess, confidence = timeline()
        claimed, truth = guess != "Idle", truth[held:]
        sure = 100 * confidence[claimed].mean(), 100 * (guess == truth)[claimed].mean()
        return (
            *score(truth, trees.predict(x[held:])),
            *score(truth, guess),
            *score(truth, causal),
            *starter,
            *sure,
            ratio,
        )


def show(name, row):
    print(
        f"| {name} |",
        *(f"{a:.1f} / {b:.1f} |" for a, b in zip(row[:-1:2], row[1::2], strict=True)),
        f"{row[-1]:.1f}× |",
        flush=True,
    )


if __name__ == "__main__":
    print("| accuracy / macro-F1 | forest | rules | causal rules | starter | confidence / right | time to learn |")
    for homes in (HOMES, FURTHER):
        rows = []
        for name, files in homes.items():
            rows.append(measure(files, "1" if "ARAS" in name else None))
            show(name, rows[-1])
        show("**mean**", np.mean(rows, axis=0))
