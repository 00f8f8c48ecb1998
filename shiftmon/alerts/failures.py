"""What a segment's windows say about the three alerts that page, and about a drift too small to page."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice, takewhile
from statistics import median

import numpy as np

from shiftmon.alerts.budget import SHARES, Test
from shiftmon.alerts.pooling import SPANS, Windows
from shiftmon.alerts.signals import (
    CALM,
    UNKNOWN,
    WARM,
    WARM_P_VALUE,
    Signal,
    labels_settled,
    loss_is_raised,
    reaches,
)
from shiftmon.figures import BrokenInput, Estimate, Evidence
from shiftmon.records import WindowRecord

RECENT = 8
"""Windows that a new jump must stand above, and whose evidence keeps an incident open."""
SMALLEST_DRIFT = 0.1
"""Of the size from which one window's shift matters."""
RUNS = 0.25
"""The share of the inputs' false alarms that the p-values of single windows leave unspent."""

Records = Sequence[WindowRecord]


@dataclass(frozen=True)
class FailureRules:
    """Each rule judges the last of `records`, which are one segment's windows, oldest first."""

    window_alpha: Callable[[WindowRecord], float]
    of_all_segments: Callable[[datetime], Collection[WindowRecord]]
    """The windows that start at this time."""

    def input_failure(self, records: Records) -> Signal:
        record, earlier = records[-1], records[-RECENT - 1 : -1]
        if record.result.broken_inputs is None:
            return UNKNOWN
        before = {each.column for past in earlier for each in past.result.broken_inputs or ()}
        if broken := self._broken_by_now(records):
            # A broken feature moves the score as well.
            cause = [each for each in broken if each.role == "feature"] or broken
            news = any(self._is_newly_broken(each.column, records) for each in cause)
            reliance = (
                " The model relies on it." if cause[0].role == "feature" else " Check the model's serving."
            )
            more = (
                f" Also broken: {', '.join(repr(each.column) for each in cause[1:6])}." if cause[1:] else ""
            )
            return Signal("hot", cause[0].message + reliance + more, news=news)
        lingers = any(note.fault and note.column in before for note in record.result.notes)
        return WARM if lingers or record.result.broken_inputs else CALM

    def concept_spike(self, records: Records) -> Signal:
        record, detail = records[-1], records[-1].result.concept_detail
        if detail is None:
            return UNKNOWN
        news = self._spikes(record) and self._jumped(records)
        if self._explained_by_inputs(records, news):
            return WARM
        if self._spikes(record):
            return Signal("hot", _spike_summary(record), _proven(record), news=news)
        if not labels_settled(record):
            return UNKNOWN
        run = self._since_the_last_failure(records)
        if len(run) > 1 and all(map(self._nearly_spikes, run[-2:])):
            return Signal(
                "hot", f"{_spike_summary(record)} The window before shows it too.", record.result.concept
            )
        nats, span = self._lasting_shift(run, self._alpha(record, "pooled concept"), detail.matters_from)
        if span and (not record.result.concept.usual or self._hurts(run[-span:])):
            return Signal(
                "hot", _pooled_summary(nats, span), Estimate("ok", nats), pooled_from=run[-span].start
            )
        least, high = detail.matters_from / 2, record.result.concept.high or np.inf
        recent = _not_ruled_out(records, lambda each: (each.result.concept.low or 0.0) > high)
        lingers = self._lasting_shift(recent, WARM_P_VALUE, least)[1] and (
            not record.result.concept.usual or self._hurts(recent)
        )
        warm = lingers or reaches(record.result.concept, WARM_P_VALUE, least)
        return Signal("warm" if warm else "calm", size=record.result.concept)

    def concept_drift(self, records: Records) -> Signal:
        """`records` hold no open spike."""
        record, detail = records[-1], records[-1].result.concept_detail
        if detail is None or record.result.provisional or self._has_broken_feature(record):
            return UNKNOWN
        run = self._since_the_last_failure(records)
        # The mean of several periods strays less than one does.
        least = max(SMALLEST_DRIFT * detail.matters_from, (record.result.concept.usual or 0.0) / 2)
        nats, span = self._lasting_shift(run, self._alpha(record, "concept"), least)
        if span:
            return Signal("hot", _pooled_summary(nats, span))
        return WARM if self._lasting_shift(run, WARM_P_VALUE, least / 2)[1] else CALM

    def model_failure(self, records: Records) -> Signal:
        record, loss = records[-1], records[-1].result.loss
        if loss is None:
            return UNKNOWN
        news = self._fails(record) and self._jumped(records)
        if self._explained_by_inputs(records, news):
            return WARM
        if self._spikes(record) and not loss.score_changed:
            return WARM
        if self._fails(record):
            return Signal("hot", _loss_summary(record, loss.ratio, ""), news=news)
        if not labels_settled(record):
            return UNKNOWN
        # The loss of broken scores, during that failure or just after it, is no second one.
        run = _newest(self._since_the_last_failure(records), lambda each: not self._broken(each))
        if not run:
            return WARM
        ratio, span = _lasting_loss(run, self._alpha(record, "pooled loss"))
        if span:
            summary = _loss_summary(record, ratio, f", over the last {span} windows")
            return Signal("hot", summary, pooled_from=run[-span].start)
        recent = _not_ruled_out(
            records, lambda each: bool(each.result.loss and each.result.loss.low > loss.high)
        )
        return WARM if loss_is_raised(record) or _lasting_loss(recent, WARM_P_VALUE)[1] else CALM

    def _alpha(self, record: WindowRecord, test: Test) -> float:
        return self.window_alpha(record) * SHARES[test]

    def _spikes(self, record: WindowRecord) -> bool:
        proven = _proven(record)
        # A result of release 0.1.0 has no usual size, and was judged by that release's rules.
        judged = proven is not None and proven.detected and record.result.concept.usual is not None
        return bool(proven and judged and reaches(proven, self._alpha(record, "concept"), 0.0))

    def _nearly_spikes(self, record: WindowRecord) -> bool:
        """Where periods have heavy tails, one is often far out, but two in a row are not."""
        shift, detail = record.result.concept, record.result.concept_detail
        if not shift.usual or detail is None or record.result.provisional:
            return False
        return reaches(shift, min(self._alpha(record, "two in a row") ** 0.5, 0.05), detail.matters_from)

    def _fails(self, record: WindowRecord) -> bool:
        loss = record.result.loss
        return loss is not None and loss.detected and loss.p_value <= self._alpha(record, "loss")

    def _broken(self, record: WindowRecord) -> list[BrokenInput]:
        """In a window that pages anyway, naming a broken input adds no false alarm."""
        alpha = 1.0 if self._spikes(record) or self._fails(record) else self._alpha(record, "inputs")
        return [each for each in record.result.broken_inputs or () if each.p_value <= alpha]

    def _broken_by_now(self, records: Records) -> list[BrokenInput]:
        """In the last window alone, or with weaker evidence in each of the last few."""
        alone = self._broken(records[-1])
        found = records[-1].result.broken_inputs or ()
        return [each for each in found if each in alone or self._stays_broken(each.column, records)]

    def _stays_broken(self, column: str, records: Records) -> bool:
        """k independent windows all reach p with probability p^k. A run of k gets 2^(1 − k) of RUNS."""
        alpha, weakest = RUNS * self._alpha(records[-1], "inputs"), 0.0
        judged = (record.result for record in reversed(records) if record.result.broken_inputs is not None)
        for count, result in enumerate(islice(judged, RECENT), 1):
            own = [each.p_value for each in result.broken_inputs or () if each.column == column]
            # Where periods differ, one that follows an unusual one is no second witness.
            if not own or result.covariate.usual:
                break
            weakest = max(weakest, *own)
            if count > 1 and weakest**count <= alpha * 2 ** (1 - count):
                return True
        return False

    def _is_newly_broken(self, column: str, records: Records) -> bool:
        """No recent window paged for it. If one of another segment did, this segment has been sound since."""
        places = range(max(len(records) - 1 - RECENT, 0), len(records) - 1)
        if any(each.column == column for at in places for each in self._broken_by_now(records[: at + 1])):
            return False
        meanwhile = [
            records[at].result
            for at in places
            if any(
                each.column == column
                for other in self.of_all_segments(records[at].start)
                for each in self._broken(other)
            )
        ]
        # The first window is left out: a change that began within it shows there only in part.
        sound = [
            result
            for result in meanwhile[1:]
            if result.broken_inputs is not None
            and not any(note.fault and note.column == column for note in result.notes)
        ]
        return not meanwhile or len(sound) >= 2

    def _has_broken_feature(self, record: WindowRecord) -> bool:
        return any(each.role == "feature" for each in self._broken(record))

    def _explained_by_inputs(self, records: Records, news: bool) -> bool:
        """A broken feature fakes a shift and a loss. Only a jump while it stays broken is something else."""
        lasting = all(map(self._has_broken_feature, records[-3:]))
        broken = any(each.role == "feature" for each in self._broken_by_now(records))
        return broken and not (news and lasting)

    def _since_the_last_failure(self, records: Records) -> Records:
        """A failure that has passed must not add to the evidence of the windows after it."""

        def sound(record: WindowRecord) -> bool:
            return not (self._spikes(record) or self._fails(record) or self._has_broken_feature(record))

        return _newest(records, sound)

    def _jumped(self, records: Records) -> bool:
        recent, alpha = records[-RECENT - 1 :], min(self._alpha(records[-1], "concept"), 0.01)
        shifts, losses = _windows(recent, _of_concept), _windows(recent, _of_loss)
        return bool((shifts and shifts.jumped(alpha)) or (losses and losses.jumped(alpha, rising=True)))

    def _lasting_shift(self, records: Records, alpha: float, least: float) -> tuple[float, int]:
        """The size of a shift that the last windows show together, and how many they are. Else 0 and 0."""
        windows = _windows(records, _of_concept)
        for span in windows.spans if windows else ():
            assert windows is not None
            pooled, shifts = windows.pooled(span), [record.result.concept for record in records[-span:]]
            # One direction may catch only a part of the shift.
            nats = np.maximum(pooled.nats, median((s.value or 0.0) - (s.usual or 0.0) for s in shifts))
            if np.any(found := (pooled.p_value <= alpha / len(SPANS)) & (nats >= least)):
                return float(nats[found].max()), span
        return 0.0, 0

    def _hurts(self, records: Records) -> bool:
        windows, loss = _windows(records, _of_loss), records[-1].result.loss
        if windows is None or loss is None or not windows.spans:
            return False
        pooled = windows.pooled(windows.spans[-1])
        return bool((pooled.effect >= np.maximum(np.log(loss.matters_from), np.sqrt(pooled.variance))).all())


