"""A text file's encoding, and its lines up to a limit."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa

from shiftmon.config import Reading
from shiftmon.errors import DataError

_BLOCK_BYTES = 2**20
_LONGEST_RUN = 64
"""Blocks without a line break after which the search for bytes beyond ASCII ends."""


@dataclass(frozen=True)
class Content:
    """A file on the local disk, and how it is written."""

    path: str
    compression: str | None
    reading: Reading

    def open(self) -> pa.NativeFile:
        return pa.input_stream(self.path, self.compression)

    def text(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(self.open(), self.encoding.replace("utf_8", "utf_8_sig"), newline="")

    @cached_property
    def encoding(self) -> str:
        """The first that decodes the file's first bytes beyond ASCII."""
        if not (sample := self._beyond_ascii()):
            return "utf_8"
        from charset_normalizer import from_bytes
        from charset_normalizer.utils import iana_name

        given = iana_name(self.reading.encoding or "cp1252", strict=False)
        # UTF-16 without a byte order mark is also valid UTF-8, in which every other character is NUL.
        choices = (
            ["utf_16", given] if self.reading.encoding and b"\0" in sample else ["utf_16", "utf_8", given]
        )
        matches = from_bytes(sample, threshold=float("inf"), cp_isolation=choices, preemptive_behaviour=False)
        fitting = {name for match in matches for name in match.could_be_from_charset}
        return next((name for name in choices if name in fitting), given)

    def _beyond_ascii(self) -> bytes:
        with self.open() as stream:
            unbroken = 0
            while unbroken < _LONGEST_RUN and (block := bytearray(stream.read(_BLOCK_BYTES))):
                if not block.isascii() or b"\0" in block[:4]:
                    # To the end of a character, in any encoding.
                    while (
                        not block[-2:].isascii() and len(block) < 2 * _BLOCK_BYTES and (two := stream.read(2))
                    ):
                        block += two
                    return bytes(block)
                unbroken = 0 if b"\n" in block or b"\r" in block else unbroken + 1
        return b""


def lines(text: io.TextIOWrapper, limit: int) -> Iterator[str]:
    while line := text.readline(limit + 1):
        if len(line) > limit:
            raise too_long(limit)
        yield line


def too_long(limit: int) -> DataError:
    return DataError(f"a row is longer than the limit of {limit // 2**20} MiB; shorten it, or use Parquet")
