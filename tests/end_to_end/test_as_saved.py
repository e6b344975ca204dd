"""Each reader on files as people save them: the clean file's result, or a message. All samples are simulated."""

import json
import random
import re
from types import SimpleNamespace
from unicodedata import normalize

import polars as pl
import pytest
from rdflib import Graph, URIRef

import kb
from kb.description.examples import read_examples
from kb.models.model import ModelSettings
from kb.support.settings import Settings
from kb.support.times import checked_zone, micros
from kb.support.toml_files import read_toml
from perception.errors import InputError
from perception.logs.formats import read_log
from perception.logs.log import Options
from perception.motion.formats import read_motion

MADRID = Options("Europe/Madrid", states={"on", "off"})
A, B, C = "2024-03-25 14:05:00", "2024-03-25 14:06:10", "2024-03-26 09:07:20"
SKELETON = "".join("0.5," * 10 * (joint < 11) + f"{joint}.5,{2 * joint},1150.25,1," for joint in range(15))
COLUMNS = [
    "MILLISEC", *["Accelerometer CUP accX; x, unit = milli g"] * 3, "REED SWITCH S1; x, unit = logical (0/1)",
    "LOCATION TAG1 X; x, unit = millimetres", *["Unit BACK gyroX; x, unit = unknown"] * 243, "HL_Activity",
]  # fmt: skip


def xes(*events):
    keys = "concept:name", "time:timestamp", "lifecycle:transition"
    return "<log><trace>\n{}</trace></log>\n".format(
        "".join(
            "<event>" + "".join(map('<string key="{}" value="{}"/>'.format, keys, event)) + "</event>\n"
            for event in events
        )
    )


