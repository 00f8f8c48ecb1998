import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shiftmon.schema.missing import without_codes
from shiftmon.schema.numbers import AmbiguousNumbers, infer_type, read_numbers
from shiftmon.schema.options import Spelling


def inferred(texts, hint=None, **spelling):
    return infer_type(pa.chunked_array([texts], pa.string()), Spelling(**spelling), column="x", hint=hint)


@pytest.mark.parametrize(
    ("texts", "numbers", "decimal"),
    [
        (["1", " -2 ", None, "?", "NA"], [1, -2, None, None, None], None),
        (["+1", "1e3", "-inf", ".5", "NaN"], [1, 1000, -float("inf"), 0.5, None], "."),
        (["1.250", "999"], [1.25, 999], None),
        (["2,5", "1.250"], [2.5, 1250], ","),
        (["1.234.567", "12"], [1234567, 12], ","),
        (["0,125", "1,250"], [0.125, 1.25], ","),
        (["12,500", "999"], [12500, 999], "."),
        (["12.500 €", "999 €"], [12500, 999], ","),
        (["$3.450", "$4"], [3.45, 4], None),
        (["1,234.50", "1,12,345"], [1234.5, 112345], "."),
        (["1\u202f234,5", "1 000"], [1234.5, 1000], ","),
        (["1'234.5"], [1234.5], "."),
        (["$1,234", "-$3", "($12.50)", "$ -"], [1234, -3, -12.5, None], "."),
        (["12,50 €", "−3 €"], [12.5, -3], ","),
        (["7.1%", "100 %", "-5%"], [0.071, 1, -0.05], "."),
        (["1,5E-03"], [0.0015], ","),
        (["TRUE", "false", ""], [True, False, None], None),
        ([str(2**62 + 1)], [2**62 + 1], None),
    ],
)
def test_spellings_give_the_right_numbers(texts, numbers, decimal):
    found = inferred(texts)
    assert (found.values.to_pylist(), found.decimal) == (numbers, decimal)
    assert pa.types.is_boolean(found.values.type) == isinstance(numbers[0], bool)


@pytest.mark.parametrize(
    "texts",
    [
        ["007", "12"],
        ["0x1F", "0x20"],
        [str(2**70), "1"],
        ["1.2.3", "1.10.0"],
        ["2024-03-01", "2024-03-02"],
        ["01.03.2024", "02.03.2024"],
        ["1-5", "6-10"],
        ["10.0.0.1", "192.168.100.200"],
        ["1", "2", "many"],
        ["None", "?"],
        [],
    ],
)
def test_other_text_stays_as_it_is(texts):
    assert inferred(texts).values.to_pylist() == texts


def test_a_mark_that_could_be_either_takes_a_setting_or_a_hint():
    with pytest.raises(AmbiguousNumbers, match=r"'x'.*'1,250'.*`decimal`.*`thousands`"):
        inferred(["1,250"])
    for settled, number in (({"decimal": ","}, 1.25), ({"thousands": ","}, 1250), ({"hint": ","}, 1.25)):
        assert inferred(["1,250"], **settled).values.to_pylist() == [number]
    assert inferred(["1.250"], hint=",").values.to_pylist() == [1250]
    assert inferred(["1.250", "2.5"], hint=",").values.to_pylist() == [1.25, 2.5]


def test_euros_with_three_digits_after_a_point_are_not_guessed():
    with pytest.raises(AmbiguousNumbers, match=r"'1.459'.*`decimal`"):
        inferred(["1.459 €", "2.317 €"])
    for mark, number in ((".", 1.459), (",", 1459)):
        assert inferred(["1.459 €"], decimal=mark).values.to_pylist() == [number]
        assert inferred(["1.459 €"], hint=mark).values.to_pylist() == [number]


def test_texts_that_are_no_numbers_are_listed():
    found = read_numbers(pa.chunked_array([["1", "n/a", "0x1F", None]]), Spelling(), column="x")
    assert (found.values.to_pylist(), found.unread.to_pylist()) == ([1, None, None, None], ["0x1F"])


def test_missing_codes_match_as_text_or_as_numbers():
    assert inferred(["-200,0", "2,5", "unknown"], missing=[-200, "unknown"]).values.to_pylist() == [
        None,
        2.5,
        None,
    ]
    for kind in (pa.int16(), pa.float32(), pa.decimal128(22, 2), pa.string()):
        column = pa.chunked_array([[-200, 1]]).cast(kind)
        assert without_codes(column, ["-200", "0.5", "1e30", "never"]).is_null().to_pylist() == [True, False]
    days = pa.chunked_array([["9999-12-31", "2024-03-01"]]).cast(pa.date32())
    assert without_codes(days, ["-200", "9999-12-31"]).is_null().to_pylist() == [True, False]
    truths = pa.chunked_array([[True, False]])
    assert without_codes(truths, ["0"]).equals(truths)


@given(
    st.lists(st.integers(-(10**11), 10**11), min_size=1, max_size=8),
    st.sampled_from([",.", ".,", " ,", "'.", "\u00a0,"]),
    st.sampled_from(["{}", "€{}", "{} EUR", " {} "]),
)
def test_amounts_are_read_back_in_any_locale(cents, marks, frame):
    texts = [frame.format(f"{amount / 100:,.2f}".translate(str.maketrans(",.", marks))) for amount in cents]
    assert inferred(texts).values.to_pylist() == [amount / 100 for amount in cents]
