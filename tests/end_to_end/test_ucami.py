"""The UCAmI Cup's files, from ingest through imputation to a timeline."""

import kb

FILES = {
    "activity": "DATE BEGIN;DATE END;ACTIVITY;HABITANT\n2017/11/10 12:00:00.0;2017/11/10 12:01:00.0;Act01;A \n",
    "sensors": "DATE;OBJECT;STATE;HABITANT\n2017/11/10 12:00:10.0;C01;Open;A\n2017/11/10 12:00:50.0;M01;Close;A\n",
    "proximity": "TIMESTAMP;ID;OBJECT;RSSI\n2017/11/10 12:00:11.873;47;BED;-85\n;;;\n",
    "floor": "TIMESTAMP;DEVICE;CAPACITANCE\n2017/11/10 12:00:12 ;01,0A;-2.00,9.00,-1.00,10.00,0.00,1.00,0.00,-2.00 \n",
    "acceleration": "TIMESTAMP;X;Y;Z\n2017/11/10 12:00:13.1;1;0;9\n2017/11/10 12:00:13.6;3;0;9\n;1;1;1\n",
    "slots": "a.csv;;\nTimestamp;Act01;Act02\n2017/11/10 12:00:00;TRUE;FALSE\n",
}


def test_a_simulated_ucami_session_is_read_and_classified(tmp_path):
    for kind, text in FILES.items():
        (tmp_path / "session").mkdir(exist_ok=True)
        (tmp_path / "session" / f"{kind}.csv").write_text(text)
    workspace = kb.Workspace.create(tmp_path / "lab", starter="ucami", zone="UTC")
    assert "answers by slot" in workspace.ingest(tmp_path / "session").skipped[0]
    (home,) = workspace.homes()
    assert {source: word or number for source, word, number in home.readings["source", "word", "number"].rows()} == {
        "C01": "open", "M01": "close", "BED beacon": -85, "floor 01,0A": 10,
        "acceleration x": 2, "acceleration y": 0, "acceleration z": 9, "acceleration shake": 1,
    }  # fmt: skip
    assert home.refused["line"].to_list() == [4]
    assert workspace.recognise().instances["activity"].to_list() == ["Act01"]
    assert len(workspace.compile()[0]["activities"]) == 25


def test_the_cups_unlabelled_days_are_recognised(tmp_path, data):
    workspace = kb.Workspace.create(tmp_path, starter="ucami", zone="Europe/Madrid")
    files = [file for file in (data / "ucami/Data").rglob("*.csv") if "acceleration" not in file.name]
    assert sum(file.labels for file in workspace.ingest(*files).files) == 169
    assert workspace.impute()[0].imputed["strongest"] > 1000
    workspace.learn(method="ann")
    morning = (
        workspace.recognise(method="ann", start="2017-11-09", end="2017-11-09T13:00").instances["activity"].to_list()
    )
    assert [name for name in dict.fromkeys(morning) if name in ("Act24", "Act02", "Act05", "Act22")] == [
        "Act24",
        "Act02",
        "Act05",
        "Act22",
    ]
