import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import shiftmon
from shiftmon import Baseline
from shiftmon.columns.encoder import Encoder
from shiftmon.schema.options import Options
from shiftmon.shift.findings import Condition
from tests.columns.loan_book import loans


@pytest.fixture(scope="module")
def baseline():
    return Baseline(loans(5000), label="bad", score="p")


def window(**changes):
    return loans(5000, seed=1, **changes)


def riskier(frame):
    return frame.assign(bad=np.random.default_rng(5).random(len(frame)) < expit(logit(frame.p) + 0.8))


@pytest.mark.parametrize(
    ("frame", "verdict", "actions"),
    [
        (window(), "stable", ["nothing"]),
        (window().assign(insured=np.arange(5000) % 4 > 0), "covariate_shift", ["nothing"]),
        (window(move=0.7), "covariate_shift", ["reweight"]),
        (window(move=2), "covariate_shift", ["collect_labels"]),
        (window(move=0.7).drop(columns="bad"), "covariate_shift", ["reweight", "wait"]),
        (riskier(window()), "concept_shift", ["recalibrate"]),
        (window(shock=2), "concept_shift", ["retrain"]),
        (window(shock=2, move=0.7), "both", ["retrain"]),
        (window().assign(p=window().p[::-1].to_numpy()), "stable", ["fix_pipeline"]),
    ],
)
def test_advice_follows_from_the_figures(baseline, frame, verdict, actions):
    result = baseline.compare(frame)
    assert (result.verdict, [step.action for step in result.advice]) == (verdict, actions)


def test_without_a_label_the_verdict_is_about_the_features():
    assert shiftmon.compare(loans(), loans(seed=1)).verdict == "stable"


def test_drivers_add_up_and_regions_use_the_users_words(baseline):
    frame = window(shock=2, move=0.7)
    result = baseline.compare(frame)
    for parts, shift, first in [
        (result.drivers.covariate, result.covariate, "debt"),
        (result.drivers.concept, result.concept, "term"),
    ]:
        assert parts[0].feature == first
        assert sum(part.nats for part in parts) == pytest.approx(shift.value, rel=1e-4)
    region = result.drivers.regions[0]
    assert region.rule.startswith("term = 60") or region.rule.endswith("term = 60")
    assert region.observed > region.expected + 0.25
    assert result.label_rate.factual == pytest.approx(frame.bad.mean())
    assert result.label_rate.counterfactual == pytest.approx(frame.p.mean(), abs=0.02)


@pytest.mark.parametrize(
    ("name", "relation", "value", "words"),
    [
        ("term", ">", 36, "term = 60"),
        ("term", "<=", 48, "term = 36"),
        ("income", "<=", 40_123, "income ≤ 40,000"),
        ("debt", ">", -0.512, "debt > -0.51"),
        ("children", ">", 2, "children ≥ 3"),
        ("channel", "==", 2, "channel = web"),
        ("channel", "!=", 0, "channel ≠ branch"),
        ("channel", "==", 4, "channel is a new level"),
    ],
)
def test_a_condition_in_words(name, relation, value, words):
    encoder = Encoder.fit(loans().assign(children=np.arange(1500) % 6), Options(features=(name,)))[0]
    assert encoder.columns[0].describe(Condition(0, relation, value)) == words


def test_a_wide_table_keeps_its_notes_few():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 60)))
    notes = shiftmon.compare(frame, frame.mask(frame > 0)).notes
    missing = [note for note in notes if note.code == "missing_values"]
    assert len(missing) == 21
    assert missing[-1].message.endswith("and 32 more.")
