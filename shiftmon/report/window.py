"""Chooses and orders what a page shows of one result. The caps keep a page small and readable."""

from collections.abc import Sequence
from dataclasses import replace

from shiftmon import formatting
from shiftmon.figures import ColumnShift, Driver, Estimate, Note, ResultFigures
from shiftmon.report import causes, wording
from shiftmon.report.charts import COLOURS, Bar, bar_chart

MAX_DRIVERS = 6
MAX_CARDS = 9
MAX_BINS = 14
LISTED_COLUMNS = 100
LISTED_NOTES = 20


def tone(result: ResultFigures) -> str:
    """The CSS class of a verdict. Green needs everything measured, final and free of faults."""
    if causes.failure(result) or result.verdict == "both":
        return "concept_shift"
    if result.verdict != "stable":
        return result.verdict
    if warnings(result) or any(m.dropped for m in result.performance.values()):
        return "covariate_shift"
    return "undetermined" if result.provisional or causes.doubtful(result) else "stable"


def warnings(result: ResultFigures) -> list[Note]:
    return [note for note in result.notes if note.fault or note.code in causes.SCORE_WARNINGS]


def shifts(result: ResultFigures) -> dict[str, Estimate]:
    return {
        "Covariate": result.covariate,
        "Concept": result.concept,
        "Total": result.total,
        "Label": result.label,
        "Features given the label": result.features_given_label,
    }


def drivers(parts: Sequence[Driver]) -> list[tuple[Driver, float]]:
    """The leading drivers with their shares, then the rest as one, so that the rows add up to the shift."""
    shown = wording.leading(parts, MAX_DRIVERS)
    rest = parts[len(shown) :]
    share = 1 - sum(share for _, share in shown)
    if rest and share >= 0.005:
        shown.append((Driver(f"{len(rest)} more", sum(part.nats for part in rest)), share))
    return shown


def columns(result: ResultFigures) -> list[ColumnShift]:
    """What is broken, the label and the score, the drivers of concept shift, then what moved most."""
    drivers = wording.leading(result.drivers.concept, 2) if causes.concept_changed(result) else []
    named = {part.feature for part, _ in drivers}
    broken = {each.column for each in result.broken_inputs or ()}
    return sorted(
        result.columns,
        key=lambda c: (
            c.column not in broken,
            c.role == "feature",
            c.column not in named,
            not c.shifted,
            -_movement(c),
        ),
    )


def cards(result: ResultFigures) -> list[ColumnShift]:
    """The columns whose distributions are drawn, each with its smallest bins pooled beyond the cap."""
    return [_pooled(column) for column in columns(result)[:MAX_CARDS]]


def notes(result: ResultFigures) -> list[Note]:
    return sorted(result.notes, key=lambda note: not note.fault)


def plots(result: ResultFigures) -> dict[str, str]:
    """SVG files by name: the shifts, and the drivers of each one that was found."""
    bars = [
        Bar(name, COLOURS.get(name.lower(), COLOURS["baseline"]), e.value, wording.shift(e), e.low, e.high)
        for name, e in shifts(result).items()
        if result.target or name == "Covariate"
    ]
    title = "Shift from the baseline" + (f", {wording.FAKED}" if causes.broken_features(result) else "")
    found = {"shifts": bar_chart(title, bars)}
    moved = {"concept": causes.concept_changed(result), "covariate": causes.population_moved(result)}
    for kind in filter(moved.get, moved):
        bars = [
            Bar(part.feature, COLOURS[kind], part.nats, f"{formatting.nats(part.nats)} nats ({share:.0%})")
            for part, share in drivers(getattr(result.drivers, kind))
        ]
        found[f"{kind}_drivers"] = bar_chart(f"Drivers of {kind} shift", bars)
    return found


def _movement(column: ColumnShift) -> float:
    return max(column.jensen_shannon or 0, abs(column.missing_window - column.missing_baseline))


def _pooled(column: ColumnShift) -> ColumnShift:
    if len(column.bins) <= MAX_BINS:
        return column
    rows = list(zip(column.bins, column.baseline, column.window, strict=True))
    largest = sorted(range(len(rows)), key=lambda position: -max(rows[position][1:]))
    kept = [rows[position] for position in sorted(largest[: MAX_BINS - 1])]
    rest = [rows[position] for position in largest[MAX_BINS - 1 :]]
    kept.append((f"{len(rest)} more", sum(row[1] for row in rest), sum(row[2] for row in rest)))
    bins, baseline, window = zip(*kept, strict=True)
    return replace(column, bins=bins, baseline=baseline, window=window)
