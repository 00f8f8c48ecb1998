"""Turns a monitor's history into the series and charts of its page."""

from markupsafe import Markup

from shiftmon import formatting
from shiftmon.figures import Estimate, Metric
from shiftmon.records import History, WindowRecord
from shiftmon.report import window, wording
from shiftmon.report.charts import COLOURS, Line, line_chart
from shiftmon.report.rendering import render

MAX_WINDOWS = 400
MAX_SEGMENT_WINDOWS = 36
MAX_TOP_K = 6
HALF_WIDTH = 470
UNMEASURED = Estimate("no_data")


class Timeline:
    """The newest windows of the whole population, oldest first."""

    def __init__(self, history: History) -> None:
        self.history = history
        whole = [record for record in history.windows if record.segment is None]
        self.records = whole[-MAX_WINDOWS:]
        self.results = [record.result for record in self.records]
        self.labels = [_axis_label(record) for record in self.records]
        self.incidents = sorted(
            history.incidents, key=lambda i: (not i.closed, i.severity == "critical", i.opened), reverse=True
        )
        self.open = [incident for incident in self.incidents if incident.closed is None]
        spikes = [i for i in history.incidents if i.severity == "critical" and i.segment is None]
        self.paged = [
            any(i.opened <= record.start and (i.closed is None or record.start < i.closed) for i in spikes)
            for record in self.records
        ]

    @property
    def measured(self) -> WindowRecord | None:
        """The newest window with a concept figure, which trails the newest window when labels are late."""
        return next((r for r in reversed(self.records) if r.result.concept.value is not None), None)

    @property
    def shifted(self) -> WindowRecord | None:
        """The newest window in which concept shift was found."""
        return next((r for r in reversed(self.records) if r.result.concept.detected), None)

    def shift_chart(self, kind: str) -> Markup:
        line = _shift_line(kind, [getattr(result, kind) for result in self.results])
        lines = [line]
        if kind == "concept":
            floor = self._each("concept_detail", "matters_from")
            lines.append(Line("size that matters", COLOURS["baseline"], floor, dashed=True))
        title = f"{kind.capitalize()} shift in nats, with its 95% interval"
        return line_chart(title, self.labels, lines, paged=self.paged if kind == "concept" else ())

    def ess_chart(self) -> Markup:
        lines = [Line("ESS", COLOURS["window"], self._each("ess", "value"))]
        return self._half("Effective sample size of the baseline", lines, as_percent=True)

    def rows_chart(self) -> Markup:
        lines = [Line("rows", COLOURS["window"], self._each("rows", "window"))]
        if any(result.target and result.rows.labelled < result.rows.window for result in self.results):
            lines.append(Line("labelled", COLOURS["total"], self._each("rows", "labelled"), dashed=True))
        return self._half("Rows in each window", lines)

    def performance_chart(self) -> Markup | None:
        key = next(filter(None, map(wording.main_metric, reversed(self.results))), None)
        if key is None:
            return None
        metrics = [result.performance.get(key, Metric()) for result in self.results]
        realized, estimated, low, high, baseline = (
            [getattr(metric, part) for metric in metrics]
            for part in ("realized", "estimated", "low", "high", "baseline")
        )
        lines = [
            Line("realized", COLOURS["total"], realized),
            Line("estimated without labels", COLOURS["window"], estimated, low, high),
            Line("baseline", COLOURS["baseline"], baseline, dashed=True),
        ]
        return self._half(f"The model's {wording.metric_name(key)}", lines, from_zero=False)

    def label_rate_chart(self) -> Markup | None:
        """Figure 6.6 of Polo (2021): the gap between the solid lines is the effect of concept shift."""
        target = next((r.target for r in reversed(self.results) if r.label_rate), None)
        if target is None:
            return None
        lines = [
            Line("observed", COLOURS["total"], self._each("label_rate", "factual")),
            Line("without concept shift", COLOURS["window"], self._each("label_rate", "counterfactual")),
            Line("baseline", COLOURS["baseline"], self._each("label_rate", "baseline"), dashed=True),
        ]
        title = f"The {wording.outcome(target, target.positive)}"
        return self._half(title, lines, from_zero=False, as_percent=target.positive is not None)

    def top_k_charts(self) -> list[Markup]:
        """Figure 6.5 of Polo (2021): the three shifts over time, on the k features that matter most."""
        by_size = [{len(top.features): top for top in result.top_features} for result in self.results]
        newest = next((tops for tops in reversed(by_size) if tops), {})
        charts = []
        for size in list(newest)[:MAX_TOP_K]:
            lines = [
                Line(
                    kind, COLOURS[kind], [getattr(tops.get(size), kind, UNMEASURED).value for tops in by_size]
                )
                for kind in ("total", "covariate", "concept")
            ]
            charts.append(self._half(f"Top {size}: {', '.join(newest[size].features)}", lines))
        return charts

    def segments(self) -> dict[str, list[WindowRecord | None]]:
        """Each segment's records under the newest windows, those with most concept shift first."""
        starts = [record.start.timestamp() for record in self.records[-MAX_SEGMENT_WINDOWS:]]
        found = {(record.segment, record.start.timestamp()): record for record in self.history.windows}
        names = sorted({segment for segment, _ in found if segment is not None})
        rows = {name: [found.get((name, start)) for start in starts] for name in names}
        shifts = {name: sum(bool(r and r.result.concept.detected) for r in rows[name]) for name in names}
        return {name: rows[name] for name in sorted(names, key=lambda name: -shifts[name])}

    def _each(self, part: str, figure: str) -> list[float | None]:
        return [getattr(getattr(result, part), figure, None) for result in self.results]

    def _half(self, title: str, lines: list[Line], **options: bool) -> Markup:
        return line_chart(title, self.labels, lines, width=HALF_WIDTH, paged=(), **options)


def _axis_label(record: WindowRecord) -> str:
    """Where the window's period begins: a month, a day or a minute."""
    return formatting.period(record.start, record.end).partition(" to ")[0]


def _shift_line(kind: str, estimates: list[Estimate]) -> Line:
    values, low, high = ([getattr(e, part) for e in estimates] for part in ("value", "low", "high"))
    return Line(f"{kind} shift", COLOURS[kind], values, low, high)


def history_page(history: History) -> str:
    return render("history.html", title=history.monitor, history=history, past=Timeline(history), view=window)
