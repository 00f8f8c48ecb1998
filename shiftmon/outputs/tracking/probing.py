"""Finds a wrong MLflow address, credential or model name before the daemon does."""

import sqlalchemy

from shiftmon.errors import ConfigError
from shiftmon.outputs.tracking.registry import find_version
from shiftmon.outputs.tracking.store import MlflowStore, MonitorInfo
from shiftmon.redaction import redact


def probe(store: MlflowStore, monitor: MonitorInfo) -> str:
    try:
        return _reach(store, monitor)
    except ConfigError:
        raise
    except Exception as error:  # MLflow, requests and each database driver have errors of their own.
        cause = redact(" ".join(str(error).replace(store.uri, store.name).split()))[:300]
        raise ConfigError(
            f"Cannot reach MLflow at {store.name} ({cause}). Correct mlflow.tracking_uri or start the server."
        ) from None


def _reach(store: MlflowStore, monitor: MonitorInfo) -> str:
    if store.embedded and not monitor.model:
        return f"embedded store {store.name}"
    if _is_new(store):
        if monitor.model:
            raise ConfigError(
                f"The model {monitor.model} is not registered in {store.name}, which is empty. "
                "Set mlflow.tracking_uri to the server that holds it."
            )
        return f"{store.name}, where the store will be created"
    client = store.client()
    client.get_experiment_by_name(monitor.experiment)
    if not monitor.model:
        return store.name
    return f"{store.name}, with version {find_version(client, monitor.model).version} of {monitor.model}"


def _is_new(store: MlflowStore) -> bool:
    """Whether this is a database without MLflow's tables, which a client would create."""
    if store.database is None:
        return False
    if store.file and not store.file.exists():
        return True
    engine = sqlalchemy.create_engine(store.database, poolclass=sqlalchemy.NullPool)
    return not sqlalchemy.inspect(engine).has_table("experiments")