# With a comma between cells, whatever the format's own separator.
ROWS = {
    "readings.csv": ["time,sensor,value,certainty", f"{A},Küche door,on,0.9", f"{B},heat,21.5,1"],
    "intervals.csv": ["start,end,sensor", f"{A},{B},Küche door", f"{B},{C},bed"],
    "labels.csv": ["start,end,activity", f"{A},{B},Café time", f"{B},{C},Sleeping"],
    "wide.csv": ["time,Küche door,heat", f"{A},on,20.5", f"{B},off,21.5"],
    "sensors.csv": ["sensor,type,object,room", "M1,motion,bed,Küche", "D1,contact,door,living room"],
    "history.csv": ["entity_id,state,last_changed", f"sensor.door,on,{A}Z", f"sensor.heat,21.5,{B}Z"],
    "marks.txt": [f"{A}.25,M003,ON,Café time begin", f"{B},T001,21.5", f"{C},Front door,OFF,Café time end"],
    "rooms.txt": [f"{A},Küche,M003,ON,Cook", f"{B},Küche,T001,21.5,Cook", f"{C},Living room,M004,OFF,Watch TV"],
    "pairs.txt": [f"{A},M02,ON,2,2", f"{B},M01,ON,2,2,1,1", f"{C},M01,OFF,1,1"],
    "DAY_2.txt": [f"{n % 2}," + "0," * 19 + f"{1 + n // 2},1" for n in range(4)],
    "activity.csv": ["DATE BEGIN,DATE END,ACTIVITY,HABITANT", f"{A},{B},Act01,Zoë"],
    "binary.csv": ["TIMESTAMP,OBJECT,STATE,HABITANT", f"{A}.0,M01,Open,Zoë", f"{B}.0,SM1,No movement,Zoë"],
    "proximity.csv": ["TIMESTAMP,ID,OBJECT,RSSI", f"{A}.56,b1,FOOD CUPBOARD,-71", f"{B}.56,b2,FRIDGE,-86"],
    "acceleration.csv": ["TIMESTAMP,X,Y,Z", f"{A}.02,0.25,-9.81,0.5", f"{A}.04,1.25,-9.81,0.5"],
    "S1-ADL2.dat": [f"{500 * n},{30 * n},0,1000,{n // 2},700," + "7," * 243 + "102" for n in range(3)],
    "S1-ADL3.csv": ["level,time_s,name,certainty", "event,80.5,OpenDoor,0.89", "event,87.25,CloseDoor,1"],
    "tracks.csv": ["recording,frame,part,x,y", "Café one,1,left hand,0.5,2.25", "Café one,1,box 1,1234.5,-4"],
    "steps.csv": ["recording,first,last,step,objects,certainty", "Café one,1,5,pouring,milk+bowl,0.5"],
    "activities.csv": ["recording,activity,actor", "Café one,having meal,Zoë"],
    "activityLabel.txt": ["0510175411,placing,subject1,1:box,2:bowl,", "0510175431,eating,subject3,1:cup,"],
    "labeling.txt": ["0510175411,1,24,null,stationary,stationary", "0510175411,25,92,reaching,stationary,reachable"],
    "0510175411.txt": [f"1,{SKELETON}", f"2,{SKELETON}", "END"],
    "0510175411_obj2.txt": [f"{n},2,33{n},200,350,220,1.5,0,0,0,1,0," for n in (1, 2)],
    "TestFold3.csv": [f"3,2,204140840,meal,751,null,moving,0.85,1,45,{n},2,box,384.6,337.7,-5.8 24.5 6.5" for n in (1, 2)],
    "joints_s01_e02.txt": [",".join([str(n), *(f"{i}.5" for i in range(60))]) for n in (4, 6)],
    "actionLabel.txt": ["s01_e02", "walk:,4,8", "sitDown:,10,18"],
}  # fmt: skip
FILES = {name: "".join(f"{row}\n" for row in rows) for name, rows in ROWS.items()} | {
    "ordonez.txt": f"Start time \tEnd time \tLocation\tType\tPlace\n---\t---\t---\t---\t---\n{A}\t{B}\t\tBed\tPIR\tKüche\n",
    "kasteren.txt": f" [ 1]  'Küche door'\n\nStart time \tEnd time \tID\tVal\n---\t---\t--\t---\n{A}\t{B}\t1\t1\n",
    "floor.csv": f"TIMESTAMP;DEVICE;CAPACITANCE\n{A};01,10;0.00,-1.00,1.00,-4.00,1.00,0.00,5.00,-2.00\n",
    "labels.xes": xes(("Café time", A, "start"), ("Café time", B, "complete")),
    "video.json": json.dumps({"video_id": "0510175431", "locations": [{"obj_id": "box_1", "loc_list": [[8, 8, 2, 2]]}]}),
    "kb.toml": 'format = 1\ntimezone = "Europe/Madrid"\n[[exclude]]\nstart = 2024-12-24\nend = "2024-12-27T12:00"\n',
    "model.toml": 'window_seconds = 60\n[decoder]\nscale = 9.5\n[decoder.activities."Café"]\ninside = ["Toileting"]\n',
    "pos.txt": "Zoë\nhttp://example.org/#Ann\n",
    "column_names.txt": "".join(f"Column: {n} {name}\n" for n, name in enumerate(COLUMNS, 1)),
    "label_legend.txt": "102   -   HL_Activity   -   Café time\n",
    "README.txt": "SENSOR EXPLANATIONS\n" + "".join(f"{n}\t\tPh{n}\tForce Sensor \tKüche\n" for n in range(1, 21)) + "2\tOut\n",
}  # fmt: skip
EXPLAINS = {"README.txt": "DAY_2.txt", "column_names.txt": "S1-ADL2.dat", "label_legend.txt": "S1-ADL2.dat"}
PEOPLE = SimpleNamespace(
    graph=Graph(), individuals={URIRef(f"http://example.org/#{name}"): n for n, name in enumerate(["Zoë", "Ann", "Bo"])}
)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """Reads one file among the clean others, and returns what it holds apart from line numbers."""
    folder = tmp_path_factory.mktemp("saved")
    for name, text in (FILES | {"neg.txt": "Bo"}).items():
        (folder / name).write_text(text, "utf-8")

    def content(path):
        if path.suffix == ".toml":
            return read_toml(path, Settings if path.stem == "kb" else ModelSettings)
        if path.name == "pos.txt":
            return read_examples(PEOPLE, path, folder / "neg.txt")
        log = read_motion(path) or read_log(path, MADRID)
        frames = {kind: rows for kind, rows in vars(log).items() if isinstance(rows, pl.DataFrame) and rows.height}
        return {kind: rows.drop("line", strict=False).rows() for kind, rows in frames.items()} | {"format": log.format}

    def read(name, saved):
        (folder / name).write_bytes(saved if isinstance(saved, bytes) else saved.encode())
        try:
            return content(folder / EXPLAINS.get(name, name))
        finally:
            (folder / name).write_text(FILES.get(name, ""), "utf-8")

    return read


