import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import text
from sqlalchemy.exc import OperationalError

from benchmarks.reliability.site import SPIKE, after, day
from shiftmon.errors import ConfigError
from shiftmon.ledger import Ledger, MonitorRepository, UploadQueue, database
from shiftmon.ledger.tables import LEDGER_FORMAT
from tests.monitor.driving import cycle, dump, history, spikes

# As the first release wrote it. Never regenerate it: every later release must open it.
FORMAT_1 = Path(__file__).with_name("ledger_format_1.sql")


@pytest.fixture
def old_state(site):
    (site.folder / "state").mkdir()
    with closing(sqlite3.connect(site.folder / "state/ledger.db")) as ledger:
        ledger.executescript(FORMAT_1.read_text(encoding="utf-8"))
    return site.folder / "state"


def test_a_state_folder_of_format_1_opens_and_the_monitor_goes_on(site, old_state):
    before = history(site)
    (record,) = before.windows
    assert (record.start, record.result.verdict, record.result.rows.window) == (day(0), "concept_shift", 300)
    assert spikes(before) == [(day(0), None)]
    assert [event.kind for event in before.events] == ["baseline"]

    site.land(0, 1, shock=SPIKE)
    later = cycle(site, after(1))
    assert [record.start for record in later.windows] == [day(0), day(1)]
    assert [i.id for i in later.incidents] == [i.id for i in before.incidents]


def test_a_migrated_ledger_has_the_columns_and_indexes_of_a_new_one(old_state, tmp_path):
    def layout(folder):
        query = """SELECT m.name, c.name, c."notnull" OR c.pk, c.pk
            FROM sqlite_master m, pragma_table_info(m.name) c WHERE m.name != 'alembic_version' UNION
            SELECT m.name, c.name, c.seqno, m.sql LIKE '%WHERE%'
            FROM sqlite_master m, pragma_index_info(m.name) c WHERE m.tbl_name != 'alembic_version'"""
        with closing(Ledger(folder)) as ledger:
            assert ledger.value(text("PRAGMA journal_mode")) == "wal"
            return set(ledger.run(text(query)))

    assert layout(old_state) == layout(tmp_path)


def test_a_migration_applies_whole_or_not_at_all(site, old_state, tmp_path, monkeypatch):
    def next_revision(rest):
        script = f"""from alembic import op
revision, down_revision = "{LEDGER_FORMAT + 1}", "{LEDGER_FORMAT}"
def upgrade():
    op.execute("ALTER TABLE events ADD COLUMN author TEXT")
    {rest}
"""
        (tmp_path / "migrations/versions/next.py").write_text(script)

    monkeypatch.setattr(database, "MIGRATIONS", shutil.copytree(database.MIGRATIONS, tmp_path / "migrations"))
    monkeypatch.setattr(database, "LEDGER_FORMAT", LEDGER_FORMAT + 1)
    before = dump(site)
    next_revision('op.execute("NOT SQL")')
    with pytest.raises(OperationalError):
        Ledger(old_state)
    assert dump(site) == before
    next_revision("")
    with closing(Ledger(old_state)) as ledger:
        assert ledger.run(text("SELECT kind, author FROM events")) == [("baseline", None)]

    monkeypatch.undo()
    with pytest.raises(ConfigError, match="upgrade shiftmon"):
        Ledger(old_state)


def test_a_file_that_is_no_ledger_is_refused_and_left_alone(tmp_path):
    (tmp_path / "ledger.db").write_text("something else\n" * 100)
    with pytest.raises(ConfigError, match=r"ledger\.db.*restore it"):
        Ledger(tmp_path)
    assert (tmp_path / "ledger.db").read_text() == "something else\n" * 100


def test_a_revision_during_an_upload_stays_in_the_outbox(tmp_path):
    with closing(Ledger(tmp_path)) as ledger:
        uploads = UploadQueue(ledger)
        uploads.add("loans", day(0))
        (ticket,) = uploads.oldest("loans", 10)
        uploads.add("loans", day(0))
        uploads.remove(ticket)
        assert list(uploads.oldest("loans", 10).values()) == [day(0)]


def test_the_queries_of_a_cycle_do_not_walk_the_history(site, old_state):
    def steps(ledger):
        repository, counted = MonitorRepository(ledger, site.config.monitors[0]), []
        ledger._driver.set_progress_handler(lambda: counted.append(1), 10)
        repository.windows_since(day(0))
        repository.window_before(day(0))
        repository.records_at(day(0))
        repository.segments_at(day(0))
        repository.records(repository.start_back(1))
        repository.newest()
        repository.newest_with_rows(day(1))
        repository.incidents.since(day(0))
        ledger._driver.set_progress_handler(None, 10)
        return len(counted)

    with closing(Ledger(old_state)) as ledger:
        # The hard case: a search for the newest concept shift that never finds one.
        ledger.run(text("UPDATE windows SET has_concept = 0"))
        short = steps(ledger)
        ledger.run(
            text("""WITH RECURSIVE earlier(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM earlier WHERE n < 999)
            INSERT INTO windows SELECT monitor, segment, date(start, -n || ' days') || 'T00:00:00+00:00',
            start, baseline, content_hash, 1, 1, 1, 1, 1, 1, 0, NULL, '', '' FROM windows, earlier""")
        )
        assert steps(ledger) < short + 20
