"""A backtest in words, the same for the terminal and the page."""

from collections import Counter
from datetime import timedelta

from shiftmon import formatting
from shiftmon.backtest.findings import Backtest, Page, Sensitivity


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def in_days(length: timedelta) -> str:
    days = length / timedelta(days=1)
    return counted(round(days), "day") if days >= 10 or days.is_integer() else f"{days:.2g} days"


def history(backtest: Backtest) -> str:
    windows = backtest.windows
    if not windows:
        return "No window could be replayed."
    where = counted(len(windows), "window")
    if backtest.replayed != "dealt":
        where += f", {formatting.period(windows[0].start, windows[-1].end)}"
    pages = counted(len(backtest.pages), "page") if backtest.pages else "No page"
    if backtest.replayed != "live":
        return f"There is no live history yet. {pages} on the baseline's own rows, in {where}."
    return f"{pages} in {where}."


def states(backtest: Backtest) -> str:
    count = Counter[str](window.state for window in backtest.windows)
    words = {
        "quiet": "quiet",
        "warning": "in a warning",
        "critical": "in a critical incident",
        "unjudged": "not fully judged, for want of rows, labels or overlap",
    }
    return (
        "Windows: " + "; ".join(f"{count[state]:,} {words[state]}" for state in words if state in count) + "."
    )


def page_name(page: Page) -> str:
    return page.alert + (f" in {page.segment}" if page.segment else "")


def page_times(page: Page) -> str:
    until = f"until {formatting.moment(page.closed)}" if page.closed else "to the end"
    return f"from {formatting.moment(page.opened)} {until}"


def planting(backtest: Backtest) -> str:
    tried = [each for each in backtest.failures if each.trials]
    if not tried:
        return "No failure could be planted."
    caught, rest = sum(each.outcome == "caught" for each in tried), len(backtest.failures) - len(tried)
    onsets = ", ".join(map(formatting.moment, backtest.onsets))
    if backtest.planted_in == "dealt":
        onsets = f"{len(backtest.onsets)} of them"
    rows = "" if backtest.planted_in == "live" else " in the baseline's own rows"
    return (
        f"{caught} of {counted(len(tried), 'kind')} of failure planted{rows} paged at every onset ({onsets})."
        + f" {rest} more could not be tried." * bool(rest)
    )


def size(found: Sensitivity) -> str:
    if found.outcome == "not_tried":
        return f"not tried: {found.why_not_tried}"
    if found.outcome == "caught":
        least = found.size == min(trial.size for trial in found.trials)
        return str(found.size_in_words) + ", the least tried" * least
    trials = found.deciding
    if found.outcome == "missed":
        return f"none, up to {found.size_in_words} for {counted(trials[0].windows, 'window')}"
    return (
        f"{found.size_in_words}, at only {sum(t.alert is not None for t in trials)} of {len(trials)} onsets"
    )


def alerts(found: Sensitivity) -> str:
    return ", ".join(Counter(t.alert for t in found.deciding if t.alert)) or formatting.MISSING


def delay(found: Sensitivity) -> str:
    if not (counts := [trial.windows for trial in found.deciding if trial.alert]):
        return formatting.MISSING
    return f"{min(counts)} to " * (min(counts) < max(counts)) + counted(max(counts), "window")
