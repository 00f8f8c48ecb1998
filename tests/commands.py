"""Run `shiftmon` in this process, as its console script does."""

import io
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

import pytest

from shiftmon.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


def shiftmon(*words):
    with (
        redirect_stdout(io.StringIO()) as out,
        redirect_stderr(io.StringIO()) as err,
        pytest.raises(SystemExit) as end,
    ):
        main([str(word) for word in words])
    return Outcome(end.value.code, out.getvalue(), err.getvalue())


def refusal(*words):
    """The one line with which the command turns down bad input."""
    status, out, err = shiftmon(*words)
    assert (status, out, err.count("\n")) == (2, "", 1), err
    return err
