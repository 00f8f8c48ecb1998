"""The ratio from a classifier that tells the two sides apart."""

from typing import Any

import numpy as np
from numpy.random import RandomState
from scipy.special import logit
from sklearn.base import clone

from shiftmon.errors import ConfigError
from shiftmon.ratios.arrays import count
from shiftmon.ratios.base import RatioEstimator, Seed, from_log
from shiftmon.ratios.odds import BoostedOdds, QuadraticOdds
from shiftmon.schema.arrays import Array

_NAMED = {"lightgbm": BoostedOdds, "logistic": QuadraticOdds}
_SUREST = 1e-6
"""How close to 0 or 1 another classifier's probabilities may come."""


class Classifier(RatioEstimator):
    """w(x) = (n / n′) · P(window | x) / P(baseline | x) (equation 4.6).

    Parameters:
        model: "lightgbm" for trees boosted on a linear fit; "logistic" for the L1 logistic model on quadratic
            terms of section 5.6; or any classifier with `predict_proba`, which is cloned and is given
            standardised features.
        selection_bias: The baseline is the selected part of a population and the window is the rest. Weight
            it to look like the two together: w(x) = P(baseline) / P(baseline | x) (equation 4.10).
        max_iter: The most steps of a named model's logistic solver.

    Attributes:
        model_: The fitted classifier.

    Examples:
        >>> import numpy as np
        >>> baseline, window = np.random.default_rng(0).normal([[0], [0.5]], 1, (2, 500))
        >>> low, high = Classifier(random_state=0).fit(baseline, window).predict([-1.0, 1.0])
        >>> print(low < 1 < high)
        True
    """

    def __init__(
        self,
        model: Any = "lightgbm",
        *,
        selection_bias: bool = False,
        max_iter: int = 200,
        random_state: Seed = None,
    ) -> None:
        self.model = model
        self.selection_bias = selection_bias
        self.max_iter = max_iter
        self.random_state = random_state

    def _fit(self, baseline: Array, window: Array, rng: RandomState) -> None:
        side = np.repeat([0, 1], [len(baseline), len(window)])
        self.window_share_ = float(side.mean())
        x = np.vstack([baseline, window])
        seed = rng.randint(2**31 - 1)
        if hasattr(self.model, "predict_proba"):
            self.model_ = _seeded(clone(self.model), seed).fit(x, side)
        elif isinstance(self.model, str) and self.model in _NAMED:
            self.model_ = _NAMED[self.model](x, side, count("max_iter", self.max_iter), seed)
            self.converged_ = self.model_.converged
        else:
            raise ConfigError(
                f'model must be "lightgbm", "logistic" or have predict_proba; got {self.model!r}.'
            )

    def _ratio(self, x: Array) -> Array:
        if isinstance(self.model, str):
            log_odds = self.model_.log_odds(x)
        else:
            log_odds = logit(np.clip(self.model_.predict_proba(x)[:, 1].astype(float), _SUREST, 1 - _SUREST))
        share = self.window_share_
        ratio = from_log(log_odds - logit(share))
        return 1 - share + share * ratio if self.selection_bias else ratio


def _seeded(model: Any, seed: int) -> Any:
    """Fix every seed that the model, or a step inside it, leaves open."""
    unset = [
        name for name, value in model.get_params().items() if name.endswith("random_state") and value is None
    ]
    return model.set_params(**dict.fromkeys(unset, seed))
