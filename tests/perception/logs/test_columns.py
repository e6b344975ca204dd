"""Every column is used, left out by name, or the reason for a refusal. All samples are simulated."""

from dataclasses import replace

import pytest

from perception.errors import InputError
from perception.logs.formats import read_log, read_logs
from perception.logs.log import Options, UnclearDates, UnknownFormat
from perception.logs.tables import read_rows

MADRID = Options("Europe/Madrid", states={"on", "off", "0", "1", "open", "closed"})
DAY = "2024-07-02"  # Madrid is two hours ahead of UTC.


@pytest.fixture
def read(write):
    return lambda text, name="log.csv", **options: read_log(write(text, name), replace(MADRID, **options))


def in_utc(times):
    return " ".join(f"{time:%H:%M}" for time in times)


def test_a_log_says_what_it_took_and_left_out(read):
    log = read(f"Date,Time,Entity ID,State,RSSI,\n{DAY},10:00,bed,on,-70,\n{DAY},10:05,bed,off,-71,")
    assert log.columns == {"time": ["Date", "Time"], "sensor": ["Entity ID"], "value": ["State"]}
    assert log.left_out == ["RSSI"]


def test_labels_leave_out_what_they_cannot_hold(read):
    log = read(f"start,end,activity,room,confidence\n{DAY} 10:00,{DAY} 11:00,Tea,kitchen,high")
    assert log.left_out == ["room", "confidence"]


@pytest.mark.parametrize(
    "name",
    [
        "home_id",
        "HouseID",
        "homeid",
        "patient no",
        "Patient No.",
        "participant",
        "Flat #",
        "id_household",
        "smart_home_id",
        "Haushalt",
        "site",
    ],
)
@pytest.mark.parametrize(
    "table",
    [
        "{},time,sensor,value\nH1,{day} 01:00,bed,on\nH2,{day} 07:00,bed,off",
        "{},time,bed\nH1,{day} 01:00,1\nH2,{day} 07:00,0",
        "{},start,end,activity\nH1,{day} 01:00,{day} 02:00,Nap\nH2,{day} 07:00,{day} 08:00,Nap",
    ],
)
def test_ids_of_homes_part_the_rows(write, name, table):
    assert [log.home for log in read_logs(write(table.format(name, day=DAY)), MADRID)] == ["H1", "H2"]


@pytest.mark.parametrize(
    ("first", "second", "words"),
    [("H1", "NA", ":3: NA is no home's name"), ("true", "false", ":2: true is no"), ("1", "01", ":3: 1 and 01 may be"), ("1", "1.0", "one home or two"), ("1/2", "1.2", "one home or two")],
)  # fmt: skip
def test_unclear_names_of_homes_are_asked_about(write, first, second, words):
    path = write(f"home,time,sensor\n{first},{DAY} 01:00,bed\n{second},{DAY} 02:00,bed")
    with pytest.raises(InputError, match=words):
        list(read_logs(path, MADRID))
    assert read_log(path, replace(MADRID, columns="ignore=home")).readings.height == 2


def test_the_type_of_a_wide_table_s_rows_is_asked_about(read):
    table = f"time,type,bed,fridge\n{DAY} 01:00,event,on,off\n{DAY} 02:00,periodic,on,off\n{DAY} 03:00,event,off,on"
    with pytest.raises(InputError, match=r"ignore=type.*type=type"):
        read(table)
    assert set(read(table, columns="ignore=type").readings["source"]) == {"bed", "fridge"}
    assert read(table, columns="type=type").readings["source"].n_unique() == 4


def test_beside_a_home_a_patient_is_an_actor(read):
    log = read(f"home,patient_id,time,sensor\nH1,P1,{DAY} 01:00,watch\nH1,P2,{DAY} 02:00,watch")
    assert (log.home, log.readings["actor"].to_list()) == ("H1", ["P1", "P2"])


def test_a_site_tells_houses_of_one_number_apart(write):
    path = write(f"site,house,time,sensor\nnorth,1,{DAY} 01:00,bed\nsouth,1,{DAY} 02:00,bed")
    assert [log.home for log in read_logs(path, MADRID)] == ["1_north", "1_south"]


def test_people_who_may_share_a_home_are_asked_about(write):
    path = write(f"subject_id,time,sensor\n1,{DAY} 01:00,bed\n2,{DAY} 02:00,bed")
    with pytest.raises(InputError, match=r"home=subject_id.*actor=subject_id"):
        read_log(path, MADRID)
    assert [log.home for log in read_logs(path, replace(MADRID, columns="home=subject_id"))] == ["1", "2"]
    assert read_log(path, replace(MADRID, columns="actor=subject_id")).readings["actor"].to_list() == ["1", "2"]


