"""Fitted models as named arrays and JSON, so that they can be stored without pickle."""

import json
from collections.abc import Iterable
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from shiftmon.shift.sample import Array


def flatten(root: Any) -> dict[str, Array]:
    arrays: dict[str, Array] = {}

    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            name = f"array{len(arrays)}"
            arrays[name] = value
            return {"array": name}
        if is_dataclass(value) or hasattr(value, "_fields"):
            names = [part.name for part in fields(value)] if is_dataclass(value) else value._fields
            return {"type": type(value).__name__, "fields": {n: plain(getattr(value, n)) for n in names}}
        if isinstance(value, tuple):
            return [plain(item) for item in value]
        return value.item() if isinstance(value, np.generic) else value

    structure = json.dumps(plain(root)).encode()
    return {**arrays, "structure": np.frombuffer(structure, np.uint8)}


def rebuild(state: dict[str, Array], types: Iterable[type]) -> Any:
    """The inverse of `flatten`. It builds nothing but the given `types`."""
    known = {kind.__name__: kind for kind in types}
    known["Reference"] = known.get("BaselineFit", object)

    def built(value: Any) -> Any:
        if isinstance(value, list):
            return tuple(built(item) for item in value)
        if not isinstance(value, dict):
            return value
        if "array" in value:
            return state[value["array"]]
        return known[value["type"]](**{name: built(item) for name, item in value["fields"].items()})

    return built(json.loads(state["structure"].tobytes()))
