import sqlite3
from contextlib import closing

import pandas as pd
import psycopg
import pytest
import sqlalchemy as sa

from shiftmon.errors import DataError
from tests.postgres import PASSWORD, postgres_server, postgres_url  # noqa: F401
from tests.sources.readers import NOW, day, hourly, reader_in, rows_of, write

ROWS = hourly()
SECOND_DAY = ROWS[24:48].reset_index(drop=True)


@pytest.fixture
def url(postgres_url):  # noqa: F811
    with psycopg.connect(postgres_url) as connection:
        connection.execute('CREATE TABLE "Scores" (at timestamptz, id int, x numeric, region text, y int)')
        rows = ROWS.astype(object).where(ROWS.notna(), None).itertuples(index=False)
        connection.cursor().executemany('INSERT INTO "Scores" VALUES (%s, %s, %s, %s, %s)', rows)
    return postgres_url


def same(frame, expected):
    pd.testing.assert_frame_equal(frame, expected, check_like=True, check_dtype=False)


def test_a_table_gives_the_rows_and_digests_of_the_same_file(tmp_path, url):
    write(tmp_path / "live/a.csv", ROWS)
    reader = reader_in(tmp_path, live={"url": url, "table": "public.Scores"}, time="AT")
    same(rows_of(reader, day(2)), SECOND_DAY.rename(columns={"at": "AT"}))
    assert reader.span() == reader_in(tmp_path).span()
    windows = [day(1), day(2), day(9)]
    assert reader.count_windows(windows, NOW) == reader_in(tmp_path).count_windows(windows, NOW)


def test_the_database_filters_by_bound_parameters(tmp_path, url):
    statements = []

    def record(connection, cursor, statement, parameters, *rest):
        statements.append((statement, parameters))

    # Any row of the third day would divide by zero.
    query = """SELECT at, id, 1 / (id / 60 - 1) AS x, ' :a 100%' AS odd FROM "Scores" -- why\n;"""
    sa.event.listen(sa.Engine, "before_cursor_execute", record)
    try:
        frame = rows_of(reader_in(tmp_path, live={"url": url, "query": query}), day(2))
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", record)
    assert len(frame) == 24 and set(frame.odd) == {" :a 100%"}
    assert "2024" not in statements[-1][0] and list(statements[-1][1].values()) == [day(2).start, day(2).end]


def test_every_type_of_time_column_gives_the_right_rows(tmp_path, url):
    for time in (
        "at AT TIME ZONE 'Asia/Tokyo'",
        "extract(epoch FROM at)",
        "(extract(epoch FROM at) * 1000)::bigint",
        "to_char(at AT TIME ZONE 'America/Lima', 'YYYY-MM-DD\"T\"HH24:MI:SS-05:00')",
    ):
        live = {"url": url, "query": f'SELECT {time} AS at, id, x, region, y FROM "Scores"'}
        same(rows_of(reader_in(tmp_path, live=live, timezone="Asia/Tokyo"), day(2)), SECOND_DAY)
    split = "(at AT TIME ZONE 'UTC')::date AS at, (at AT TIME ZONE 'UTC')::time AS clock, id"
    live = {"url": url, "query": f'SELECT {split} FROM "Scores"', "time_of_day": "clock"}
    same(rows_of(reader_in(tmp_path, live=live), day(2))[["at", "id"]], SECOND_DAY[["at", "id"]])


def test_labels_are_fetched_by_id_in_the_type_of_their_column(tmp_path, url):
    for key, spell in (("id", str), ("id::text", int), ("id::numeric(9, 2)", int)):
        write(tmp_path / "live/a.parquet", ROWS.drop(columns="y").assign(id=ROWS.id.map(spell)))
        query = f"""SELECT {key} AS id, y, at + interval '1 day' AS seen FROM "Scores" """
        reader = reader_in(
            tmp_path, id="id", label="y", labels={"url": url, "query": query, "arrived": "seen"}
        )
        assert rows_of(reader, day(2), by="at").y.tolist() == SECOND_DAY.y.tolist()
        assert reader.count_windows([day(1), day(2), day(3)], day(3).start)[1].labelled == 1