@pytest.mark.parametrize(
    ("text", "columns", "times"),
    [
        (f"date,time,AM/PM,sensor\n{DAY},10:30,PM,a\n{DAY},12:10,a.m.,a", None, "20:30 22:10"),
        (f"date,time,,sensor\n{DAY},10:30,pm,a\n{DAY},22:31,pm,a", None, "20:30 20:31"),
        (f"When,Half,What\n{DAY} 10:30,PM,a", "time=When,sensor=What", "20:30"),
        (f"time,timezone,sensor\n{DAY} 05:00,UTC,a\n{DAY} 05:00,America/New_York,a\n{DAY} 05:00,,a", None, "05:00 09:00 03:00"),
        (f"time,utc_offset,sensor\n{DAY} 05:00,-4,a\n{DAY} 05:00,5.5,a\n{DAY} 05:00,+0100,a", None, "09:00 23:30 04:00"),
        (f"time,Zeitzone,sensor\n{DAY} 05:00,GMT+1,a", None, "04:00"),
        ("time,zone,sensor\n2024-10-27 02:30,CET,a\n2024-10-27 02:30,CEST,b", None, "01:30 00:30"),
        (f"time,tz,sensor\n{DAY} 05:00Z,Asia/Tokyo,a", None, "05:00"),
        (f"Time (UTC),sensor\n{DAY} 05:00,a", None, "05:00"),
        (f"timestampUTC,sensor\n{DAY} 05:00,a", None, "05:00"),
        (f"local_time,utc_time,sensor,value\n{DAY} 14:00,{DAY} 05:00,a,on", None, "05:00"),
        (f'"Date Time, GMT-05:00",heat\n{DAY} 05:00,20.5', None, "10:00"),
        (f"Zeit UTC+01:00,heat\n{DAY} 05:00,20.5", "time=1,sensors=*", "04:00"),
        (f"Zeit UTC+01:00,heat\n{DAY} 05:00,20.5", "time=Zeit UTC+01:00,sensors=*", "04:00"),
        (f"Time zone: Europe/London\ntime,sensor\n{DAY} 05:00,a", None, "04:00"),
    ],
)  # fmt: skip
def test_columns_that_change_a_time(read, text, columns, times):
    assert in_utc(read(text, columns=columns).readings["time"]) == times


def test_a_start_and_an_end_each_have_their_half_of_the_day(read):
    labels = read(f"date,start,am/pm,end,am/pm,activity\n{DAY},11:30,AM,1:00,PM,Lunch").labels
    assert in_utc(labels["time", "end"].row(0)) == "09:30 11:00"


def test_only_times_without_any_zone_are_by_the_wall_clock(read):
    rows = ["05:00,", "05:01,", "05:02Z,", "05:03,UTC", "05:04,"]
    assert read("sensor,time,tz\n" + "".join(f"a,{DAY} {row}\n" for row in rows)).wall_clock == [(2, 3), (6, 6)]


@pytest.mark.parametrize(
    ("header", "first", "second", "sensors"),
    [
        ("room,sensor,value", "kitchen,motion,on", "hall,motion,on", "kitchen_motion hall_motion"),
        ("room,sensor,value", "kitchen,motion,on", "Kitchen,motion,off", "motion motion"),
        ("room,sensor,value", "kitchen,kettle,on", "hall,motion,on", "kettle motion"),
        ("zone,sensor,value", "1,motion,on", "2,motion,on", "1_motion 2_motion"),
        ("device_id,sensor,value", "a,heat,20", "b,heat,21", "a_heat b_heat"),
        ("device,type,value", "a,heat,20", "a,humidity,40", "a_heat a_humidity"),
        ("device,attribute,value", "a,contact,open", "b,state,on", "a_contact b"),
        ("sensor,value,unit", "plug,20,W", "plug,3,kWh", "plug_W plug_kWh"),
        ("room,motion", "kitchen,1", "hall,1", "kitchen_motion hall_motion"),
    ],
)
def test_one_name_for_several_sensors(read, header, first, second, sensors):
    log = read(f"time,{header}\n{DAY} 10:00,{first}\n{DAY} 10:01,{second}")
    assert log.readings["source"].to_list() == sensors.split()


