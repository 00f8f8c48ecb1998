"""Where MLflow keeps its runs: a tracking server, a database, or the embedded SQLite file."""

import logging
import os
import sqlite3
import subprocess
import sys
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import sqlalchemy
from filelock import FileLock

if TYPE_CHECKING:
    from mlflow import MlflowClient

TIMEOUT_SECONDS = 8
NO_TELEMETRY = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}
# MLflow's own retries hold one call for minutes. The outbox retries, so a call may fail fast.
DEFAULTS = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": str(TIMEOUT_SECONDS),
    "MLFLOW_HTTP_RESPECT_RETRY_AFTER_HEADER": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_CONFIGURE_LOGGING": "false",
}
DATABASES = ("sqlite", "postgresql", "mysql", "mssql")
LOCAL_UI = "http://127.0.0.1:5000"
"""Where `mlflow ui` listens unless told otherwise."""
CLASSIC_VIEW = "workflowType=machine_learning"
"""Without this query, the UI opens on empty pages meant for language models."""
# `mlflow gc` takes these too, whichever runs it is given, and no client call lists deleted models.
_DELETED_BY_USERS = """
    SELECT 'experiment ' || name FROM experiments WHERE lifecycle_stage = 'deleted'
    UNION ALL SELECT 'model ' || name FROM logged_models WHERE lifecycle_stage = 'deleted'
"""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class MonitorInfo:
    """What MLflow is told about a monitor, besides its results."""

    name: str
    model: str | None = None
    """A registered model version, as `models:/NAME@ALIAS` or `models:/NAME/VERSION`."""
    baseline_source: str = ""
    """A path or a table, free of secrets."""
    live_source: str = ""

    @property
    def experiment(self) -> str:
        return f"shiftmon/{self.name}"


class MlflowStore:
    def __init__(self, state_dir: Path, tracking_uri: str | None, ui_url: str | None) -> None:
        folder = Path(state_dir).resolve() / "mlflow"
        self.embedded = not tracking_uri
        self.uri = tracking_uri or str(sqlalchemy.URL.create("sqlite", database=str(folder / "mlflow.db")))
        self.artifacts = folder / "artifacts"
        self.database = _database_url(self.uri)
        served = self.uri.startswith(("http://", "https://"))
        self.ui_url = (ui_url or (self.name if served else LOCAL_UI)).rstrip("/")
        self._client: MlflowClient | None = None

    @property
    def name(self) -> str:
        """The URI without credentials."""
        parts = urlsplit(self.uri)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}" if parts.scheme else self.uri

    @property
    def file(self) -> Path | None:
        if self.database and self.database.get_backend_name() == "sqlite":
            return Path(self.database.database or "")
        return None

    @property
    def artifact_location(self) -> str | None:
        """A server chooses its own. For a bare database MLflow would use the working directory."""
        return self.artifacts.as_uri() if self.database else None

    def connect(self) -> "MlflowClient":
        """The client, for writing. A SQLite store is created first if need be."""
        if self._client is None:
            self._client = self._open(self.file) if self.file else self.client()
        return self._client

    def client(self) -> "MlflowClient":
        """A client for the store as it stands."""
        _configure()
        from mlflow import MlflowClient

        uri = self.database.render_as_string(hide_password=False) if self.database else self.uri
        return MlflowClient(tracking_uri=uri, registry_uri=uri if self.database else None)

    def purge(self, run_ids: Sequence[str]) -> None:
        """Free the space of deleted runs in the embedded store. MLflow offers that only as a command."""
        with closing(sqlite3.connect(str(self.file), timeout=TIMEOUT_SECONDS)) as database:
            deleted = database.execute(_DELETED_BY_USERS).fetchone()
        if deleted:
            log.warning("replaced runs are kept, because `mlflow gc` would destroy the deleted %s", *deleted)
            return
        # MLflow's variables may name other stores.
        environment = {name: value for name, value in os.environ.items() if not name.startswith("MLFLOW_")}
        stores = ["--backend-store-uri", self.uri, "--tracking-uri", self.uri]
        command = [sys.executable, "-m", "mlflow", "gc", *stores, "--run-ids", ",".join(run_ids)]
        subprocess.run(
            command,
            cwd=self.artifacts.parent,
            env=environment | NO_TELEMETRY,
            capture_output=True,
            check=True,
            timeout=600,
        )

    def _open(self, file: Path) -> "MlflowClient":
        _configure()
        from mlflow.exceptions import MlflowException

        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(f"{file}.lock"), closing(sqlite3.connect(file, timeout=TIMEOUT_SECONDS)) as database:
            if _is_empty(database):
                _migrate(database)
            if not self.embedded:
                return self.client()
            # In this mode an open MLflow UI does not hold up the daemon's writes.
            database.execute("PRAGMA journal_mode = WAL")
            try:
                return self.client()
            except MlflowException:  # An older MLflow wrote it.
                _migrate(database)
                return self.client()


def _configure() -> None:
    os.environ.update(NO_TELEMETRY)
    for name, value in DEFAULTS.items():
        os.environ.setdefault(name, value)
    for library in ("mlflow", "alembic"):
        logging.getLogger(library).setLevel(logging.WARNING)


def _database_url(uri: str) -> sqlalchemy.URL | None:
    backend = urlsplit(uri).scheme.partition("+")[0]
    if backend not in DATABASES:
        return None
    url = sqlalchemy.make_url(uri)
    if backend in ("postgresql", "mysql"):
        return url.set(query={"connect_timeout": str(TIMEOUT_SECONDS), **url.query})
    return url


def _is_empty(database: sqlite3.Connection) -> bool:
    return database.execute("SELECT 1 FROM sqlite_master").fetchone() is None


def _migrate(database: sqlite3.Connection) -> None:
    """Run `mlflow db upgrade` on a scratch copy, then copy it back in one transaction.

    The migrations are not transactional: killed half-way on the real file, they leave it unusable.
    """
    from mlflow import MlflowClient
    from mlflow.db import commands

    with TemporaryDirectory(prefix="shiftmon-", ignore_cleanup_errors=True) as folder:
        path = Path(folder, "mlflow.db")
        with closing(sqlite3.connect(path)) as scratch:
            database.backup(scratch)
            url = str(sqlalchemy.URL.create("sqlite", database=str(path)))
            if _is_empty(scratch):  # Early releases of MLflow 3 upgrade only a store that has tables.
                MlflowClient(tracking_uri=url, registry_uri=url)
            commands.main(["upgrade", url], standalone_mode=False)
            scratch.backup(database)
