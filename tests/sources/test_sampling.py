import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shiftmon.columns.sampling import ColumnCounts
from shiftmon.sources.sampling import sampling_rates
from tests.sources.readers import NOW, day, reader_in, write

SIZE = 60_000


@pytest.fixture(scope="module")
def rows():
    random = np.random.default_rng(0)
    y = np.where(np.arange(SIZE) < 120, 1.0, 0.0)
    y[-6000:] = np.nan
    x = random.normal(size=SIZE) + 3 * (y == 1)
    x[200:230], x[230:233] = np.nan, np.inf
    region = np.where(np.arange(SIZE) % 100, "big", "small")
    return pd.DataFrame({"at": day(1).start, "x": x, "region": region, "y": y})


def sample(folder, segment=None, **settings):
    reader = reader_in(folder, label="y", max_rows=4000, segments="region", **settings)
    with reader.read(day(1), NOW) as found:
        return found.take(segment, {"x": (-3, 3)}, ["region"])


def test_the_sample_keeps_rare_labels_and_its_weights_undo_that(tmp_path, rows):
    write(tmp_path / "live/a.parquet", rows)
    frame, sampling = sample(tmp_path)
    assert len(frame) == pytest.approx(4000, rel=0.06) and (frame.y == 1).sum() == 120
    weights = pd.Series(sampling.weights).groupby(frame.y.fillna(-1)).sum()
    assert weights.to_dict() == pytest.approx({-1: 6000, 0: SIZE - 6120, 1: 120})
    assert np.average(frame.x > 1, weights=sampling.weights) == pytest.approx((rows.x > 1).mean(), abs=0.02)


def test_counts_cover_all_rows(tmp_path, rows):
    write(tmp_path / "live/a.parquet", rows)
    _, sampling = sample(tmp_path)
    assert (sampling.rows, sampling.labelled) == (SIZE, SIZE - 6000)
    assert sampling.columns["x"] == ColumnCounts(30, 3, (rows.x.abs() > 3).sum() - 3)
    assert sampling.columns["region"].levels == {"big": 59_400, "small": 600}


def test_a_small_segment_of_a_big_window_keeps_all_its_rows(tmp_path, rows):
    write(tmp_path / "live/a.parquet", rows)
    frame, sampling = sample(tmp_path, "region=small")
    assert (len(frame), sampling) == (600, None)
    assert sample(tmp_path, "region=big")[1].rows == 59_400


def test_the_sample_follows_the_seed_and_not_the_layout(tmp_path, rows):
    write(tmp_path / "one/live/a.parquet", rows)
    shuffled = rows.sample(frac=1, random_state=1)
    write(tmp_path / "two/live/a.parquet", shuffled[:777])
    write(tmp_path / "two/live/b.parquet", shuffled[777:])
    frame = sample(tmp_path / "one")[0]
    pd.testing.assert_frame_equal(sample(tmp_path / "two")[0], frame)
    assert set(sample(tmp_path / "one", seed=1)[0].x.dropna()) != set(frame.x.dropna())


def test_a_table_of_few_distinct_rows_keeps_its_proportions(tmp_path, rows):
    write(tmp_path / "live/a.parquet", rows.assign(x=np.arange(SIZE) % 10 < 3, y=0))
    frame, _ = sample(tmp_path)
    assert len(frame) == pytest.approx(4000, abs=4) and frame.x.mean() == pytest.approx(0.3, abs=0.001)


@given(st.lists(st.integers(1, 10**8), min_size=1, max_size=30), st.integers(1000, 10**6))
def test_rates_fill_the_sample_and_favour_the_rare(sizes, size):
    counts = {str(number): count for number, count in enumerate(sorted(sizes))}
    rates = sampling_rates(counts, size)
    assert sum(rates[key] * count for key, count in counts.items()) == pytest.approx(min(size, sum(sizes)))
    assert all(
        rates[key] * count >= min(count, size / 4 / len(sizes)) - 1e-6 for key, count in counts.items()
    )
