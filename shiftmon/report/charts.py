"""Small SVG charts. A template draws one in about a millisecond, so every window can have its own."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby

from markupsafe import Markup

from shiftmon.report.rendering import render

COLOURS = {
    "concept": "#c62f3b",
    "covariate": "#b86e00",
    "total": "#3d4654",
    "window": "#1f6fd0",
    "baseline": "#8a93a1",
    "usual": "#1d7d46",
}
HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 170, 52, 8, 8, 22
LABEL_WIDTH = 110
MAX_DOTS = 60

Values = Sequence[float | None]


@dataclass(frozen=True)
class Line:
    name: str
    colour: str
    values: Values
    """One for each window. None leaves a gap."""
    low: Values = ()
    high: Values = ()
    dashed: bool = False


@dataclass(frozen=True)
class Bar:
    name: str
    colour: str
    value: float | None
    text: str
    low: float | None = None
    high: float | None = None


class Plot:
    """Turns windows and values into pixels."""

    def __init__(self, lines: Sequence[Line], windows: int, width: int, from_zero: bool) -> None:
        values = [value for line in lines for value in line.values if value is not None]
        # An interval may run off the top, so that one wide interval does not flatten every line.
        ceiling = 2 * max(map(abs, values), default=0) or math.inf
        values += [min(end, ceiling) for line in lines for end in (*line.low, *line.high) if end is not None]
        values += [0.0] if from_zero or not values else []
        self.ticks = ticks(min(values), max(values))
        self.windows, self.width = windows, width
        self.left, self.right, self.top, self.bottom = LEFT, width - RIGHT, TOP, HEIGHT - BOTTOM
        self.slot = (self.right - self.left) / windows

    def x(self, window: float) -> float:
        return self.left + (window + 0.5) * self.slot

    def y(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return self.bottom - min(share, 1) * (self.bottom - self.top)

    def path(self, line: Line) -> Markup:
        return Markup("".join(f"M{self._trace(line.values, run)}" for run in stretches(line.values)))

    def band(self, line: Line) -> Markup:
        outlines = (
            f"M{self._trace(line.high, run)} {self._trace(line.low, run[::-1])}Z"
            for run in stretches(line.high)
        )
        return Markup("".join(outlines))

    def dots(self, line: Line) -> Markup:
        """Every window of a short history, and in a long one those that no line would show."""
        few = self.windows <= MAX_DOTS and not line.dashed
        windows = (window for run in stretches(line.values) if few or len(run) == 1 for window in run)
        return Markup("".join(f"M{self._trace(line.values, [window])}h0" for window in windows))

    def labelled(self) -> range:
        every = math.ceil(LABEL_WIDTH / self.slot)
        return range(0, self.windows - math.ceil(every / 2) + 1, every)

    def _trace(self, values: Values, windows: Sequence[int]) -> str:
        return " ".join(f"{self.x(window):.1f},{self.y(values[window] or 0):.0f}" for window in windows)


def line_chart(
    title: str,
    labels: Sequence[str],
    lines: Sequence[Line],
    *,
    width: int = 960,
    from_zero: bool = True,
    as_percent: bool = False,
    paged: Sequence[bool] = (),
) -> Markup:
    """Lines over windows. Those where no solid line has a value are hatched, and `paged` ones tinted."""
    solid = zip(*(line.values for line in lines if not line.dashed), strict=True)
    unmeasured = [all(value is None for value in values) for values in solid]
    tick: Callable[[float], str] = (lambda v: f"{100 * v:g}%") if as_percent else (lambda v: f"{v:,g}")
    chart = render(
        "line_chart.html",
        title=title,
        labels=labels,
        lines=lines,
        plot=Plot(lines, len(labels), width, from_zero),
        height=HEIGHT,
        tick=tick,
        unmeasured=stretches([flag or None for flag in unmeasured]),
        paged=stretches([flag or None for flag in paged]),
    )
    return Markup(chart)


def bar_chart(title: str, bars: Sequence[Bar]) -> str:
    """Horizontal bars, as an SVG file of its own."""
    longest = max((max(bar.value or 0, bar.high or 0) for bar in bars), default=0)
    return render("bar_chart.svg", title=title, bars=bars, longest=longest or 1)


def stretches(values: Values) -> list[list[int]]:
    """The runs of neighbouring positions that have a value."""
    runs = groupby(range(len(values)), key=lambda position: values[position] is not None)
    return [list(run) for present, run in runs if present]


def ticks(low: float, high: float) -> list[float]:
    """Two to six round numbers that span low to high."""
    if high - low <= max(abs(high) * 1e-6, 1e-12):
        high = low + (abs(low) / 10 if abs(low) > 1e-9 else 1)
    power = 10 ** math.floor(math.log10((high - low) / 4))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= (high - low) / 4)
    return [step * count for count in range(math.floor(low / step), math.ceil(high / step) + 1)]
