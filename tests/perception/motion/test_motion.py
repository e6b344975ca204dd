"""Readers, tracks and the perceiver. Tracks are simulated unless a test takes the `data` fixture."""

import gzip
import itertools
import json
import zipfile
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from perception.errors import InputError
from perception.motion import boxes
from perception.motion.blend import in_sequence
from perception.motion.features import PartNames
from perception.motion.formats import read_motion
from perception.motion.layout import spread
from perception.motion.log import JOINTS
from perception.motion.paper import REACH, paa, table_1
from perception.motion.perceiver import METHODS, Perceiver, objects_used
from perception.motion.segmenter import viterbi
from perception.motion.tracks import Track, tracks_of

LISTED = "0510175411,placing,Subject1,1:box,2:bowl,\n"
VIDEO = {
    "person_id": "Subject1",
    "video_id": "0510175411",
    "locations": [{"obj_id": "hand_2", "loc_list": [[0, 0, 0, 0], [10, 20, 4, 6]]}, {"obj_id": "box_1", "loc_list": [[8, 8, -2, 2]]}],
}  # fmt: skip


@pytest.fixture
def read(tmp_path):
    def read(text, name="file.csv", encoding="utf-8"):
        (tmp_path / name).write_text(text, encoding)
        return read_motion(tmp_path / name)

    return read


def track(joints, objects=None):
    joints, objects = (
        {name: np.array(positions, float) for name, positions in (parts or {}).items()} for parts in (joints, objects)
    )
    count = len(next(iter((joints | objects).values())))
    return Track(
        "r", np.arange(1, count + 1), joints, objects, {}, dict.fromkeys(joints | objects, np.ones(count, bool))
    )


def simulated(seed):
    """A hand reaches for a cup, lifts it, lowers it and withdraws, twice."""
    random = np.random.default_rng(seed)
    rest, table, mouth = np.array([[1.0, -3], [3.5, -2], [0.3, -0.3]]) + random.normal(0, 0.1, (3, 2))
    ways = {"reach": (rest, table), "lift": (table, mouth), "lower": (mouth, table), "leave": (table, rest)}
    labels = list(ways) * 2
    lengths = random.integers(20, 40, len(labels))
    hand = [np.linspace(*ways[label], count) for label, count in zip(labels, lengths, strict=True)]
    cup = [way if label in ("lift", "lower") else 0 * way + table for way, label in zip(hand, labels, strict=True)]
    hand = np.concatenate(hand) + random.normal(0, 0.005, (lengths.sum(), 2))
    joints = {"head": 0 * hand, "right hand": hand, "left hand": 0 * hand + [-1, -3]}
    made = track(joints, {"cup 1": np.concatenate(cup), "book 1": 0 * hand + [-6, -2]})
    return made, np.stack([lengths.cumsum() - lengths + 1, lengths.cumsum()], 1), labels


@pytest.fixture(scope="module")
def models():
    return {method: Perceiver.fit([simulated(seed) for seed in range(5)], method) for method in METHODS}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        "recording,frame,part,x,y\nr,1,left hand,0.5,2\nr,1,box 1,3,4\n",
        "My tracks\n\nRecording;Frame;Part;X;Y\r\nr;1;HandLeft;0,5;2\r\n;;;;\r\nr;1.0;box_1;3;4",
    ],
)
def test_plain_tracks(read, text, encoding):
    assert read(text, encoding=encoding).tracks["frame", "part", "joint", "x", "y", "z"].rows() == [
        (1, "left hand", True, 0.5, 2, None),
        (1, "box 1", False, 3, 4, None),
    ]


def test_plain_steps_and_activities(read):
    log = read(
        "recording,first,last,step,objects,certainty\nr,1,5,null,,\nr,6,9,pour,milk + bowl,0.5\nr,9,2,x,,\nr,1,2,x,,7\n"
    )
    assert log.steps["step", "objects", "certainty"].rows() == [("null", [], 1), ("pour", ["bowl", "milk"], 0.5)]
    assert log.refused["line", "text"].rows() == [(4, "r,9,2,x,,"), (5, "r,1,2,x,,7")]
    log = read("recording,activity,actor\n007,meal,a\n007,wash,a\n")
    assert log.activities.rows() == [(2, "007", "meal", "a")]
    assert log.refused["line"].to_list() == [3]


