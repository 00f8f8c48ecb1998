"""The result of one check, which is all that outputs may know."""

from dataclasses import dataclass
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from shiftmon.figures import Ess, Estimate, ResultFigures
from shiftmon.report import causes


@dataclass(frozen=True, repr=False)
class Result(ResultFigures):
    """How a window differs from the baseline."""

    def to_dict(self) -> dict[str, Any]:
        """As plain JSON types.

        Examples:
            >>> import pandas as pd, shiftmon
            >>> rows = pd.DataFrame({"size": [1.5, 2.5] * 100})
            >>> shiftmon.compare(rows, rows).to_dict()["rows"]["window"]
            200
        """
        return _adapter().dump_python(self, mode="json")

    @staticmethod
    def from_dict(data: dict[str, Any]) -> "Result":
        """The inverse of `to_dict`.

        Examples:
            >>> import pandas as pd, shiftmon
            >>> rows = pd.DataFrame({"size": [1.5, 2.5] * 100})
            >>> result = shiftmon.compare(rows, rows)
            >>> Result.from_dict(result.to_dict()) == result
            True
        """
        return _adapter().validate_python(data)

    def to_html(self, path: str | PathLike[str] | None = None) -> str:
        """Return the self-contained report, and write it to `path` if one is given.

        Examples:
            >>> import pandas as pd, shiftmon
            >>> rows = pd.DataFrame({"size": [1.5, 2.5] * 100})
            >>> shiftmon.compare(rows, rows).to_html("report.html").rstrip().endswith("</html>")
            True
        """
        from shiftmon.report.pages import window_page

        page = window_page(self)
        if path is not None:
            Path(path).write_text(page, encoding="utf-8")
        return page

    def __repr__(self) -> str:
        shifts: dict[str, Estimate | Ess] = {
            "covariate": self.covariate,
            "concept": self.concept,
            "ess": self.ess,
        }
        figures = (
            f"{name}={s.status if s.value is None else format(s.value, '.3g')}" for name, s in shifts.items()
        )
        verdict = causes.failure(self) or self.verdict
        return f"Result({verdict}, {', '.join(figures)}, rows={self.rows.window}, notes={len(self.notes)})"

    def _repr_html_(self) -> str:
        from shiftmon.report.pages import notebook_view

        return notebook_view(self)


@cache
def _adapter() -> TypeAdapter[Result]:
    return TypeAdapter(Result)
