import gzip
import sqlite3
from datetime import UTC, datetime

import pytest

from perception.errors import InputError
from perception.logs.formats import read_log
from perception.logs.log import Options
from perception.text import read_text

MADRID = Options("Europe/Madrid", states={"on", "off"})
EXPECTED = [
    (datetime(2024, 3, 25, 13, 5, tzinfo=UTC), "Küche", "on"),
    (datetime(2024, 3, 25, 13, 6, tzinfo=UTC), "Küche", "off"),
]
CLEAN = "time,sensor,value\n2024-03-25 14:05:00,Küche,on\n2024-03-25 14:06:00,Küche,off\n"


def readings(path, options=MADRID):
    return read_log(path, options).readings.select("time", "source", "word").rows()


@pytest.mark.parametrize(
    "spelling",
    [
        "2024-03-25T14:0{}", "2024/03/25 14:0{}:00.0", "25.03.2024 14:0{}", "25/03/2024 14:0{}:00", "3/25/2024 2:0{} PM",
        "25-Mar-2024 14:0{}:00", '"March 25, 2024 2:0{}:00 pm"', "2024-03-25T13:0{}:00.000Z", "2024-03-25 18:3{}:00+05:30",
        "2024-03-25 13:0{}:00 UTC", "2024-03-25 14-0{}-00", "2024-03-25_14-0{}", "3/25/2024 14:{}:0",
        "20240325T140{}00", "20240325140{}00", "2024-03-25 15:0{} GMT+2",
    ],
)  # fmt: skip
def test_date_spellings(write, spelling):
    assert (
        readings(write(f"time,sensor,value\n{spelling.format(5)},Küche,on\n{spelling.format(6)},Küche,off")) == EXPECTED
    )


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t").replace("\n", "\r\n"),
        "Export of my flat, March\n\n" + CLEAN.replace("\n", "\n,,\n \n").replace(",", " , "),
        CLEAN.replace("time,sensor,value", '"TIME","Entity ID","State"').replace("on", "ON").replace("ü", "u\u0308"),
        "time,sensor,value\n1711371900,Küche,on\n1711371960000,Küche,off",
        "time,sensor,value\n45376.586806,Küche,on\n45376.5875,Küche,off",
        "Date;Time;Sensor;Value;\n25.03.2024;14:05;Küche;on;\n25.03.2024;14:06;Küche;off;",
        "time,Küche\n2024-03-25 14:05:00,on\n2024-03-25 14:05:30,on\n2024-03-25 14:06:00,off",
        CLEAN.partition("\n")[2],
        CLEAN.replace("value", "event"),
        CLEAN.replace("time,", "date,timestamp,").replace("\n2", "\n2024-03-25,2"),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_layouts(write, text, encoding):
    assert readings(write(text, encoding=encoding)) == EXPECTED


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8-sig"])
def test_windows_encodings(write, encoding):
    assert readings(write(CLEAN, encoding=encoding)) == EXPECTED


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("time,sensor,value\n01/02/2024 10:00,a,on", r":2: 01/02/2024 10:00 does not show .* --dates dmy"),
        ("time,sensor,value\n25/03/24 10:00,a,on", "--dates dmy or --dates ymd"),
        ('time,sensor,value\n2024-01-02 10:00,a,"1,234"', ":2: 1,234 could have a decimal mark"),
        ('time,sensor,value\n\n2024-01-02 10:00,"a,on\n', ":3: a quotation mark is not closed"),
        ("when,what,how\n2024-01-02 10:00,a,on", ":1: cannot tell what the columns when, what, how hold"),
        ("time,sensor,value\n1.71137E+12,a,on", ":2: no date and time"),
        ("time,sensor,note\n2024-01-02 10:00,a,broken", "cannot tell what the columns"),
        ("start,duration,activity\n2024-01-02 10:00,60,a", "gives durations"),
        ("home,time,sensor,value\nA,2024-01-02 10:00,a,on\nB,2024-01-02 10:00,a,on", "holds several homes"),
        ("time;sensor;value\n2024-01-02 10:00;a;1.250,5", "thousands separator"),
        ("time,sensor,value", "no rows under the header"),
        ("", "no table or known log"),
    ],
)
def test_ambiguous_or_unusable_files_say_why(write, text, words):
    with pytest.raises(InputError, match=words):
        read_log(write(text), MADRID)


