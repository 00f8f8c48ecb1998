"""Print the tables of docs/paging.md."""

import argparse
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from benchmarks.markdown import markdown
from benchmarks.paging import events, peers
from benchmarks.paging.failures import GROSS, OTHERS
from benchmarks.paging.measure import StreamOutcome, measure
from benchmarks.paging.streams import KEPT_ASIDE, TUNING

PARTS = ("tuning", "aside", "events")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.paging", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the public tables")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    arguments = parser.parse_args()
    groups = {
        part: [_measured(stream(arguments.data)) for stream in streams]
        for part, streams in (("tuning", TUNING), ("aside", KEPT_ASIDE))
        if part in arguments.only
    }
    if groups:
        print(_by_failure(groups), _by_stream(groups), sep="\n\n", end="\n\n")
    if "events" in arguments.only:
        print(
            markdown(["case", "windows that page", "`concept_drift` from"], list(events.rows(arguments.data)))
        )


def _measured(stream) -> StreamOutcome:
    outcome = measure(stream)
    for page in outcome.pages:
        print(stream.name, page.duration, page.alert, page.summary, file=sys.stderr)
    return outcome


def _by_failure(groups: dict[str, list[StreamOutcome]]) -> str:
    def row(title: str, names: Iterable[str], only_quiet: bool = False) -> list[str]:
        def hits(outcomes: list[StreamOutcome], side: str) -> list[bool]:
            pairs = (
                pair
                for o in outcomes
                for n in names
                for pair in zip(getattr(o, side)[n], o.quiet[n], strict=True)
            )
            return [hit for hit, quiet in pairs if quiet or not only_quiet]

        return [
            title,
            *(_share(hits(group, side)) for group in groups.values() for side in ("caught", "three_sigma")),
        ]

    rows = [
        *(row(name, [name]) for name in GROSS),
        row("**All four**", GROSS),
        row("The same, away from a real page", GROSS, True),
        *(row(n, [n]) for n in OTHERS),
    ]
    return markdown(
        ["failure", *(f"{who}, {part}" for part in groups for who in ("shiftmon", "3σ chart"))], rows
    )


def _by_stream(groups: dict[str, list[StreamOutcome]]) -> str:
    header = ["stream", "calm", "weeks", "warned", "pages", "3σ pages", "caught", *peers.SETTINGS]
    rows = [
        [
            outcome.stream.name + " (aside)" * (part == "aside"),
            "yes" if outcome.stream.calm else "",
            str(len(outcome.stream.weeks)),
            f"{outcome.warned_weeks / len(outcome.stream.weeks):.0%}",
            *map(str, (len(outcome.pages), outcome.three_sigma_pages)),
            str(sum(sum(outcome.caught[name]) for name in GROSS)),
            *map(str, outcome.peers_at_best.values()),
        ]
        for part, outcomes in groups.items()
        for outcome in outcomes
    ]
    return markdown(header, rows)


def _share(hits: Sequence[bool]) -> str:
    return f"{sum(hits)} of {len(hits)} ({sum(hits) / len(hits):.0%})"


if __name__ == "__main__":
    main()
