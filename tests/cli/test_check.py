import numpy as np
import pytest
import yaml

from tests.cli.loan_book import loans
from tests.commands import shiftmon
from tests.servers import free_port
from tests.sources.readers import write

MONITOR = {
    "name": "loans",
    "baseline": "baseline.csv",
    "live": "live/*.csv",
    "labels": "labels/*.csv",
    "time": "issued_at",
    "id": "loan_id",
    "label": "defaulted",
    "window": "1w",
}


@pytest.fixture
def check(tmp_path):
    rows = loans(rows=400, seed=1)
    write(tmp_path / "baseline.csv", loans(rows=400))
    write(tmp_path / "live/a.csv", rows.drop(columns="defaulted"))
    write(tmp_path / "labels/a.csv", rows[["loan_id", "defaulted"]][:300])
    write(tmp_path / "narrow/a.csv", rows.drop(columns="income"))
    write(tmp_path / "strangers/a.csv", "loan_id,defaulted\nA-1,0\n")

    def run(top=None, **settings):
        config = {"monitors": [MONITOR | settings], "prometheus": {"listen": "127.0.0.1:0"}, **(top or {})}
        return shiftmon("check", write(tmp_path / "c.yaml", yaml.safe_dump(config)))

    return run


def test_it_changes_nothing_and_tells_when_a_delay_would_let_the_monitor_page(check, tmp_path):
    before = set(tmp_path.rglob("*"))
    status, out, err = check()
    assert (status, err) == (0, "") and "live: 400 rows" in out and "set `delay`" in out
    assert set(tmp_path.rglob("*")) - before == {tmp_path / "c.yaml"}
    assert "set `delay`" not in check(delay="30d").out


def test_it_prepares_and_checks_segments_as_the_daemon_does(check):
    assert "have no result of their own" in check(segments="region", max_segments=1).out


def test_it_warns_of_labels_that_match_no_row(check):
    assert "no live row has a label" in check(labels="strangers").out


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"live": "lives/*.csv"}, "no such file or folder"),
        ({"live": "live/*.parquet"}, "no file matches"),
        ({"labels": "label/*.csv"}, "no such file or folder"),
        ({"baseline": {"end": "2020-01-01"}}, "range has no rows"),
        ({"time": "issued"}, "Did you mean 'issued_at'"),
        ({"label": "defaultd"}, "Did you mean 'defaulted'"),
        ({"score": "p_defalt"}, "Did you mean 'p_default'"),
        ({"segments": ["regio"]}, "Did you mean 'region'"),
        ({"id": "loan", "labels": None}, "Did you mean 'loan_id'"),
        ({"live": "narrow"}, "lacks 'income'"),
        ({"live": {"url": "sqlite:///gone.db", "table": "t"}}, "no SQLite file"),
    ],
)
def test_it_finds_a_wrong_path_or_column(check, settings, message):
    status, _, err = check(**settings)
    assert status == 2 and message in err


def test_it_finds_an_output_that_does_not_answer_and_keeps_its_url_secret(check):
    status, out, err = check({"notify": [{"webhook": f"http://127.0.0.1:{free_port()}/long-token"}]})
    assert status == 2 and "notify[0] webhook" in err and "long-token" not in out + err


def test_a_monitor_that_can_never_page_for_concept_shift_is_an_error(check, tmp_path):
    status, out, err = check(method="difference", splits=1)
    assert status == 2 and "can never page, as `method: difference`" in err
    assert "cannot catch: concept shift" in out
    assert "can never page" in check(method="difference", baseline={"ago": "52w"}).err
    write(tmp_path / "leaky.csv", loans(rows=400).assign(recovered=lambda rows: 1 - rows["defaulted"]))
    leaky = {"baseline": "leaky.csv", "live": "leaky.csv", "labels": None}
    assert check(**leaky).status == 0
    status, _, err = check(**leaky, features=["income", "recovered"])
    assert status == 2 and "can be read off 'recovered'; take that out of `features`" in err


def test_it_says_what_the_monitor_catches_and_what_to_change(check):
    out = check(window="1d").out
    assert "name the model's output as `score`" in out and "set `min_rows`" in out
    assert "seasons: none shows" in out and "broken scores" not in out
    out = check(score="p_default").out
    assert "broken scores; broken values of 'debt, share', 'income'" in out and "`min_rows`" not in out
    assert "covers under 8 windows" in out


def test_it_tells_seasonal_data_and_a_baseline_without_times(check, tmp_path):
    rows = loans(rows=3000, days=140)
    season = 15 * np.sin(rows["issued_at"].dt.day_of_year / 8)
    write(tmp_path / "seasonal.csv", rows.assign(income=rows["income"] + season))
    out = check(baseline="seasonal.csv").out
    assert "the data is seasonal" in out and "give it a whole year" in out
    write(tmp_path / "undated.csv", loans(rows=400).drop(columns="issued_at"))
    assert "the baseline has no times" in check(baseline="undated.csv").out
