"""A small table with a known concept, for the tests of everything between a frame and a Result."""

import json

import numpy as np
import pandas as pd
from scipy.special import expit

import shiftmon


def loans(rows=1500, seed=0, move=0.0, shock=0.0):
    """`move` shifts the mean of `debt`, and `shock` the log-odds of default on 60-month loans."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "income": np.round(np.exp(random.normal(10.8, 0.5, rows))),
            "debt": np.round(random.normal(move, 1, rows), 3),
            "term": random.choice([36, 60], rows),
            "channel": random.choice(["web", "branch", "phone"], rows, p=[0.5, 0.3, 0.2]),
            "insured": random.random(rows) < 0.3,
        }
    )
    log_odds = -1 + frame.debt + 0.6 * (frame.channel == "web") - 0.5 * np.log(frame.income / 50_000)
    frame["p"] = expit(log_odds)
    frame["bad"] = (random.random(rows) < expit(log_odds + shock * (frame.term == 60))).astype(int)
    return frame


def check(baseline, window, **options):
    """`compare`, and the promise that every result is plain JSON without NaN or infinity."""
    result = shiftmon.compare(baseline, window, **{"label": "bad", "score": "p", **options})
    json.dumps(result.to_dict(), allow_nan=False)
    assert shiftmon.Result.from_dict(result.to_dict()) == result
    return result


def noted(result, code):
    return {note.column: note for note in result.notes if note.code == code}


def view(result, name):
    return next(column for column in result.columns if column.column == name)


def figures(result):
    return result.covariate, result.concept, result.ess, result.drivers.covariate, result.performance
