"""However a table spells its values, the result is that of the plain one."""

import unicodedata

import numpy as np
import pandas as pd
import pytest

from shiftmon import Baseline, DataError
from tests.columns.loan_book import check, figures, loans, noted, view

BASELINE, WINDOW, MOVED = loans(), loans(seed=1), loans(seed=1, move=0.7)
SOME = np.arange(1500) % 5 == 0


def both(change, **options):
    return check(change(BASELINE), change(MOVED), **options)


@pytest.mark.parametrize(
    ("name", "spell"),
    [
        ("income", "${:,.2f}".format),
        ("income", "${:,.0f}".format),
        ("income", lambda v: f"{v:,.2f} €".translate(str.maketrans(",.", ".,"))),
        ("income", lambda v: f"{v:,.0f}".replace(",", "\u202f")),
        ("debt", lambda v: f"{v}".replace("-", "−")),
        ("debt", lambda v: f"{v}".replace(".", ",")),
        ("debt", lambda v: f"{100 * v:.1f}%"),
        ("debt", lambda v: f"({-v})" if v < 0 else f"{v}"),
        ("p", lambda v: f"{v}".replace(".", ",")),
    ],
)
def test_numbers_with_marks_are_read(name, spell):
    assert both(lambda frame: frame.assign(**{name: frame[name].map(spell)})) == check(BASELINE, MOVED)


def test_a_mark_that_could_be_either_needs_its_option():
    def spelt(frame):
        return frame.assign(income=frame.income.map("{:,.0f}".format))

    with pytest.raises(DataError, match=r"'income'.*`decimal`.*`thousands`"):
        both(spelt)
    assert both(spelt, thousands=",") == check(BASELINE, MOVED)


def test_the_baselines_mark_settles_a_window():
    baseline = BASELINE.assign(income=BASELINE.income.map("{:,.1f}".format))
    assert check(baseline, MOVED.assign(income=MOVED.income.map("{:,.0f}".format))) == check(BASELINE, MOVED)


@pytest.mark.parametrize("word", ["?", "-", "None", "n/a", "#DIV/0!", " NA "])
@pytest.mark.parametrize("name", ["debt", "term"])
def test_a_placeholder_among_numbers_is_missing(name, word):
    def spelt(frame):
        return frame.assign(**{name: frame[name].astype(str).mask(SOME, word)})

    baseline, window = (frame.assign(**{name: frame[name].mask(SOME)}) for frame in (BASELINE, MOVED))
    assert both(spelt) == check(baseline, spelt(MOVED)) == check(baseline, window)


def test_other_text_among_many_numbers_is_named_and_can_be_declared_missing():
    def spelt(frame):
        return frame.assign(
            debt=frame.debt.astype(object).mask(SOME, "tbd"), income=frame.income.mask(SOME, -200)
        )

    with pytest.raises(DataError, match=r"'debt'.*'tbd'.*`missing`"):
        both(spelt)
    plain = both(lambda frame: frame.assign(debt=frame.debt.mask(SOME), income=frame.income.mask(SOME)))
    assert both(spelt, missing=["tbd", -200]) == plain


@pytest.mark.parametrize("text", ["{}-{}", "{}.{}.1", "0{}{}", "{}, {}"])
def test_digits_that_are_no_numbers_are_levels(text):
    codes = [text.format(i % 8 + 10, i % 5 + 20) for i in range(1500)]
    assert view(both(lambda frame: frame.assign(code=codes)), "code").kind == "categorical"


def test_na_is_missing_unless_the_column_holds_codes():
    def spelt(frame):
        return frame.assign(channel=frame.channel.mask(SOME, "NA"))

    assert both(spelt) == both(lambda frame: frame.assign(channel=frame.channel.mask(SOME)))
    assert "NA" in view(both(spelt, categorical="channel"), "channel").bins


@pytest.mark.parametrize(
    "respell",
    [str.upper, lambda text: unicodedata.normalize("NFD", text), str.encode, lambda text: f" {text}\u00a0"],
)
def test_one_level_in_two_spellings_is_one_level(respell):
    def cities(frame):
        return frame.assign(channel=frame.channel.map({"web": "Zürich", "branch": "Genève", "phone": "Bern"}))

    def mixed(frame):
        plain = cities(frame).channel.astype(object)
        return frame.assign(channel=plain.mask(SOME, plain.map(respell)))

    assert check(mixed(BASELINE), cities(MOVED)) == both(mixed) == both(cities)


def test_a_new_level_in_two_spellings_is_named_once():
    channel = WINDOW.channel.mask(SOME, np.where(np.arange(1500) % 15, "app", "App"))
    assert noted(check(BASELINE, WINDOW.assign(channel=channel)), "unseen_levels")[
        "channel"
    ].message.endswith(": 'app'.")


@pytest.mark.parametrize("word", ["None", "-", "?", "NA", "null"])
def test_a_placeholder_in_a_yes_or_no_label_is_no_label(word):
    def spelt(frame, nothing):
        return frame.assign(bad=frame.bad.map({0: "no", 1: "yes"}).mask(SOME, nothing))

    result = both(lambda frame: spelt(frame, word))
    assert (result.target.task, result.rows.labelled) == ("binary", 1200)
    assert result == both(lambda frame: spelt(frame, None))


@pytest.mark.parametrize("classes", [("None", "mild", "severe"), ("-", "+", "+"), ("None", "late", "late")])
def test_none_and_a_dash_can_be_classes(classes):
    result = both(lambda frame: frame.assign(bad=np.array(classes)[frame.bad + frame.bad * SOME]), score=None)
    assert (set(result.target.classes), result.rows.labelled) == (set(classes), 1500)


def test_a_placeholder_that_is_no_class_of_the_baseline_is_no_label():
    baseline, window = (
        frame.assign(bad=frame.bad.map({0: "ham", 1: "spam"})) for frame in (BASELINE, WINDOW)
    )
    result = check(baseline, window.assign(bad=window.bad.mask(SOME, "None")))
    assert (result.verdict, result.rows.labelled) == ("stable", 1200)


def test_a_table_of_constants_is_never_stable():
    result = check(*(frame.assign(status=200) for frame in (BASELINE, WINDOW)), features="status")
    assert result.verdict == "undetermined"
    assert noted(result, "no_variation")[None].fault


def test_excel_serials_are_times():
    at = pd.Series(pd.date_range("2024-01-01", periods=1500, freq="37min"))
    serials = (at - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1)
    samples = [
        Baseline(BASELINE.assign(at=times), time="at").encoder.encode(WINDOW.assign(at=times)).sample
        for times in (at, serials)
    ]
    np.testing.assert_array_equal(samples[0].time, samples[1].time)
    assert figures(both(lambda frame: frame.assign(at=serials), time="at"))[0].detected
