"""Hold all that was measured of a window against the baseline's own periods."""

from collections.abc import Sequence
from typing import NamedTuple

from shiftmon.explain.concept import ConceptJudge
from shiftmon.explain.inputs import InputJudge
from shiftmon.explain.population import with_covariate_judged, with_sums_judged
from shiftmon.explain.scores import score_notes
from shiftmon.explain.unusual import Unusual
from shiftmon.figures import BrokenInput, Loss, Note
from shiftmon.shift import Decomposition


class Judgement(NamedTuple):
    shift: Decomposition
    notes: Sequence[Note]
    loss: Loss | None = None
    broken_inputs: tuple[BrokenInput, ...] | None = None


def judge(found: Decomposition, notes: Sequence[Note], unusual: Unusual | None) -> Judgement:
    """`unusual` is None where either side has too few rows."""
    if unusual is None:
        return Judgement(found, notes)
    concept, inputs = ConceptJudge(unusual, with_covariate_judged(found, unusual)), InputJudge(unusual)
    judged = [*inputs.notes(), *score_notes(unusual)]
    superseded = {(note.code, note.column) for note in judged}
    return Judgement(
        with_sums_judged(concept.decomposition()),
        [*judged, *(note for note in notes if (note.code, note.column) not in superseded)],
        concept.loss,
        inputs.broken if "missing" in unusual.inputs else None,
    )
