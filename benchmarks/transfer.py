"""Rules learned in other homes, on a home that they have not seen, against the starter and the commonest activity."""

import tempfile

from public_homes import files_of

import kb

GROUPS = [["Ordóñez A", "Ordóñez B"], ["hh101", "hh112"]]  # Homes whose activities are labelled alike.


def cell(accuracy, macro_f1):
    return f"{100 * accuracy:.1f} / {100 * macro_f1:.1f}"


def main():
    print("| accuracy / macro-F1 | commonest activity | starter | rules from the other home |")
    for group in GROUPS:
        with tempfile.TemporaryDirectory() as folder:
            workspace = kb.Workspace.create(folder, zone="UTC")
            for name in group:
                workspace.ingest(*files_of(name), home=name.replace(" ", "_"))
            shared = workspace.evaluate(split="home")
            starter = workspace.evaluate(split="home", model="home")
        cells = [
            " and ".join(group),
            cell(shared.majority["accuracy"], shared.majority["macro_f1"]),
            cell(starter.accuracy, starter.macro_f1),
            cell(shared.accuracy, shared.macro_f1),
        ]
        print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
