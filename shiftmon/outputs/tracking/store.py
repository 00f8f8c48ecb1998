"""Where MLflow keeps its runs: a tracking server, a database, or the embedded SQLite file."""

import logging
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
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


class Store:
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
            _configure()
            if self.file:
                self._prepare(self.file)
            self._client = self.client()
        return self._client

    def client(self) -> "MlflowClient":
        """A client for the store as it stands."""
        _configure()
        from mlflow import MlflowClient

        uri = self.database.render_as_string(hide_password=False) if self.database else self.uri
        return MlflowClient(tracking_uri=uri, registry_uri=uri if self.database else None)

    def purge(self, run_id: str) -> None:
        """Free the space of a deleted run as `mlflow gc` does, but only in the store that is shiftmon's."""
        if self.embedded:
            shutil.rmtree(self.artifacts / run_id, ignore_errors=True)
            self.connect()._tracking_client.store._hard_delete_run(run_id)

    def _prepare(self, file: Path) -> None:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(f"{file}.lock"), closing(sqlite3.connect(file, timeout=TIMEOUT_SECONDS)) as database:
            empty = database.execute("SELECT 1 FROM sqlite_master").fetchone() is None
            if empty or (self.embedded and _outdated(database)):
                _migrate(database)
            if self.embedded:
                # In this mode an open MLflow UI does not hold up the daemon's writes.
                database.execute("PRAGMA journal_mode = WAL")
                _follow_move(database, self.artifacts.as_uri())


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


def _outdated(database: sqlite3.Connection) -> bool:
    from mlflow.store.db.utils import _get_latest_schema_revision

    (version,) = database.execute("SELECT version_num FROM alembic_version").fetchone()
    return bool(version != _get_latest_schema_revision())


def _migrate(database: sqlite3.Connection) -> None:
    """Run MLflow's migrations on a scratch copy, then copy it back in one transaction.

    The migrations are not transactional: killed half-way on the real file, they leave it unusable.
    """
    from mlflow.store.db.utils import _initialize_tables

    with closing(sqlite3.connect("")) as scratch:
        database.backup(scratch)
        engine = sqlalchemy.create_engine(
            "sqlite://", creator=lambda: scratch, poolclass=sqlalchemy.StaticPool
        )
        _initialize_tables(engine)
        scratch.backup(database)
        engine.dispose()


def _follow_move(database: sqlite3.Connection, location: str) -> None:
    """MLflow records absolute artifact paths, which go stale when the state folder moves or is copied."""
    moved = (
        "SELECT artifact_location FROM experiments WHERE name LIKE 'shiftmon/%' AND artifact_location != ?"
    )
    with database:
        for change in set(database.execute(moved, [location])):
            for table, column in (("experiments", "artifact_location"), ("runs", "artifact_uri")):
                update = f"UPDATE {table} SET {column} = replace({column}, ?, ?)"
                database.execute(update, [*change, location])
