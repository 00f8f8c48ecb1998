"""False pages, a step and a small lasting shift, on each simulated stream."""

from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from pathlib import Path
from statistics import mean, median

from benchmarks.alerts.replay import Checker, replay
from benchmarks.alerts.streams import Stream, start_of
from shiftmon.baseline import Baseline
from shiftmon.records import FAILURES, WindowRecord

STEP_NATS, STEP_DAYS = 0.02, 5
DRIFT_NATS, DRIFT_DAYS = 0.003, 10
AFTERMATH = 10


@dataclass(frozen=True)
class Outcome:
    shape: str
    covariate: float
    """The stream's mean measured covariate shift."""
    false_pages: int
    false_drifts: int
    step_paged_at_once: bool
    step_pages: int
    step_closed_in_time: bool
    drift_found_after: int | None
    drift_pages: int


def measure(seed: int, days: int, cache: Path | None) -> Outcome:
    stream = Stream(seed)
    checker = Checker(
        lambda: Baseline(stream.baseline(), label="label", time="time"),
        timedelta(days=1),
        cache and cache / f"stream-{seed}",
    )

    def check(span: range, nats: float) -> list[WindowRecord]:
        return [checker.record(f"{nats}", start_of(day), partial(stream.window, day, nats)) for day in span]

    calm, onset = check(range(days), 0.0), days // 2
    end = onset + STEP_DAYS
    step = [*calm[:onset], *check(range(onset, end), STEP_NATS), *calm[end : end + AFTERMATH]]
    drift = [*calm[:onset], *check(range(onset, onset + DRIFT_DAYS), DRIFT_NATS)]
    pages = [page for page in replay(step, *FAILURES) if page.fired >= onset]
    found = [
        warning.fired - onset + 1 for warning in replay(drift, "concept_drift") if warning.fired >= onset
    ]
    return Outcome(
        shape=stream.shape,
        covariate=mean(record.result.covariate.value or 0.0 for record in calm),
        false_pages=len(replay(calm, *FAILURES)),
        false_drifts=len(replay(calm, "concept_drift")),
        step_paged_at_once=any(page.fired == onset for page in pages),
        step_pages=len(pages),
        step_closed_in_time=bool(pages) and all(page.resolved in (end, end + 1) for page in pages),
        drift_found_after=min(found, default=None),
        drift_pages=sum(page.fired >= onset for page in replay(drift, *FAILURES)),
    )


def table_rows(outcomes: list[Outcome], days: int) -> list[tuple[str, str, str]]:
    def streams(count: int) -> str:
        return f"{count} of {len(outcomes)} streams"

    waits = [o.drift_found_after for o in outcomes if o.drift_found_after]
    missed = sorted({o.shape for o in outcomes if not o.drift_found_after})
    drift = streams(len(waits)) + (f", median {median(waits):g} windows" if waits else "")
    calm = f"{days} days of covariate drift (mean {mean(o.covariate for o in outcomes):.2f} nats)"
    step, lasting = f"A step of {STEP_NATS} nats for {STEP_DAYS} days", f"A lasting {DRIFT_NATS} nats"
    return [
        (f"{calm}: pages a stream", f"{mean(o.false_pages for o in outcomes):.2f}", "at most 1"),
        ("the same: `concept_drift` warnings a stream", f"{mean(o.false_drifts for o in outcomes):.2f}", ""),
        (f"{step}: pages in its first window", streams(sum(o.step_paged_at_once for o in outcomes)), "90%"),
        ("the same: pages exactly once", streams(sum(o.step_pages == 1 for o in outcomes)), "90%"),
        (
            "the same: resolved within two windows",
            streams(sum(o.step_closed_in_time for o in outcomes)),
            "90%",
        ),
        (
            f"{lasting}: `concept_drift` within {DRIFT_DAYS} windows",
            drift + (f"; missed: {', '.join(missed)}" if missed else ""),
            "all",
        ),
        ("the same: pages", streams(sum(o.drift_pages > 0 for o in outcomes)), ""),
    ]
