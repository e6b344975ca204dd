"""Steps from tracks, leaving one subject out: accuracy on true segments, on whole streams, and time."""

import time

import numpy as np
import polars as pl
from harness import data

from perception.motion.cad120 import ORDER
from perception.motion.formats import read_motion
from perception.motion.log import part_rows
from perception.motion.perceiver import METHODS, Perceiver
from perception.motion.tracks import tracks_of


def read(folder, pattern, table):
    return pl.concat(getattr(read_motion(path), table) for path in sorted(folder.glob(pattern)))


def sampled_skeletons(path):
    """Twenty samples of each of 217 CAD-120 segments, without objects."""
    saved, parts = np.load(path), []
    videos, segments = saved["video_id"].astype(str), saved["frames"]
    for video, (first, last), count, pose in zip(videos, segments, saved["n_valid"], saved["pose"], strict=True):
        frames = first + np.arange(count) * max(1, (last - first) // 20)
        for part, (x, y, z) in zip(ORDER, pose[:count].transpose(1, 2, 0), strict=True):
            parts.append(part_rows(str(video), part, frames, None, x=x, y=y, z=z))
    steps = {"recording": videos, "first": segments[:, 0], "last": segments[:, 1], "step": saved["label"].astype(str)}
    return pl.concat(parts), pl.DataFrame(steps | {"actor": saved["subject"]})


def folds(table, steps):
    tracks, examples = tracks_of(table), {}
    for (actor, recording), own in steps.sort("actor", "recording", "first").group_by(
        "actor", "recording", maintain_order=True
    ):
        examples.setdefault(actor, []).append(
            (tracks[recording], own["first", "last"].to_numpy(), own["step"].to_list())
        )
    for actor, test in examples.items():
        yield [each for other, own in examples.items() if other != actor for each in own], test


def by_frame(track, segments, labels):
    found = np.full(len(track.frames), "", object)
    for (start, stop), label in zip(track.rows(segments), labels, strict=True):
        found[start:stop] = label
    return found


def measure(table, steps, method):
    together, alone, certainty, labelled, frames, seconds = [], [], [], [], [], []
    for train, test in folds(table, steps):
        perceiver = Perceiver.fit(train, method)
        classes = np.array(perceiver.classes)
        for track, segments, labels in test:
            for segment, label in zip(segments, labels, strict=True):
                began = time.perf_counter()
                alone.append(classes[perceiver.scores(track, segment[None]).argmax()] == label)
                seconds.append(time.perf_counter() - began)
            scores = perceiver.scores(track, segments)
            together.extend(classes[scores.argmax(1)] == labels)
            certainty.extend(scores.max(1))
            cuts, truth = perceiver.segments(track), by_frame(track, segments, labels)
            right = by_frame(track, cuts, classes[perceiver.scores(track, cuts).argmax(1)]) == truth
            frames.extend(right)
            labelled.extend(right[truth != ""])
    return (
        f"{np.mean(together):.1%} of {len(together)} segments (each alone {np.mean(alone):.1%}, mean score "
        f"{np.mean(certainty):.2f}); streams {np.mean(frames):.1%} of frames ({np.mean(labelled):.1%} of those "
        f"labelled); {1000 * np.mean(seconds):.2f} ms a segment"
    )


def main():
    cad, kinect = data() / "cad120", data() / "utkinect/joints"
    sets = {
        "CAD-120, 2-D": (read(cad, "tracks2d/*.zip", "tracks"), read(cad, "annotations/*/*/labeling.txt", "steps")),
        "UTKinect": (read(kinect, "joints_*", "tracks"), read(kinect, "actionLabel.txt", "steps")),
        "CAD-120, 3-D samples": sampled_skeletons(cad / "skeleton_segments/segments_derived.npz"),
    }
    for method in METHODS:
        for name, (table, steps) in sets.items():
            print(f"{name}, {method}: {measure(table, steps, method)}", flush=True)


if __name__ == "__main__":
    main()
