"""Notes on the score's distribution and on its calibration, where they are unusual for this baseline."""

from collections.abc import Iterator

import numpy as np

from shiftmon.explain.unusual import Unusual, smallest
from shiftmon.figures import Note
from shiftmon.formatting import number
from shiftmon.schema.limits import FEWEST_ROWS

BIAS_MATTERS = 0.14
"""Standard deviations of a row's error. That is 0.01 nats, from which a concept shift matters."""


def score_notes(unusual: Unusual) -> Iterator[Note]:
    score, values = unusual.encoder.score, unusual.rows.score
    if score is None or values is None or np.isnan(values).all():
        return
    # With under five rows in a decile, the divergence is noisier than its variance says.
    if values.shape[1] >= FEWEST_ROWS and (found := unusual.inputs.get("score/divergence")) is not None:
        excess = (unusual.value("score/divergence") ** 2 - unusual.centre("score/divergence") ** 2) / 2
        p_values = np.where(excess >= unusual.encoder.options.min_covariate, found.p_above, 1.0)
        if smallest(p_values) <= unusual.alpha:
            place = int(p_values.argmin())
            name, mean = score.columns[place].name, number(float(np.nanmean(values[place])))
            where = "" if score.form == "class" else f" Its mean is {mean}."
            yield Note(
                "score_distribution", name, f"{name!r} lies unlike in any period of the baseline.{where}"
            )
    if (found := unusual.proven_labels.get("calibration")) is not None:
        usual = unusual.centre("calibration")
        worse = np.abs(usual + found.effect) - np.abs(usual) >= BIAS_MATTERS
        p_values = np.where(worse, found.p_either, 1.0)
        if smallest(p_values) <= unusual.alpha:
            place, name = int(p_values.argmin()), score.columns[-1].name
            above = usual[place] + found.effect[place] > 0
            how = "reads too low" if above else "reads too high"
            if len(usual) > 1 and place == 0:
                how = (
                    "is too unsure of its likeliest class" if above else "is too sure of its likeliest class"
                )
            yield Note("calibration", name, f"{name!r} {how}, by more than in the baseline's periods.")