@pytest.mark.parametrize(
    "text", ["", "time,sensor,value\n1,a,2\n", "recording,time,sensor,activity\n1,2,3,4\n", "0 " * 22, "{}"]
)
def test_other_files_are_not_motion(read, text):
    assert read(text) is None


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "recording,frame,part,x\nr,1,head,2\n", "a.csv:1: needs one column y"),
        ("a.csv", "recording,frame,part,x,y\nr,1,head,nan,1\n", "a.csv:2: positions and sizes must be numbers"),
        ("a.csv", "recording;first;last;step\nr;1.000;2.000;a\n", "a.csv:2: the first and last frame"),
        ("a.csv", "recording,first,last,step\n", "holds no track"),
        ("labeling.txt", "0510175411,1,24,null,stationary\n", "needs activityLabel.txt"),
        ("a.json", '{"video_label": 1,\n', "a.json:2: not JSON"),
        ("a.json", '{"video_id": 1, "locations": [{"obj_id": "a", "loc_list": [[1]]}]}', "loc_list of"),
    ],
)
def test_bad_files(read, name, text, message):
    with pytest.raises(InputError, match=message):
        read(text, name)


def test_cad120_labels(read):
    assert read(LISTED, "activityLabel.txt").activities.rows() == [(1, "0510175411", "placing", "subject1")]
    log = read(
        "510175411,1,24,null,stationary,stationary\n0510175411,25,92,reaching,stationary,reachable\n", "labeling.txt"
    )
    assert log.steps["recording", "last", "step", "objects", "actor"].rows() == [
        ("0510175411", 24, "null", [], "subject1"),
        ("0510175411", 92, "reaching", ["bowl"], "subject1"),
    ]


def test_cad120_frames(read):
    read(LISTED, "activityLabel.txt")
    row = "".join("9," * 10 * (joint < 11) + f"{joint},{2 * joint},1150,1," for joint in range(15))
    skeleton = read(f"1,{row}\n2,{row}\nEND\n", "0510175411.txt")
    bowl = read("1,2,330,200,350,220,1,0,0,0,1,0,\n2,2,0,0,0,0,0,0,0,0,0,0,\n", "0510175411_obj2.txt")
    assert skeleton.refused.is_empty()
    track = tracks_of(pl.concat([skeleton.tracks, bowl.tracks]))["0510175411"]
    assert track.joints["right foot"].tolist() == [[14, 28, 1150]] * 2
    assert track.joints["left elbow"][0].tolist() == [4, 8, 1150]
    assert track.objects["bowl 2"].tolist() == [[40, 60, 1150]] * 2  # Two millimetres a pixel at this depth.
    assert track.seen["bowl 2"].tolist() == [True, False]
    with pytest.raises(InputError, match="is no object"):
        read("1,3,330,200,350,220\n", "0510175411_obj3.txt")


def test_boxes(read, tmp_path, monkeypatch):
    alone = read(json.dumps(VIDEO), "v.json").tracks
    assert alone["frame", "part", "x", "y", "width"].rows() == [(2, "right hand", 12, -23, 4), (1, "box 1", 7, -9, 2)]
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("all/0510175411.json", json.dumps(VIDEO))
    assert read_motion(tmp_path / "a.zip").tracks.equals(alone)
    monkeypatch.setattr(boxes, "MAX_BYTES", 50)
    with pytest.raises(InputError, match="limit"):
        read_motion(tmp_path / "a.zip")


def test_utkinect(read, tmp_path):
    row = "  ".join(map(str, range(60)))
    (tmp_path / "joints_s01_e02.txt.gz").write_bytes(gzip.compress(f"4   {row}  \n4 {row}\n8 {row}\n9 1\n".encode()))
    log = read_motion(tmp_path / "joints_s01_e02.txt.gz")
    assert log.tracks.filter(part="right hand")["recording", "frame", "x", "actor"].rows() == [
        ("s01_e02", frame, 33, "s01") for frame in (4, 8)
    ]
    assert log.refused["line"].to_list() == [4]
    log = read("s01_e02\nwalk: 4 8 \ncarry: NaN NaN\n", "actionLabel.txt")
    assert log.steps["recording", "first", "last", "step", "actor"].rows() == [("s01_e02", 4, 8, "walk", "s01")]


