"""Which score column is which class's."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import shiftmon
from tests.columns.loan_book import check, loans, noted

CLASSES = ["water", "dry land", "green", "cloud"]


def scenes(seed, columns, classes=CLASSES, strength=2.0):
    random = np.random.default_rng(seed)
    x, turn = random.normal(size=(1000, 2)), np.arange(len(classes)) * 2 * np.pi / len(classes)
    chances = softmax(strength * x @ np.array([np.cos(turn), np.sin(turn)]), axis=1)
    y = (random.random(1000)[:, None] > chances.cumsum(axis=1)).sum(axis=1)
    frame = pd.DataFrame(x, columns=["a", "b"]).assign(y=np.array(classes)[y])
    scores = (
        {columns: list(chances)} if isinstance(columns, str) else dict(zip(columns, chances.T, strict=True))
    )
    return frame.assign(**scores), (chances.argmax(axis=1) == y).mean()


def compared(columns, **shape):
    (baseline, _), (window, accuracy) = scenes(1, columns, **shape), scenes(2, columns, **shape)
    return shiftmon.compare(baseline, window, label="y", score=columns), accuracy


@pytest.mark.parametrize(
    ("columns", "classes", "by"),
    [
        (["water_prob", "dry_land_prob", "green_prob", "cloud_prob"], CLASSES, "their names"),
        (["P(Water)", "P(DryLand)", "P(Green)", "P(Cloud)"], CLASSES, "their names"),
        (["v1_p_10", "v1_p_1", "v1_p_0"], [10, 1, 0], "their names"),
        (["p_true", "p_false"], ["yes", "no"], "their names"),
        (["proba_0", "proba_1", "proba_2", "proba_3"], CLASSES, "the baseline's labels"),
        (["proba_0", "proba_1", "proba_2"], [3, 1, 2], "the baseline's labels"),
        (["proba_0", "proba_1", "proba_2", "proba_3"], sorted(CLASSES), "their order"),
        ("probabilities", CLASSES, "the baseline's labels"),
        ("probabilities", [0, 1], "their names"),
    ],
)
def test_each_column_goes_to_its_class_and_a_note_says_how(columns, classes, by):
    result, accuracy = compared(columns, classes=classes)
    assert result.performance["accuracy"].realized == pytest.approx(accuracy)
    assert not any(note.fault for note in result.notes)
    first = f"{columns}[0]" if isinstance(columns, str) else columns[0]
    message = noted(result, "score_columns")[None].message
    assert by in message and f"{first!r} is for {str(classes[0])!r}" in message


def test_scores_that_tell_nothing_stay_in_their_order():
    result, _ = compared(["a0", "a1", "a2", "a3"], strength=0.01)
    assert "their order" in noted(result, "score_columns")[None].message


def test_names_that_the_labels_contradict_are_a_fault():
    result, accuracy = compared(["p_green", "p_dry_land", "p_water", "p_cloud"])
    assert result.performance["accuracy"].realized < accuracy - 0.2
    assert "'p_green' is for 'water'" in next(note.message for note in result.notes if note.fault)


def test_a_record_of_probabilities_is_a_score():
    tables = [scenes(seed, CLASSES) for seed in (1, 2)]
    frames = [frame.drop(columns=CLASSES).assign(p=frame[CLASSES].to_dict("records")) for frame, _ in tables]
    result = shiftmon.compare(*frames, label="y", score="p")
    assert result.performance["accuracy"].realized == pytest.approx(tables[1][1])


def test_a_window_may_lack_a_list_of_scores():
    (baseline, _), (window, _) = scenes(1, "p"), scenes(2, "p")
    result = shiftmon.compare(baseline, window.drop(columns="p"), label="y", score="p")
    assert (result.concept.status, result.performance["accuracy"].realized) == ("ok", None)


@pytest.mark.parametrize("other", [lambda f: f.p**2, lambda f: f.debt, lambda f: (f.p > 0.5).astype(int)])
def test_two_models_scores_are_refused(other):
    baseline = loans()
    with pytest.raises(shiftmon.ConfigError, match="two models"):
        check(baseline.assign(q=other(baseline)), baseline, score=["p", "q"])


def test_two_predictions_of_a_number_are_refused():
    with pytest.raises(shiftmon.ConfigError, match="2 columns, but the label is continuous"):
        check(loans(), loans(), label="income", score=["p", "debt"])
