"""Corrections: labels that are made in the workbench, or with `Workspace.label`."""

import random

import pytest
from helpers.corrections import at, truth
from helpers.homes import NIGHT

import kb

LABELS = "start,end,activity\n2024-03-02 00:00,2024-03-02 07:00,Sleeping\n2024-03-02 03:01,2024-03-02 03:03,Toileting\n"


def test_corrections_equal_painting_over_and_can_be_undone(workspace, write):
    workspace.ingest(write(NIGHT), write(LABELS, "labels.csv"))
    chance = random.Random(1)
    minutes = range(170, 200)
    made = {}
    times = [(181, 183, "Toileting"), (175, 190, "Idle"), (181, 183, "Toileting"), (175, 190, "Idle")]
    times += [(*sorted(chance.sample(minutes, 2)), chance.choice(["Idle", "Sleeping", "Knitting"])) for _ in range(4)]

    def check():
        painted = {minute: "Toileting" if 181 <= minute < 183 else "Sleeping" for minute in minutes}
        for start, end, activity in made.values():
            painted |= dict.fromkeys(range(start, end), activity)
        assert truth(workspace, minutes) == list(painted.values())

    for start, end, activity in times:
        made[workspace.label(at(start), at(end), activity).id] = start, end, activity
        check()
    for correction_id in chance.sample(list(made), len(made)):
        workspace.unlabel(correction_id)
        del made[correction_id]
        check()


def test_a_correction_covers_only_itself_and_is_forgotten(workspace, write):
    workspace.ingest(write(NIGHT))
    workspace.label(at(0), at(120), "Sleeping")
    workspace.label(at(450), at(460), "idle")
    assert truth(workspace, [10, 60, 130, 455, 465]) == ["Sleeping", "Sleeping", None, "Idle", None]
    workspace.forget(start=at(50), end=at(70))
    assert truth(workspace, [10, 60, 80]) == ["Sleeping", None, "Sleeping"]
    workspace.forget(file="corrections")
    assert not workspace.homes()[0].labels.height
    assert not list(workspace.root.glob("data/**/*.labels.parquet"))


def test_learning_from_corrections_alone(workspace, write):
    workspace.ingest(write(NIGHT))
    for start, end, activity in [(0, 180, "Knitting"), (420, 450, "Idle"), (450, 460, "Showering")]:
        workspace.label(at(start), at(end), activity)
    workspace.learn()
    assert workspace.explain(at(90))[0].activity == "Knitting"


def test_a_correction_is_of_one_resident(workspace, write):
    both = "start,end,activity,actor\n" + "".join(f"{at(0)},{at(400)},Sleeping,{name}\n" for name in ("R1", "R2"))
    workspace.ingest(write(NIGHT), write(both, "labels.csv"))
    with pytest.raises(kb.InputError, match="R1, R2"):
        workspace.label(at(60), at(90), "Idle")
    workspace.label(at(60), at(90), "Idle", actor="R2")
    assert truth(workspace, [70], "R1") + truth(workspace, [70], "R2") == ["Sleeping", "Idle"]
