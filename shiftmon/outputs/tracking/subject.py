"""What MLflow is told about a monitor, besides its results."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Subject:
    monitor: str
    model: str | None = None
    """A registered model version, as `models:/NAME@ALIAS` or `models:/NAME/VERSION`."""
    baseline_source: str = ""
    """A path or a table, free of secrets."""
    live_source: str = ""

    @property
    def experiment(self) -> str:
        return f"shiftmon/{self.monitor}"
