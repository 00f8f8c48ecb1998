"""Notes on a column's type and range. What needs the baseline's periods is in `explain/inputs.py`.

A fault is something that a pipeline does and a changing population does not.
"""

from collections.abc import Collection, Iterator, Sequence

from shiftmon.columns.categorical import CategoryColumn
from shiftmon.columns.features import Column
from shiftmon.columns.label import Label
from shiftmon.columns.numeric import NumberColumn
from shiftmon.columns.screening import REASONS
from shiftmon.columns.stats import ColumnStats
from shiftmon.columns.vector import VectorColumn
from shiftmon.figures import Note
from shiftmon.formatting import in_percent
from shiftmon.schema.limits import FEWEST_ROWS
from shiftmon.schema.names import fold, listing

MATTERS = 0.01
"""The share of rows from which a new class is a fault, and values out of range get a note."""


def baseline_notes(
    columns: Sequence[Column], constants: Collection[str], left_out: dict[str, str], rows: int
) -> Iterator[Note]:
    if rows >= FEWEST_ROWS and len(constants) == len(columns):
        message = (
            f"No feature varies in the baseline ({listing(constants)}), so most shifts cannot show. "
            "Give it the columns that the model reads."
        )
        yield Note("no_variation", None, message, fault=True)
    for name, reason in sorted(left_out.items()):
        overrule = "" if reason == "nested" else " List it in `features` to keep it."
        yield Note(reason, name, f"{name!r} is left out, because it {REASONS[reason]}.{overrule}")
    for column in columns if rows > 1 else ():
        name = column.name
        if column.baseline.missing == 1:
            yield Note("all_null", name, f"{name!r} is null on every row of the baseline.")
        elif column.constant:
            yield Note("constant", name, f"{name!r} has the same value on every row of the baseline.")
        elif (
            isinstance(column, CategoryColumn)
            and not (column.frequent or column.hashed)
            and rows >= FEWEST_ROWS
        ):
            message = (
                f"All {len(column.rare):,} levels of {name!r} are too rare to learn from, so a shift in it "
                "cannot show, or reads as concept shift. Give it as numbers or fewer levels, or exclude it."
            )
            yield Note("all_levels_pooled", name, message, fault=True)
        elif isinstance(column, CategoryColumn) and (pooled := column.baseline.cells[-2]) >= 0.05:
            treated = (
                "are shown as one, though the models tell them apart" if column.hashed else "count as one"
            )
            message = (
                f"{len(column.rare):,} rare levels of {name!r} ({in_percent(pooled)} of rows) {treated}."
            )
            yield Note("rare_levels", name, message)
        if column.baseline.extreme:
            yield _extreme(name, column.baseline, "baseline", rows, fault=False)


def extra_notes(extra: list[str], unused: Sequence[str]) -> Iterator[Note]:
    respelled = {fold(name) for name in unused} if extra else set()
    for name in extra:
        if fold(name) not in respelled:
            yield Note("extra_column", name, f"{name!r} is not in the baseline, and is ignored.")


def constant_changed(name: str) -> Note:
    message = (
        f"{name!r} had one value through nearly all of the baseline, and differs on most of the window's "
        "rows. The shifts are measured without it. If that is expected, list it in `exclude`."
    )
    return Note("constant_changed", name, message, fault=True)


def column_notes(column: Column, window: ColumnStats, baseline_rows: int, rows: int) -> Iterator[Note]:
    """For a feature or a score."""
    column = column.mean if isinstance(column, VectorColumn) else column
    name = column.name
    if window.retyped:
        change = "numbers arrive as text" if column.kind == "numeric" else "levels are spelled another way"
        message = f"In {name!r}, the baseline's {change}. They are matched here, but may not be by the model."
        yield Note("schema", name, message, fault=True)
    if isinstance(column, NumberColumn):
        yield from _number_notes(column, window, rows, baseline_rows)
    elif window.unseen:
        named = f": {listing(level[:60] for level in window.new_levels)}" if window.new_levels else ""
        share = in_percent(window.unseen)
        message = f"{share} of rows have a level of {name!r} that the baseline never had{named}."
        yield Note("unseen_levels", name, message)


def label_notes(label: Label, window: ColumnStats, rows: int) -> Iterator[Note]:
    name = label.name
    if window.unseen:
        message = f"{in_percent(window.unseen)} of rows have a class of {name!r} that the baseline never had."
        yield Note("new_class", name, message, fault=window.unseen >= MATTERS)
    if window.extreme:
        yield _extreme(name, window, "window", rows, fault=window.extreme >= MATTERS / 10)


def _number_notes(column: NumberColumn, window: ColumnStats, rows: int, baseline_rows: int) -> Iterator[Note]:
    name = column.name
    if window.extreme:
        fault = window.extreme >= 2 * column.baseline.extreme + MATTERS / 10
        yield _extreme(name, window, "window", rows, fault)
    outside = (window.out_of_range or 0.0) - window.extreme
    if outside >= MATTERS + 10 / max(baseline_rows, 1) and outside * rows >= 5:
        yield Note(
            "out_of_range", name, f"{in_percent(outside)} of rows have {name!r} outside the baseline's range."
        )
    if window.fresh >= 0.3:
        message = (
            f"{name!r} dates a row: the baseline repeats a fixed set of values, and "
            f"{in_percent(window.fresh)} of the window's rows lie between them. That can inflate covariate "
            "shift and shrink the ESS."
        )
        yield Note("dates_rows", name, message)


def _extreme(name: str, stats: ColumnStats, side: str, rows: int, fault: bool) -> Note:
    count = max(round(stats.extreme * rows), 1)
    values = "1 infinite or extreme value" if count == 1 else f"{count:,} infinite or extreme values"
    return Note(
        "extreme_values", name, f"{name!r} has {values} in the {side}, which cannot sway the figures.", fault
    )
