import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import shiftmon
from shiftmon import Baseline
from shiftmon.columns.encoder import Encoder
from shiftmon.figures import BLIND_SPOTS, Note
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
        (window(move=2), "covariate_shift", ["retrain"]),
        (window(move=2).drop(columns="bad"), "covariate_shift", ["collect_labels", "wait"]),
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


def test_a_caller_s_notes_come_last_and_its_faults_count(baseline):
    found = baseline.measure(window()[:2000])
    remark, fault = Note("own", None, "A remark."), Note("own", "debt", "A fault.", fault=True)
    assert found.result() == baseline.compare(window()[:2000])
    assert found.result([remark]).notes == (*found.result().notes, remark)
    assert [step.action for step in found.result([fault]).advice] == ["fix_pipeline"]


@pytest.mark.parametrize("code", sorted(BLIND_SPOTS))
def test_a_blind_spot_is_never_stable(baseline, code):
    found = baseline.measure(window())
    result = found.result([Note(code, "channel", "Nothing can be seen.", fault=True)])
    assert (found.verdict, result.verdict) == ("stable", "undetermined")
    assert [step.action for step in result.advice] == ["fix_pipeline"]


def test_a_window_waits_for_the_baseline_s_labels():
    result = Baseline(loans()).measure(loans(seed=1)).awaiting_baseline(labelled=700).result()
    assert (result.verdict, result.rows.labelled) == ("undetermined", 700)
    assert {result.concept.status, result.total.status} == {"awaiting_labels"}
    assert (result.notes[-1].code, [step.action for step in result.advice]) == ("baseline_immature", ["wait"])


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
    assert encoder.describe(Condition(0, relation, value)) == words


def test_a_wide_table_keeps_its_notes_few():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 60)))
    notes = shiftmon.compare(frame, frame.mask(frame > 0)).notes
    missing = [note for note in notes if note.code == "missing_values"]
    assert len(missing) == 21
    assert missing[-1].message.endswith("and 32 more.")
