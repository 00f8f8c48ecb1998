"""Answers summarised as Markdown."""

import pandas as pd

from benchmarks.markdown import markdown

Answers = dict[str, dict[str, pd.DataFrame]]
"""By scenario, then by estimator."""


def rejected(answers: pd.DataFrame, level: float = 0.01) -> str:
    """Cases with a concept p-value of at most `level`, out of those that got one."""
    p_values = answers.get("concept_p", pd.Series(dtype=float)).dropna()
    return f"{(p_values <= level).sum()}/{len(p_values)}" if len(p_values) else "none"


def error(answers: pd.DataFrame, shift: str) -> str:
    if answers[f"true_{shift}"].isna().all():
        return ""
    if shift not in answers or answers[shift].isna().all():
        return "none"
    return f"{((answers[shift] - answers[f'true_{shift}']) ** 2).mean() ** 0.5:.2g}"


def coverage(answers: pd.DataFrame, shift: str) -> str:
    if answers[f"true_{shift}"].isna().all():
        return ""
    if f"{shift}_low" not in answers or answers[shift].isna().all():
        return "none"
    measured = answers.dropna(subset=shift)
    return (
        f"{measured[f'true_{shift}'].between(measured[f'{shift}_low'], measured[f'{shift}_high']).mean():.0%}"
    )


def told(answers: pd.DataFrame) -> str:
    return f"{answers['power'].mean():.0%}" if "power" in answers else ""


def side_by_side(found: Answers) -> str:
    header = ["case", "estimator", "p ≤ 0.01", "concept RMSE", "covered", "covariate RMSE"]
    rows = [
        [
            scenario if place == 0 else "",
            name,
            rejected(a),
            error(a, "concept"),
            coverage(a, "concept"),
            error(a, "covariate"),
        ]
        for scenario, by_estimator in found.items()
        for place, (name, a) in enumerate(by_estimator.items())
    ]
    return markdown(header, rows)


def compact(found: Answers) -> str:
    names = list(next(iter(found.values()), {}))
    header = ["case", "p ≤ 0.01", "told", "concept RMSE", "covered", "covariate RMSE", "covered"]
    header += [f"{name}: p ≤ 0.01, RMSEs" for name in names[1:]]
    rows = []
    for scenario, by_estimator in found.items():
        first, *others = by_estimator.values()
        row = [scenario, rejected(first), told(first)]
        row += [cell(first, shift) for shift in ("concept", "covariate") for cell in (error, coverage)]
        rows.append(row + [f"{rejected(a)}, {error(a, 'concept')}, {error(a, 'covariate')}" for a in others])
    return markdown(header, rows)
