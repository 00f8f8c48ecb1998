"""The three alerts that page, side by side."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shiftmon.figures import BrokenInput, Estimate, Evidence, Loss, Metric
from tests.alerts.timelines import RESULTS, Ledger, concept
from tests.outputs.review_samples import FIRST_DAY, record


def evidence(*z):
    return Evidence(z, (1.0,) * len(z), (0.0,) * len(z), (0.01,) * len(z), 1e4)


def result(mark=".", z=(0, 0), loss=0.0, broken=(), score_changed=False):
    plain, ratio = RESULTS[mark], 1 + loss / 10
    found = Loss(
        ratio, ratio, ratio, 1e-9 if loss else 0.5, loss > 0, 1.1, score_changed, evidence(loss / 9, loss / 9)
    )
    inputs = [
        BrokenInput(c, "score" if c == "p" else "feature", "stuck", 1e-12, f"{c} is stuck.") for c in broken
    ]
    detail = plain.concept_detail and replace(plain.concept_detail, evidence=evidence(*z))
    return replace(plain, concept_detail=detail, loss=detail and found, broken_inputs=tuple(inputs))


MARKS = {
    ".": result(),
    "?": result("?"),
    "c": result("X", (8, 0), loss=4),
    "C": result("H", (8, 30), loss=4),  # The same shift, and another on top.
    "m": result(loss=6),
    "a": result("X", (8, 0), loss=4, broken="a"),
    "A": result("H", (8, 30), loss=4, broken="a"),
    "b": result("X", (8, 0), loss=4, broken="ab"),
    "u": result("?", broken="a"),
    "s": result(loss=6, broken="p", score_changed=True),
    "S": result("?", broken="p"),
    "t": result(broken="p", score_changed=True),  # Too few labels to show the loss.
}


def weakly(mark, column, p_value=0.003):
    found = MARKS[mark].broken_inputs
    return replace(MARKS[mark], broken_inputs=(*found, BrokenInput(column, "feature", "stuck", p_value, "")))


def records(line):
    return [record(number, MARKS[mark]) for number, mark in enumerate(line)]


def pages(ledger):
    sent = [i for i in ledger.incidents.values() if i.severity == "critical" and not i.covered_by]
    return sorted(((i.opened - FIRST_DAY).days, i.alert.split("_")[0]) for i in sent)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("..cccc..", [(2, "concept")]),
        ("..mmmm..", [(2, "model")]),
        ("..aaaa..", [(2, "input")]),
        ("..uuuu..", [(2, "input")]),
        ("..ssss..", [(2, "model")]),
        ("..SSss..", [(2, "input")]),
        ("..mcmcmc", [(2, "model")]),
        ("..ccmcmc", [(2, "concept")]),
        ("..cCCC..", [(2, "concept")]),
        ("..cccCCC", [(2, "concept"), (5, "concept")]),
        ("..cccaaa", [(2, "concept"), (5, "input")]),
        ("..aaabbb", [(2, "input"), (5, "input")]),
        ("..aaaAAA", [(2, "input"), (5, "concept")]),
        ("..aaacccc", [(2, "input"), (5, "concept")]),
        ("..tttss..", [(2, "input")]),
        ("..msss..", [(2, "model")]),
        ("..SSSS..cc", [(2, "input"), (8, "concept")]),
    ],
)
def test_each_cause_pages_once(line, expected):
    assert pages(Ledger().daily(records(line))) == pages(Ledger().write(records(line))) == expected


def in_regions(whole, **regions):
    lines = {None: whole} | {f"region={name}": line for name, line in regions.items()}
    return [
        record(number, MARKS[mark], segment)
        for segment, line in lines.items()
        for number, mark in enumerate(line)
        if mark != " "
    ]


@pytest.mark.parametrize(
    ("whole", "north", "south", "days"),
    [
        ("...uuu", "..uuuu", "...uuu", [2]),
        ("..uuuu", "..uuuu", "..  uu", [2]),
        (".......uu", "..uuuuuuu", ".......uu", [2, 7]),
    ],
)
def test_a_broken_feature_pages_again_only_where_it_spreads_later(whole, north, south, days):
    assert pages(Ledger().daily(in_regions(whole, north=north, south=south))) == [(d, "input") for d in days]


def test_weak_evidence_of_a_broken_feature_adds_up_where_windows_are_independent():
    def told(*results):
        return pages(Ledger().daily([record(number, each) for number, each in enumerate(results)]))

    weak = weakly("?", "a")
    assert told(weak, weak, weak) == [(1, "input")]
    assert told(weak, MARKS["?"], weak) == []
    seasonal = replace(weak, covariate=replace(weak.covariate, usual=0.3))
    assert told(seasonal, seasonal, seasonal) == []


def test_a_second_broken_feature_pages_though_its_first_window_showed_it_weakly():
    line = [*records("..uuu"), record(5, weakly("u", "b")), record(6, weakly("u", "b", 1e-12))]
    assert pages(Ledger().daily(line)) == [(2, "input"), (6, "input")]


def test_the_incident_of_a_segment_that_has_vanished_hides_no_later_one():
    lasting = replace(MARKS["m"], loss=replace(MARKS["m"].loss, evidence=evidence(0, 0)))
    line = [*in_regions("........", north="..mm"), record(8, lasting)]
    assert pages(Ledger().daily(line)) == [(2, "model"), (8, "model")]


def test_a_loss_that_is_still_raised_does_not_close_a_drop():
    metric = Metric(baseline=0.8, realized=0.7)
    raised = replace(MARKS["m"], performance={"accuracy": metric})
    dropped = replace(raised, performance={"accuracy": replace(metric, dropped=True)})
    line = [dropped, raised, raised, *[replace(MARKS["."], performance={"accuracy": metric})] * 2]
    ledger = Ledger("performance_drop").daily([record(number, each) for number, each in enumerate(line)])
    assert ledger.spans() == [(None, 0, 3)]


def test_labels_that_confirm_a_broken_score_do_not_page_again():
    ledger = Ledger().daily(records("..SSS")).write(records("..sss")[2:])
    assert pages(ledger) == [(2, "input")]


@pytest.mark.parametrize("alert", ["concept_spike", "model_failure"])
def test_windows_without_labels_close_nothing(alert):
    assert Ledger(alert).daily(records(f".{alert[0]}??????")).spans() == [(None, 1, None)]


@pytest.mark.parametrize(
    ("usual", "p_values", "told"), [(0.02, [0.01, 0.01], 1), (0.02, [0.01, 0.3, 0.01], 0)]
)
def test_two_unusual_windows_in_a_row_page(usual, p_values, told):
    line = [record(number, concept(0.1, p_value, usual=usual)) for number, p_value in enumerate(p_values)]
    assert len(Ledger().daily(line).told) == told


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.text("".join(MARKS), min_size=1, max_size=14))
def test_reviewing_again_changes_nothing_and_a_failure_is_never_left_unsent(line):
    ledger = Ledger().daily(records(line))
    before = pages(ledger)
    ledger.records.clear()
    assert pages(ledger.write(records(line))) == before
    if line[-1] not in ".?":
        assert any(
            i.severity == "critical" and not (i.closed or i.covered_by) for i in ledger.incidents.values()
        )


def test_a_broken_feature_speaks_for_the_shift_that_it_fakes():
    moved = Estimate("ok", 2.0, 1.9, 2.1, 1e-30, True, usual=0.0)
    ledger = Ledger().write([record(0, replace(MARKS["a"], covariate=moved))])
    assert {i.alert: bool(i.covered_by) for i in ledger.incidents.values()} == {
        "input_failure": False,
        "covariate_shift": True,
    }


def test_a_steady_failure_does_not_page_again_for_its_own_noise():
    sizes = [0] * 8 + [6, 6, 9.1, 6]
    line = [record(number, result("X" if z else ".", (z, 0))) for number, z in enumerate(sizes)]
    assert pages(Ledger().daily(line)) == [(8, "concept")]
