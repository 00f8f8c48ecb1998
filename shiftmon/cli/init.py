"""`shiftmon init`: a first configuration from the user's data."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from shiftmon.cli import arguments as given
from shiftmon.errors import ConfigError
from shiftmon.redaction import remember

if TYPE_CHECKING:
    from shiftmon.onboarding.proposal import Proposal


@given.with_settings
def init(
    data: Annotated[
        str, typer.Argument(metavar="DATA", help="A file, folder, glob, s3:// address or database URL.")
    ],
    out: Annotated[
        Path, typer.Option("--out", "-o", metavar="FILE", help="Where to write it; - prints it.")
    ] = Path("shiftmon.yaml"),
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
    table: Annotated[str | None, typer.Option(help="The table, where DATA is a database.")] = None,
    query: Annotated[str | None, typer.Option(help="A query, in place of --table.")] = None,
    window: Annotated[str | None, typer.Option(metavar="LENGTH", help="Such as 1d or 1mo.")] = None,
    **settings: Any,
) -> None:
    """Write a commented configuration from a sample of your data."""
    reading = given.reading_from(settings)
    if out.exists() and not force:
        raise ConfigError(f"{out} exists already; add --force to replace it, or name another with --out")

    from shiftmon.config import SourceConfig
    from shiftmon.onboarding.proposal import propose, sample_of
    from shiftmon.onboarding.template import render
    from shiftmon.schema.settings import checked

    place = {"path": data}
    if table or query or ("://" in data and not data.startswith("s3://")):
        place = {"url": data}
        remember(data)
    source = checked(SourceConfig, {**place, "table": table, "query": query, **reading.model_dump()})
    options = given.options_from(settings, sample_of(source, given.options_from(settings)).columns)
    proposal = propose(source, options, window)
    if str(out) == "-":
        typer.echo(render(proposal, Path()), nl=False)
    else:
        _write(proposal, out)


def _write(proposal: "Proposal", out: Path) -> None:
    from shiftmon.onboarding.template import LIVE_FOLDER, URL_VARIABLE, render, url_is_hidden

    try:
        out.write_text(render(proposal, out.parent), encoding="utf-8")
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise ConfigError(
            f"{out}: {error.strerror}; give --out a file in a folder that you may write"
        ) from None
    roles = {role: proposal.options.get(role) for role in ("time", "label", "score", "id", "group")}
    named = [f"{role} {', '.join(name) if role == 'score' else name}" for role, name in roles.items() if name]
    typer.echo(f"Wrote {out}: {'; '.join(named)}; window {proposal.window}.")
    if not roles["label"]:
        typer.echo("No column is clearly the label. Name it there: without one, nothing can page.")
    if url_is_hidden(proposal.source):
        typer.echo(f"The database's URL was left out of the file. Put it in {URL_VARIABLE}.")
    elif proposal.baseline_end is None and proposal.source.path:
        (out.parent / LIVE_FOLDER).mkdir(exist_ok=True)
        typer.echo(f"This data is the baseline. Put new files in {out.parent / LIVE_FOLDER}.")
    typer.echo(f"Next: shiftmon check {out} && shiftmon run {out}")
