"""Steps from tracks, leaving one subject out: accuracy within true segment boundaries, and on uncut streams."""

import time

import numpy as np
import polars as pl
from harness import data

from perception.motion.cad120 import ORDER
from perception.motion.formats import read_motion
from perception.motion.log import part_rows
from perception.motion.perceiver import METHODS, Perceiver
from perception.motion.tracks import tracks_of

SAMPLES = 20  # Of each segment, in the 3-D data.


def read(folder, pattern, table):
    """The `tracks` or the `steps` of all files that match."""
    return pl.concat(getattr(read_motion(path), table) for path in sorted(folder.glob(pattern)))


def sampled_skeletons(path):
    """The tracks and steps of 217 CAD-120 segments, of which only samples of the joints are known, and no objects."""
    saved = np.load(path)
    videos = saved["video_id"].astype(str)
    segments = saved["frames"]
    parts = []
    for video, (first, last), count, pose in zip(videos, segments, saved["n_valid"], saved["pose"], strict=True):
        frames = first + np.arange(count) * max(1, (last - first) // SAMPLES)
        for part, (x, y, z) in zip(ORDER, pose[:count].transpose(1, 2, 0), strict=True):
            parts.append(part_rows(str(video), part, frames, None, x=x, y=y, z=z))
    steps = {
        "recording": videos,
        "first": segments[:, 0],
        "last": segments[:, 1],
        "step": saved["label"].astype(str),
        "actor": saved["subject"],
    }
    return pl.concat(parts), pl.DataFrame(steps)


def folds(positions, steps):
    """For each actor, the examples of all others and those of that actor."""
    tracks = tracks_of(positions)
    by_actor = {}
    ordered = steps.sort("actor", "recording", "first")
    for (actor, recording), rows in ordered.group_by("actor", "recording", maintain_order=True):
        example = tracks[recording], rows["first", "last"].to_numpy(), rows["step"].to_list()
        by_actor.setdefault(actor, []).append(example)
    for held_out, test in by_actor.items():
        training = [example for actor, examples in by_actor.items() if actor != held_out for example in examples]
        yield training, test


def by_frame(track, segments, labels):
    """The label of each frame of a track, or an empty text outside the segments."""
    frames = np.full(len(track.frames), "", object)
    for (start, stop), label in zip(track.rows(segments), labels, strict=True):
        frames[start:stop] = label
    return frames


def measure(positions, steps, method):
    """The lines that report one method on one data set."""
    hits_in_order = []
    hits_alone = []
    top_scores = []
    frame_hits = []
    labelled_frame_hits = []
    seconds = []
    for training, test in folds(positions, steps):
        perceiver = Perceiver.fit(training, method)
        classes = np.array(perceiver.classes)
        for track, segments, labels in test:
            for segment, label in zip(segments, labels, strict=True):
                start = time.perf_counter()
                hits_alone.append(classes[perceiver.scores(track, segment[None]).argmax()] == label)
                seconds.append(time.perf_counter() - start)

            scores = perceiver.scores(track, segments)
            hits_in_order.extend(classes[scores.argmax(axis=1)] == labels)
            top_scores.extend(scores.max(axis=1))

            cuts = perceiver.segments(track)
            guess = by_frame(track, cuts, classes[perceiver.scores(track, cuts).argmax(axis=1)])
            truth = by_frame(track, segments, labels)
            frame_hits.extend(guess == truth)
            labelled_frame_hits.extend((guess == truth)[truth != ""])
    return [
        f"true boundaries: {np.mean(hits_in_order):.1%} of {len(hits_in_order)} segments",
        f"true boundaries, each segment alone: {np.mean(hits_alone):.1%}",
        f"own segmenter: {np.mean(frame_hits):.1%} of all frames, {np.mean(labelled_frame_hits):.1%} of labelled ones",
        f"mean top score {np.mean(top_scores):.2f}; {1000 * np.mean(seconds):.2f} ms a segment",
    ]


def main():
    cad = data() / "cad120"
    kinect = data() / "utkinect/joints"
    sets = {
        "CAD-120, 2-D": (read(cad, "tracks2d/*.zip", "tracks"), read(cad, "annotations/*/*/labeling.txt", "steps")),
        "UTKinect": (read(kinect, "joints_*", "tracks"), read(kinect, "actionLabel.txt", "steps")),
        "CAD-120, 3-D samples": sampled_skeletons(cad / "skeleton_segments/segments_derived.npz"),
    }
    for method in METHODS:
        for name, (positions, steps) in sets.items():
            print(f"{name}, {method}:", *measure(positions, steps, method), sep="\n  ", flush=True)


if __name__ == "__main__":
    main()
