"""The kinds of label, and which of a label's values are one class, or no label at all."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from shiftmon.schema.missing import PLACEHOLDERS
from shiftmon.schema.names import fold
from shiftmon.schema.options import Task

NO_AND_YES = (("0", "1"), ("false", "true"), ("no", "yes"), ("n", "y"), ("f", "t"), ("negative", "positive"))
TRUTH = {word: truth for pair in NO_AND_YES for truth, word in enumerate(pair)}
"""Folded words that mean no (0) or yes (1)."""

_NUMBER = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?")


@dataclass(frozen=True)
class LabelKind:
    """What the statistics know of a label. Each layer looks up its part by `task`."""

    task: Task
    classes: int = 0
    """How many there are. A continuous label has none."""

    @property
    def discrete(self) -> bool:
        return self.task != "continuous"


def missing_labels(keys: Iterable[str], *, classes: Collection[str] = (), binary: bool = False) -> set[str]:
    """Those of a label column's distinct keys that stand for no label.

    Every placeholder does, but two can also be classes: None beside Mild and Severe, and - beside +. The
    baseline's `classes` settle that where they are known, and else the column's other values do. `binary`
    says that the options allow only two classes.
    """
    folded = {key: fold(key) for key in keys}
    if classes:
        meant = set(map(fold, classes))
    else:
        others = set(folded.values()) - PLACEHOLDERS
        named = any(word not in TRUTH and not _NUMBER.fullmatch(word) for word in others)
        meant = {"-"} if "+" in others else set()
        meant |= {"none"} if named and not (binary and len(others | meant) >= 2) else set()
    return {key for key, word in folded.items() if word in PLACEHOLDERS and word not in meant}
