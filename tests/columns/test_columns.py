import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shiftmon import Baseline, DataError
from shiftmon.columns.encoder import Encoder
from shiftmon.schema.options import Options
from tests.columns.loan_book import check, figures, loans, noted, view

BASELINE, WINDOW, MOVED = loans(), loans(seed=1), loans(seed=1, move=0.7)


@pytest.fixture(scope="module")
def plain():
    return check(BASELINE, MOVED)


def both(make, **options):
    """Compare after giving each side a column `extra`."""
    return check(BASELINE.assign(extra=make(0)), WINDOW.assign(extra=make(1)), **options)


@pytest.mark.parametrize(
    ("value", "code"), [(np.nan, "all_null"), (None, "all_null"), (3, "constant"), ("a", "constant")]
)
def test_a_null_or_constant_column_is_noted_and_the_others_are_scored(value, code):
    unchanged = check(BASELINE.assign(extra=value), MOVED.assign(extra=value))
    assert not noted(unchanged, code)["extra"].fault
    filled = check(BASELINE.assign(extra=value), MOVED.assign(extra=np.arange(1500) % 9 + 10))
    assert noted(filled, "constant_changed")["extra"].fault
    for result in (unchanged, filled):
        assert (result.verdict, result.concept.status) == ("covariate_shift", "ok")
        assert result.drivers.covariate[0].feature == "debt"


def test_a_column_that_starts_to_vary_and_predicts_the_label_is_no_concept_shift():
    result = check(loans(4000).query("term == 36"), loans(3000, seed=1, shock=2))
    assert result.verdict == "covariate_shift"
    assert result.drivers.covariate[0].feature == "term"


@pytest.mark.parametrize("share", [0.4, 1.0])
@pytest.mark.parametrize("name", ["income", "channel"])
def test_rising_nulls_are_covariate_shift_with_the_column_first(name, share):
    result = check(BASELINE, WINDOW.assign(**{name: WINDOW[name].mask(WINDOW.index < share * 1500)}))
    assert result.verdict == "covariate_shift"
    assert result.drivers.covariate[0].feature == result.columns[0].column == name
    assert view(result, name).missing_window == pytest.approx(share)
    assert noted(result, "missing_values")[name].fault
    assert result.advice[0].action == "fix_pipeline"
    assert repr(name) in result.advice[0].message


def test_nulls_on_opposite_halves_lose_no_row():
    def halves(frame):
        odd = frame.index % 2 == 1
        return frame.assign(income=frame.income.mask(odd), debt=frame.debt.mask(~odd))

    result = check(halves(BASELINE), halves(WINDOW))
    assert (result.rows.baseline, result.rows.window, result.rows.labelled) == (1500, 1500, 1500)
    assert result.verdict == "stable"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("side", ["baseline", "window"])
def test_infinite_and_huge_values_are_counted_and_sway_nothing(side, plain):
    frames = {"baseline": BASELINE.copy(), "window": MOVED.copy()}
    frames[side].loc[:3, "debt"] = [np.inf, -np.inf, 1e15, 1e300]
    result = check(*frames.values())
    assert f"4 infinite or extreme values in the {side}" in noted(result, "extreme_values")["debt"].message
    assert result.covariate.value == pytest.approx(plain.covariate.value, abs=0.03)
    assert result.verdict == "covariate_shift"


def test_a_huge_offset_does_not_hide_a_small_spread(plain):
    result = check(*(frame.assign(debt=frame.debt + 1.7e12) for frame in (BASELINE, MOVED)))
    assert result.covariate.value == pytest.approx(plain.covariate.value, rel=0.05)
    assert view(result, "debt").ks == pytest.approx(view(plain, "debt").ks, abs=0.002)
    assert view(result, "debt").bins[0] == "≤ 1,699,999,999,998.7"


def test_an_unseen_level_has_its_share_and_its_name():
    result = check(BASELINE, WINDOW.assign(channel=WINDOW.channel.mask(WINDOW.index < 300, "app")))
    assert view(result, "channel").unseen == pytest.approx(0.2)
    assert "'app'" in noted(result, "unseen_levels")["channel"].message
    assert (result.verdict, result.drivers.covariate[0].feature) == ("covariate_shift", "channel")


