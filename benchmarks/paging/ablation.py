"""What each part buys, on the tuning streams: `python -m benchmarks.paging.ablation DATA`."""

import sys
from collections import Counter
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.markdown import markdown
from benchmarks.paging.daemon import pages
from benchmarks.paging.failures import GROSS
from benchmarks.paging.measure import checked, is_paged, plant, prepared
from benchmarks.paging.streams import TUNING
from shiftmon.alerts import budget, review_windows
from shiftmon.config.alerts import AlertSettings
from shiftmon.explain import concept
from shiftmon.explain.shifts import shifts
from shiftmon.periods import yardstick

NEVER = 1e-300
VARIANTS = {
    "As released": nullcontext(),
    "Against m, and not the calibrated score": patch.object(concept.ConceptJudge, "_prefix", ""),
    "m need not agree": patch.object(concept, "AGREES", -np.inf),
    "It need not hurt": patch.object(concept, "HURTS", -np.inf),
    "No allowance for unusual rows": patch.multiple(concept, NATS_FAKED=0, LOSS_FAKED=0),
    "No roughness": patch.dict(concept.SIGN_SHARES, roughness=NEVER),
    "No regions": patch.dict(concept.SIGN_SHARES, largest_region=NEVER),
    "Equal shares": patch.dict(concept.SIGN_SHARES, dict.fromkeys(concept.SIGN_SHARES, 0.2)),
    "Normal tails": patch.multiple(yardstick, TAILS=1e9, OTHER_TAILS={}),
    "10 degrees of freedom for all": patch.object(yardstick, "OTHER_TAILS", {}),
    "No two in a row": patch.dict(budget.SHARES, {"two in a row": NEVER}),
}


def main(data: Path) -> None:
    counts, known = {name: Counter() for name in VARIANTS}, {}

    def remembered(comparison, options):
        """No variant changes the decomposition, which is most of a check's time."""
        key = comparison.window.key.tobytes() + comparison.window.y.tobytes()
        return known.get(key) or known.setdefault(key, shifts(comparison, options))

    for stream in (make(data) for make in TUNING):
        baseline, planted, mondays = prepared(stream), plant(stream), list(stream.weeks)
        # The first three change the labels.
        cases = [case for name in list(GROSS)[:3] for case in planted[name]]
        known.clear()
        for name, variant in VARIANTS.items():
            with variant, patch("shiftmon.baseline.shifts", remembered):
                untouched = [checked(baseline, *week) for week in stream.weeks.items()]
                counts[name].update(
                    pages=len(pages(review_windows(AlertSettings(), untouched, [], since=mondays[0]))),
                    caught=sum(is_paged([], baseline, mondays[onset:], weeks) for onset, weeks in cases),
                    cases=len(cases),
                )
    rows = [[name, f"{c['caught']} of {c['cases']}", str(c["pages"])] for name, c in counts.items()]
    print(markdown(["variant", "label failures caught", "pages on untouched weeks"], rows))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
