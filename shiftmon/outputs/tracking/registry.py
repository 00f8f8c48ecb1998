"""Finds the registered model version that a monitor names."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from shiftmon.errors import ConfigError

if TYPE_CHECKING:
    from mlflow import MlflowClient

MODEL_URI = re.compile(r"models:/(?P<name>[^/]+)(?:@(?P<alias>[^/@]+)|/(?P<version>\d+))")


@dataclass(frozen=True)
class Version:
    name: str
    version: str
    model_id: str | None
    """Of its logged model, to which metrics are linked. A version made from a bare path has none."""


def find_version(client: "MlflowClient", uri: str) -> Version:
    """Raises ConfigError where the registry refuses, and MLflow's own error where it is down."""
    from mlflow.exceptions import MlflowException

    named = MODEL_URI.fullmatch(uri)
    if not named:
        raise ConfigError(f"model is {uri!r}. Write it as models:/NAME@ALIAS or models:/NAME/VERSION.")
    try:
        if named["alias"]:
            found = client.get_model_version_by_alias(named["name"], named["alias"])
        else:
            found = client.get_model_version(named["name"], named["version"])
        # A lookup by alias leaves model_id empty, but the source names the logged model.
        in_source = re.fullmatch(r"models:/(m-\w+)", found.source or "")
        model_id = found.model_id or (in_source[1] if in_source else None)
        if model_id:
            client.get_logged_model(model_id)
    except MlflowException as error:
        if error.get_http_status_code() not in (400, 403, 404):
            raise
        raise ConfigError(f"MLflow has no {uri} ({error.message}). Register it, or correct model.") from None
    return Version(found.name, str(found.version), model_id)
