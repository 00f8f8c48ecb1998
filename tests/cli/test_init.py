import json
import sqlite3
from contextlib import closing

import pandas as pd
import pytest

from shiftmon.config import load_config
from tests.cli.loan_book import loans
from tests.commands import refusal, shiftmon
from tests.sources.readers import write


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def proposed(*words):
    status, _, err = shiftmon("init", *words)
    assert status == 0, err
    checked = shiftmon("check", "shiftmon.yaml")
    assert checked.status == 0, checked.err
    return load_config("shiftmon.yaml").monitors[0]


def test_a_new_user_goes_from_a_csv_to_a_running_monitor(tmp_path):
    rows = loans(rows=3500, days=35)
    late = rows.issued_at >= "2024-04-29"
    rows["defaulted"] = rows.defaulted.mask(late, loans(rows=3500, days=35, shock=2).defaulted)
    monitor = proposed(write(tmp_path / "my loans.csv", rows).name)
    assert (monitor.time, monitor.label, monitor.score, monitor.id) == (
        "issued_at",
        "defaulted",
        ("p_default",),
        "loan_id",
    )
    assert shiftmon("run", "shiftmon.yaml", "--once", "--now", "2024-05-07").status == 0
    history = json.loads(shiftmon("history", "shiftmon.yaml", "--json").out)
    assert [window["result"]["verdict"] for window in history["windows"]] == [
        "stable",
        "stable",
        "concept_shift",
    ]
    assert "concept_spike" in [incident["alert"] for incident in history["incidents"]]


def test_a_european_export_needs_no_setting_and_its_missing_code_is_proposed(tmp_path):
    rows = loans()
    times = rows.pop("issued_at")
    rows = rows.assign(
        Datum=times.dt.strftime("%d/%m/%Y"), Time=times.dt.strftime("%H.%M.%S"), Größe=rows.income / 8
    )
    rows.loc[::20, "Größe"] = -200
    write(tmp_path / "a.csv", rows.to_csv(index=False, sep=";", decimal=",").encode("cp1252"))
    monitor = proposed("a.csv")
    assert (monitor.time, monitor.live.time_of_day, monitor.live.missing) == ("Datum", "Time", ("-200",))


def test_a_code_among_real_values_is_not_proposed_and_given_settings_are_written_down(tmp_path):
    write(tmp_path / "a.csv", loans().assign(balance=lambda rows: rows.loan_id % 7 * -50))
    monitor = proposed("a.csv", "--thousands", ",")
    assert (monitor.live.missing, monitor.live.thousands) == ((), ",")


def test_a_list_of_numbers_is_proposed_as_a_feature(tmp_path):
    rows = loans()
    write(tmp_path / "a.parquet", rows.assign(vector=rows[["income", "debt, share"]].to_numpy().tolist()))
    monitor = proposed("a.parquet")
    assert (monitor.label, monitor.exclude) == ("defaulted", ())


def test_odd_names_survive_the_yaml(tmp_path):
    names = {"issued_at": "when: #1", "defaulted": "${HOME} 'y'", "loan_id": "null"}
    write(tmp_path / "a.parquet", loans().assign(row=range(1500)).rename(columns=names))
    monitor = proposed("a.parquet", "--label", names["defaulted"], "--id", "null", "--timezone", "Asia/Tokyo")
    assert [monitor.time, monitor.label, monitor.id, monitor.exclude] == [*names.values(), ("row",)]
    assert monitor.baseline.end == pd.Timestamp("2024-04-11", tz="Asia/Tokyo")


def test_data_without_times_becomes_the_baseline_of_files_to_come(tmp_path):
    write(tmp_path / "a.csv", loans().drop(columns="issued_at"))
    assert "--time-from modified" in refusal("init", "a.csv")
    monitor = proposed("a.csv", "--time-from", "modified")
    assert (monitor.baseline.path, monitor.live.path) == (str(tmp_path / "a.csv"), str(tmp_path / "live"))


def test_a_database_table(tmp_path):
    with closing(sqlite3.connect(tmp_path / "a.db")) as connection:
        loans().to_sql("scores", connection, index=False)
    monitor = proposed("sqlite:///a.db", "--table", "scores")
    assert (monitor.name, monitor.live.table, monitor.time) == ("scores", "scores", "issued_at")


def test_an_unclear_label_is_not_guessed_and_a_configuration_is_not_replaced(tmp_path):
    write(tmp_path / "a.csv", loans().drop(columns="p_default").rename(columns={"defaulted": "flag"}))
    assert "No column is clearly the label" in shiftmon("init", "a.csv").out
    assert "--force" in refusal("init", "a.csv")
    assert shiftmon("init", "a.csv", "--out", "-").out == (tmp_path / "shiftmon.yaml").read_text("utf-8")