def _proven(record: WindowRecord) -> Estimate | None:
    """The concept shift that labels which may still arrive could not explain away."""
    result = record.result
    if not result.provisional:
        return result.concept
    return result.concept_detail.least if result.concept_detail else None


def _not_ruled_out(records: Records, ruled_out: Callable[[WindowRecord], bool]) -> Records:
    """The recent windows, back to one that was clearly worse than the last."""
    return _newest(records[-RECENT:], lambda record: not ruled_out(record))


def _newest(records: Records, holds: Callable[[WindowRecord], bool]) -> Records:
    """The longest run at the end of which each window has the property."""
    return list(takewhile(holds, reversed(records)))[::-1]


def _of_concept(record: WindowRecord) -> Evidence | None:
    return record.result.concept_detail.evidence if record.result.concept_detail else None


def _of_loss(record: WindowRecord) -> Evidence | None:
    return record.result.loss.evidence if record.result.loss else None


def _windows(records: Records, evidence_of: Callable[[WindowRecord], Evidence | None]) -> Windows | None:
    """Of those whose labels are in. None unless the last is among them."""
    usable = [(found, r) for r in records if not r.result.provisional and (found := evidence_of(r))]
    if not usable or usable[-1][1] is not records[-1]:
        return None
    return Windows.of([found for found, _ in usable], [record.baseline for _, record in usable])