def test_a_fault_is_one_line_without_the_password(tmp_path, url):
    faults = {
        'relation "score" does not exist': {"url": url, "table": "score"},
        "password authentication failed": {"url": url.replace(PASSWORD, "wrong-secret"), "table": "Scores"},
        "is not like postgresql://": {"url": "wrong-secret", "table": "Scores"},
        "`time` names 'at'": {"url": url, "query": 'SELECT id FROM "Scores"'},
        "do not sort": {"url": url, "query": "SELECT '14/03/2024'::text AS at"},
    }
    for cause, live in faults.items():
        with pytest.raises(DataError, match=cause) as error:
            rows_of(reader_in(tmp_path, live=live), day(2))
        assert not any(word in str(error.value) for word in ("\n", PASSWORD, "wrong-secret"))


def test_sqlite_is_found_beside_the_configuration_and_never_created(tmp_path):
    live = {"url": "sqlite:///scores.db", "table": "scores"}
    with pytest.raises(DataError, match="no SQLite file"):
        reader_in(tmp_path, live=live).span()
    with closing(sqlite3.connect(tmp_path / "scores.db")) as connection:
        ROWS.to_sql("scores", connection, index=False)
    same(rows_of(reader_in(tmp_path, live=live), day(2)), SECOND_DAY)


def test_infinity_is_no_time(tmp_path, url):
    with psycopg.connect(url) as connection:
        connection.execute("""
            CREATE TABLE scores AS
            SELECT *, 'infinity'::date AS ends, '-infinity'::timestamp AS starts FROM "Scores";
            UPDATE scores SET at = 'infinity' WHERE id > 0 AND id < 24;
            UPDATE scores SET at = '-infinity' WHERE id = 0 OR id >= 48
        """)
    reader = reader_in(tmp_path, live={"url": url, "table": "scores"})
    frame = rows_of(reader, day(2))
    same(frame.drop(columns=["starts", "ends"]), SECOND_DAY)
    assert frame[["starts", "ends"]].isna().all(axis=None)
    assert (reader.span(), reader.count_live()) == (tuple(SECOND_DAY["at"].iloc[[0, -1]]), (72, 48))

    write(tmp_path / "live/a.csv", ROWS.drop(columns="y"))
    reader = reader_in(tmp_path, id="id", label="y", labels={"url": url, "table": "scores", "arrived": "at"})
    assert [counts.labelled for counts in reader.count_windows([day(1), day(2)], NOW)] == [1, 24]


def test_a_table_may_have_a_catalog_and_quoted_names(tmp_path, url):
    with psycopg.connect(url) as connection:
        connection.execute('CREATE SCHEMA "A.b"; CREATE VIEW "A.b"."1% ""x""; y" AS SELECT * FROM "Scores"')
    catalog = url.rpartition("/")[2]
    for table in (f"{catalog}.public.Scores", f'"{catalog}"."A.b"."1% ""x""; y"', "[public].`Scores`"):
        same(rows_of(reader_in(tmp_path, live={"url": url, "table": table}), day(2)), SECOND_DAY)


@pytest.mark.parametrize(
    "key",
    [
        "decode(md5(id::text), 'hex')",
        "md5(id::text)",
        "md5(id::text)::uuid",
        "upper(md5(id::text)::uuid::text)",
    ],
)
def test_binary_ids_fetch_their_labels(tmp_path, url, key):
    live = {"url": url, "query": """SELECT at, decode(md5(id::text), 'hex') AS id FROM "Scores" """}
    labels = {"url": url, "query": f'SELECT {key} AS id, y FROM "Scores"'}
    reader = reader_in(tmp_path, live=live, id="id", label="y", labels=labels)
    assert rows_of(reader, day(2), by="at").y.tolist() == SECOND_DAY.y.tolist()


def test_json_arrays_and_null_rows_of_a_database(tmp_path, url):
    query = """
        SELECT jsonb_build_object('a', id, 'b', CASE WHEN id = 3 THEN '7' ELSE '"n"'::jsonb END) AS f,
            ARRAY[id, 1.5] AS v FROM "Scores" UNION ALL SELECT NULL, NULL
    """
    with reader_in(tmp_path, baseline={"url": url, "query": query}).read_baseline(NOW) as rows:
        frame = rows.take()[0].sort_values("f.a", ignore_index=True)
    assert len(frame) == 73 and frame.loc[3, ["f.b", "v"]].tolist() == ["7", [3, 1.5]]


def test_a_spreadsheets_days_in_a_database(tmp_path, url):
    query = """SELECT extract(epoch FROM at) / 86400 + 25569 AS at, id, x, region, y FROM "Scores" """
    same(rows_of(reader_in(tmp_path, live={"url": url, "query": query}), day(2)), SECOND_DAY)
