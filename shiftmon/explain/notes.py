"""Notes on the window as a whole, and the order in which all notes are given."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from shiftmon.figures import Note
from shiftmon.formatting import in_percent
from shiftmon.schema.names import listing

if TYPE_CHECKING:
    from shiftmon.explain.measurement import Measurement

MOST_OF_A_KIND = 20
ROW_COUNT_FACTOR = 2.0
GOOD_OVERLAP = 0.8
"""Of the labelled rows. Where concept shift covers fewer, a note says so."""


def window_notes(found: "Measurement") -> Iterator[Note]:
    rows, shift, usual_rows = found.rows, found.shift, found.usual_rows
    # The margin keeps the chance variation of a quiet source from being a fault.
    if usual_rows and abs(rows.window - usual_rows) > 4 * usual_rows**0.5:
        ratio = rows.window / usual_rows
        if not 1 / ROW_COUNT_FACTOR <= ratio <= ROW_COUNT_FACTOR:
            message = f"The window has {rows.window:,} rows, where {usual_rows:,.0f} are usual."
            yield Note("row_count", None, message, fault=True)
    if rows.sampled is not None:
        message = f"The statistics use a sample of {rows.sampled:,} of the window's {rows.window:,} rows."
        yield Note("sampled", None, message)
    if found.target and 0 < rows.labelled < rows.window:
        yield Note("partial_labels", found.target.column, _partial_labels(found))
    if shift.copied_share >= 0.01:
        yield Note(
            "copied_rows",
            None,
            f"{in_percent(shift.copied_share)} of rows repeat a row of the baseline.",
        )
    if shift.repeated_share >= 0.05:
        message = f"{in_percent(shift.repeated_share)} of rows repeat another row, and add no evidence."
        yield Note("repeated_rows", None, message)
    yield from _overlap(found)


def in_order(notes: Iterable[Note]) -> tuple[Note, ...]:
    """Faults first. Past a few of one kind, one note counts the rest, so that a wide table stays readable."""
    seen: Counter[tuple[str, bool]] = Counter()
    kept: list[Note] = []
    rest: dict[tuple[str, bool], list[str | None]] = {}
    for note in notes:
        kind = (note.code, note.fault)
        seen[kind] += 1
        if seen[kind] <= MOST_OF_A_KIND:
            kept.append(note)
        else:
            rest.setdefault(kind, []).append(note.column)
    for (code, fault), columns in rest.items():
        kept.append(
            Note(code, None, f"The same ({code.replace('_', ' ')}) holds for {listing(columns)}.", fault)
        )
    return tuple(sorted(kept, key=lambda note: not note.fault))


def poor_overlap(found: "Measurement") -> bool:
    partly = found.concept_detail is not None and found.concept_detail.measured_share < GOOD_OVERLAP
    return partly or "no_overlap" in (found.covariate.status, found.concept.status, found.ess.status)


def main_drivers(found: "Measurement") -> list[str]:
    """The features with at least a fifth of the largest one's covariate shift."""
    parts = found.drivers.covariate
    return [part.feature for part in parts[:3] if part.nats >= parts[0].nats / 5]


def _partial_labels(found: "Measurement") -> str:
    coverage = f"{in_percent(found.rows.labelled / found.rows.window)} of rows have a label."
    if found.concept.value is None:
        return coverage
    return (
        f"{coverage} Concept shift is measured on those, and covariate shift on all. If one outcome arrives "
        "sooner than another, that reads as concept shift until the rest are in."
    )


def _overlap(found: "Measurement") -> Iterator[Note]:
    if not poor_overlap(found):
        return
    names = main_drivers(found)
    column, where = (names[0], f", above all in {listing(names)}") if names else (None, "")
    if found.concept_detail is None or found.concept.value is None:
        yield Note("no_overlap", column, f"The window lies outside the baseline{where}.")
    else:
        share = in_percent(found.concept_detail.measured_share)
        message = f"Concept shift covers {share} of labelled rows. The rest lie outside the baseline{where}."
        yield Note("poor_overlap", column, message)
