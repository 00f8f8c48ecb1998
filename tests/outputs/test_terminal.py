import io

from rich.console import Console

from shiftmon.outputs import terminal
from shiftmon.report import wording
from tests.outputs.review_samples import MARKUP, awaiting_labels, empty, history, shifted, spike, stable


def printed(printer, thing):
    console = Console(file=io.StringIO(), width=300)
    printer(thing, console)
    return console.file.getvalue()


def test_a_result_tells_the_whole_story():
    result = shifted()
    text = printed(terminal.print_result, result)
    region = wording.region(result.drivers.regions[0], result.target)
    for part in (wording.headline(result), "0.022 to 0.040", region, wording.effect(result), "Retrain"):
        assert part in text


def test_markup_and_control_characters_stay_text():
    name = f"{MARKUP}:smile:\x1b[2J"
    past = history(stable(), incidents=(spike(0, segment=name, summary=name),))
    for text in (printed(terminal.print_result, shifted(name)), printed(terminal.print_history, past)):
        assert f"{MARKUP}:smile:\\x1b[2J" in text
        assert "\x1b" not in text


def test_the_timeline_shows_no_figure_for_what_was_not_measured():
    lines = printed(terminal.print_history, history(shifted(), awaiting_labels(), empty())).splitlines()
    assert [" ".join(line.split()) for line in lines[2:5]] == [
        "2024-01-02 5,000 0.0040 0.031 98% concept shift",
        "2024-01-03 5,000 0.0040 – 98% undetermined (awaiting labels)",
        "2024-01-04 0 – – – undetermined (no data)",
    ]
