"""lending_club month by month from PostgreSQL, each label arriving with the loan's last payment.

Defaults then come sooner than repayments. The URL is of a scratch database, whose tables `loans` and
`outcomes` are replaced.

python -m benchmarks.reliability.replay DATA_FOLDER POSTGRES_URL [--delay 61mo]
"""

import argparse
import shutil
import tempfile
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import pandas as pd
import sqlalchemy

from benchmarks.reliability.site import Site
from shiftmon.monitor.history import read_history
from shiftmon.monitor.service import Service
from shiftmon.monitor.workers import Workers
from shiftmon.records import History, WindowRecord


@dataclass(frozen=True)
class Replay:
    windows: int
    revisions: int
    worst_provisional: float
    """The largest concept shift that incomplete labels showed, in nats."""
    alerts: set[str]
    """The concept incidents that were ever opened."""
    alerts_at_once: set[str]
    """Those of one run over the final labels."""
    same_results: bool


def replay(site: Site, url: str, loans: pd.DataFrame, monitor: dict[str, Any]) -> Replay:
    """`loans` has id, time, the label `defaulted`, and `arrived`, the month in which that became known."""
    sources = {"live": {"url": url, "table": "loans"}, "labels": {"url": url, "table": "outcomes"}}
    site.configure(sources | {"window": "1mo", "revise_for": "20y"} | monitor)
    first = pd.Timestamp(monitor["baseline"]["end"], tz="UTC")
    last = max(loans.arrived.max(), loans.time.max() + (site.config.monitors[0].delay or pd.Timedelta(0)))
    engine = sqlalchemy.create_engine(sqlalchemy.make_url(url).set(drivername="postgresql+psycopg"))
    alerts, worst, since = set[str](), 0.0, None
    for month in pd.date_range(first, last + pd.DateOffset(months=2), freq="MS")[1:]:
        for table, times, rows in (
            ("loans", loans.time, loans.drop(columns=["defaulted", "arrived"])),
            ("outcomes", loans.arrived, loans[["id", "defaulted"]]),
        ):
            new = (times < month) & (True if since is None else times >= since)
            rows[new].to_sql(table, engine, index=False, if_exists="replace" if since is None else "append")
        since, now = month, (month + pd.Timedelta(days=1)).to_pydatetime()
        history = _cycle(site, now)
        alerts |= _concept_alerts(history)
        worst = max([worst, *(w.result.concept.value or 0 for w in history.windows if w.result.provisional)])
    engine.dispose()

    shutil.rmtree(site.folder / "state")
    at_once = _cycle(site, now)
    windows = _with_rows(history)
    same = [(w.start, w.result) for w in windows] == [(w.start, w.result) for w in _with_rows(at_once)]
    return Replay(
        len(windows), sum(w.revision for w in windows), worst, alerts, _concept_alerts(at_once), same
    )


def _cycle(site: Site, now: datetime) -> History:
    with Service(site.config, Workers(), once=True) as service:
        failure = service.cycle("loans", now)
    assert failure is None, failure
    return read_history(site.config, "loans")


def _with_rows(history: History) -> list[WindowRecord]:
    return [record for record in history.windows if record.result.rows.window]


def _concept_alerts(history: History) -> set[str]:
    return {f"{i.alert} {i.opened:%Y-%m}" for i in history.incidents if i.alert.startswith("concept")}


def lending_club(folder: Path) -> pd.DataFrame:
    table = pd.read_parquet(folder / "lending_club.parquet")
    paid = pd.to_datetime(table.last_pymnt_d, utc=True)
    # The rate and the instalment follow a rate card that dates each loan.
    left_out = ["loan_status", "last_pymnt_d", "issue_d", "charged_off", "int_rate", "installment"]
    return table.drop(columns=left_out).assign(
        id=range(len(table)),
        time=pd.to_datetime(table.issue_d, utc=True),
        defaulted=table.charged_off,
        arrived=paid.fillna(paid.max()),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("url")
    parser.add_argument("--delay", help="The monitor's delay. The longest loans run for 60 months.")
    arguments = parser.parse_args()
    monitor = {"baseline": {"end": "2010-07-01"}, "delay": arguments.delay}
    with tempfile.TemporaryDirectory() as folder:
        found = replay(Site(Path(folder)), arguments.url, lending_club(arguments.data), monitor)
    alerts = (", ".join(sorted(each)) or "none" for each in (found.alerts, found.alerts_at_once))
    cells = [arguments.delay or "none", found.windows, found.revisions, f"{found.worst_provisional:.2f}"]
    print("| `delay` | windows | checks | worst provisional, nats | alerts | in one run | same results |")
    print("|---|--:|--:|--:|---|---|---|")
    print(f"| {' | '.join(map(str, [*cells, *alerts]))} | {'yes' if found.same_results else 'NO'} |")


if __name__ == "__main__":
    main()
