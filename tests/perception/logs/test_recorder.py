"""Home Assistant's recorder database: whole, in use, and damaged. It is simulated."""

import random
import sqlite3
from contextlib import closing, suppress

import pytest

from perception.errors import InputError
from perception.logs.formats import read_log
from perception.logs.log import Options


@pytest.fixture
def recorder(tmp_path):
    """A simulated database in Home Assistant's journal mode, with a number for a state and two damaged times."""
    with closing(sqlite3.connect(path := tmp_path / "my café #1.db")) as database:
        database.executescript("""
            PRAGMA page_size = 512; PRAGMA journal_mode = WAL;
            CREATE TABLE states_meta (metadata_id, entity_id);
            CREATE TABLE state_attributes (attributes_id, shared_attrs);
            CREATE TABLE states (state_id, metadata_id, state, last_updated_ts, last_changed_ts, attributes_id);
            INSERT INTO states_meta VALUES (1, 'sensor.x');
            INSERT INTO state_attributes VALUES (1, '{"friendly_name": 7}');
            INSERT INTO states VALUES (1, 1, 21.5, 1e9, NULL, 1), (2, 1, 'on', 'noon', NULL, 1),
                (3, 1, 'on', 1e300, NULL, 1), (4, 1, 22, 1000000001, NULL, 1);
        """)
    return path


def test_a_recorder_database_is_read_without_a_trace(recorder):
    log = read_log(recorder, Options())
    assert (log.readings["number"].to_list(), log.refused["line"].to_list()) == ([21.5, 22], [2, 3])
    assert list(recorder.parent.iterdir()) == [recorder]


def test_a_recorder_database_in_use_gives_its_latest_rows(recorder):
    with closing(sqlite3.connect(recorder)) as database:
        database.executescript("INSERT INTO states VALUES (5, 1, 23, 1000000002, NULL, 1)")
        assert read_log(recorder, Options()).readings["number"].to_list() == [21.5, 22, 23]


def test_a_damaged_recorder_database_gives_no_traceback(recorder):
    chance, whole, read = random.Random(0), recorder.read_bytes(), 0
    for at in chance.sample([at for at, byte in enumerate(whole) if byte], 100):
        recorder.write_bytes(whole[:at] + chance.randbytes(1) + whole[at + 1 :])
        with suppress(InputError):
            read += bool(read_log(recorder, Options()).readings.height)
    assert 0 < read < 100