@pytest.mark.parametrize("levels", [100, 300, 1000, 50_000])
def test_many_levels_are_pooled_alike_on_both_sides(levels):
    result = both(
        lambda seed: np.random.default_rng(seed + 5).integers(levels, size=1500), categorical="extra"
    )
    all_rare = levels > 1500
    assert result.verdict == ("undetermined" if all_rare else "stable")
    assert result.covariate.value < 0.01
    assert [note.code for note in result.notes if note.fault] == ["all_levels_pooled"] * all_rare
    assert not view(result, "extra").shifted
    assert len(view(result, "extra").bins) <= 13


def test_mixed_types_in_one_column_share_their_keys():
    result = both(lambda side: pd.Series(["x", "y", [5, "5"][side]] * 500, dtype=object))
    assert set(view(result, "extra").bins) == {"x", "y", "5"}
    assert view(result, "extra").psi == 0


@pytest.mark.parametrize("options", [{}, {"categorical": "extra"}])
def test_codes_that_become_floats_change_only_in_missingness(options):
    result = both(lambda side: [[1, 2, 1, 2], [1.0, 2.0, np.nan, np.nan]][side] * 375, **options)
    column = view(result, "extra")
    assert (column.bins, column.baseline, column.window) == (("1", "2"), (0.5, 0.5), (0.5, 0.5))
    assert column.missing_window == 0.5
    assert not column.unseen


def test_levels_in_another_case_are_matched_and_reported(plain):
    result = check(BASELINE, MOVED.assign(channel=MOVED.channel.str.upper() + " "))
    assert figures(result) == figures(plain)
    assert noted(result, "schema")["channel"].fault


