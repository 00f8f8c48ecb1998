"""The sizes below which nothing is measured or named, and above which input is refused."""

FEWEST_ROWS = 50
"""On each side, for a shift to be measured."""
FEWEST_TO_SUMMARISE = 20
"""Rows behind a single rate, metric or test of one column."""
FEWEST_TO_NAME = 10
"""A result names a value only if this many rows share it, so that none identifies a person."""
MOST_TEXT_CODES = 64
"""Text that spells more distinct numbers than this holds amounts, and no levels."""

MAX_COLUMNS = 10_000
MAX_CLASSES = 200
MAX_LEVELS = 1_000_000
MAX_VECTOR_WIDTH = 4096
