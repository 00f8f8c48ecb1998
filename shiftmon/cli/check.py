"""`shiftmon check`: find a wrong path, column, URL or credential before the daemon does."""

from datetime import UTC, datetime

import typer

from shiftmon.cli.arguments import ConfigFile
from shiftmon.cli.status import ExitStatus
from shiftmon.redaction import redact

_COLOURS = {"ok": "green", "warning": "yellow", "error": "red"}


def check(config: ConfigFile) -> None:
    """Validate a configuration and reach each source and output, changing nothing."""
    from shiftmon.config import load_config

    settings = load_config(config)

    from shiftmon.onboarding.checkup import check_config

    failed = False
    for finding in check_config(settings, datetime.now(UTC)):
        wrong = finding.level == "error"
        level = typer.style(f"{finding.level}:", fg=_COLOURS[finding.level])
        typer.echo(f"{level} {redact(f'{finding.subject}: {finding.message}')}", err=wrong)
        failed |= wrong
    if failed:
        raise typer.Exit(ExitStatus.BAD_INPUT)
    typer.echo("`shiftmon backtest` tells what would have paged, and the smallest failures that do.")
