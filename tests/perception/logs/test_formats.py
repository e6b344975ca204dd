"""A format is chosen on evidence, and each container gives what plain CSV gives. All samples are simulated."""

import gzip
import io
import json
import random
import zipfile
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, date, datetime, time

import polars as pl
import pytest
import xlsxwriter

from perception.errors import InputError
from perception.logs import archive, parquet
from perception.logs.formats import read_log, read_logs
from perception.logs.log import Options, UnknownFormat

MADRID = Options("Europe/Madrid", states={"on", "off", "open", "closed"})
DAY = "2024-07-02"
ROWS = [
    {"time": f"{DAY} 10:00:00.25", "sensor": "Küche", "value": "on"},
    {"time": f"{DAY} 10:05:00", "sensor": "heat", "value": 21.5},
]
CSV = "time,sensor,value\n" + "".join(",".join(map(str, row.values())) + "\n" for row in ROWS)
LABELS = f"start,end,activity\n{DAY} 10:00,{DAY} 11:00,Tea\n"
EXPECTED = [
    (datetime(2024, 7, 2, 8, 0, 0, 250_000, UTC), "Küche", "on", None),
    (datetime(2024, 7, 2, 8, 5, tzinfo=UTC), "heat", None, 21.5),
]


@pytest.fixture
def logs(tmp_path):
    def logs(content, name="log", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_logs(tmp_path / name, replace(MADRID, **options)))

    return logs


def readings(log):
    return log.readings["time", "source", "word", "number"].rows()


def spans(log):
    return [f"{name} {start:%H:%M}-{end:%H:%M}" for start, end, name in log.labels["time", "end", "activity"].rows()]


