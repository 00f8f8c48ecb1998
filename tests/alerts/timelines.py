"""Histories written as one character a day, and a ledger that applies the rules as the daemon does."""

from dataclasses import replace
from datetime import timedelta

from shiftmon.alerts import LOOKBACK, review_windows
from shiftmon.config.alerts import AlertSettings
from shiftmon.figures import ConceptDetail, Estimate, Rows
from tests.outputs.review_samples import FIRST_DAY, awaiting_labels, empty, record, stable


def concept(value, p_value, half_width=0.002, usual=0.0, **detail):
    low, detected = max(value - half_width, 0.0), p_value <= 0.01 and value >= 0.01
    shift = Estimate("ok", value, low, value + half_width, p_value, detected, usual=usual)
    return replace(stable(), concept=shift, concept_detail=ConceptDetail(1.0, 0.002, 0.01, **detail))


RESULTS = {
    ".": concept(0.0002, 0.6),
    "w": concept(0.008, 0.004),
    "X": concept(0.03, 1e-12),
    "H": concept(0.2, 1e-30),
    "v": concept(0.0, 0.5, half_width=0.08),  # Calm but vague.
    "b": concept(0.0, 0.9, half_width=5.0),  # Blind.
    "s": replace(concept(0.0, 0.5, half_width=0.08), rows=Rows(50_000, 100, 100)),  # Vague and small.
    "?": awaiting_labels(),
    "0": empty(),
}


def day(number):
    return FIRST_DAY + timedelta(days=number)


def windows(whole, **regions):
    """A space stands for a day without that segment."""
    lines = {None: whole} | {f"region={name}": line for name, line in regions.items()}
    return [
        record(number, RESULTS[mark], segment)
        for segment, line in lines.items()
        for number, mark in enumerate(line)
        if mark != " "
    ]


class Ledger:
    def __init__(self, alert="concept_spike", accepted=None, **settings):
        self.alert, self.accepted, self.settings = alert, accepted, AlertSettings(**settings)
        self.records, self.incidents, self.told = {}, {}, []

    def write(self, records):
        """One cycle, which stores these new or revised windows."""
        for new in records:
            old = self.records.get((new.segment, new.start))
            if old:
                looks = old.looks + (old.result.concept.status == "ok")
                new = replace(new, revision=old.revision + 1, looks=looks)
            self.records[new.segment, new.start] = new
        since = min(new.start for new in records)
        first = since - timedelta(days=LOOKBACK)
        recent = [kept for kept in self.records.values() if kept.start >= first]
        known = [i for i in self.incidents.values() if i.closed is None or i.closed >= first]
        for incident in review_windows(self.settings, recent, known, since=since, accepted=self.accepted):
            self._keep(incident)
        return self

    def daily(self, records):
        for start in sorted({each.start for each in records}):
            self.write([each for each in records if each.start == start])
        return self

    def revise(self, number, mark, segment=None):
        return self.write([record(number, RESULTS[mark], segment)])

    def spans(self, covered=False):
        """(segment, first day, day of closing) of the incidents that notify, or of those that do not."""
        found = [
            i for i in self.incidents.values() if i.alert == self.alert and bool(i.covered_by) == covered
        ]
        return [
            (i.segment, (i.opened - FIRST_DAY).days, i.closed and (i.closed - FIRST_DAY).days)
            for i in sorted(found, key=lambda i: (i.opened, i.segment or ""))
        ]

    def _keep(self, incident):
        old, self.incidents[incident.id] = self.incidents.get(incident.id), incident
        if incident.alert != self.alert or incident.covered_by:
            return
        if old is None or (old.closed and not incident.closed):
            self.told.append("firing")
        if incident.closed and not (old and old.closed):
            self.told.append("resolved")
