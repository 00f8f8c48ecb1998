"""LightGBM trees boosted on top of a sparse model, for what its terms cannot express."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from shiftmon.schema.arrays import Array
from shiftmon.shift.learners.families import Boostable

if TYPE_CHECKING:
    import lightgbm


class TreeSettings(NamedTuple):
    features: int
    leaves: int
    learning_rate: float
    rounds: int
    rows: int = 30_000
    """The most rows that a cross-fitted model boosts on."""
    curves: int = 1
    """Trees are tried where the sparse model needed this many curves, or left a pattern in its residuals."""


class TreeData(NamedTuple):
    """Rows × features to boost on, with the sparse model's eta as the starting point."""

    x: Array
    y: Array
    weight: Array
    eta: Array

    def take(self, rows: Array) -> "TreeData":
        return TreeData(self.x[rows], self.y[rows], self.weight[rows], self.eta[:, rows])


@dataclass(frozen=True)
class Trees:
    text: str
    """The model in LightGBM's own text format."""

    @cached_property
    def booster(self) -> "lightgbm.Booster":
        import lightgbm

        return lightgbm.Booster(model_str=self.text)

    def predict(self, x: Array) -> Array:
        """Channels × rows: what the trees add to eta."""
        added = np.asarray(self.booster.predict(x, raw_score=True, num_threads=1), np.float32)
        return added.reshape(len(x), -1).T


def boost(
    family: Boostable,
    train: TreeData,
    categorical: Array,
    settings: TreeSettings,
    validation: TreeData | None = None,
) -> Trees | None:
    """Grow `settings.rounds` trees or, with `validation`, as many as lower its loss. None if none does."""
    # Imported here because it takes a second, and many checks need no trees.
    import lightgbm

    parameters = {
        **family.objective(),
        "num_leaves": settings.leaves,
        "learning_rate": settings.learning_rate,
        "max_bin": 127,
        "bin_construct_sample_cnt": 1500,
        "min_data_in_leaf": 20,
        "min_data_per_group": 30,
        "lambda_l2": 2.0,
        "max_delta_step": 3.0,
        "feature_pre_filter": False,
        "force_col_wise": True,
        "deterministic": True,
        "num_threads": 1,
        "verbose": -1,
    }

    def dataset(rows: TreeData, reference: "lightgbm.Dataset | None" = None) -> "lightgbm.Dataset":
        return lightgbm.Dataset(
            rows.x,
            rows.y,
            weight=None if (rows.weight == 1).all() else rows.weight,
            init_score=rows.eta.ravel(),
            categorical_feature=np.flatnonzero(categorical).tolist(),
            params=parameters,
            reference=reference,
        )

    data = dataset(train)
    booster = lightgbm.Booster(parameters, data)
    if validation is None:
        for _ in range(settings.rounds):
            booster.update()
        return Trees(booster.model_to_string())
    booster.add_valid(dataset(validation, data), "validation")
    rounds = _rounds_that_help(booster, settings.rounds, len(validation.y))
    return Trees(booster.model_to_string(rounds)) if rounds else None


def _rounds_that_help(booster: "lightgbm.Booster", most: int, rows: int) -> int:
    # Unlike lightgbm.early_stopping, this asks for a relative gain, and can find that no tree helps.
    best_loss, best_round = booster.eval_valid()[0][2], 0
    for done in range(1, most + 1):
        booster.update()
        if done % 4 == 0:
            loss = booster.eval_valid()[0][2]
            # A gain below this is noise, or not worth its time in every later prediction.
            if loss < best_loss * (1 - max(1.5 / rows, 3e-4)):
                best_loss, best_round = loss, done
            elif done >= best_round + (8 if best_round else 4):
                break
    return best_round