def test_a_stated_date_order_settles_it(write):
    path = write("time,sensor,value\n01/02/2024 10:00,a,on")
    assert [readings(path, Options(dates=order))[0][0].month for order in ("dmy", "mdy")] == [2, 1]


def test_unusable_rows_are_kept_aside_with_their_lines(write):
    good = "2024-01-02 10:00;a;21,5;90%\n" * 3
    text = f'time;sensor;value;certainty\n{good}\nsoon;a;on;\n2024-01-02 10:00;"two\nlines";on;\n2024-01-02 10:00;a;on;1.5\n2024-01-02 10:00;a;21;1;x'
    log = read_log(write(text), MADRID)
    assert log.refused["line"].to_list() == [6, 9, 10]
    assert log.refused["text"][0] == "soon;a;on;"
    assert log.readings.select("number", "certainty").rows() == [(21.5, 0.9)] * 3 + [(None, 1)]


def test_both_changes_of_the_clocks(write):
    times = ["2024-03-31 02:30", "2024-10-27 02:10", "2024-10-27 02:50", "2024-10-27 02:05", "2024-10-27 03:00"]
    log = read_log(write("time,sensor\n" + "".join(f"{time},a\n" for time in times)), MADRID)
    assert [f"{time:%H:%M}" for time in log.readings["time"]] == ["00:10", "00:50", "01:05", "02:00"]
    assert "skipped this time" in log.refused["reason"].item()


def test_a_row_without_a_time_does_not_end_the_repeated_hour(write):
    times = ["02:50", "02:10", "soon", "02:20"]
    log = read_log(write("time,sensor\n" + "".join(f"2024-10-27 {time},a\n" for time in times)), MADRID)
    assert [f"{time:%H:%M}" for time in log.readings["time"]] == ["00:50", "01:10", "01:20"]


def test_columns_by_name_or_number(write):
    path = write("Tag,Uhr,Gerät,Zustand\n2024-03-25,14:05,Küche,on\n2024-03-25,14:06,Küche,off")
    assert readings(path, Options("Europe/Madrid", columns="time=tag+Uhr,sensor=3,value=Zustand")) == EXPECTED


def test_compressed_input_past_the_limit_is_refused(tmp_path):
    (tmp_path / "bomb.gz").write_bytes(gzip.compress(b"0" * 2**23))
    with pytest.raises(InputError, match="limit of 1 MiB"):
        read_text(tmp_path / "bomb.gz", 2**20)


def test_casas_marks_nest_and_unmatched_ones_are_reported(write):
    notes = ["Sleep begin", "Toilet begin", "Toilet end", "", "Sleep end", "Cook end"]
    log = read_log(
        write("".join(f"2010-11-04 00:0{n}:00.1\tM003\tON\t{note}\n" for n, note in enumerate(notes))), Options()
    )
    assert [(a.minute, b.minute, name) for a, b, name in log.labels["time", "end", "activity"].rows()] == [
        (1, 2, "Toilet"),
        (0, 4, "Sleep"),
    ]
    assert (log.readings.height, log.refused["line"].to_list()) == (6, [6])


