"""The `shiftmon` command. Each subcommand is one function in a file of its name.

Those files import their heavy libraries inside the function, so that `--help` answers at once.
"""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, NoReturn

import typer

from shiftmon.cli.status import ExitStatus
from shiftmon.errors import ShiftmonError
from shiftmon.redaction import describe, redact

_COMMANDS = (
    "demo",
    "compare",
    "init",
    "check",
    "backtest",
    "run",
    "history",
    "report",
    "rebaseline",
    "weights",
)

app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None)
for _name in _COMMANDS:
    app.command(_name)(getattr(import_module(f"shiftmon.cli.{_name}"), _name))


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"shiftmon {version('shiftmon')}")
        raise typer.Exit


@app.callback()
def _shiftmon(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Tell covariate shift from concept shift in a model's data, and page only for the second.

    Exit status: 0 done; 1 something failed while running; 2 bad arguments, configuration or data;
    3 --fail-on matched.
    """


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run one command and exit with its status. SHIFTMON_DEBUG=1 shows tracebacks."""
    words = sys.argv[1:] if arguments is None else list(arguments)
    if arguments is None and words[:1] not in (["run"], ["demo"]):
        # Collecting garbage as libraries load, and at exit, costs a fifth of a short run.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    group = typer.main.get_command(app)
    try:
        status = group.main(words, "shiftmon", standalone_mode=False)
    except Exception as error:
        if os.environ.get("SHIFTMON_DEBUG"):
            raise
        status, lines = _explain(error)
        command = getattr(group, "commands", {}).get(words[0] if words else "", group)
        flags = {flag for parameter in command.params for flag in parameter.opts}
        for line in lines:
            typer.echo(redact(_with_flags(line, flags)), err=True)
    sys.exit(status or ExitStatus.DONE)


def _explain(error: Exception) -> tuple[int, list[str]]:
    if isinstance(error, ShiftmonError):
        return ExitStatus.BAD_INPUT, [f"error: {line}" for line in str(error).splitlines()]
    if isinstance(error, typer.Abort):
        return ExitStatus.FAILED, ["error: interrupted"]
    if hasattr(error, "format_message"):
        return ExitStatus.BAD_INPUT, [_usage(error)]
    return ExitStatus.FAILED, [f"error: {describe(error)} (SHIFTMON_DEBUG=1 shows the traceback)"]


def _with_flags(line: str, flags: set[str]) -> str:
    """Messages name settings as a configuration spells them. Add the command's flag where it has one."""
    for flag in flags:
        setting = f"`{flag.removeprefix('--').replace('-', '_')}`"
        line = line.replace(setting, f"{setting} ({flag})", 1) if flag.startswith("--") else line
    return line


def _usage(error: Exception) -> str:
    message = error.format_message()  # type: ignore[attr-defined]
    if message.startswith("Usage:"):
        return message
    command = getattr(getattr(error, "ctx", None), "command_path", "shiftmon")
    return f"error: {' '.join(message.split())} See `{command} --help`."
