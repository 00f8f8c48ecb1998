"""A result and a history in brief, for the terminal."""

from collections.abc import Collection, Iterable

from rich.console import Console
from rich.table import Table
from rich.text import Text

from shiftmon import formatting
from shiftmon.figures import Estimate
from shiftmon.records import History, Incident, WindowRecord
from shiftmon.report import causes, wording
from shiftmon.report.window import tone
from shiftmon.result import Result

STYLES = {
    "stable": "green",
    "covariate_shift": "yellow",
    "concept_shift": "red",
    "undetermined": "magenta",
}
"""By the tone that a page has."""
PRINTED_NOTES = 10


def print_result(result: Result, console: Console | None = None) -> None:
    console = console or Console()
    console.print(plain(wording.headline(result), f"bold {STYLES[tone(result)]}"))
    console.print(plain(wording.row_counts(result), "dim"))
    console.print()
    console.print(_shifts(result))
    _section(console, "What moved", _movements(result))
    _section(console, "Does it hurt", filter(None, [wording.effect(result), wording.loss(result)]))
    _section(console, "Data quality", _notes(result, faults=True))
    _section(console, "Notes", _notes(result, faults=False))
    _section(console, "What to do", (advice.message for advice in result.advice))


def print_history(history: History, console: Console | None = None) -> None:
    """One row for each window of the whole population, then the segments' newest, incidents and events."""
    console = console or Console()
    console.print(plain(history.monitor, "bold"))
    whole = [record for record in history.windows if record.segment is None]
    console.print(_windows(whole, "window") if whole else "No window has been checked yet.")
    newest = {record.segment: record for record in history.windows if record.segment is not None}
    if newest:
        console.print()
        console.print(_windows(newest.values(), "segment"))
    _section(console, "Incidents", [_incident(incident) for incident in history.incidents] or ["None."])
    _section(console, "Events", (f"{formatting.moment(e.time)}: {e.message}" for e in history.events))


def plain(text: str, style: str = "") -> Text:
    """Text that neither Rich nor the terminal acts on: no markup, and control characters spelled out."""
    return Text(formatting.printable(text), style=style)


def _table(*headers: str, numeric: range) -> Table:
    table = Table(box=None, pad_edge=False, header_style="dim")
    for position, header in enumerate(headers):
        table.add_column(header, justify="right" if position in numeric else "left", overflow="fold")
    return table


def _shifts(result: Result) -> Table:
    table = _table("shift", "nats", "95% interval", "usual", "p", "", numeric=range(1, 5))
    shifts = {"covariate": result.covariate}
    if result.target:
        shifts |= {"concept": result.concept, "total": result.total, "label": result.label}
    for name, estimate in shifts.items():
        usual = "" if estimate.usual is None else formatting.nats(estimate.usual)
        figures = (
            wording.size(estimate),
            wording.interval(estimate),
            usual,
            formatting.p_value(estimate.p_value),
        )
        reach = wording.reach(result) if name == "concept" else ""
        table.add_row(
            name, *map(plain, figures), _finding(result, estimate) + (f"; {reach}" if reach else "")
        )
    remark = wording.STATUS_REASONS[result.ess.status] or "of the baseline, once reweighted"
    if result.ess.relevant is not None:
        remark = f"{formatting.percent(result.ess.relevant)} on the predictive features"
    usual = "" if result.ess.usual is None else formatting.percent(result.ess.usual)
    table.add_row("ESS", wording.ess(result.ess), "", usual, "", plain(remark, "dim"))
    return table


def _finding(result: Result, estimate: Estimate) -> Text:
    style = STYLES["undetermined"] if estimate.value is None else "bold" if estimate.detected else "dim"
    return plain(wording.finding(result, estimate), style)


def _movements(result: Result) -> Iterable[str]:
    if causes.concept_changed(result):
        if named := wording.drivers(result.drivers.concept):
            yield f"Concept shift: {named}"
        yield from (f"Where {wording.region(region, result.target)}" for region in result.drivers.regions)
    if causes.population_moved(result) and (named := wording.drivers(result.drivers.covariate)):
        yield f"Covariate shift: {named}"


def _notes(result: Result, faults: bool) -> list[str]:
    messages = [note.message for note in result.notes if note.fault == faults]
    more = len(messages) - PRINTED_NOTES
    return messages[:PRINTED_NOTES] + ([f"{more} more are in the output of --json."] if more > 0 else [])


def _section(console: Console, title: str, lines: Iterable[str]) -> None:
    bullets = Table.grid(padding=(0, 1))
    bullets.add_column()
    bullets.add_column(overflow="fold")
    for line in lines:
        bullets.add_row("-", plain(line))
    if bullets.rows:
        console.print(Text(f"\n{title}", style="bold"), bullets)


def _windows(records: Collection[WindowRecord], named_by: str) -> Table:
    table = _table(named_by, "rows", "covariate", "concept", "ESS", "verdict", numeric=range(1, 5))
    table.columns[0].no_wrap = named_by == "window"
    if any(record.result.covariate.usual or record.result.concept.usual for record in records):
        table.caption, table.caption_justify = "In brackets: what is usual for the baseline.", "left"
    for record in records:
        result, period = record.result, formatting.period(record.start, record.end)
        table.add_row(
            plain(f"{record.segment}, {period}" if record.segment else period),
            f"{result.rows.window:,}",
            _beside_usual(result.covariate, causes.population_moved(result)),
            _beside_usual(result.concept, causes.concept_changed(result)),
            wording.ess(result.ess),
            plain(wording.verdict(result), STYLES[tone(result)]),
        )
    return table


def _beside_usual(shift: Estimate, moved: bool) -> Text:
    usual = f" ({formatting.nats(shift.usual)})" if wording.usual(shift) else ""
    return Text.assemble(plain(wording.size(shift), "bold" if moved else ""), plain(usual, "dim"))


def _incident(incident: Incident) -> str:
    where = f" in {incident.segment}" if incident.segment else ""
    name = f"{incident.alert} ({incident.severity}){where}"
    return f"{name}, {incident.duration}. {incident.description}"
