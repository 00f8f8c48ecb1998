"""Real concept shifts, through the daemon: Auckland's lockdowns and football's empty stadiums."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from benchmarks.paging.daemon import monitored, pages
from benchmarks.paging.streams import pedestrian_table
from shiftmon.records import History

SENSORS = ["150 K Road", "210 Queen Street", "261 Queen Street", "30 Queen Street", "59 High Street"]


def rows(data: Path) -> Iterator[list[str]]:
    counts = pedestrian_table(data, SENSORS).drop(columns="month")
    year = {"start": "2019-01-07", "end": "2020-01-06"}
    yield _row(
        "Auckland, lockdown from 2020-03-26, against 2019",
        monitored(counts, _at("2020-05-04"), baseline=year),
    )
    history = monitored(counts, _at("2021-10-04"), baseline={"trailing": "12w"}, start="2020-01-06")
    yield _row(
        "The same, and those from 2020-08-12 and 2021-08-18, against the last 12 weeks",
        history,
    )
    seasons = {"start": "2014-07-01", "end": "2019-07-01"}
    history = monitored(_matches(data), _at("2022-07-01"), baseline=seasons, window="1mo")
    yield _row("Home wins by month, stadiums empty from 2020-03 to 2021-05, against five seasons", history)


def _matches(data: Path) -> pd.DataFrame:
    """Each side's mean goal difference over its previous 19 matches."""
    games = pd.read_parquet(data / "football_top5.parquet").sort_values("Date", ignore_index=True)
    lead = games["FTHG"] - games["FTAG"]
    sides = pd.concat(
        {
            "home": lead.to_frame("lead").assign(team=games["HomeTeam"].astype(str)),
            "away": (-lead).to_frame("lead").assign(team=games["AwayTeam"].astype(str)),
        }
    ).sort_index(level=1)
    form = sides.groupby("team")["lead"].transform(lambda own: own.shift().rolling(19, 5).mean()).unstack(0)
    return form.assign(
        league=games["league"], time=pd.to_datetime(games["Date"], utc=True), label=games["FTR"] == "H"
    )


def _at(day: str) -> pd.Timestamp:
    return pd.Timestamp(day, tz="UTC")


def _row(case: str, history: History) -> list[str]:
    drifts = [each for each in history.incidents if each.alert == "concept_drift"]
    listed = (
        ", ".join(f"{each.opened:%Y-%m-%d}" for each in found) or "none"
        for found in (pages(history.incidents), drifts)
    )
    return [case, *listed]
