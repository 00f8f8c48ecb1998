"""Pairs of tables with known shifts. Each maker takes the data folder and the case's number."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.accuracy.laws import SHAPES, Binary, Law, planted
from benchmarks.accuracy.populations import Population, choice, real, scored, simulated


@dataclass(frozen=True)
class Case:
    baseline: pd.DataFrame
    window: pd.DataFrame
    covariate: float
    concept: float
    options: dict[str, str] = field(default_factory=dict)
    told: tuple[np.ndarray, ...] | None = None
    """For a test that is told the truth: each row's chance of being the window's, signal and move."""
    law: Law | None = None
    kind: str = ""
    ess: float = np.nan


Maker = Callable[[Path, int, np.random.Generator], Case]


def _sides(chance: np.ndarray, rows: tuple[int, int], random: np.random.Generator) -> list[np.ndarray]:
    in_window = random.random(len(chance)) < chance
    return [random.permutation(np.flatnonzero(in_window == side))[: rows[side]] for side in (0, 1)]


def _chosen(
    population: Population, law: Law | None, number, random, *, concept, covariate, rows, shapes=SHAPES
) -> Case:
    form = ("linear", "curved")[number % 2]
    chance, truth = choice(population.z, form, covariate, random)
    ess = chance.sum() ** 2 / (1 - chance).sum() / (chance**2 / (1 - chance + 1e-9)).sum()
    baseline, window = _sides(chance, rows, random)
    both = np.concatenate([baseline, window])
    table = population.features.iloc[both].reset_index(drop=True)
    if law is None:
        table["y"] = population.label.iloc[both].to_numpy()
        return Case(table[: len(baseline)], table[len(baseline) :], truth, 0.0, kind=form, ess=ess)
    shape, signal = shapes[number // 2 % len(shapes)], population.signal[both]
    t = np.arange(len(both)) >= len(baseline)
    move = planted(law, shape, concept, signal, population.z[both], t, random) if concept else 0.0 * t
    table["y"] = law.draw(signal, move * t, random)
    odds = (
        chance[both] / (1 - chance[both] + 1e-12) * (1 - chance.mean()) / chance.mean() * t.sum() / (~t).sum()
    )
    told = (odds / (1 + odds), signal, move)
    return Case(
        table[~t], table[t], truth, concept, told=told, law=law, kind=shape if concept else form, ess=ess
    )


def on_real(
    tables: Sequence[str], law: Law | None = None, concept=0.0, covariate=0.4, shapes=SHAPES
) -> Maker:
    """Rows chosen by their features. Without a `law` they keep their real labels."""

    def make(folder, number, random):
        population = real(folder, tables[(number // 10 + number // 2) % len(tables)])
        return _chosen(
            population,
            law,
            number,
            random,
            concept=concept,
            covariate=covariate,
            rows=(5000, 5000),
            shapes=shapes,
        )

    return make


def on_simulated(law: Law, concept=0.0, covariate=0.4, rows=(5000, 5000), features=12) -> Maker:
    def make(folder, number, random):
        population = simulated(max(int(2.4 * max(rows)), 20_000), features, random)
        return _chosen(population, law, number, random, concept=concept, covariate=covariate, rows=rows)

    return make


def chosen_by_a_score(tables: Sequence[str]) -> Maker:
    """The worst case: a model that the monitor cannot see picks the rows that are likely to be positive.

    Either the window leans towards high scores, or the baseline or the window has only those.
    """

    def make(folder, number, random):
        population = scored(real(folder, tables[number // 3 % len(tables)]))
        table = population.features.assign(y=population.label)
        score = table.pop("score").to_numpy()
        in_window = random.random(len(table)) < (expit(4 * score - 2) if number % 3 == 0 else 0.5)
        kept = (score > 0.5) | (number % 3 == 0) | (in_window == (number % 3 == 1))
        return Case(table[kept & ~in_window][:5000], table[kept & in_window][:5000], np.nan, 0.0)

    return make


def dealt_days(tables: Sequence[str]) -> Maker:
    """Hourly rows, with whole days dealt at random to the two sides."""

    def make(folder, number, random):
        population = real(folder, tables[number % len(tables)])
        table = population.features.assign(y=population.label, at=population.time)
        days = random.permutation(table["at"].dt.floor("D").unique())
        each = int(5000 * len(days) / len(table))
        sides = [table[table["at"].dt.floor("D").isin(days[i : i + each])] for i in (0, each)]
        return Case(*sides, 0.0, 0.0, {"time": "at"}, kind=str(population.label.name))

    return make


def shuffled_week(name: str) -> Maker:
    """The first half of a table in time, and a later week whose labels belong to other rows."""

    def make(folder, number, random):
        population = real(folder, name)
        table = population.features.assign(y=population.label, at=population.time)
        middle = table["at"].median()
        start = random.choice(table["at"][table["at"].between(middle, table["at"].quantile(0.98))])
        week = table[table["at"].between(start, start + pd.Timedelta(days=7), inclusive="left")]
        window = week.assign(y=random.permutation(week["y"].to_numpy()))
        return Case(table[table["at"] < middle], window, np.nan, np.nan, {"time": "at"})

    return make


def moving_together(role: str, blocks: tuple[int, int], rows: int) -> Maker:
    """Days or customers of `rows` rows each, which share a random effect on the features and on the label."""

    def make(folder, number, random):
        block = np.repeat(np.arange(sum(blocks)), rows)
        x = random.normal(size=(len(block), 8)) + 0.7 * random.normal(size=(sum(blocks), 8))[block]
        table = pd.DataFrame(x).add_prefix("x")
        table["y"] = Binary().draw(
            x[:, 0] - 0.5 * x[:, 1], 0.5 * random.normal(size=sum(blocks))[block], random
        )
        moment = pd.Timestamp("2024-01-01") + pd.to_timedelta(block + random.random(len(block)), "D")
        table["at"] = moment if role == "time" else block
        return Case(table[block < blocks[0]], table[block >= blocks[0]], 0.0, 0.0, {role: "at"})

    return make


def many_levels(law: Law, levels: int, lean: float, concept=0.0, rows=(10_000, 5000)) -> Maker:
    """Shops of unequal size, each with its own effect on the label. The window `lean`s to the high ones."""

    def make(folder, number, random):
        effect, usual = random.normal(size=levels), np.arange(1, levels + 1) ** -0.5
        q, p = (mix / mix.sum() for mix in (usual, usual * np.exp(lean * effect)))
        shop = np.concatenate([random.choice(levels, n, p=mix) for n, mix in zip(rows, (q, p), strict=True)])
        x, t = random.normal(size=(len(shop), 4)), np.arange(len(shop)) >= rows[0]
        signal = (x[:, 0] + effect[shop]) / np.sqrt(2)
        move = planted(law, SHAPES[number % len(SHAPES)], concept, signal, x, t, random) if concept else 0.0
        table = pd.DataFrame(x).add_prefix("x").assign(shop=np.char.add("shop ", shop.astype(str)))
        table["y"] = law.draw(signal, move * t, random)
        return Case(table[~t], table[t], float(p @ np.log(p / q)), concept)

    return make


def altered(
    maker: Maker, change: Callable[[pd.DataFrame, int, np.random.Generator], pd.DataFrame], **options
):
    """The same case after `change(table, side, random)`, which must leave both shifts as they were."""

    def make(folder, number, random):
        case = maker(folder, number, random)
        sides = [change(table, side, random) for side, table in enumerate((case.baseline, case.window))]
        return Case(*sides, case.covariate, case.concept, options, kind=case.kind)

    return make


def gaussians(covariate: float, features: int = 10, rows: int = 5000) -> Maker:
    """Unit Gaussians whose means lie sqrt(2 · covariate) apart."""

    def make(folder, number, random):
        sides = []
        for mean in (0, np.sqrt(2 * covariate / features)):
            x = random.normal(mean, size=(rows, features))
            y = Binary().draw(x[:, 0] - x[:, 1] + 0.5 * np.sin(2 * x[:, 2]), 0, random)
            sides.append(pd.DataFrame(x).add_prefix("x").assign(y=y))
        return Case(*sides, covariate, 0.0)

    return make


def thesis_grid(folder: Path, number: int, random: np.random.Generator) -> Case:
    """Section 6.4.1 of the thesis: x ~ N(λ, 1) and y ~ N(x + θ, 1), against λ = θ = 0."""
    mean, offset = divmod(number % 16, 4)
    x = random.normal(size=(2, 100_000)) + np.array([[0], [mean]])
    y = x + random.normal(size=x.shape) + [[0], [offset]]
    sides = [pd.DataFrame({"x": x[side], "y": y[side]}) for side in (0, 1)]
    return Case(*sides, mean**2 / 2, offset**2 / 2, kind=f"λ={mean} θ={offset}")
