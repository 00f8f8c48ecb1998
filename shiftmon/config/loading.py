"""A YAML file becomes a checked Config."""

import os
import re
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar

import yaml

from shiftmon.config.settings import Config
from shiftmon.errors import ConfigError
from shiftmon.redaction import remember
from shiftmon.schema.settings import checked

MAX_BYTES = 8 * 2**20
MAX_VALUES = 1_000_000
MAX_DEPTH = 20

_VARIABLE = re.compile(r"\$(\$?)\{([A-Za-z_]\w*)(?::-([^}]*))?\}")
# Elsewhere a value is a path or a name, which messages must be able to show.
_SECRET_KEYS = {"url", "query", "s3", "notify", "mlflow", "dask"}
_SECRET_NAME = re.compile(r"SECRET|TOKEN|PASSW|KEY|CREDENTIAL", re.IGNORECASE)


class _Loader(yaml.SafeLoader):
    """Leaves values as text for the settings to convert: `label: no` names a column, and 007 is not 7."""

    yaml_implicit_resolvers: ClassVar = {  # type: ignore[misc]
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise yaml.MarkedYAMLError(problem="a key must be one word", problem_mark=key.start_mark)
            if key.value in seen:
                problem = f"the key {key.value!r} is given twice; keep one"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(key.value)
        return node

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        # Without this, merges of merges double in size at each level.
        super().flatten_mapping(node)
        node.value = list({key.value: (key, value) for key, value in node.value}.values())


def load_config(path: str | PathLike[str]) -> Config:
    """Read and check a configuration. A ConfigError has one line for each fault."""
    file = Path(path)
    document = _parse(file)
    if not isinstance(document, dict):
        raise ConfigError(f"{file}: expected a `monitors:` list; `shiftmon init DATA` writes an example")
    expansion = _Expansion()
    try:
        return checked(Config, expansion.of(document), context={"folder": file.absolute().parent})
    except ConfigError as error:
        faults = expansion.undone(str(error)).splitlines()
        raise ConfigError("\n".join(f"{file}: {fault}" for fault in faults)) from None


def _parse(file: Path) -> Any:
    try:
        with file.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise ConfigError(f"{file}: over the limit of {MAX_BYTES >> 20} MiB; is it a configuration?")
        return yaml.load(content, _Loader)
    except OSError as error:
        raise ConfigError(f"{file}: {error.strerror}; give the path of a YAML configuration") from None
    except yaml.MarkedYAMLError as error:
        # The error's own text quotes the line, which may hold a secret.
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = "; check the spaces, and quote values with * { } : or #" * (
            type(error) is not yaml.MarkedYAMLError
        )
        raise ConfigError(f"{file}, line {line}: {error.problem}{hint}") from None
    except (yaml.YAMLError, RecursionError):
        raise ConfigError(f"{file}: this is not YAML in UTF-8; give the path of a configuration") from None


class _Expansion:
    """Fills in ${VARIABLES} after parsing, so that their content is never read as YAML."""

    def __init__(self) -> None:
        self._count = 0
        self._used: dict[str, str] = {}

    def of(self, value: Any, keys: tuple[str, ...] = ()) -> Any:
        self._count += 1
        if self._count > MAX_VALUES or len(keys) > MAX_DEPTH:
            raise ConfigError(
                f"over the limit of {MAX_VALUES:,} values or {MAX_DEPTH} levels; check its aliases"
            )
        if isinstance(value, dict):
            return {str(k): self.of(v, (*keys, str(k))) for k, v in value.items() if v is not None}
        if isinstance(value, list):
            return [self.of(item, (*keys, "")) for item in value]
        if isinstance(value, str):
            return _VARIABLE.sub(lambda match: self._variable(match, keys), value)
        return value

    def undone(self, message: str) -> str:
        """A value under the wrong key may be a secret too, so a fault names its variable."""
        for name, value in self._used.items():
            spelling = re.escape(repr(value)[1:-1])
            message = re.sub(rf"(?<![\w\[]){spelling}(?!\w)(?=.*['\"])", f"${{{name}}}", message)
        return message

    def _variable(self, match: re.Match[str], keys: tuple[str, ...]) -> str:
        escaped, name, default = match.groups()
        if escaped:
            return match[0][1:]
        if not (value := os.environ.get(name)):
            if default is None:
                raise ConfigError(
                    f"the environment variable {name} is not set; set it, or write ${{{name}:-default}}"
                )
            return default
        if _SECRET_KEYS.intersection(keys) or _SECRET_NAME.search(name):
            remember(value)
        self._used[name] = value
        return value