def test_a_simulated_recorder_database_gives_only_changes_of_state(tmp_path):
    with sqlite3.connect(tmp_path / "home-assistant_v2.db") as database:
        database.executescript("""
            CREATE TABLE states_meta (metadata_id, entity_id);
            CREATE TABLE state_attributes (attributes_id, shared_attrs);
            CREATE TABLE states (state_id, entity_id, metadata_id, state, last_updated_ts, last_changed_ts, attributes_id);
            INSERT INTO states_meta VALUES (1, 'binary_sensor.x');
            INSERT INTO state_attributes VALUES (1, '{"device_class": "door", "friendly_name": "Fridge"}');
            INSERT INTO states VALUES
                (1, NULL, 1, 'on', 1e9, NULL, 1), (2, NULL, 1, 'on', 1e9 + 5, 1e9, 1), (3, NULL, 1, '', 1e9 + 9, NULL, 1);
        """)
    log = read_log(tmp_path / "home-assistant_v2.db", Options())
    assert log.readings["word"].to_list() == ["on", "unavailable"]
    assert log.sensors.row(0)[:3] == ("binary_sensor.x", "Fridge", "door")


@pytest.mark.parametrize(
    ("file", "readings", "sensors", "labels", "refused"),
    [  # As each data set's description counts them.
        ("ordonez/OrdonezA_Sensors.txt", 409, 12, 0, []),
        ("ordonez/OrdonezA_ADLs.txt", 0, 0, 9, [72, 81, 83]),
        ("ordonez/OrdonezB_Sensors.txt", 2334, 12, 0, []),
        ("ordonez/OrdonezB_ADLs.txt", 0, 0, 10, []),
        ("kasteren/houseA/kasterenSenseData.txt", 1319, 14, 0, []),
        ("kasteren/houseA/kasterenActData.txt", 0, 0, 7, []),
        ("casas_hh/AL-Smarthome_data", 61578, 12, 30, []),
        ("casas_hh/hh101-with-locations_sliced.txt", 47366, 17, 29, []),
        ("casas_hh/hh103-with-locations-only-activations.txt", 56494, 13, 30, []),
        ("casas_hh/hh103-two-days.txt", 3434, 10, 24, []),
        ("casas_hh/hh112-with-locations_sliced.txt", 65804, 19, 30, []),
        ("casas_adlnormal/data", 6425, 25, 5, []),
        ("home_assistant/test.db", 9, 9, 0, []),
    ],
)
def test_real_files(data, file, readings, sensors, labels, refused):
    log = read_log(data / file, Options())
    assert (log.readings.height, log.sensors.height, log.labels["activity"].n_unique()) == (readings, sensors, labels)
    assert log.refused["line"].to_list() == refused


@pytest.mark.parametrize(
    ("text", "minutes"),
    [
        ("date,start,end,activity\n2024-03-30,23:00,07:00,Даза Гобову", [420]),  # Clocks go forward that night.
        (
            "start,end,activity,source\n2024-03-13 10:00,2024-03-13 11:00,a,diary\n2024-03-13 18:00,2024-03-13 18:30,a,diary",
            [60, 30],
        ),
        (
            "start,end,activity\n2024-10-27 02:00,2024-10-27 02:40,a\n2024-10-27 02:10,2024-10-27 02:11,a\n2024-10-27 02:50,2024-10-27 02:10,a",
            [40, 1, 20],
        ),
        ("time,bed,activity\n" + "".join(f"2024-03-1{day} 08:0{n},1,a\n" for day in (3, 4) for n in range(3)), [3, 3]),
    ],
)
def test_labels_last_as_long_as_they_say(write, text, minutes):
    labels = read_log(write(text), MADRID).labels
    assert (labels["end"] - labels["time"]).dt.total_minutes().to_list() == minutes
    assert labels["activity"][0] in text


def test_the_repeated_hour_in_a_file_with_the_newest_row_first(write):
    times = ["03:10", "02:30", "02:10", "02:50", "02:20", "01:50"]
    log = read_log(write("time,sensor\n" + "".join(f"2024-10-27 {time},a\n" for time in times)), MADRID)
    assert log.readings["time"].is_sorted(descending=True)
