"""A simulated loan book: a calm year, then a new kind of borrower, then a shock to who repays."""

import numpy as np
import pandas as pd
from scipy.special import expit

BASELINE_MONTHS = 12
CALM, NEW_BORROWERS, SHOCK = "calm", "new borrowers", "shock"
LIVE_PHASES = (CALM,) * 5 + (NEW_BORROWERS,) * 4 + (SHOCK,) * 3
LOANS_A_MONTH = 3000
SECTORS = ("office", "health", "manufacturing", "retail", "hospitality")


def loan_book(last_month: pd.Period, seed: int = 0) -> dict[pd.Period, pd.DataFrame]:
    """The baseline's months and then the live ones, each with its loans."""
    phases = (CALM,) * BASELINE_MONTHS + LIVE_PHASES
    months = pd.period_range(end=last_month, periods=len(phases))
    random = np.random.default_rng(seed)
    return {month: _loans(month, phase, random) for month, phase in zip(months, phases, strict=True)}


def _loans(month: pd.Period, phase: str, random: np.random.Generator) -> pd.DataFrame:
    loans = _borrowers(phase, random)
    scorecard = (
        -2.4
        - 0.013 * (loans["credit_score"] - 690)
        + 2.6 * (loans["debt_to_income"] - 0.3)
        - 0.7 * np.log(loans["income"] / 52_000)
        + 0.45 * (loans["term"] == 60)
    )
    # The deployed model misses the effect of age, and knows nothing of the shock.
    log_odds = scorecard - 0.015 * (loans["age"] - 42)
    if phase == SHOCK:
        log_odds += 2.2 * (loans["sector"] == "hospitality") + 1.2 * (loans["sector"] == "retail")
    days = np.sort(random.random(LOANS_A_MONTH)) * month.days_in_month
    return loans.assign(
        loan_id=[f"{month}-{number:04}" for number in range(LOANS_A_MONTH)],
        issued_at=month.start_time + pd.to_timedelta(days, unit="D").floor("s"),
        p_default=expit(scorecard).round(4),
        defaulted=np.where(random.random(LOANS_A_MONTH) < expit(log_odds), "yes", "no"),
    )


def _borrowers(phase: str, random: np.random.Generator) -> pd.DataFrame:
    """After the calm months, most loans come through an app whose users are younger and earn less."""
    count = LOANS_A_MONTH
    by_app = random.random(count) < (0.15 if phase == CALM else 0.55)
    age = random.normal(44 - 11 * by_app, 10).clip(18, 85)
    income = 54_000 * np.exp(random.normal(0.006 * (age - 44) - 0.2 * by_app, 0.4))
    return pd.DataFrame(
        {
            "channel": np.where(by_app, "app", random.choice(["branch", "broker"], count)),
            "age": age.round(),
            "income": income.round(-2),
            "sector": random.choice(SECTORS, count, p=[0.32, 0.16, 0.17, 0.2, 0.15]),
            "credit_score": random.normal(690 + 0.8 * (age - 44), 55).clip(300, 850).round(),
            "debt_to_income": random.beta(3, 7, count).round(3),
            "amount": (income * random.uniform(0.05, 0.45, count)).round(-2),
            "term": random.choice([36, 60], count, p=[0.7, 0.3]),
        }
    )
