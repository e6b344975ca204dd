"""hh101's 15 days repeated to a year: learned rules against the forest's features and prediction."""

import forest
import numpy as np
from harness import KB, best, command, compare
from public_homes import DAY_MINUTES, labelled_minutes, repeat_to_a_year, workspace_of

from kb.recognition.run import Recognition

TRAINING_MINUTES = 10 * DAY_MINUTES


def main(workspace):
    (home,) = workspace.homes()
    moments, activities = labelled_minutes(home)
    trees = forest.fit(forest.features(home.stream, moments[:TRAINING_MINUTES]), activities[:TRAINING_MINUTES])
    workspace.learn(end="2012-08-20")
    repeat_to_a_year(workspace)

    (loaded,) = workspace.recognise().recognitions
    assert loaded.instances.height
    stream = loaded.home.stream
    minutes = moments[0] + 60 * np.arange(360 * DAY_MINUTES)
    print(f"{len(stream.time):,} events, {len(minutes):,} minutes")
    theirs = best(lambda: trees.predict(forest.features(stream, minutes)), 2)

    def from_memory():
        # Or the home's health would be judged, and the sensors' states folded, only once.
        del loaded.home.__dict__["health"], loaded.home.__dict__["recordings"]
        return Recognition(loaded.home, loaded.model).instances

    compare("Events in memory to instances", best(from_memory, 5), "the forest", theirs)
    compare("Workspace.recognise, from disk", best(lambda: workspace.recognise().instances, 5), "the forest", theirs)
    seconds, megabytes = command([*KB, "recognise", "-o", "timeline.csv"], workspace.root)
    compare(f"kb recognise ({megabytes:.0f} MB)", seconds, "the forest in process", theirs)


if __name__ == "__main__":
    with workspace_of("hh101") as hh101:
        main(hh101)