def test_sensors_of_one_name_keep_their_rooms(read):
    log = read(f"time,room,sensor\n{DAY} 10:00,kitchen,motion\n{DAY} 10:01,hall,motion")
    assert log.sensors["source", "room"].rows() == [("kitchen_motion", "kitchen"), ("hall_motion", "hall")]


def test_each_device_of_a_wide_table_has_its_own_changes(read):
    rows = ["10:00,a,1", "10:00,b,0", "10:01,a,1", "10:01,b,1"]
    log = read("time,device,door\n" + "".join(f"{DAY} {row}\n" for row in rows), columns="time=time,sensors=*")
    assert log.readings["source", "number"].rows() == [("a_door", 1), ("b_door", 0), ("b_door", 1)]


def table(header, rows):
    return f"time,{header}\n" + "".join(f"{DAY} 10:{minute:02},{cells}\n" for minute, cells in rows)


STATE = ("on", "off")
MERGED = {
    "at the same times": table("sensor,value,Kennung", [(n // 2, f"heat,2{n},{'AB'[n % 2]}") for n in range(8)]),
    "states that repeat": table("sensor,value,Kennung", [(n, f"bed,{STATE[n // 2 % 2]},{'AB'[n % 2]}") for n in range(8)]),
    "one after the other": table("sensor,value,Kennung", [(2 * (n % 4) + n // 4, f"heat,2{n},{'AB'[n // 4]}") for n in range(8)]),
    "in a wide table": table("heat,door,bed,Kennung", [(n // 2, f"2{n},1,0,{7 + n % 2}") for n in range(8)]),
}  # fmt: skip


@pytest.mark.parametrize("way", MERGED)
def test_an_unknown_column_that_tells_rows_apart_is_asked_about(write, way):
    path = write(MERGED[way])
    with pytest.raises(InputError, match=r"tells apart .* 'home=Kennung'"):
        read_log(path, MADRID)
    assert len(list(read_logs(path, replace(MADRID, columns="home=Kennung")))) == 2
    assert read_log(path, replace(MADRID, columns="ignore=Kennung")).left_out == ["Kennung"]


@pytest.mark.parametrize(
    "remark",
    [str, lambda n: -70 - n % 3, lambda n: STATE[(n + 1) % 2], lambda n: "checked" * (n % 5 == 0), lambda n: n // 8],
)
def test_a_column_that_tells_nothing_apart_is_left_out(read, remark):
    log = read(table("sensor,value,extra", [(n, f"bed,{STATE[n % 2]},{remark(n)}") for n in range(24)]))
    assert (log.readings.height, log.left_out) == (24, ["extra"])


def test_states_are_found_when_other_columns_are_told(read):
    log = read(f"Wann,Was,Zustand\n{DAY} 10:00,bed,off", columns="time=Wann,sensor=Was")
    assert log.readings["word"].to_list() == ["off"]


def test_the_range_of_an_export_is_no_end(read):
    log = read(table("sensor,value,start,stop", [(n, f"bed,{STATE[n]},{DAY} 00:00,{DAY} 23:00") for n in range(2)]))
    assert (in_utc(log.readings["time"]), log.readings["end"].count(), log.left_out) == (
        "08:00 08:01",
        0,
        ["start", "stop"],
    )


@pytest.mark.parametrize("cell", ["west", "Z", "-1200"])
def test_what_only_resembles_a_zone_is_left_out(read, cell):
    log = read(table("sensor,value,extra", [(0, f"bed,on,{cell}")]))
    assert (in_utc(log.readings["time"]), log.left_out) == ("08:00", ["extra"])


def test_a_night_in_a_diary_ends_in_its_own_zone(read):
    labels = read("date,start,end,activity,tz\n2024-03-30,23:30,07:00,Sleep,UTC").labels
    assert in_utc(labels["time", "end"].row(0)) == "23:30 07:00"


def test_a_column_of_states_is_a_sensor_whatever_its_name(read):
    assert read(table("building,user", [(0, "on,off")])).readings["source"].to_list() == ["building", "user"]


def test_the_kind_of_a_nested_label_tells_no_residents_apart(read):
    text = f"start,end,activity,kind\n{DAY} 01:00,{DAY} 07:00,Sleep,rest\n{DAY} 03:00,{DAY} 03:05,Toilet,care"
    assert read(text).labels.height == 2


INFLUX = f"""#group,false,false,true,true,false,false,true,true,true,true
#datatype,string,long,dateTime:RFC3339,dateTime:RFC3339,dateTime:RFC3339,double,string,string,string,string
#default,_result,,,,,,,,,
,result,table,_start,_stop,_time,_value,_field,_measurement,domain,entity_id
,,0,{DAY}T00:00:00Z,{DAY}T23:00:00Z,{DAY}T08:00:00Z,{{}},{{}},state,binary_sensor,bed

"""


def test_influxdb_gives_the_time_of_each_reading_and_no_end(read):
    text = INFLUX.format(1, "value") + INFLUX.format("on", "state") + INFLUX.format("Bed", "friendly_name_str")
    log = read(text)
    assert log.readings["source", "number", "end"].rows() == [("bed", 1, None)]
    assert (in_utc(log.readings["time"]), log.refused.height) == ("08:00", 0)
    assert {"_start", "_stop"} <= set(log.left_out)


def test_influxdb_fields_are_sensors_of_their_own(read):
    text = (INFLUX.format(21, "heat") + INFLUX.format(40, "humidity")).replace("domain", "host")
    log = read(text, columns="time=_time,sensor=entity_id,value=_value")
    assert log.readings["source", "end"].rows() == [("bed_heat", None), ("bed_humidity", None)]


def test_hourly_means_before_home_assistants_first_state_are_no_readings(read):
    means = "".join(f"sensor.kettle,40,2024-07-01T{hour:02}:00:00.000Z\n" for hour in range(24))
    log = read(f"entity_id,state,last_changed\n{means}sensor.kettle,2000,{DAY}T07:12:03.120Z")
    assert log.readings["number"].to_list() == [2000]
    assert "24 hourly means" in log.notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"time,tz,sensor\n{DAY} 05:00,IST,a", ":2: IST is no time zone, or could be several"),
        (f"time,utc_offset,sensor\n{DAY} 05:00,-120,a", ":2: -120 is no time zone"),
        (f"time (CET),sensor\n{DAY} 05:00,a", ":2: CET was not in force"),
        (f"time,offset,sensor,value\n{DAY} 05:00,2,a,on", "zone=offset or ignore=offset"),
        (f"date,start,end,AM/PM,activity\n{DAY},11:30,1:00,AM,Lunch", "both the start and the end"),
        (f"time,sensor,value,duration\n{DAY} 05:00,a,on,60", "gives durations"),
        (f"time,sensor,value,valid\n{DAY} 05:00,a,on,1\n{DAY} 05:01,a,off,0", "not to be used"),
        (f"statistic_id,start,mean,state\nsensor.a,{DAY} 05:00,3,4", "statistics"),
        (f"time,level,source,message\n{DAY} 05:00,INFO,main,Started", "a program's log"),
        (f"time,sensor,quantity\n{DAY} 05:00,a,20", "cannot tell"),
        (f"time,activity,event\n{DAY} 05:00,Tea,start\n{DAY} 05:10,Tea,end", "cannot tell"),
    ],
)
def test_columns_that_cannot_be_used_are_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize("mark", "/.-")
@pytest.mark.parametrize(
    ("dates", "first"),
    [
        ("24/04/01 24/04/02 24/04/03", "2024-04-01"),
        ("24/04/24 25/04/24", "2024-04-24"),
        ("04/13/24 04/14/24", "2024-04-13"),
        ("12/04/2024 13/04/2024", "2024-04-12"),
        ("04/01/2024 04/02/2024", None),
        ("01/04/24 02/04/24", None),
        ("24/04/01", None),
    ],
)
def test_the_order_of_a_date_is_evident_or_asked_for(read, mark, dates, first):
    text = "time,sensor\n" + "".join(f"{date} 12:00,a\n" for date in dates.replace("/", mark).split())
    if first:
        assert f"{read(text).readings['time'][0]:%F}" == first
    else:
        with pytest.raises(InputError, match="Give --dates"):
            read(text)


@pytest.mark.parametrize("stray", ["2000-01-01", "2042-07-02"])
@pytest.mark.parametrize("layout", ["time,sensor,value\n{},a,on\n{},a,off\n{},a,on", "time,a\n{},1\n{},0\n{},1", "\n{} M1 ON\n{} M1 OFF\n{} M1 ON"])  # fmt: skip
def test_a_time_years_from_the_rest_is_kept_aside(read, layout, stray):
    log = read(layout.format(f"{DAY} 10:00", f"{stray} 10:01", f"{DAY} 10:02"))
    assert log.refused["line"].to_list() == [3]
    assert set(log.readings["time"].dt.year()) == {2024}


def test_an_end_years_from_the_rest_is_kept_aside(read):
    log = read(f"start,end,activity\n{DAY} 10:00,{DAY} 11:00,a\n{DAY} 12:00,2042-07-02 13:00,b")
    assert (log.labels["activity"].to_list(), log.refused["line"].to_list()) == (["a"], [3])


def test_two_recordings_years_apart_are_both_kept(read):
    days = [f"2020-01-{day:02}" for day in range(1, 13)] + [f"2024-01-{day % 28 + 1:02}" for day in range(100)]
    assert read("time,sensor\n" + "".join(f"{day} 10:00,a\n" for day in days)).readings.height == 112


@pytest.mark.parametrize(
    "text",
    [
        f"start,end,activity,degree,confidence\n{DAY} 10:00,{DAY} 11:00,Sleeping,0.9,0.8",
        f"home;start;end;activity;degree\nH1;{DAY} 10:00;{DAY} 11:00;Sleeping;0,9",
        f"day,activity,minutes,episodes,first_start,last_end,coverage\n{DAY},Sleeping,400,1,,,1",
        f"sensor,start,until,state\nbed,{DAY} 10:00,{DAY} 11:00,on",
        f"time,sensor\n{DAY} 10:00,https://w3id.org/activity-kb/homes/home#bed",
        f'{{"models": [], "instances": [{{"start": "{DAY} 10:00", "end": "{DAY} 11:00", "activity": "a"}}], "gaps": []}}',
        f'[{{"start": "{DAY} 10:00", "end": "{DAY} 11:00", "activity": "a", "degree": 1}}]',
        '{"head": {"vars": ["time"]}, "results": {"bindings": [{"time": {"type": "literal", "value": "1"}}]}}',
    ],
)
@pytest.mark.parametrize("columns", [None, "start=start,end=end,activity=activity"])
def test_kbs_own_results_are_no_logs(read, text, columns):
    with pytest.raises(UnknownFormat, match="kb |--columns start=start" if columns else "kb "):
        read(text, columns=columns)


def test_rows_that_are_already_split_are_read_alike():
    (log,) = read_rows(
        ["time", "sensor", "value"], [[f"{DAY} 10:00", " a", "21,5"], [""], [DAY, "a", "1", "2"]], MADRID
    )
    assert log.readings["line", "source", "number"].rows() == [(1, "a", 21.5)]
    assert log.refused["line"].to_list() == [3]


@pytest.mark.parametrize("header", ["time,sensor", "Timestamp;Device"])
def test_a_header_wins_over_names_that_look_like_a_sensor_and_its_state(read, header):
    separator = ";" if ";" in header else ","
    rows = "".join(f"{DAY} 10:0{minute}:00{separator}door open\n" for minute in range(5))
    assert read(f"{header}\n{rows}").readings["source"].to_list() == ["door open"] * 5


def test_a_programs_sentences_are_no_events(read):
    said = ["server started", "connection open", "connection closed", "retry 3"]
    with pytest.raises(UnknownFormat, match="no table or known log"):
        read("".join(f"{DAY} 07:00:0{second} {words}\n" for second, words in enumerate(said)), "out.txt")


@pytest.mark.parametrize(
    ("cells", "sensors"),
    [
        ("on,activated off,cleared on,activated", "a a a"),
        ("1,activated 0,cleared 1,heartbeat 0,heartbeat", "a a a a"),
        ("on,app off,app on,hand off,app on,app off,hand", "a a a a a a"),
        ("on,motion on,contact off,motion off,contact", "a_motion a_contact a_motion a_contact"),
        ("detected,motion open,contact closed,contact off,tamper", "a_motion a_contact a_contact a_tamper"),
        ("on,motion open,contact off,motion closed,contact", "a_motion a_contact a_motion a_contact"),
    ],
)
def test_a_type_that_follows_the_state_splits_no_sensor(read, cells, sensors):
    log = read(table("sensor,value,type", [(minute, f"a,{row}") for minute, row in enumerate(cells.split())]))
    assert log.readings["source"].to_list() == sensors.split()


@pytest.mark.parametrize("other", ["living_room", "LivingRoom", "NA", "unknown", "-"])
def test_a_room_that_is_respelled_or_not_given_splits_no_sensor(read, other):
    log = read(table("sensor,value,room", [(0, "heat,20,Living room"), (1, f"heat,21,{other}")]))
    assert log.sensors["source", "room"].rows() == [("heat", "Living room")]


def test_a_room_that_may_be_the_residents_is_asked_about(read):
    text = table("bed,location", [(minute, "1,bedroom" if minute < 6 else "0,hall") for minute in range(12)])
    with pytest.raises(InputError, match="'ignore=location'"):
        read(text)
    assert read(text, columns="ignore=location").readings["source"].to_list() == ["bed", "bed"]
    assert read(text, columns="room=location").readings["source"].to_list() == ["bedroom_bed", "hall_bed"]


def test_an_id_that_most_rows_lack_is_left_out(read):
    users = ["ann", "bob", "ann", "bob", *[""] * 6]
    rows = [(minute, f"lamp,{'off' if minute % 2 else 'on'},{user}") for minute, user in enumerate(users)]
    assert read(table("sensor,value,context_user_id", rows)).left_out == ["context_user_id"]


@pytest.mark.parametrize(("days", "sensors"), [((1, 2, 9), "bed bed bed"), ((1, 9, 2), "old_bed old_bed new_bed")])
def test_a_device_that_replaces_another_is_the_same_sensor(read, days, sensors):
    rows = [f"2024-07-0{day} 10:00,{device},bed,on" for day, device in zip(days, ["old", "old", "new"], strict=True)]
    assert read("\n".join(["time,device_id,sensor,value", *rows])).readings["source"].to_list() == sensors.split()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (table("sensor,value,unit", [(0, "kettle,900,W"), (1, "kettle,1.2,kW")]), ":3: kettle is given in both W and kW"),
        (table("site,sensor,value", [(0, "kitchen,fridge,on"), (1, "bedroom,bed,on")]), "'home=site' or 'room=site'"),
        (table("site,subject,sensor,value", [(0, "S1,a,bed,on"), (1, "S1,b,bed,on")]), "'home=subject'"),
        (table("sensor,value,hub_id", [(0, "bed,on,H1"), (1, "bed,off,H2")]), "'home=hub_id'"),
        (table("sensor,value,tz_offset_minutes", [(0, "bed,on,-240")]), "tz_offset_minutes is an offset from UTC"),
    ],
)  # fmt: skip
def test_columns_with_two_meanings_are_asked_about(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize("title", ["Participant: {}", "Home,{}", "Patient {}"])
def test_titles_that_name_several_people_are_asked_about(read, title):
    block = table("sensor,value", [(0, "bed,on"), (1, "bed,off")])
    assert read(f"{title.format('P07')}\n{block}\n{title.format('P07')}\n{block}").readings.height == 4
    with pytest.raises(InputError, match=":6: its titles name both P07 and P08"):
        read(f"{title.format('P07')}\n{block}\n{title.format('P08')}\n{block}")


@pytest.mark.parametrize("name", ["seq", "ms", "uptime_seconds", "frame_counter"])
def test_counters_are_left_out(read, name):
    log = read(table(f"sensor,value,{name}", [(row // 2, f"bed,on,{row % 4}") for row in range(24)]))
    assert (log.readings.height, log.left_out) == (24, [name])


def test_hourly_means_are_no_readings_even_where_no_state_follows(read):
    header = "entity_id,state,last_changed\n"
    means = "".join(f"sensor.kettle,40,{DAY}T{hour:02}:00:00.000Z\n" for hour in range(24))
    with pytest.raises(UnknownFormat, match="hourly means"):
        read(header + means)
    log = read(f"{header}binary_sensor.bed,on,2024-07-01T07:12:03.120Z\n{means}")
    assert log.readings["source"].to_list() == ["binary_sensor.bed"]


def test_the_order_of_dates_in_one_file_settles_that_of_another(read):
    shown = read("time;sensor\n30.04.2024 12:00;bed")
    assert shown.date_order == "dmy"
    earlier = {shown.header: shown.date_order}
    unclear = "time;sensor\n01.05.2024 12:00;bed"
    with pytest.raises(UnclearDates):
        read(unclear)
    settled = read(unclear, date_orders=earlier)
    assert settled.readings["time"][0].month == 5
    assert "read as dmy" in settled.notes[0]
    assert read(unclear, date_orders=earlier, dates="mdy").readings["time"][0].month == 1
    assert read("time;sensor\n04/13/2024 12:00;bed", date_orders=earlier).date_order == "mdy"
