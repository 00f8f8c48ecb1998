"""A monitor's prepared baseline: one `Baseline` for the whole and one for each segment, in one archive."""

import io
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple
from zipfile import BadZipFile, ZipFile

from pydantic import TypeAdapter

UNLABELLED = "unlabelled"


class BaselineId(NamedTuple):
    """Three digests, so that two ids tell what changed between them."""

    settings: str
    rows: str
    """Of a baseline source's rows without their labels, or of the span of the live source."""
    content: str
    """Of all the rest. It begins with UNLABELLED where the labels were not yet mature."""

    def __str__(self) -> str:
        return "-".join(self)

    @staticmethod
    def parse(text: str) -> "BaselineId":
        return BaselineId(*text.split("-"))

    @property
    def unlabelled(self) -> bool:
        return self.content.startswith(UNLABELLED)


@dataclass(frozen=True)
class Summary:
    rows: int = 0
    labelled_share: float = 0.0
    last_time: datetime | None = None
    segments: tuple[str, ...] = ()
    """Those that have a baseline of their own."""
    refused: dict[str, str] = field(default_factory=dict)
    """For the segments that could not be prepared, why."""
    labels_dropped: int = 0
    """Labels left out because they come from the newest rows, where many are still missing."""


_SUMMARY = TypeAdapter(Summary)


@dataclass(frozen=True)
class Prepared:
    """It travels as bytes, since a cluster's workers share no disk with the daemon."""

    id: BaselineId
    archive: bytes = field(repr=False)

    @staticmethod
    def pack(id: BaselineId, summary: Summary, baselines: Mapping[str | None, bytes]) -> "Prepared":
        with ZipFile(buffer := io.BytesIO(), "w") as archive:
            archive.writestr("summary.json", _SUMMARY.dump_json(summary))
            for segment, content in baselines.items():
                archive.writestr(_member(summary, segment), content)
        return Prepared(id, buffer.getvalue())

    @property
    def summary(self) -> Summary:
        return _SUMMARY.validate_json(self._read("summary.json"))

    def baseline(self, segment: str | None) -> bytes:
        return self._read(_member(self.summary, segment))

    def intact(self) -> bool:
        try:
            with ZipFile(io.BytesIO(self.archive)) as archive:
                return archive.testzip() is None
        except (BadZipFile, EOFError, ValueError):
            return False

    def _read(self, member: str) -> bytes:
        with ZipFile(io.BytesIO(self.archive)) as archive:
            return archive.read(member)


def _member(summary: Summary, segment: str | None) -> str:
    return "whole.npz" if segment is None else f"segment-{summary.segments.index(segment)}.npz"
