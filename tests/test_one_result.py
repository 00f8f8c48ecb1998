"""One table gives one result: through the library, `compare` on each format, and the daemon."""

import json
import unicodedata
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import numpy as np
import pandas as pd
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy.special import expit

from benchmarks.results import differences
from shiftmon import compare
from shiftmon.config import load_config
from tests.commands import shiftmon
from tests.monitor.driving import cycle

ROWS = 300
NOTHING = st.sampled_from([None, "", "NA", "null", "?", "-", "None", "n/a"])
NO_LEVEL = st.sampled_from([None, "", " ", "NA", "NULL", "\\N"])
AMOUNTS = st.sampled_from(
    [float, "{:.2f}".format, "${:,.2f}".format, "{:.2f}%".format, lambda v: f"{v:.2f}".replace(".", ",")]
)
RESPELL = st.sampled_from([str, str.upper, " {} ".format, lambda text: unicodedata.normalize("NFD", text)])
CLASSES = st.sampled_from([(0, 1), (False, True), ("no", "yes"), ("0", "1"), ("N", "Y")])
TIMES = st.sampled_from(
    [
        lambda at: at,
        lambda at: at.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo").dt.as_unit("ns"),
        lambda at: at.dt.strftime("%d/%m/%Y %H:%M"),
        lambda at: (at - pd.Timestamp(0)) // pd.Timedelta("1ms"),
        lambda at: (at - pd.Timestamp("1899-12-30")) / pd.Timedelta("1D"),
    ]
)
WRITERS = {
    "parquet": lambda table, path: table.to_parquet(path, index=False),
    "csv": lambda table, path: table.to_csv(path, index=False),
    "jsonl": lambda table, path: table.to_json(path, orient="records", lines=True, date_format="iso"),
}


def with_gaps(values, nothing, every):
    """A column of Parquet has one type, so beside a word its values are text too."""
    values = pd.Series(values, dtype=object)
    return (values if nothing is None else values.map(str)).where(values.index % every > 0, nothing)


@st.composite
def tables(draw):
    amount, respell, classes, spell_time = draw(AMOUNTS), draw(RESPELL), draw(CLASSES), draw(TIMES)
    no_number, no_level, no_label = draw(NOTHING), draw(NO_LEVEL), draw(NOTHING)
    random, shock = np.random.default_rng(draw(st.integers(0, 99))), draw(st.sampled_from([0, 2]))

    def side(day, move):
        size, city = (
            random.normal(move / 4, 1, ROWS).round(2),
            random.choice(["Zürich", "Genève", "Bern"], ROWS),
        )
        y = random.random(ROWS) < expit(size + move * (city == "Bern"))
        return pd.DataFrame(
            {
                "at": spell_time(pd.Series(pd.date_range(day, periods=ROWS, freq="4min"))),
                "size": with_gaps(size.tolist(), no_number, 7),
                "amount": [amount(value) for value in random.uniform(1, 5000, ROWS).round(2).tolist()],
                "city": with_gaps([respell(c) if i % 4 else c for i, c in enumerate(city)], no_level, 9),
                "zip": random.choice(["01234", "00501", "94110"], ROWS),
                "new": random.random(ROWS) < 0.3,
                "vector": random.normal(size=(ROWS, 3)).round(3).tolist(),
                "p": expit(size).round(4),
                "y": with_gaps([classes[int(each)] for each in y], no_label, 10),
            }
        )

    return side("2024-03-20", 0), side("2024-03-21", shock)


def through_the_daemon(folder, suffix):
    monitor = {"name": "loans", "baseline": f"baseline.{suffix}", "live": f"window.{suffix}", "window": "1d"}
    monitor |= {"time": "at", "label": "y", "score": "p", "delay": "0"}
    (folder / "shiftmon.yaml").write_text(json.dumps({"state_dir": suffix, "monitors": [monitor]}))
    site = SimpleNamespace(config=load_config(folder / "shiftmon.yaml"))
    [record] = cycle(site, datetime(2024, 3, 22, 12, tzinfo=UTC)).windows
    return record.result.to_dict()


@settings(max_examples=15, phases=[Phase.generate])
@given(tables())
def test_one_table_gives_one_result_by_every_way_in(sides):
    expected = compare(*sides, label="y", score="p", time="at").to_dict()
    assert (expected["rows"]["labelled"], len(expected["columns"])) == (0.9 * ROWS, 8)
    with TemporaryDirectory() as name:
        for suffix, write in WRITERS.items():
            files = [Path(name, f"{side}.{suffix}") for side in ("baseline", "window")]
            for table, file in zip(sides, files, strict=True):
                write(table, file)
            status, out, error = shiftmon(
                "compare", *files, "--label", "y", "--score", "p", "--time", "at", "--json"
            )
            assert status == 0, error
            assert not list(differences(expected, json.loads(out))), suffix
            assert not list(differences(expected, through_the_daemon(Path(name), suffix))), suffix
