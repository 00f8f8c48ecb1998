"""Backtests for the terminal, as JSON and as a page."""

from collections.abc import Sequence

from jinja2 import ChoiceLoader, PackageLoader
from pydantic import TypeAdapter
from rich.console import Console
from rich.table import Table

from shiftmon import formatting
from shiftmon.backtest import wording
from shiftmon.backtest.findings import Backtest
from shiftmon.outputs.terminal import plain
from shiftmon.report.rendering import environment

_STYLES = {"caught": "green", "sometimes": "yellow", "missed": "red", "not_tried": "dim"}


def as_json(backtests: Sequence[Backtest]) -> str:
    return TypeAdapter(dict[str, list[Backtest]]).dump_json({"monitors": list(backtests)}, indent=2).decode()


def as_page(backtests: Sequence[Backtest]) -> str:
    """With the reports' frame, styles and escaping."""
    loader = ChoiceLoader([PackageLoader("shiftmon.backtest"), PackageLoader("shiftmon.report")])
    template = environment().overlay(loader=loader).get_template("backtest.html")
    return template.render(title="Backtest", backtests=backtests, words=wording)


def print_backtest(backtest: Backtest, console: Console) -> None:
    console.print(plain(f"{backtest.monitor}: {wording.history(backtest)}", "bold"))
    if backtest.windows:
        console.print(plain(wording.states(backtest), "dim"))
    pages = [
        f"{formatting.moment(p.sent)}: {wording.page_name(p)}, {wording.page_times(p)}. {p.summary}"
        for p in backtest.pages
    ]
    _print_list(console, "What would have paged", pages)
    console.print()
    console.print(plain(wording.planting(backtest), "bold"))
    table = Table(
        "failure", "smallest that pages", "as", "after", box=None, pad_edge=False, header_style="dim"
    )
    for column in table.columns:
        column.overflow = "fold"
    for each in backtest.failures:
        size = plain(wording.size(each), _STYLES[each.outcome])
        table.add_row(plain(each.description), size, wording.alerts(each), wording.delay(each))
    console.print(table)
    changes = [f"{r.level}: {r.subject}: {r.message}" for r in backtest.outlook if r.level != "ok"]
    _print_list(console, "What to change", changes)
    _print_list(console, "Limits of this backtest", backtest.caveats)
    console.print()


def _print_list(console: Console, title: str, lines: Sequence[str]) -> None:
    if lines:
        bullets = Table.grid("", "", padding=(0, 1))
        bullets.columns[1].overflow = "fold"
        for line in lines:
            bullets.add_row("-", plain(line))
        console.print()
        console.print(plain(title, "bold"), bullets)