def zipped(members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as file:
        for name, member in members.items():
            file.writestr(name, member)
    return content.getvalue()


def workbook(sheets, corner=(0, 0)):
    with xlsxwriter.Workbook(content := io.BytesIO(), {"default_date_format": "dd/mm/yy hh:mm"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
            if any(corner):
                sheet.write(*corner, "x")
    return content.getvalue()


def as_parquet(frame):
    frame.write_parquet(content := io.BytesIO())
    return content.getvalue()


TYPED = pl.DataFrame(ROWS, strict=False, schema_overrides={"value": pl.String}).with_columns(
    pl.col("time").str.to_datetime("%F %T%.f")
)
SHEET = [
    TYPED.columns,
    *([moment, row["sensor"], row["value"]] for moment, row in zip(TYPED["time"], ROWS, strict=True)),
]
CONTAINERS = {
    "xlsx": workbook({"log": SHEET, "empty": []}),
    "xlsx with the date apart": workbook({"log": [["My flat"], [], ["date", *SHEET[0]], *([date(2024, 7, 2), row[0].time(), *row[1:]] for row in SHEET[1:])]}),
    "parquet": as_parquet(TYPED),
    "parquet with a zone": as_parquet(TYPED.with_columns(pl.col("time").dt.replace_time_zone("Europe/Madrid").dt.convert_time_zone("Asia/Tokyo"))),
    "parquet with a struct and a list": as_parquet(TYPED.select("time", payload=pl.struct("sensor", "value"), tags=[1, 2])),
    "json": json.dumps(ROWS, indent=1).encode(),
    "json in an envelope": json.dumps({"timestamp": "2025-01-01", "count": 2, "data": ROWS}).encode(),
    "nested json": json.dumps([{"time": row["time"], "sensor": {"id": row["sensor"]}, "payload": {"state": row["value"]}} for row in ROWS]).encode(),
    "json lines": "\n\n".join(map(json.dumps, ROWS)).encode(),
    "zip": zipped({"logs/a.csv": CSV, "__MACOSX/logs/._a.csv": "\0"}),
    "gzip in zip": zipped({"a.csv.gz": gzip.compress(CSV.encode())}),
    "xlsx in zip": zipped({"a.xlsx": workbook({"log": SHEET})}),
}  # fmt: skip


@pytest.mark.parametrize("kind", CONTAINERS)
def test_containers_give_the_same_readings(logs, kind):
    (log,) = logs(CONTAINERS[kind])
    assert (readings(log), log.refused.height) == (EXPECTED, 0)


@pytest.mark.parametrize("kind", CONTAINERS)
def test_a_damaged_container_gives_no_traceback(logs, kind):
    chance, whole, read = random.Random(kind), CONTAINERS[kind], 0
    for at in chance.sample(range(len(whole)), 8):
        for damaged in (whole[:at], whole[:at] + chance.choice([b"0", b'"', b"{", b"]"]) + whole[at + 1 :]):
            with suppress(InputError):
                read += bool(logs(damaged))
    assert read < 16


def test_every_sheet_is_read_or_named(logs):
    diary = [["date", "start", "end", "activity"], [date(2024, 7, 2), time(10), time(11), "Tea"]]
    first, second = logs(workbook({"log": [[], *SHEET, ["soon", "a", "on"]], "notes": [["hello"]], "diary": diary}))
    assert (first.part, first.refused["line", "text"].rows()) == ("log", [(5, "soon\ta\ton")])
    assert (second.part, spans(second)) == ("diary", ["Tea 08:00-09:00"])
    assert "/notes: no table" in second.notes[0]


def test_every_member_is_read_or_named(logs):
    first, second = logs(zipped({"a.csv": CSV, "b/labels.csv": LABELS, "README.md": CSV}))
    assert (first.part, second.part, spans(second)) == ("a.csv", "b/labels.csv", ["Tea 08:00-09:00"])
    assert "README.md" in second.notes[0]
    with pytest.raises(InputError, match=r"b\.csv:2: no date and time"):
        logs(zipped({"a.csv": CSV, "b.csv": "time,sensor\nsoon,a"}))


def test_a_zip_with_several_parts_is_ingested_whole_and_only_once(workspace, tmp_path):
    (path := tmp_path / "export.zip").write_bytes(zipped({"a.csv": CSV, "b.csv": CSV.replace("10:0", "11:0"), "c.csv": LABELS}))  # fmt: skip
    for replacing in (False, False, True):
        workspace.ingest(path, replace=replacing)
        (home,) = workspace.homes()
        assert (home.readings.height, home.labels.height) == (4, 1)


def test_containers_past_a_limit_are_refused(logs, monkeypatch):
    with pytest.raises(InputError, match="span over 50,000,000 cells"):
        logs(workbook({"log": SHEET}, corner=(1_000_000, 16_000)))
    with pytest.raises(InputError, match="inside another"):
        logs(zipped({"a.zip": CONTAINERS["zip"]}))
    with pytest.raises(InputError, match="nested too deep"):
        logs('[{"time": ' + "[" * 5000 + "]" * 5000 + "}]")
    monkeypatch.setattr(parquet, "MAX_CELLS", 5)
    with pytest.raises(InputError, match="over 5 cells"):
        logs(CONTAINERS["parquet"])
    monkeypatch.setattr(archive, "MAX_BYTES", 2**20)
    with pytest.raises(InputError, match="limit of 1 MiB"):
        logs(zipped({"a.csv.gz": gzip.compress(b"0" * 2**21)}))


def test_what_an_envelope_says_holds_for_each_row(logs):
    (log,) = logs(json.dumps({"home_id": "H7", "meta": {"timezone": "UTC"}, "rows": ROWS}, indent=2))
    assert (log.home, log.readings["time"][1].hour) == ("H7", 10)


def test_a_cut_line_of_json_is_kept_aside(logs):
    (log,) = logs("\n".join(map(json.dumps, ROWS)) + '\n{"time": "20')
    assert (readings(log), log.refused["line", "text"].rows()) == (EXPECTED, [(3, '{"time": "20')])


def test_damaged_json_names_its_line_and_other_json_is_no_log(logs):
    with pytest.raises(InputError, match=":3: JSON: "):
        logs('[\n{"time": 1},\n{"time" 2}]')
    for text in ('{"name": "settings"}', '{\n"sizes": [1, 2]\n}', "[[1, 2]]", "[]", "{}", "[{}]", "[[]]"):
        with pytest.raises(UnknownFormat):
            logs(text)


@pytest.mark.parametrize("text", ['{"time": ["1"], "sensor": ["a"]}', '{"time": {"0": 1}, "sensor": {"0": "a"}}'])
def test_json_by_columns_says_which_shape_is_read(logs, text):
    with pytest.raises(UnknownFormat, match="a list of objects"):
        logs(text)


def test_home_assistants_rest_history(logs):
    def state(value, minute, **more):
        return {"state": value, "last_changed": f"{DAY}T08:0{minute}:00+00:00", **more}

    door = {"device_class": "door", "friendly_name": "Fridge", "source": ["x"]}
    history = [
        [state("off", 0, entity_id="binary_sensor.a", attributes=door), state("on", 1), state("on", 1)],
        [],
        [state("playing", 2, entity_id="media_player.tv", attributes={"source": "HDMI", "end": {"a": 1}})],
    ]
    (log,) = logs(json.dumps(history))
    assert log.readings["word"].to_list() == ["off", "on", "playing"]
    assert log.sensors["source", "title", "type"].rows() == [
        ("binary_sensor.a", "Fridge", "door"),
        ("media_player.tv", None, None),
    ]


def test_activity_assistants_numbers_get_their_names(logs, write):
    export = {
        "devices.csv": "time,device,value\n02.07.2024 10:00:00.000000,0,True\n02.07.2024 10:01:00.000000,0,False\n02.07.2024 10:02:00.000000,9,True",
        "device_map.csv": "id,device\n0,binary_sensor.bed",
        "activities_subject_a.csv": "start_time,end_time,activity\n02.07.2024 10:00:00.000000,02.07.2024 11:00:00.000000,3",
        "activity_map.csv": "id,activity\n3,Nap",
    }  # fmt: skip
    paths = {name: write(text, name) for name, text in export.items()}
    unpacked = [read_log(paths[name], MADRID) for name in ("activities_subject_a.csv", "devices.csv")]
    for labels, devices in (unpacked, logs(zipped(export))):
        assert spans(labels) == ["Nap 08:00-09:00"]
        assert devices.readings["source"].to_list() == ["binary_sensor.bed"] * 2
        assert devices.refused["line"].to_list() == [4]


@pytest.mark.parametrize(
    "line",
    [
        ".123 [INFO ] [events] - Item 'Door' changed from CLOSED to OPEN",
        ",123 INFO 4242 Starting",
        " WARNING (MainThread) [sensor] Update is taking over 10 seconds",
        " INFO door open",
        " status installed libc6:amd64 2.36",
        " processed batch 12",
        " sshd: open session",
        " worker 12 started",
        ",main,Started the server,ok",
        ",bed,on,0.9",
        " web01 GET /index.html 200",
        " ERR1 disk full on /dev",
    ],
)
def test_other_lines_that_start_with_a_time_are_no_casas_log(logs, line):
    with pytest.raises(UnknownFormat):
        logs(f"{DAY} 10:00:00{line}\n{DAY} 10:00:01{line}\n", "app.log")


def test_a_quoted_header_is_a_header(logs):
    with pytest.raises(UnknownFormat, match="--columns"):
        logs(f'"When","Which","How"\n"{DAY} 10:00:00","door","OPEN"\n"{DAY} 10:00:09","door","CLOSED"')


@pytest.mark.parametrize("clock", ["10:5:3", "10-05-03"])
def test_casas_clocks(logs, clock):
    (log,) = logs(f"{DAY} {clock} M1 ON")
    assert readings(log) == [(datetime(2024, 7, 2, 8, 5, 3, tzinfo=UTC), "M1", "on", None)]


def test_casas_marks_and_bare_labels_in_one_file(logs):
    labels = ['Sleep="begin"', "Sleep", "Toilet", "Toilet", 'Sleep="end"', "Toilet", "Toilet", "", "Toilet"]
    (log,) = logs("".join(f"{DAY},10:0{n}:00,Hall,ON,{label}\n" for n, label in enumerate(labels)))
    assert spans(log) == ["Sleep 08:00-08:04", "Toilet 08:02-08:03", "Toilet 08:05-08:06", "Toilet 08:08-08:08"]
    assert log.refused.is_empty()


@pytest.mark.parametrize("header", ["", "time\tvalue\n"])
def test_a_file_of_times_and_values_names_its_sensor(logs, header):
    text = f"{header}1719907500\t47\n1719907560\t46"
    (log,) = logs(text, "Hall_Humidity_2024-07.csv")
    assert log.readings["source", "number"].rows() == [("Hall_Humidity", 47), ("Hall_Humidity", 46)]
    with pytest.raises(UnknownFormat):
        logs(text, "export (1).csv")


def xes(*traces):
    def attributes(pairs):
        return "".join(f'<string key="{key}" value="{value}"/>' for key, value in pairs.items())

    def trace(own, *events):
        return f"<trace>{attributes(own)}" + "".join(f"\n<event>{attributes(event)}</event>" for event in events) + "</trace>"  # fmt: skip

    return "<log>" + "".join(trace(*parts) for parts in traces) + "</log>"


def event(minute, transition="complete", **more):
    return {"concept:name": "Tea", "time:timestamp": f"{DAY}T08:0{minute}:00Z", "lifecycle:transition": transition, **more}  # fmt: skip


@pytest.mark.parametrize(
    ("transitions", "labels"),
    [
        ("start ate_abort start complete", "00-01 02-03"),
        ("start pi_abort start complete", "00-01 02-03"),
        ("start suspend resume complete", "00-01 02-03"),
        ("start suspend complete start complete", "00-01 03-04"),
        ("schedule assign reassign start complete schedule withdraw", "03-04"),
    ],
)
def test_the_life_cycle_of_xes(logs, transitions, labels):
    (log,) = logs(xes([{}, *(event(n, step) for n, step in enumerate(transitions.split()))]))
    assert [f"{start:%M}-{end:%M}" for start, end in log.labels["time", "end"].rows()] == labels.split()
    assert log.refused.is_empty()


def test_xes_events_with_a_start(logs):
    start = {"start_timestamp": f"{DAY}T08:01:00Z"}
    (log,) = logs(xes([{}, event(5, **start), event(3, value="on", **start)]))
    assert spans(log) == ["Tea 08:01-08:05"]
    assert [moment.minute for moment in log.readings["time", "end"].row(0)] == [1, 3]


def test_xes_traces_of_several_patients_are_several_homes(logs):
    text = xes(*([{"patient_id": name}, event(0, "start"), event(1)] for name in "AB"))
    assert [(log.home, log.labels.height) for log in logs(text)] == [("A", 1), ("B", 1)]


def test_xes_traces_side_by_side_are_not_merged(logs):
    def traces(key):
        return xes(*([{key: f"case {n}"}, event(n, "start"), event(n + 5)] for n in (1, 2)))

    with pytest.raises(InputError, match="side by side"):
        logs(traces("concept:name"))
    assert logs(traces("org:resource"))[0].labels["actor"].to_list() == ["case 1", "case 2"]


def test_labels_with_a_status_are_no_sensors_series(logs):
    (log,) = logs(f"start,end,activity,type,status\n{DAY} 10:00,{DAY} 11:00,Tea,meal,1", "diary.csv")
    assert (log.readings.height, spans(log), log.left_out) == (0, ["Tea 08:00-09:00"], ["type", "status"])


def test_xes_that_kb_derived_is_no_log(logs):
    for text in (xes([{"start": DAY, "end": DAY}, event(0, value="on")]), xes([{}, event(0, "start", degree=1)])):
        with pytest.raises(UnknownFormat, match="that kb"):
            logs(text)


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        ("cp1251", "Дверь холодильника"), ("cp1251", "Кухня"), ("cp1252", "baño"), ("cp1252", "kjøkken"),
        ("utf-8", "厨房"), ("utf-8-sig", "é"), ("utf-16", "Кухня"), ("utf-16-le", "Küche"),
    ],
)  # fmt: skip
def test_encodings(logs, encoding, name):
    (log,) = logs(CSV.replace("Küche", name).encode(encoding))
    assert log.readings["source"][0] == name


@pytest.mark.parametrize("name", ["baño", "Frühstück", "Küche", "kjøkken", "entrée", "fogão"])
@pytest.mark.parametrize("others", [0, 3, 300])
def test_one_western_name_is_not_taken_for_cyrillic(logs, name, others):
    (log,) = logs(one_name_among(name, others).encode("cp1252"))
    assert log.readings["source"][0] == name


@pytest.mark.parametrize(("encoding", "name"), [("cp1252", "Café crème"), ("cp1251", "душ"), ("cp1251", "Сон")])
@pytest.mark.parametrize("others", [0, 3, 300])
def test_a_guess_from_one_short_name_is_told_and_can_be_overruled(logs, encoding, name, others):
    content = one_name_among(name, others).encode(encoding)
    (guessed,) = logs(content)
    assert "it is read as Windows-125" in guessed.notes[0]
    assert "--encoding" in guessed.notes[0]
    (told,) = logs(content, encoding=encoding)
    assert told.readings["source"][0] == name


def one_name_among(name, others):
    return "time,sensor\n" + (f"{DAY} 10:00,{name}\n" + f"{DAY} 10:00,bed\n" * others) * 50


def test_an_encoding_can_be_given(logs):
    (log,) = logs(CSV.replace("Küche", "kuchyně").encode("cp1250"), encoding="windows-1250")
    assert (log.readings["source"][0], log.notes) == ("kuchyně", [])
    with pytest.raises(InputError, match="is no encoding"):
        logs(CSV, encoding="klingon")


@pytest.mark.parametrize("last", ["Kü", "door,geö"])
def test_a_utf_8_log_cut_inside_its_last_letter(logs, last):
    (log,) = logs(f"{CSV}{DAY} 10:06:00,{last}".encode()[:-1])
    assert (readings(log), log.refused["line"].to_list(), log.notes) == (EXPECTED, [4], [])


@pytest.mark.parametrize(
    ("file", "rows", "sensor"),
    [
        ("domassist/dataset.csv", 95_157, "EMeter_Coffeemaker"),
        ("open_smart_home/Kitchen_Humidity.csv", 10_104, "Kitchen_Humidity"),
    ],
)
def test_real_logs_without_a_header(data, file, rows, sensor):
    log = read_log(data / file, MADRID)
    assert (log.readings.height, log.readings["source"][0], log.labels.height) == (rows, sensor, 0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n<log>\n<trace></log>", ":3: XML: mismatched tag"),
        ("<log>" + "<list>" * 200, "nested over 200 deep"),
        (f'<!DOCTYPE log [<!ENTITY a "{"x" * 500}">]><log>{"&a;" * 100}</log>', "expand it over 10 times"),
        ("<log></log>", "has no event"),
    ],
)
def test_xes_that_cannot_be_read(logs, text, message):
    with pytest.raises(InputError, match=message):
        logs(text)
