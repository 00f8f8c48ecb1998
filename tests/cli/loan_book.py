"""A user's own table, for the tests of compare, init and check."""

import numpy as np
import pandas as pd


def loans(rows=1500, seed=0, shock=0.0, days=28):
    random = np.random.default_rng(seed)
    income, debt = random.normal(50, 10, rows).round(2), random.random(rows).round(3)
    logit = 3 * debt - income / 25
    return pd.DataFrame(
        {
            "loan_id": random.permutation(rows) + seed * rows,
            "issued_at": pd.Timestamp("2024-04-01")
            + pd.to_timedelta(random.integers(0, days * 1440, rows), "min"),
            "income": income,
            "debt, share": debt,
            "region": random.choice(["north", "south"], rows),
            "p_default": (1 / (1 + np.exp(-logit))).round(4),
            "defaulted": (random.logistic(size=rows) < logit + shock).astype(int),
        }
    )
