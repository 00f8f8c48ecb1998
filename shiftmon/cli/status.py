"""The exit statuses of every command."""

from enum import IntEnum


class ExitStatus(IntEnum):
    DONE = 0
    FAILED = 1
    BAD_INPUT = 2
    SHIFT_FOUND = 3