def dated(spelling):
    return lambda text: re.sub(r"2024-03-(\d\d)", spelling, text)


ANY_FILE = {
    "UTF-16": lambda text: text.encode("utf-16"),
    "Windows-1252": lambda text: text.encode("cp1252"),
    "mark and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "empty lines": lambda text: "\n \n" + text.replace("\n", "\n\n").rstrip(),
}
ANY_ROWS = {
    "tabs": lambda text: text.replace(",", "\t"),
    "bars": lambda text: text.replace(",", "|"),
    "decimal commas": lambda text: re.sub(r"(?<=\d)\.(?=\d)", ",", text.replace(",", ";")),
    "quoted": lambda text: re.sub(r"[^,\n]+", r'"\g<0>"', text),
    "spaces after commas": lambda text: text.replace(",", ", "),
    "title": lambda text: "sep=,\nMy export,,,\n\n" + text,
    "title with a date": lambda text: "Date,25/03/2024\n" + text,
    "minus signs": lambda text: text.replace(",-", ",−") if "TIMESTAMP" in text else text,
    "empty rows": lambda text: ",,,\n" + text.replace("\n", ",\n,,,\n"),
    "separate accents": lambda text: normalize("NFD", text),
    "day first": dated(r"\1.03.2024"),
    "month first with points": dated(r"03.\1.2024"),
    "month first": dated(r"3/\1/2024"),
    "month name": dated(r"\1 Mar 2024"),
    "twelve hours": lambda text: re.sub(r"14(:\d\d:\d\d(\.\d+)?)", r"2\1 PM", text),
}


@pytest.mark.parametrize("name", FILES)
def test_saving_changes_nothing(read, name):
    clean = read(name, FILES[name])
    assert not isinstance(clean, dict) or "refused" not in clean
    for way, save in (ANY_FILE | (ANY_ROWS if name in ROWS else {})).items():
        if (saved := save(FILES[name])) != FILES[name]:
            assert read(name, saved) == clean, way


@pytest.mark.parametrize("name", [*ROWS, "README.txt"])
def test_letter_case_changes_only_letter_case(read, name):
    results = {str(read(name, case(FILES[name]))).lower() for case in (str, str.upper, str.lower)}
    assert len(results) == 1


@pytest.mark.parametrize("name", ["activity.csv", "binary.csv", "proximity.csv", "S1-ADL3.csv", "activities.csv"])
def test_columns_in_another_order_with_remarks(read, name):
    saved = "".join(",".join(["remarks", *row.split(",")[::-1]]) + "\n" for row in ROWS[name])
    assert read(name, saved) == read(name, FILES[name])


@pytest.mark.parametrize(
    ("event", "source", "value", "label"),
    [
        ("14:05:00,Front door,not seen,Watch TV", "Front door", "not seen", "Watch TV"),
        ("14:05:00 M003 ON Watch TV", "M003", "on", "Watch TV"),
        ("14:05:00\tM003 ON\tSleep", "M003", "on", "Sleep"),
        ("14:05:00 Bedroom M003 ON", "M003", "on", None),
        ("14:05:00,000 T001 21,5", "T001", 21.5, None),
        ('14:05:00,T001,"21,5"', "T001", 21.5, None),
        ("14:05:00,25,1", "25", 1, None),
        ("2:05:00 p.m. M003 ON", "M003", "on", None),
        ("13:05:00 UTC M003 ON", "M003", "on", None),
        ("18:35:00 +05:30 M003 ON", "M003", "on", None),
    ],
)
def test_casas_events(write, event, source, value, label):
    log = read_log(write(f"2024-03-25 {event}"), Options("Europe/Madrid", states={"on", "not seen"}))
    time, *read = log.readings.select("time", "source", "word", "number").row(0)
    assert (f"{time:%T}", read[0], read[1] or read[2]) == ("13:05:00", source, value)
    assert log.labels["activity"].to_list() == [label] * bool(label)


