"""The pages of one result."""

from shiftmon.figures import ResultFigures
from shiftmon.report import window
from shiftmon.report.rendering import render


def window_page(result: ResultFigures, title: str = "Shift report") -> str:
    return render("window.html", result=result, title=title, view=window)


def notebook_view(result: ResultFigures) -> str:
    """The verdict, figures, drivers and advice, with styles that leave the notebook alone."""
    return render("notebook.html", result=result, view=window)
