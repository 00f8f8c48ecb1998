"""Self-contained HTML pages. They hold no script, fetch nothing, and stay under 1 MB whatever they show."""

from shiftmon.outputs.report import window
from shiftmon.outputs.report.history import MAX_WINDOWS, Timeline
from shiftmon.outputs.report.rendering import render
from shiftmon.outputs.report.window import plots
from shiftmon.records import History
from shiftmon.result import Result

__all__ = ["MAX_WINDOWS", "history_page", "notebook_view", "plots", "window_page"]


def window_page(result: Result, title: str = "Shift report") -> str:
    return render("window.html", result=result, title=title, view=window)


def notebook_view(result: Result) -> str:
    """The verdict, figures, drivers and advice, with styles that leave the notebook alone."""
    return render("notebook.html", result=result, view=window)


def history_page(history: History) -> str:
    return render("history.html", title=history.monitor, history=history, past=Timeline(history), view=window)