def test_gaps_are_interpolated(read):
    rows = "recording,frame,part,x,y,z\nr,1,a,0,0,\nr,5,a,8,4,\nr,2,b,1,1,"
    track = tracks_of(read(rows).tracks)["r"]
    assert track.frames.tolist() == [1, 2, 5]
    assert track.objects["a"].tolist() == [[0, 0], [2, 1], [8, 4]]
    with pytest.raises(InputError, match="no positions from frame 3 to 4"):
        track.rows(np.array([[3, 4]]))
    with pytest.raises(InputError, match="a has no z"):
        tracks_of(read(rows + "7").tracks)


def test_spread_follows_the_handled_objects():
    pile = {"box 1": [[-4, 0], [-2, 0], [0, 1]], "box 2": [[0, 0]] * 3, "box 3": [[4, 0], [4, 0], [0, 2]]}
    assert spread(track({}, pile | {"box 4": [[50, 0]] * 3})) == pytest.approx([1, 0.75, 0])
    assert np.isnan(spread(track({}, {f"box {n}": [[n, 0]] * 3 for n in range(3)}))).all()
    assert np.isnan(spread(track({"head": [[0, 0]]}))).all()


def test_table_1_and_paa():
    joints = {"head": [0, 2], "torso": [0, 0], "left shoulder": [1, 1], "left hip": [1, -1], "left elbow": [2, 1], "left hand": [3, 2]}  # fmt: skip
    objects = {"cup 1": [3, 3], "box 1": [3, 1.5], "box 2": [3, 9]}
    made = track(*({name: [at] for name, at in parts.items()} for parts in (joints, objects)))
    features = table_1(made, PartNames(tuple(joints), ("box", "cup")), 0, 1)
    assert features[0] == pytest.approx([np.pi / 2, 3 * np.pi / 4, REACH, 1, 0.5, *[REACH] * 4, 1.5 + 6 + 7.5])
    assert paa(np.arange(5.0)[:, None]).tolist() == [[0.5], [2.5]]


