import uuid

import numpy as np
import pandas as pd
import pytest

from shiftmon import Baseline, DataError
from shiftmon.columns.encoder import Encoder
from shiftmon.schema.options import Options
from tests.columns.loan_book import check, loans, noted

ROWS = 1500
RANDOM = np.random.default_rng(7)
HOURS = pd.date_range("2024-01-01", periods=ROWS, freq="h")
BASELINE = loans(ROWS).drop(columns="p")
BAD, NOISE = BASELINE.bad.to_numpy(), RANDOM.normal(size=ROWS)
WORDS = ["the", "loan", "is", "for", "a", "new", "car", "roof", "wedding"]


def left_out(name, values, **options):
    frame = BASELINE.assign(**{name: values}, when=HOURS).sample(frac=1, random_state=0)
    return Encoder.fit(frame, Options(**{"label": "bad", "time": "when", **options}))[0].left_out.get(name)


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("n", RANDOM.permutation(ROWS), "counter"),
        ("n", RANDOM.permutation(ROWS) * 10.0 + 4e12, "counter"),
        ("n", RANDOM.choice(5 * ROWS, ROWS, replace=False), "counter"),
        ("n", RANDOM.permutation(ROWS) // 5, "counter"),
        ("n", RANDOM.permutation(ROWS).astype(str), "counter"),
        ("loanId", RANDOM.integers(10**9, size=ROWS), "counter"),
        ("ref", [f"L-{i}" for i in range(ROWS)], "identifier"),
        ("ref", [uuid.UUID(int=int(i) << 60) for i in RANDOM.integers(2**60, size=ROWS)], "identifier"),
        ("why", [" ".join(RANDOM.choice(WORDS, 6)) for _ in range(ROWS)], "free_text"),
        ("day", HOURS, "date"),
        ("day", HOURS.date, "date"),
        ("day", pd.Categorical(HOURS.floor("D")), "date"),
        ("day", HOURS.strftime("%Y-%m-%d"), "date"),
        ("day", HOURS.strftime("%d.%m.%Y %H:%M"), "date"),
        ("day", HOURS.strftime("%b-%Y"), "date"),
        ("created_at", RANDOM.integers(1.6e9, 1.7e9, ROWS), "date"),
        ("total", np.cumsum(RANDOM.random(ROWS)), "clock"),
        ("tags", [["a", "b"]] * ROWS, "nested"),
        ("status", np.where(BAD, "Charged Off", RANDOM.choice(["Paid", "Current"], ROWS)), "label_leak"),
        ("repaid", 1 - BAD, "label_leak"),
        ("copy", BAD + 0.01 * NOISE, "label_leak"),
        ("recovered", BAD * RANDOM.exponential(500, ROWS), "label_leak"),
        ("days_late", np.where(BAD, RANDOM.random(ROWS), np.nan), "label_leak"),
        ("threshold", (2 * BAD - 1) * np.abs(NOISE), "label_leak"),
        ("rounded", ((2 * BAD - 1) * np.abs(NOISE)).round(1), "label_leak"),
        (
            "rain",
            np.where(BAD, 1.1 + RANDOM.exponential(6, ROWS), RANDOM.random(ROWS)).round(1),
            "label_leak",
        ),
        ("band", np.sign(NOISE) * (BAD + RANDOM.random(ROWS)), "label_leak"),
        ("one_in_1000_wrong", (BAD ^ (np.arange(ROWS) % 1000 == 0)) + RANDOM.random(ROWS), "label_leak"),
    ],
)
def test_what_is_no_feature_is_left_out(name, values, reason):
    assert left_out(name, values) == reason


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("unique_amount", RANDOM.choice(10**7, ROWS, replace=False)),
        ("dense_amount", RANDOM.integers(2 * ROWS, size=ROWS)),
        ("revenue", RANDOM.integers(1.6e9, 1.7e9, ROWS)),
        ("drifting", np.linspace(0, 20, ROWS) + NOISE),
        ("random_walk", np.cumsum(NOISE)),
        ("hour", HOURS.hour),
        ("month", HOURS.month),
        ("store_id", RANDOM.integers(100, size=ROWS)),
        ("strong", BAD + 0.25 * NOISE),
        ("easy", BAD + 0.17 * NOISE),
        ("steep", (2 * BAD - 1) * np.abs(NOISE) + 0.1 * RANDOM.normal(size=ROWS)),
        ("nearly", np.where(RANDOM.random(ROWS) < 0.02, 1 - BAD, BAD)),
        ("version", RANDOM.choice(["1.2.3", "1.10.2", "2.0.11"], ROWS)),
        ("zip", np.char.zfill(RANDOM.integers(200, size=ROWS).astype(str), 5)),
        ("purpose", RANDOM.choice([f"to pay for {word} and more" for word in WORDS], ROWS)),
    ],
)
def test_a_real_feature_stays(name, values):
    assert left_out(name, values) is None


def test_classes_that_are_bins_of_a_feature_leak_and_far_apart_classes_do_not():
    binned = BASELINE.assign(grade=pd.cut(NOISE, [-9, -1, 0, 2, 9], labels=list("abcd")), points=NOISE)
    assert Encoder.fit(binned, Options(label="grade"))[0].left_out == {"points": "label_leak"}
    easy = binned.assign(points=6 * binned.grade.cat.codes + RANDOM.normal(size=ROWS))
    assert not Encoder.fit(easy, Options(label="grade"))[0].left_out


def test_a_column_that_the_rows_are_sorted_by_stays():
    assert "debt" in Baseline(BASELINE.sort_values("debt"), label="bad").features


def test_parts_that_add_up_to_the_label_leak_it():
    part = RANDOM.integers(20_000, size=ROWS)
    frame = BASELINE.assign(part=part, rest=BASELINE.income - part)
    assert set(Encoder.fit(frame, Options(label="income"))[0].left_out) == {"rest", "part"}


def test_a_continuous_label_leaks_only_through_a_copy():
    assert left_out("log", np.log(BASELINE.income).round(1), label="income") == "label_leak"
    assert left_out("estimate", BASELINE.income * (1 + 0.01 * NOISE), label="income") is None


@pytest.mark.parametrize(
    "values", [BAD, np.arange(ROWS), HOURS, HOURS.astype(str), [f"L{i}" for i in range(ROWS)]]
)
def test_features_overrules_the_screening(values):
    assert left_out("kept", values, features=["kept", "debt"]) is None


def test_what_is_left_out_is_named_and_hides_nothing():
    def dressed(frame, first):
        days = HOURS + pd.Timedelta(hours=first)
        return frame.assign(row=first + frame.index, day=days, status=np.where(frame.bad, "lost", "paid"))

    result = check(dressed(loans(), 0), dressed(loans(seed=1, shock=2), ROWS))
    assert result.verdict == "concept_shift"
    assert [list(noted(result, code)) for code in ("counter", "date", "label_leak")] == [
        ["row"],
        ["day"],
        ["status"],
    ]


def test_a_baseline_without_features_is_refused():
    with pytest.raises(DataError, match=r"no feature \('row' cannot serve\)"):
        Baseline(pd.DataFrame({"row": range(100)}))


def test_a_rate_card_is_named_as_dating_its_rows():
    card = np.arange(30) * 0.4 + 6
    result = check(
        loans().assign(rate=RANDOM.choice(card, ROWS)),
        loans(seed=1).assign(rate=RANDOM.choice(card + 0.1, ROWS)),
    )
    assert list(noted(result, "dates_rows")) == ["rate"]
