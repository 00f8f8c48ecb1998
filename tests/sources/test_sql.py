"""SQL and Python take the same values for missing, and give the others the same keys."""

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shiftmon.schema.levels import level_key
from shiftmon.schema.missing import BLANKS, NOT_AVAILABLE, PLACEHOLDERS
from shiftmon.sources.sql import columns_of, connect, is_missing, is_placeholder, key_of

WORDS = st.sampled_from(sorted({*BLANKS, *NOT_AVAILABLE, *PLACEHOLDERS, "None", "7.00", "-0.0", "07", "7.5"}))
SPACES = st.text(" \t\r\n\u00a0\u3000\x1c\x85", max_size=2)
TEXTS = st.tuples(SPACES, WORDS | st.text("aZ7.0-'üu\u0308年 ", max_size=5), SPACES).map("".join)
VALUES = {
    pa.string(): TEXTS,
    pa.binary(): TEXTS.map(str.encode) | st.uuids().map(lambda id: id.bytes) | st.binary(max_size=6),
    pa.int64(): st.integers(-(2**63), 2**63 - 1),
    pa.float64(): st.floats(-1e30, 1e30) | st.sampled_from([float("nan"), float("inf"), -0.0, 7.0]),
    pa.float32(): st.floats(-(2.0**40), 2.0**40, width=32),
    pa.decimal128(24, 2): st.decimals(-(10**20), 10**20, places=2),
    pa.bool_(): st.booleans(),
    pa.date32(): st.dates(),
}


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    with connect(tmp_path_factory.mktemp("sql")) as engine:
        yield engine


def computed(engine, column, expression):
    engine.register("rows", pa.table({"x": column, "place": range(len(column))}))
    kind = columns_of(engine, "FROM rows")["x"]
    query = f"SELECT {expression('x', kind)} FROM rows ORDER BY place"
    return [value for (value,) in engine.execute(query).fetchall()]


@pytest.mark.parametrize("kind", VALUES, ids=str)
@given(data=st.data())
def test_keys_agree(engine, kind, data):
    column = pa.array([None, *data.draw(st.lists(VALUES[kind], min_size=10, max_size=30))], kind)
    assert computed(engine, column, key_of) == list(map(level_key, column.to_pylist()))


@given(st.lists(TEXTS, min_size=10, max_size=30), st.booleans())
def test_missing_values_agree(engine, texts, is_code):
    values = computed(engine, pa.array(texts), lambda *column: is_missing(*column, is_code=is_code))
    assert values == [level_key(t, is_code=is_code) is None for t in texts]
    expected = [text.strip().lower() in PLACEHOLDERS for text in texts]
    assert computed(engine, pa.array(texts), is_placeholder) == expected
