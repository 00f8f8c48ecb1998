from datetime import date, datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from shiftmon.errors import DataError
from shiftmon.schema.records import python_column, python_columns, struct_fields


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1, 2.5, None, np.nan], [1, 2.5, None, None]),
        (["a", 7, pd.NA, pd.NaT, np.float32("nan")], ["a", "7", None, None, None]),
        ([2**70, 1], [str(2**70), "1"]),
        ([[1, 2], np.array([3, 4]), "ab", 7, 8], ["[1, 2]", "[3 4]", "ab", "7", "8"]),
        ([[1, 2], [3.5], "ab"], [[1, 2], [3.5], None]),
        ([["a"], ["b"], "cd"], [["a"], ["b"], None]),
        ([[1], ["a", None], None], [["1"], ["a", None], None]),
        ([date(2024, 3, 1), datetime(2024, 3, 1, 6)], [datetime(2024, 3, 1), datetime(2024, 3, 1, 6)]),
    ],
)
def test_values_get_one_type(values, expected):
    assert python_column(values).to_pylist() == expected


def test_fields_become_columns_whatever_one_row_holds():
    rows = [{"a": 1, "b": {"c": "n"}}, {"b": {"c": 7}}, "broken", None]
    assert {name: column.to_pylist() for name, column in python_columns("f", rows)} == {
        "f.a": [1, None, None, None],
        "f.b.c": ["n", "7", None, None],
    }


def test_a_null_struct_has_null_fields():
    column = pa.chunked_array([[{"a": {"b": 1}}, None]])
    assert [(name, values.to_pylist()) for name, values in struct_fields("f", column)] == [
        ("f.a.b", [1, None])
    ]


def test_a_record_keyed_by_data_meets_the_limit():
    with pytest.raises(DataError, match=r"'f' has 10,001 columns"):
        list(python_columns("f", [{str(key): 1} for key in range(10_001)]))
