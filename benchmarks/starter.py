"""The starter rules, untrained, on every minute of the Ordóñez homes."""

import tempfile

from accuracy import HOMES, at, labelled, score
from harness import data

import kb

for name in ("Ordóñez A", "Ordóñez B"):
    with tempfile.TemporaryDirectory() as folder:
        workspace = kb.Workspace.create(folder, zone="UTC")
        workspace.ingest(*(data() / file for file in HOMES[name]))
        _, labels, moments = labelled(workspace)
        recognised = workspace.recognise().instances["start", "end", "activity"].rows()
        accuracy, f1 = score(at(moments, labels, "Idle"), at(moments, recognised, "Idle"))
        print(f"{name}: accuracy {accuracy:.1f}, macro-F1 {f1:.1f}")