def test_casas_labels_in_two_cases_are_one(read):
    for first, second in (("Sleep begin", "SLEEP END"), ("Sleep", "sleep")):
        ((start, end, name, _),) = read("a.txt", f"{A} M1 ON {first}\n{B} M1 OFF {second}")["labels"]
        assert (name, (end - start).seconds) == ("Sleep", 70)


@pytest.mark.parametrize(("day", "start", "end"), [("03-31", "01:50", "03:10"), ("10-27", "02:50", "02:10")])
@pytest.mark.parametrize(
    "text",
    [
        "start,end,activity\n{},{},a\n{},{},b",
        "DATE BEGIN;DATE END;ACTIVITY;HABITANT\n{};{};a;Ann\n{};{};b;Ann",
        "time,sensor,value,activity\n{},s,on,a\n{},s,off,a\n{},s,on,b\n{},s,off,b",
        "{} M1 ON a begin\n{} M1 OFF a end\n{} M1 ON b begin\n{} M1 OFF b end",
        xes(*((name, "{}", step) for name in "ab" for step in ("start", "complete"))),
    ],
)
def test_a_label_across_a_change_of_the_clocks(read, text, day, start, end):
    labels = read("a.txt", text.format(*(f"2024-{day} {time}" for time in ("01:00", "01:05", start, end))))["labels"]
    assert [(last - first).total_seconds() / 60 for first, last, *_ in labels] == [5, 20]


@pytest.mark.parametrize("name", ["readings.csv", "wide.csv"])
def test_a_title_that_looks_like_a_header(read, name):
    assert read(name, "Day,Monday\n" + FILES[name]) == read(name, FILES[name])


@pytest.mark.parametrize(
    ("text", "columns", "sensors"),
    [
        ("time,a,b\n45352.1,1,0\ntime,a,b\n45352.2,0,1", None, "a b a b"),
        ("When,a,b\n45352.1,1.5,0\n45352.2,2.5,1", "time=1", "a b a b"),
        (f"time,123456789012,b\n{A},1,0", None, "123456789012 b"),
        (f"time,sensor,value\ndatetime,string,string\n{A},a,on\n{B},b,on\nDate,exported,", None, "a b"),
    ],
)
def test_rows_that_resemble_a_header(write, text, columns, sensors):
    assert read_log(write(text), Options(columns=columns)).readings["source"].to_list() == sensors.split()


def test_joined_exports_are_one_table(read):
    header, first, second = ROWS["readings.csv"]
    assert read("a.csv", "\n".join([header, first, header.upper(), second])) == read("a.csv", FILES["readings.csv"])


@pytest.mark.parametrize(
    ("rows", "in_utc"),
    [
        ("02:50,a 02:10,b", "00:50 01:10"),
        ("03:10,a 02:10,b 02:50,a 01:50,a", "02:10 01:10 00:50 23:50"),
        ("01:50,a 02:50,a 02:10,b 02:20,b", "23:50 00:50 00:10 00:20"),
        ("02:50,a 02:40,a 12:50,b 12:40,b", "00:50 00:40 11:50 11:40"),
        ("02:50,a 02:10,a 02:40,b 02:20,b 03:00,b", "00:50 01:10 00:40 01:20 02:00"),
    ],
)
def test_the_order_of_rows_in_the_repeated_hour(write, rows, in_utc):
    log = read_log(write("time,sensor\n" + "\n".join(f"2024-10-27 {row}" for row in rows.split())), MADRID)
    assert [f"{time:%H:%M}" for time in log.readings["time"]] == in_utc.split()


