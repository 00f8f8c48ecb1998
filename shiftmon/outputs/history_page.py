"""Turns a monitor's history into the series and charts of its page."""

from markupsafe import Markup

from shiftmon import formatting
from shiftmon.figures import Estimate, Metric
from shiftmon.records import History, WindowRecord, active
from shiftmon.report import causes, window, wording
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
            history.incidents,
            key=lambda i: (not i.closed, not i.covered_by, i.severity == "critical", i.opened),
            reverse=True,
        )
        self.open = active(self.incidents)
        critical = [i for i in history.incidents if i.severity == "critical" and i.segment is None]
        self.paged = [
            any(i.opened <= record.start and (i.closed is None or record.start < i.closed) for i in critical)
            for record in self.records
        ]

    @property
    def measured(self) -> WindowRecord | None:
        """The newest window with a concept figure, which trails the newest window when labels are late."""
        return next((r for r in reversed(self.records) if r.result.concept.value is not None), None)

    @property
    def shifted(self) -> WindowRecord | None:
        """The newest window in which concept shift was found."""
        return next((r for r in reversed(self.records) if causes.concept_changed(r.result)), None)

    def shift_chart(self, kind: str) -> Markup:
        # What a broken feature fakes would set the scale, and flatten every real shift.
        shifts = [UNMEASURED if causes.broken_features(r) else getattr(r, kind) for r in self.results]
        lines = [_shift_line(kind, shifts), *self._usual_line(kind)]
        if kind == "concept":
            floor = self._each("concept_detail", "matters_from")
            lines.append(Line("size that matters", COLOURS["baseline"], floor, dashed=True))
        title = f"{kind.capitalize()} shift in nats, with its 95% interval"
        return line_chart(title, self.labels, lines, paged=self.paged if kind == "concept" else ())

    def ess_chart(self) -> Markup:
        lines = [Line("ESS", COLOURS["window"], self._each("ess", "value")), *self._usual_line("ess")]
        return self._half("Effective sample size of the baseline", lines, as_percent=True)

    def rows_chart(self) -> Markup:
        lines = [Line("rows", COLOURS["window"], self._each("rows", "window"))]
        if any(result.target and result.rows.labelled < result.rows.window for result in self.results):
            lines.append(Line("labelled", COLOURS["total"], self._each("rows", "labelled"), dashed=True))
        return self._half("Rows in each window", lines)

    def loss_chart(self) -> Markup | None:
        losses = [None if causes.broken_features(result) else result.loss for result in self.results]
        if not any(losses):
            return None
        ratio, low, high = (
            [getattr(loss, part, None) for loss in losses] for part in ("ratio", "low", "high")
        )
        lines = [
            Line("ratio", COLOURS["total"], ratio, low, high),
            Line("usual", COLOURS["usual"], [1.0] * len(losses), dashed=True),
        ]
        return self._half("The loss over what the rows should give", lines, from_zero=False)

    def performance_chart(self) -> Markup | None:
        key = next(filter(None, map(wording.main_metric, reversed(self.results))), None)
        if key is None:
            return None
        metrics = [wording.metrics(result).get(key, Metric()) for result in self.results]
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
        rates = [None if causes.broken_features(result) else result.label_rate for result in self.results]
        expected = [rate.counterfactual if rate else None for rate in rates]
        lines = [
            Line("observed", COLOURS["total"], self._each("label_rate", "factual")),
            Line("expected from the features", COLOURS["window"], expected),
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
        """Each segment's records under the newest windows, those that are red most often first."""
        starts = [record.start.timestamp() for record in self.records[-MAX_SEGMENT_WINDOWS:]]
        found = {(record.segment, record.start.timestamp()): record for record in self.history.windows}
        names = sorted({segment for segment, _ in found if segment is not None})
        rows = {name: [found.get((name, start)) for start in starts] for name in names}
        red = {name: sum(window.tone(r.result) == "concept_shift" for r in rows[name] if r) for name in names}
        return {name: rows[name] for name in sorted(names, key=lambda name: -red[name])}

    def _usual_line(self, part: str) -> list[Line]:
        usual = self._each(part, "usual")
        differ = any(wording.usual(getattr(result, part)) for result in self.results)
        return [Line("usual for this baseline", COLOURS["usual"], usual, dashed=True)] if differ else []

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