FORMS = {
    "nullable": lambda f: f.convert_dtypes(),
    "arrow dtypes": lambda f: f.convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda f: f.astype(object),
    "float32": lambda f: f.astype({"income": "float32", "debt": "float32", "term": "uint8", "insured": int}),
    "decimal": lambda f: f.assign(debt=[Decimal(str(value)) for value in f.debt]),
    "arrow decimal": lambda f: f.astype({"debt": pd.ArrowDtype(pa.decimal128(9, 3))}),
    "categories": lambda f: f.astype({"channel": pd.CategoricalDtype(["web", "unused", "phone", "branch"])}),
    "column order": lambda f: f[f.columns[::-1]],
    "shuffled": lambda f: f.sample(frac=1, random_state=3),
    "duplicated index": lambda f: f.set_axis(np.zeros(len(f), int)),
    "arrow": lambda f: pa.Table.from_pandas(f.sample(frac=1, random_state=3)),
    "polars": pl.from_pandas,
    "polars categorical": lambda f: pl.from_pandas(f).cast({"channel": pl.Categorical}),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_the_form_of_a_table_does_not_change_the_result(form, plain):
    assert check(form(BASELINE), MOVED) == plain
    assert check(BASELINE, form(MOVED)) == plain


CELLS = st.sampled_from([0.0, -0.0, 1.5, np.nan, -np.nan, np.inf, 1e15])
ROWS = st.tuples(
    CELLS, st.sampled_from(["a", "A", None, " ", 5]), st.sampled_from([0, 1, None]), st.integers(1, 3)
)


@settings(max_examples=25)
@given(st.lists(ROWS, max_size=30), st.randoms())
def test_any_order_of_rows_encodes_alike(rows, random):
    def encoded(rows):
        frame = pd.DataFrame(rows, columns=["number", "level", "y", "customer"])
        return Encoder.fit(frame, Options(label="y", group="customer"))[1]

    shuffled = random.sample(rows, len(rows))
    first, second = encoded(rows), encoded(shuffled)
    for part in ("x", "key", "y", "group"):
        np.testing.assert_array_equal(getattr(first.sample, part), getattr(second.sample, part))
    assert not np.isinf(first.sample.x).any()
    np.testing.assert_array_equal(
        second.sample.y, np.array([row[2] for row in shuffled], float)[second.order]
    )


def test_awkward_names_appear_as_typed():
    names = ["a[0]", "a@0", "p,q", "a b", "a_b", "年齢", "<script>", "n" * 300, 7, "Debt"]

    def widened(frame, seed):
        return frame.join(
            pd.DataFrame(np.random.default_rng(seed).normal(seed, 3, (1500, 10)), columns=names)
        )

    result = check(widened(BASELINE, 0), widened(WINDOW, 1))
    assert {column.column for column in result.columns} >= {*map(str, names), "debt"}
    assert {driver.feature for driver in result.drivers.covariate[:10]} == set(map(str, names))


def test_names_match_despite_case_and_spaces(plain):
    assert check(BASELINE, MOVED.rename(columns=lambda name: f" {name.upper()}"), label="BAD ") == plain


def test_an_extra_column_is_only_noted(plain):
    result = check(BASELINE, MOVED.assign(new=1))
    assert figures(result) == figures(plain)
    assert list(noted(result, "extra_column")) == ["new"]


@pytest.mark.parametrize(
    ("window", "message"),
    [
        (WINDOW.drop(columns="debt"), "lacks 'debt'"),
        (WINDOW.assign(debt=WINDOW.debt.astype(str) + " kg"), "'debt' should hold numbers.*kg"),
        (WINDOW.assign(debt=pd.Timestamp("2024-01-01")), "'debt' should hold numbers"),
        (WINDOW.assign(channel=[[1]] * 1500), "'channel' holds lists"),
        (pd.concat([WINDOW, WINDOW.debt], axis=1), "several columns named 'debt'"),
        (WINDOW.to_numpy(), "pandas, Polars or Arrow table, not ndarray"),
    ],
)
def test_a_schema_fault_names_the_column(window, message):
    with pytest.raises(DataError, match=message):
        check(BASELINE, window)


def test_numbers_as_text_are_read_and_a_change_of_type_is_a_fault(plain):
    baseline, window = (frame.astype({"debt": str}) for frame in (BASELINE, MOVED))
    assert check(baseline, window) == plain
    changed = check(BASELINE, window)
    assert figures(changed) == figures(plain)
    assert noted(changed, "schema")["debt"].fault


@pytest.mark.parametrize(
    ("income", "code"), [(WINDOW.income * 100, "out_of_range"), (50_000, "stuck")], ids=["cents", "default"]
)
def test_pipeline_faults_in_a_number(income, code):
    assert noted(check(BASELINE, WINDOW.assign(income=income)), code)["income"].fault


def test_a_population_that_moves_is_no_pipeline_fault():
    result = check(BASELINE, loans(seed=1, move=2))
    assert "debt" in noted(result, "out_of_range")
    assert not any(note.fault for note in result.notes)


def test_too_many_columns_are_refused():
    with pytest.raises(DataError, match="10,001 columns, and the limit is 10,000"):
        Baseline(pd.DataFrame(np.zeros((2, 10_001))))


def test_the_top_of_a_heavy_tail_is_not_extreme():
    claims = np.append(np.zeros(1490), 10.0 ** np.arange(10))
    assert not noted(both(lambda side: claims), "extreme_values")


def test_a_column_that_wakes_in_the_baselines_last_days_counts_as_constant():
    day, awake = np.arange(1500) // 15, np.random.default_rng(9).normal(size=1500)
    baseline = BASELINE.assign(day=day, extra=np.where(day >= 97, awake, 0))
    result = check(baseline, loans(seed=1, shock=2).assign(day=day + 100, extra=awake), time="day")
    assert list(noted(result, "constant_changed")) == ["extra"]
    assert result.concept.detected


def test_encoding_takes_little_more_memory_than_one_float32_copy():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(20_000, 100)))
    tracemalloc.start()
    Encoder.fit(frame, Options())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.4 * 4 * frame.size