def _lasting_loss(records: Records, alpha: float) -> tuple[float, int]:
    """The ratio of a loss that the last windows show together, and how many they are. Else 1 and 0."""
    windows = _windows(records, _of_loss)
    for span in windows.spans if windows else ():
        assert windows is not None
        pooled = windows.pooled(span)
        matters = max(record.result.loss.matters_from for record in records[-span:] if record.result.loss)
        # One side of two entries that must both be raised, so there is no search to pay for.
        if pooled.p_value.max() / 4 <= alpha / len(SPANS) and np.exp(pooled.effect.min()) >= matters:
            return float(np.exp(pooled.effect[0])), span
    return 1.0, 0


def _spike_summary(record: WindowRecord) -> str:
    result, shift, detail = record.result, _proven(record), record.result.concept_detail
    assert shift is not None and detail is not None
    usual = f", and up to {result.concept.usual:.2g} is usual here" if result.concept.usual else ""
    partly = ", whatever the missing labels turn out to be" if result.provisional else ""
    sign = f" {detail.sign}." if detail.sign else ""
    matters = f"Shifts matter from {detail.matters_from:.2g}{usual}"
    return f"Concept shift of {shift.value:.2g} nats{partly}. {matters}.{sign}"


def _pooled_summary(nats: float, span: int) -> str:
    return f"A concept shift of about {nats:.2g} nats shows in the last {span} windows together."


def _loss_summary(record: WindowRecord, ratio: float, when: str) -> str:
    result = record.result
    if result.loss and result.loss.score_changed:
        cause = "The scores no longer follow the features as they did: check the model's serving."
    elif result.concept.status == "no_overlap":
        cause = "The rows lie outside the baseline, so concept shift could not be measured."
    elif result.concept.status != "ok":
        cause = "The window has too few labelled rows for concept shift to be measured."
    else:
        cause = "No concept shift stands out."
    subject = "The model's loss" if result.performance else "The loss of a model of the baseline's labels"
    return f"{subject} is {ratio:.3g} times what these rows should give{when}. {cause}"
