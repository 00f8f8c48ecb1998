"""The thesis's own estimator (Polo 2021, sections 6.4 and 6.5.3), for those who want to reproduce it."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from shiftmon.figures import Ess, Estimate
from shiftmon.schema.arrays import Array
from shiftmon.schema.limits import FEWEST_ROWS
from shiftmon.shift.baseline_fit import BaselineFit
from shiftmon.shift.density_ratio import ess_fraction
from shiftmon.shift.findings import Decomposition, Thresholds
from shiftmon.shift.sample import Sample

TEST_SHARE = VALIDATION_SHARE = 0.1


def difference(fit: BaselineFit, window: Sample, thresholds: Thresholds, splits: int) -> Decomposition:
    """concept = KL(P_xy || Q_xy) − KL(P_x || Q_x), each from its own classifier, averaged over `splits`.

    The error is the standard deviation over the splits, or with one split the standard error over its test
    rows. Neither covers the classifiers' bias, so the p-values are unfit for alerts. Values may be negative.
    """
    baseline = fit.sample
    if min(len(baseline), len(window)) < FEWEST_ROWS:
        return Decomposition.unmeasured("too_few_rows" if len(baseline) and len(window) else "no_data")
    x = np.hstack([baseline.x, window.x]).T
    t = np.repeat([0, 1], [len(baseline), len(window)])
    weight = np.concatenate([baseline.shares, window.shares])
    categorical = fit.levels > 0
    seeds = np.random.SeedSequence(fit.seed).spawn(splits)

    def runs(columns: Array, is_category: Array, rows: Array) -> list[tuple[Array, Array]]:
        return [_log_ratios(columns[rows], t[rows], weight[rows], is_category, s) for s in seeds]

    features = runs(x, categorical, np.ones(len(t), bool))
    ess = float(np.mean([ess_fraction(np.exp(on_baseline)) for on_baseline, _ in features]))
    covariate = _summary([on_window for _, on_window in features], thresholds.alpha, thresholds.covariate)
    found = replace(
        Decomposition.unmeasured("no_data" if fit.label_kind is None else "awaiting_labels"),
        covariate=covariate,
        ess=Ess("ok", ess, ess * len(baseline), -float(np.log(ess))),
    )
    if (
        fit.label_kind is None
        or baseline.y is None
        or window.y is None
        or min(baseline.labelled.sum(), window.labelled.sum()) < FEWEST_ROWS
    ):
        return found

    known = np.concatenate([baseline.labelled, window.labelled])
    y = np.concatenate([baseline.y, window.y])[:, None]
    discrete = np.array([fit.label_kind.discrete])
    features = features if known.all() else runs(x, categorical, known)
    joint = runs(np.hstack([x, y]), np.append(categorical, discrete), known)
    total, of_x, of_y = (
        [on_window for _, on_window in r] for r in (joint, features, runs(y, discrete, known))
    )
    small = 0.01 if thresholds.concept is None else thresholds.concept
    return replace(
        found,
        total=_summary(total, thresholds.alpha, small),
        concept=_summary(list(np.subtract(total, of_x)), thresholds.alpha, small),
        label=_summary(of_y, thresholds.alpha, small),
        features_given_label=_summary(list(np.subtract(total, of_y)), thresholds.alpha, thresholds.covariate),
    )


def _log_ratios(
    x: Array, t: Array, weight: Array, categorical: Array, seed: np.random.SeedSequence
) -> tuple[Array, Array]:
    """Weighted log p/q on the test rows of the baseline and of the window (equation 6.8)."""
    import lightgbm

    random = np.random.default_rng(seed)
    place = np.concatenate([(random.permutation(n) + 0.5) / n for n in np.bincount(t)])
    test = place < TEST_SHARE
    validation = ~test & (place < TEST_SHARE + VALIDATION_SHARE * (1 - TEST_SHARE))
    train = ~test & ~validation
    categories = np.flatnonzero(categorical).tolist()
    data = lightgbm.Dataset(x[train], t[train], weight=weight[train], categorical_feature=categories)
    booster = lightgbm.train(
        {"objective": "binary", "deterministic": True, "force_row_wise": True, "verbose": -1},
        data,
        num_boost_round=500,
        valid_sets=[data.create_valid(x[validation], t[validation], weight=weight[validation])],
        callbacks=[lightgbm.early_stopping(10, verbose=False)],
    )
    rows = np.bincount(t[train], weight[train])
    log_ratio = np.asarray(booster.predict(x[test], raw_score=True)) - np.log(rows[1] / rows[0])
    on_window = t[test] == 1
    share = weight[test][on_window]
    return log_ratio[~on_window], log_ratio[on_window] * share / share.mean()


def _summary(log_ratios: list[Array], alpha: float, matters: float) -> Estimate:
    means = np.mean(log_ratios, axis=1)
    error = means.std(ddof=1) if len(means) > 1 else log_ratios[0].std(ddof=1) / np.sqrt(len(log_ratios[0]))
    value, error = float(means.mean()), float(error) + 1e-12
    p_value = max(float(ndtr(-value / error)), 1e-300)
    return Estimate(
        "ok",
        value,
        value - 1.96 * error,
        value + 1.96 * error,
        p_value,
        p_value <= alpha and value >= matters,
    )
