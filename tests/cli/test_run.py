import json
from contextlib import closing

import pytest

from benchmarks.reliability.site import Site, after
from shiftmon.ledger import Ledger
from shiftmon.ledger.tables import uploads
from shiftmon.monitor.workers import Workers
from tests.commands import refusal, shiftmon
from tests.monitor.driving import cycle, dump

BAD_INPUT = [
    ({"baseline": {"path": "gone.parquet"}}, "gone.parquet"),
    ({"live": {"path": "gone/*.parquet"}}, "gone"),
    ({"label": "outcome"}, "outcome"),
    ({"time": "when"}, "when"),
    ({"segments": ["country"]}, "country"),
    ({"features": ["income", "age"]}, "age"),
    ({"baseline": {"end": "2020-01-01"}}, "range"),
    ({"baseline": {"trailing": "1d"}, "label": "outcome"}, "outcome"),
    ({"lable": "defaulted"}, "lable"),
]


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setattr("shiftmon.monitor.service.workers_for", lambda _: Workers())
    site = Site(tmp_path)
    site.land(0, 1, rows=100)
    return site


@pytest.mark.parametrize(("monitor", "named"), BAD_INPUT)
def test_bad_input_gets_one_line_and_makes_no_ledger(site, monitor, named):
    site.configure(monitor)
    assert named in refusal("run", site.path, "--once", "--now", after(1).isoformat())
    assert named in refusal("run", site.path, "--now", after(1).isoformat())
    assert not (site.folder / "state/ledger.db").exists()


def test_bad_input_leaves_a_ledger_as_it_was(site):
    cycle(site, after(0))
    # Empty the outbox, which a run would rightly deliver.
    with closing(Ledger(site.config.state_dir)) as ledger:
        ledger.run(uploads.delete())
    before = dump(site)
    for monitor, named in BAD_INPUT:
        site.configure(monitor)
        assert named in refusal("run", site.path, "--once", "--now", after(1).isoformat())
    assert dump(site) == before


def test_history_as_json_has_the_documented_shape(site):
    assert json.loads(shiftmon("history", site.path, "--json").out)["windows"] == []
    assert not (site.folder / "state").exists()
    cycle(site, after(2))
    printed = json.loads(shiftmon("history", site.path, "--json").out)
    first = {key: printed["windows"][0][key] for key in ("monitor", "segment", "start", "end")}
    assert list(first.values()) == ["loans", None, "2024-03-01T00:00:00+00:00", "2024-03-02T00:00:00+00:00"]
    assert printed["windows"][2]["result"]["covariate"]["status"] == "no_data"
    incident = [printed["incidents"][-1][key] for key in ("monitor", "segment", "alert", "opened", "closed")]
    assert incident == ["loans", None, "no_data", "2024-03-03T00:00:00+00:00", None]
    assert "2024-03-02" in shiftmon("history", site.path).out


def test_bad_arguments(site):
    assert "yesterday" in refusal("run", site.path, "--once", "--now", "yesterday")
    assert "'loans'" in refusal("rebaseline", site.path, "loan", "--from", "2024-03-01")
    assert "nothing has run" in refusal("rebaseline", site.path, "loans", "--from", "2024-03-01")
