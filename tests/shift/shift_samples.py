"""Array samples with known shifts."""

import numpy as np
import pandas as pd
from scipy.special import expit, rel_entr
from scipy.stats import binom

from shiftmon import shift
from shiftmon.schema.labels import LabelKind
from shiftmon.shift import Sample, Thresholds

DAY = 86_400


def sample(x, y=None, **extras):
    """From rows × features."""
    key = pd.util.hash_pandas_object(pd.DataFrame(x), index=False).to_numpy()
    y = None if y is None else np.asarray(y, float)
    order = np.argsort(key) if y is None else np.lexsort([y, key])
    return Sample(np.ascontiguousarray(x.T, np.float32), key, y, **extras).take(order)


def fitted(baseline, classes=2):
    """0 classes is a continuous label, and None is no label."""
    task = {0: "continuous", 2: "binary"}.get(classes, "multiclass")
    kind = None if classes is None else LabelKind(task, classes)
    return shift.fit_baseline(baseline, np.zeros(len(baseline.x), int), kind)


def against(fit, window):
    return shift.decompose(shift.Comparison(fit, window), Thresholds())


def decompose(baseline, window, classes=2):
    return against(fitted(baseline, classes), window)


def assert_valid(p_values):
    """No more small p-values, at any of four levels, than a valid test gives 99 times in 100."""
    assert len(p_values) >= 30
    for level in (0.001, 0.01, 0.05, 0.2):
        assert sum(p <= level for p in p_values) <= binom.ppf(0.99, len(p_values), level), level


def features(random, rows, moved=0.0, count=6):
    """The covariate shift from moved=0 is 2 · moved²."""
    x = random.normal(size=(rows, count))
    x[:, :4] += moved
    return x


def signal(x):
    return x[:, 0] - 0.8 * x[:, 1] + 0.5 * x[:, 2] * x[:, 3] - 0.5


def binary(random, x, move=0.0):
    return random.random(len(x)) < expit(signal(x) + move)


def binary_shift(x, move):
    p, q = expit(signal(x) + move), expit(signal(x))
    return (rel_entr(p, q) + rel_entr(1 - p, 1 - q)).mean()


def drawn(random, rows, moved=0.0, move=0.0, **extras):
    x = features(random, rows, moved)
    return sample(x, binary(random, x, move), **extras)
