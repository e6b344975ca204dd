"""Rules learned in other homes, on a home that they have not seen, against the starter and the commonest activity."""

import tempfile

from accuracy import HOMES
from harness import data

import kb

GROUPS = [["Ordóñez A", "Ordóñez B"], ["hh101", "hh112"]]  # Homes whose activities are labelled alike.

print("| accuracy / macro-F1 | commonest activity | starter | rules from the other home |")
for group in GROUPS:
    with tempfile.TemporaryDirectory() as folder:
        workspace = kb.Workspace.create(folder, zone="UTC")
        for name in group:
            workspace.ingest(*(data() / file for file in HOMES[name]), home=name.replace(" ", "_"))
        shared, starter = workspace.evaluate(split="home"), workspace.evaluate(split="home", model="home")
        cells = (
            f"{100 * each['accuracy']:.1f} / {100 * each['macro_f1']:.1f}"
            for each in (shared.majority, vars(starter), vars(shared))
        )
        print("|", " | ".join([" and ".join(group), *cells]), "|", flush=True)