def test_equation_2():
    """Single frames at 0, 0.4 and 1 of the range; each cost is divided by two lengths of 1."""
    made = track({"head": [[0, 2]] * 4, "torso": [[0, 0]] * 4, "left hand": [[0, 0], [0.4, 0], [1, 0], [0.1, 0]]}, {"cup": [[0, 0]] * 4})  # fmt: skip
    model = Perceiver.fit([(made, np.array([[1, 1], [2, 2], [3, 3]]), ["a", "a", "b"])], "paper")
    assert model.scores(made, np.array([[4, 4]]))[0] == pytest.approx([1 / 1.05, 1 / 1.45 - 0.45 / 7], 1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_chains_match_enumeration(seed):
    evidence, order = np.split(np.random.default_rng(seed).random((7, 3)), [4])
    weights = {
        path: evidence[range(4), path].prod() * order[path[:-1], path[1:]].prod()
        for path in itertools.product(range(3), repeat=4)
    }
    marginals = sum(weight * np.eye(3)[list(path)] for path, weight in weights.items()) / sum(weights.values())
    assert in_sequence(evidence, order) == pytest.approx(marginals)
    assert tuple(viterbi(np.log(evidence), np.log(order))) == max(weights, key=weights.get)


@pytest.mark.parametrize("method", METHODS)
def test_a_saved_model_scores_a_new_recording(models, method, tmp_path):
    new, segments, labels = simulated(9)
    np.savez(tmp_path / "model.npz", **models[method].arrays())
    with np.load(tmp_path / "model.npz", allow_pickle=False) as saved:
        model = Perceiver.of(saved)
    scores = model.scores(new, segments)
    assert scores == pytest.approx(models[method].scores(new, segments[::-1])[::-1])
    assert [model.classes[best] for best in scores.argmax(1)] == labels
    assert 0 <= scores.min() <= scores.max() <= 1
    assert model.scores(new, segments[:0]).shape == (0, 4)


@pytest.mark.parametrize("method", METHODS)
def test_damaged_arrays_are_refused(models, method):
    arrays = models[method].arrays()
    for name, array in arrays.items():
        with pytest.raises(ValueError, match="no motion model"):
            Perceiver.of({key: array for key, array in arrays.items() if key != name})
        if array.ndim and name != "needs":
            with pytest.raises(ValueError, match="no motion model"):
                Perceiver.of(arrays | {name: np.concatenate([array, array])})


def test_unit_place_and_handedness_do_not_matter(models):
    new, segments, _ = simulated(9)
    joints, objects = (
        {name: at * [-80, 80] + 300 for name, at in parts.items()} for parts in (new.joints, new.objects)
    )
    joints["left hand"], joints["right hand"] = joints["right hand"], joints["left hand"]
    scores = models["best"].scores(new, segments)
    assert models["best"].scores(track(joints, objects), segments) == pytest.approx(scores, abs=1e-3)
    assert scores.sum(1) == pytest.approx(1)


def test_a_stream_is_cut_at_its_steps(models):
    new, segments, _ = simulated(9)
    assert models["best"].segments(new) == pytest.approx(segments, abs=4)


def test_objects_used():
    new, segments, _ = simulated(9)
    assert objects_used(new, segments[:4]) == [["cup"], ["cup"], ["cup"], []]
    assert objects_used(replace(new, objects={}), segments[:1]) == [[]]


def test_a_track_must_have_what_was_learned_from(models):
    new, segments, labels = simulated(9)
    solid = track(dict.fromkeys(JOINTS, np.zeros((400, 3))))
    for other, lacks in [
        (solid, "2-D positions"),
        (replace(new, objects={}), "objects"),
        (replace(new, joints={}), "head"),
    ]:
        with pytest.raises(InputError, match=lacks):
            models["best"].scores(other, segments)
    with pytest.raises(InputError, match="2-D and others 3-D"):
        Perceiver.fit([(new, segments, labels), (solid, segments, labels)])
    with pytest.raises(InputError, match="left knee"):
        Perceiver.fit([(solid, segments, labels)]).segments(track({"head": np.zeros((9, 3))}))
    with pytest.raises(InputError, match="0 labelled steps"):
        Perceiver.fit([])


def test_real_labels(data):
    steps = pl.concat(read_motion(path).steps for path in data.glob("cad120/annotations/*/*/labeling.txt"))
    assert dict(steps["actor"].value_counts().rows()) == {
        "subject1": 295,
        "subject3": 321,
        "subject4": 276,
        "subject5": 299,
    }
    fold = read_motion(data / "cad120/diaz2014/TestFold3.csv")
    assert (fold.steps.height, fold.activities.height) == (253, 31)
    assert fold.steps.join(steps, on=["recording", "first", "last", "step"]).height == 143
    tracks = tracks_of(fold.tracks)
    piles = fold.activities.filter(pl.col("activity").str.ends_with("stacking"))["recording", "activity"].rows()
    assert [spread(tracks[video])[-1] < 0.5 for video, _ in piles] == [label == "stacking" for _, label in piles]


def test_real_actions_of_unseen_people(data):
    folder = data / "utkinect/joints"
    steps = read_motion(folder / "actionLabel.txt").steps.sort("recording", "first")
    tracks = tracks_of(pl.concat(read_motion(path).tracks for path in folder.glob("joints_*")))
    examples = [(tracks[recording["recording"][0]], recording["first", "last"].to_numpy(), recording["step"].to_list()) for recording in steps.partition_by("recording")]  # fmt: skip
    model = Perceiver.fit(examples[:14])
    right = [
        np.array(model.classes)[model.scores(track, cuts).argmax(1)] == labels for track, cuts, labels in examples[14:]
    ]
    assert steps.height == 199
    assert np.concatenate(right).mean() > 0.9
