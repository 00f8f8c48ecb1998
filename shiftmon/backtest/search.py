"""Find the smallest size of a failure that pages at every onset, with few trials."""

from bisect import bisect_left
from collections.abc import Callable, Sequence

from shiftmon.backtest.findings import Outcome, Trial


def smallest_size(
    sizes: Sequence[float], onsets: int, attempt: Callable[[float, int], Trial]
) -> tuple[Outcome, float, tuple[Trial, ...]]:
    """The outcome, the size that it is about, and all trials. `attempt` takes a size and an onset's number.

    It bisects at the first onset, and goes up from there until a size pages at all of them. So it assumes
    that no size below a missed one pages. The size that it returns has been tried at every onset.
    """
    trials: dict[tuple[float, int], Trial] = {}

    def pages(size: float, onset: int) -> bool:
        if (size, onset) not in trials:
            trials[size, onset] = attempt(size, onset)
        return trials[size, onset].alert is not None

    def pages_everywhere(size: float) -> bool:
        # An onset that has missed is the likeliest to miss again, which spares the others.
        missed = {onset for (_, onset), trial in trials.items() if trial.alert is None}
        return all(pages(size, onset) for onset in sorted(range(onsets), key=lambda n: (n not in missed, -n)))

    least = bisect_left(sizes, True, key=lambda size: pages(size, 0))
    size = next(filter(pages_everywhere, sizes[least:]), sizes[-1])
    paged = [pages(size, onset) for onset in range(onsets)]
    outcome: Outcome = "caught" if all(paged) else "sometimes" if any(paged) else "missed"
    return outcome, size, tuple(trials[key] for key in sorted(trials))
