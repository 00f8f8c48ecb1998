"""Settings for the process that runs the monitors."""

from datetime import timedelta
from typing import Literal

from pydantic import Field

from shiftmon.config.values import Duration
from shiftmon.schema.settings import Section


class ServiceSettings(Section):
    workers: int | None = Field(default=None, ge=1, le=1024)
    """Checks at a time. By default one for each CPU of the quota up to 8, or 32 with Dask."""
    dask: str | None = Field(default=None, pattern=r"^(tcp|tls)://\S+$")
    """The address of a Dask scheduler. Without it, checks run in local processes."""
    check_timeout: Duration = Field(default=timedelta(minutes=30), gt=timedelta())
    retention: Duration | None = Field(default=None, gt=timedelta())
    """How long the ledger keeps final windows and closed incidents. By default for ever."""
    log_format: Literal["json", "text"] | None = None
    """By default text on a terminal, and JSON elsewhere."""
    log_level: Literal["debug", "info", "warning", "error"] = "info"
