from dataclasses import replace
from itertools import pairwise
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shiftmon.figures import Driver, Drivers, Note
from shiftmon.outputs.history_page import history_page
from shiftmon.records import Event, History
from shiftmon.report import charts, window
from shiftmon.report.pages import notebook_view, window_page
from shiftmon.report.window import plots
from tests.outputs import review_samples as samples

UNMEASURED = [samples.empty(), samples.empty("too_few_rows"), samples.awaiting_labels()]


def all_views(result):
    return [window_page(result), notebook_view(result), history_page(samples.history(result))]


@pytest.mark.parametrize("result", UNMEASURED)
def test_what_was_not_measured_never_looks_healthy(result):
    for page in all_views(result):
        assert "not measured" in page
        assert 'class="verdict undetermined"' in page
        assert "None" not in page


def test_a_stable_window_is_green_only_when_it_is_final_clear_and_without_faults():
    faulty = replace(samples.stable(), notes=samples.shifted().notes)
    provisional = replace(samples.stable(), provisional=True)
    noisy = replace(samples.stable(), concept=samples.estimate(0.3))
    pages = map(window_page, (samples.stable(), faulty, provisional, noisy))
    assert ['class="verdict stable"' in page for page in pages] == [True, False, False, False]


def test_late_labels_do_not_hide_the_last_concept_shift():
    page = history_page(samples.history(samples.shifted(), samples.awaiting_labels()))
    assert "Concept shift: the link" in page
    assert "income &lt; 40,000" in page


def test_an_open_spike_in_a_segment_comes_before_a_stable_verdict():
    page = history_page(samples.history(samples.stable(), incidents=(samples.spike(0, "region=north"),)))
    assert page.index('class="verdict concept_shift"') < page.index("region=north") < page.index("Stable:")


def test_a_monitor_without_windows_has_a_page():
    assert "No window has been checked yet" in history_page(History("loans"))


def test_a_line_breaks_where_a_window_has_no_figure():
    line = charts.Line("a", "#000", [1, 2, None, 3])
    assert charts.Plot([line], 4, 460, from_zero=True).path(line).count("M") == 2


def test_the_drivers_shown_add_up_to_the_shift():
    parts = [Driver(f"f{rank}", 1 / rank) for rank in range(1, 50)]
    shown = window.drivers(parts)
    assert len(shown) <= window.MAX_DRIVERS + 1
    assert sum(part.nats for part, _ in shown) == pytest.approx(sum(part.nats for part in parts))


def test_plots_are_well_formed_whatever_the_names():
    svg = ElementTree.fromstring(plots(samples.shifted(samples.MARKUP + "\x00"))["concept_drivers"])
    assert any(text.startswith(samples.MARKUP) for text in svg.itertext())


def test_pages_stay_under_a_megabyte_at_any_size():
    name = '"' * 5000  # The character that grows most when it is escaped.
    base = samples.shifted(name)
    drivers = tuple(Driver(name, 0.1) for _ in range(12))
    huge = replace(
        base,
        columns=(samples.column(name, (name,) * 300),) * 2000,
        notes=(Note("n", name, name, fault=True),) * 2000,
        drivers=Drivers(drivers, drivers, base.drivers.regions * 50),
        top_features=tuple(replace(base.top_features[0], features=(name,) * k) for k in range(1, 40)),
    )
    windows = [samples.record(day, huge if day % 2 else samples.empty()) for day in range(3000)]
    windows += [samples.record(2999 - day, base, f"{n}{name}") for n in range(100) for day in range(40)]
    incidents = tuple(samples.spike(day, name, name) for day in range(500))
    events = (Event("loans", samples.FIRST_DAY, "baseline", name),) * 500
    for page in (window_page(huge), history_page(History("loans", tuple(windows), incidents, events))):
        assert len(page.encode()) < 1_000_000


@given(st.floats(-1e15, 1e15), st.floats(0, 1e15))
def test_ticks_rise_and_span_the_values(low, width):
    ticks = charts.ticks(low, low + width)
    slack = (ticks[-1] - ticks[0]) / 1000
    assert 2 <= len(ticks) <= 6
    assert all(a < b for a, b in pairwise(ticks))
    assert ticks[0] - slack <= low <= low + width <= ticks[-1] + slack