def test_a_wide_table_keeps_actors_and_certainties(write):
    log = read_log(write(f"time,actor,certainty,watch\n{A},Ann,0.5,on\n{B},Bo,,off\n{C},Ann,,on"), MADRID)
    assert log.readings["actor", "certainty"].rows() == [("Ann", 0.5), ("Bo", 1), ("Ann", 1)]


@pytest.mark.parametrize(("encoding", "told"), [("cp1250", True), ("utf-8", False), ("utf-16", False)])
def test_an_encoding_that_cannot_be_known_is_told(write, encoding, told):
    log = read_log(write(f"time,sensor\n{A},kuchyně", encoding=encoding), MADRID)
    assert any("Windows-1252" in note for note in log.notes) == told


def test_an_actor_is_one_in_any_letter_case(workspace, write):
    workspace.ingest(write(f"start,end,activity,actor\n{A},{B},a,Zoë\n{B},{C},b,ZOË", "labels.csv"))
    workspace.ingest(write(f"time,sensor,actor\n{A},bed,zoë"))
    (home,) = workspace.homes()
    assert {*home.labels["actor"], *home.readings["actor"], *home.entries[0].actors} == {"Zoë"}


TRACKS, SETTINGS = "recording;frame;part;x;y\n", 'format = 1\ntimezone = "UTC"\n'
EXCLUDE = "[[exclude]]\nstart = 2024-03-25\nend = "


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.txt", f"{A},1,0,1\n{B},0,0,1", ":1: cannot tell what the columns"),
        ("a.txt", f"{A},M003,,Sleep", ":1: no sensor or no value"),
        ("a.txt", f"{A} EST M003 ON", ":1: no date and time"),
        ("a.csv", f"time,sensor,value\n{A},a,on\ntime,value,sensor\n{B},on,a", ":3: a second header"),
        ("a.csv", f"time;sensor;value\n{A};a;987,5\n{B};a;1.234", ":3: 1.234 could have a decimal mark"),
        ("a.csv", f"time;sensor;value\n{A};a;−1,234", ":2: −1,234 could have a decimal mark"),
        ("a.csv", "time,sensor,value\n25 marras 2024 10:00,a,on", ":2: no date and time"),
        ("a.csv", "time,sensor\n01.03.2024 10:00,a\n03.13.2024 10:00,a", ":2: .* Give --dates"),
        ("DAY_2.txt", "x" + FILES["DAY_2.txt"], ":1: cannot tell"),
        ("floor.csv", FILES["floor.csv"].replace("01,10", "1,1"), ":2: expected a module such as 01,07"),
        ("floor.csv", FILES["floor.csv"].replace(".", ","), ":2: .* 8 capacitances with decimal points"),
        ("README.txt", FILES["README.txt"].replace("Ph2\t", "Ph1\t"), "two sensors the same ID"),
        ("label_legend.txt", FILES["label_legend.txt"].lower(), "legend.txt:1: .* Did you mean HL_Activity"),
        ("column_names.txt", FILES["column_names.txt"].replace("= ", "= in "), "names.txt: gives no column in"),
        ("tracks.csv", TRACKS + "r;1;head;987;2\nr;2;head;1,234;2", ":3: 1,234 could have a decimal mark"),
        ("tracks.csv", TRACKS + "r;1;head;987,5;2\nr;2;head;1.234;2", ":3: 1.234 could have a decimal mark"),
        ("kb.toml", SETTINGS.replace("UTC", "europe/madird"), ":2: .* Did you mean Europe/Madrid"),
        ("kb.toml", SETTINGS + "model = “home”", ":3:9: .* Replace the left double quotation mark"),
        ("kb.toml", SETTINGS + "model =\xa0'home'", ":3:8: .* Replace the no-break space"),
        ("kb.toml", SETTINGS + "longest_silence_hours = 1,5", ":3:26: .* name = 1.5"),
        ("kb.toml", SETTINGS + "longest_silence_hours = " + "9" * 400, ":3: longest_silence_hours must be a number"),
        ("kb.toml", SETTINGS + "longest_silence_hours = " + "9" * 5000, "Write settings as"),
        ("kb.toml", SETTINGS + 'model = "home', ":3: Unterminated string"),
        ("kb.toml", SETTINGS + "[exclude]", r":3: .* Head each with \[\[exclude\]\]"),
        ("kb.toml", f"{SETTINGS}{EXCLUDE}2024-03-26\n{EXCLUDE}'26/03/2024'", ":8: 26/03/2024 is no time"),
        ("model.toml", "[decoder]\nstart_cost = 1\n[decoder.activities.A]\nstart_cost = -1", ":4: start_cost must"),
        ("pos.txt", "Ann\nZOË", ":2: .* Did you mean Zoë"),
    ],
    ids=lambda value: value[:20],
)
def test_unclear_files_say_why_and_where(read, name, text, message):
    with pytest.raises(InputError, match=message):
        read(name, text)


