"""The starter rules, untrained, on every minute of the Ordóñez homes."""

from public_homes import activities_at, labelled_minutes, score, workspace_of


def main():
    for name in ("Ordóñez A", "Ordóñez B"):
        with workspace_of(name) as workspace:
            (home,) = workspace.homes()
            moments, truth = labelled_minutes(home)
            accuracy, macro_f1 = score(truth, activities_at(moments, workspace.recognise().instances))
        print(f"{name}: accuracy {accuracy:.1f}, macro-F1 {macro_f1:.1f}")


if __name__ == "__main__":
    main()
