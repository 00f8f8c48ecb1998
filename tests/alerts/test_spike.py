from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shiftmon.figures import Estimate, Rows
from tests.alerts.timelines import RESULTS, Ledger, concept, day, windows
from tests.outputs.review_samples import record


@pytest.mark.parametrize(
    ("line", "spans"),
    [
        ("....w.w.", []),
        ("..XXX..", [(2, 5)]),
        ("..XXX.", [(2, None)]),
        (".X.X.X.X..", [(1, 8)]),
        (".XwwwwwX..", [(1, 8)]),
        (".X..X..", [(1, 2), (4, 5)]),
        ("." + "X" * 120, [(1, None)]),
        (".X???000", [(1, None)]),
        (".X.??0?.", [(1, 2)]),
        (".XssssssX", [(1, None)]),
        (".Xbbbbbb", [(1, None)]),
        (".XvvvXvvvv", [(1, 6)]),
    ],
)
def test_when_a_spike_opens_and_closes(line, spans):
    assert Ledger().daily(windows(line)).spans() == [(None, *span) for span in spans]


@pytest.mark.parametrize(
    "result",
    [
        concept(0.03, 0.005),
        concept(0.009, 1e-20),
        concept(0.03, 1e-20, usual=None),
        replace(concept(0.03, 1e-20), provisional=True),
        replace(concept(0.03, 1e-20, least=Estimate("ok", 0.0, 0.0, 0.001, 1.0, False)), provisional=True),
    ],
    ids=["over budget", "too small", "judged by release 0.1.0", "provisional", "explained by missing labels"],
)
def test_what_does_not_page(result):
    assert Ledger().write([record(0, result)]).told == []


def test_a_provisional_shift_that_no_labels_could_explain_pages():
    result = replace(concept(0.3, 1e-40, least=RESULTS["X"].concept), provisional=True)
    (incident,) = Ledger().write([record(0, result)]).incidents.values()
    assert (incident.alert, incident.nats) == ("concept_spike", 0.03)


@pytest.mark.parametrize(("labelled", "closed"), [(2_000, None), (4_950, 1)])
def test_provisional_calm_closes_only_when_few_labels_are_missing(labelled, closed):
    calm = replace(RESULTS["."], provisional=True, rows=Rows(50_000, 5_000, labelled))
    ledger = Ledger().daily([*windows("X"), record(1, calm), record(2, calm)])
    assert ledger.spans() == [(None, 0, closed)]


@pytest.mark.parametrize(
    ("line", "number", "mark", "span"),
    [
        ("..XX", 2, "H", (2, None)),
        ("..XX", 1, "X", (1, None)),
        ("...XX", 1, "X", (1, None)),
        ("..XXX", 2, ".", (2, None)),
        ("..X.XX", 4, ".", (2, None)),
        ("..XX", 3, "?", (2, None)),
        ("..XX....", 4, "X", (2, 5)),
        ("..XX....", 5, "X", (2, 6)),
        ("..XX....", 2, "?", (2, 4)),
    ],
)
def test_a_revision_neither_pages_again_nor_changes_the_id(line, number, mark, span):
    ledger = Ledger().daily(windows(line))
    told, ids = list(ledger.told), set(ledger.incidents)
    ledger.revise(number, mark)
    assert ledger.spans() == [(None, *span)]
    assert ledger.told == told
    assert ids <= set(ledger.incidents)


def test_corrected_labels_withdraw_a_spike_at_once():
    ledger = Ledger().daily(windows("..X")).revise(2, ".")
    assert (ledger.told, ledger.spans()) == (["firing", "resolved"], [(None, 2, 2)])


def test_late_labels_reveal_a_spike_that_is_over():
    ledger = Ledger().daily(windows("?" * 60)).write(windows("..XXX" + "." * 25))
    assert ledger.spans() == [(None, 2, 5)]


def test_windows_before_a_rebaseline_do_not_open_it_again():
    ledger = Ledger().daily(windows(".XXX"))
    ledger.incidents = {key: replace(incident, closed=day(4)) for key, incident in ledger.incidents.items()}
    ledger.accepted = day(4)
    assert ledger.revise(3, "H").revise(4, "X").spans() == [(None, 1, 4), (None, 4, None)]


def test_a_change_everywhere_pages_once_for_the_whole():
    ledger = Ledger().daily(windows(".XXXX..", north=".XXXX..", south=".wXwX..", west="sssHsss"))
    assert (ledger.told, ledger.spans()) == (["firing", "resolved"], [(None, 1, 5)])
    assert ledger.spans(covered=True) == [
        ("region=north", 1, 5),
        ("region=south", 2, 5),
        ("region=west", 3, 4),
    ]


def test_a_change_in_one_segment_pages_once_for_that_segment():
    ledger = Ledger().daily(windows(".XwX..", north=".HHH..", south="......"))
    assert (ledger.spans(), ledger.spans(covered=True)) == ([("region=north", 1, 4)], [(None, 1, 4)])


def test_a_change_that_one_segment_shows_first_is_still_one_change():
    ledger = Ledger().daily(windows(".wXXXXX", north=".XXXXXX", south="..wwwwX"))
    assert ledger.told == ["firing"]


def test_the_page_lasts_while_any_segment_it_covers_spikes():
    ledger = Ledger().daily(windows(".X......", north=".XXXXX..", south=".X......"))
    assert ledger.spans() == [(None, 1, 6)]


def test_a_lasting_change_in_one_segment_does_not_hide_a_new_one_in_another():
    ledger = Ledger().daily(windows("........", north=".XXXXXXX", south=".....XXX"))
    assert ledger.spans() == [("region=north", 1, None), ("region=south", 5, None)]


def test_a_revision_that_shows_the_change_in_more_segments_does_not_page():
    ledger = Ledger().daily(windows("..XX...", north="..ww...", south="..ww..."))
    ledger.revise(1, "X", "region=north").revise(4, "X", "region=south")
    assert (ledger.told, ledger.spans()) == (["firing", "resolved"], [(None, 1, 5)])


lines = st.text("...XXHwvs?0 ", min_size=14, max_size=14)


@settings(max_examples=150)
@given(lines.map(lambda line: line.replace(" ", ".")), lines, lines, st.integers(1, 13))
def test_incidents_do_not_depend_on_how_windows_are_split_among_cycles(whole, north, south, split):
    records = windows(whole, north=north, south=south)
    daily = Ledger().daily(records)
    halves = Ledger().write([r for r in records if r.start < day(split)])
    halves.write([r for r in records if r.start >= day(split)])
    assert daily.incidents == halves.incidents == Ledger().write(records).incidents


@settings(max_examples=150)
@given(lines.map(lambda line: line.replace(" ", ".")), lines, lines, st.integers(0, 13))
def test_reviewing_the_same_windows_again_tells_nobody(whole, north, south, since):
    records = windows(whole, north=north, south=south)
    ledger = Ledger().daily(records)
    told = list(ledger.told)
    assert ledger.write([r for r in records if r.start >= day(since)]).told == told