@pytest.mark.parametrize("time", ["2024-03-31T14.05", "2024-03-31+02:00", "1711011200000", "31/03/2024"])
def test_times_that_only_resemble_iso_8601_are_refused(time):
    with pytest.raises(InputError, match="is no time"):
        micros(time, "UTC")


@pytest.mark.parametrize("zone", ["localtime", "Factory", "posix/Europe/Madrid", "Europe"])
def test_zone_files_that_name_no_zone_are_refused(zone):
    with pytest.raises(InputError, match="is no time zone"):
        checked_zone(zone)


def test_examples_match_however_their_accents_are_stored(read):
    assert read("pos.txt", normalize("NFD", FILES["pos.txt"])) == ([0, 1], [2])


def test_columns_named_by_a_number_or_with_separate_accents(write):
    path = write(normalize("NFD", f"when,Gerät,101\n{A},bed,on"))
    log = read_log(path, Options(columns="time=when,sensor=Gerät,value=101"))
    assert log.readings["source", "word"].rows() == [("bed", "on")]


@pytest.mark.parametrize("sensor", ["time", "*", "Accelerometer CUP"])
def test_an_opportunity_sensor_may_have_any_name(read, sensor):
    readings = read("column_names.txt", FILES["column_names.txt"].replace("LOCATION TAG1 X", sensor))["readings"]
    assert (sensor, None, 700) in [row[2:5] for row in readings]


def test_a_recording_is_one_in_any_letter_case(tmp_path, write):
    workspace = kb.Workspace.create(tmp_path / "w", starter="cad120", zone="UTC")
    steps = write("recording,first,last,step\nMonday,1,2,reaching", "steps.csv")
    workspace.ingest(steps, write(TRACKS + "MONDAY;1;LEFTHAND;1;2\nmonday;2;HandLeft;3;4", "tracks.csv"))
    workspace.ingest(write(TRACKS + "monDAY;1;Box 1;1;2\nmonDAY;2;box_1;1;2", "more.csv"))
    (home,) = workspace.homes()
    assert list(home.axis.slots) == list(home.tracks) == ["Monday"]
    assert home.tracks["Monday"].joints["left hand"].tolist() == [[1, 2], [3, 4]]
    assert list(home.tracks["Monday"].objects) == ["Box 1"]


PIECES = ["", "\n", "\0", "9" * 25, "1e999", "nan", "-1", "null", "[]", "time", "\\ud800", *' \t,;|"-.:0é٣²*[']


@pytest.mark.parametrize("name", FILES)
def test_a_damaged_file_gives_no_traceback(read, name):
    chance, clean, results = random.Random(name), read(name, FILES[name]), []
    for _ in range(12):
        words = re.findall(r"\w+|\W", FILES[name])
        at, piece = chance.randrange(len(words)), chance.choice(PIECES)
        one, every = [*words[:at], piece, *words[at + 1 :]], [piece if word == words[at] else word for word in words]
        try:
            results.append(read(name, "".join(chance.choice([one, every, words[:at], words[at:]]))))
        except InputError as error:
            results.append(error.place.file)
    assert any(result != clean for result in results)
