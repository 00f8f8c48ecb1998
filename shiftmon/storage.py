"""A prepared baseline as one NumPy archive of plain arrays and JSON. Reading one runs no code from it.

    format          FORMAT
    description     the Encoder, as JSON
    rows/NAME       the encoded rows: the arrays of their Sample, then score, order and ids
    models/...      the fitted models, with a version of their own

All but the models is durable, and changes only with FORMAT. The models are a cache: those of another version
are passed over, and the caller fits them again from the rows.
"""

import json
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from typing import IO, Any, NamedTuple
from zipfile import BadZipFile

import numpy as np
from pydantic import TypeAdapter

from shiftmon.columns.encoder import Encoded, Encoder
from shiftmon.errors import DataError
from shiftmon.performance import PerformanceFit
from shiftmon.performance.classes import ClassEstimator
from shiftmon.performance.numbers import NumberEstimator
from shiftmon.periods.inputs import Marginals, Moments
from shiftmon.periods.models import PeriodModels
from shiftmon.periods.predictors import Predictor
from shiftmon.periods.rows import Timing
from shiftmon.periods.spread import Spread
from shiftmon.periods.yardstick import Yardstick
from shiftmon.schema.arrays import Array
from shiftmon.schema.labels import LabelKind
from shiftmon.shift.baseline_fit import BaselineFit, LabelFit
from shiftmon.shift.dependence import Dependence, TimeScale
from shiftmon.shift.learners.crossfit import CrossFit
from shiftmon.shift.learners.feature_map import FeatureMap, MappedColumn
from shiftmon.shift.learners.label_models import ClassModel, NumberModel
from shiftmon.shift.learners.level_effects import LevelEffects
from shiftmon.shift.learners.normal_scores import NormalScores
from shiftmon.shift.learners.term_search import SparseModel
from shiftmon.shift.learners.terms import Factor, Term
from shiftmon.shift.learners.trees import Trees
from shiftmon.shift.sample import Sample

FORMAT = 2
MODELS_VERSION = 1
"""Raise it whenever a tagged type gains, loses or renames a field, or the same rows would fit differently."""

_SAMPLE = ("x", "key", "y", "time", "group", "weight")


class Models(NamedTuple):
    """All that is fitted to a baseline's rows."""

    shift: BaselineFit
    top_features: tuple[BaselineFit, ...]
    performance: PerformanceFit | None
    periods: PeriodModels | None
    yardsticks: tuple[Yardstick, ...] = ()


class SavedBaseline(NamedTuple):
    encoder: Encoder
    rows: Encoded
    ids: Array | None
    models: Models | None
    """None where the file's are of another version."""


# Reading builds these types and no others.
_TYPES: dict[str, type] = {
    "models": Models,
    "sample": Sample,
    "label_kind": LabelKind,
    "baseline_fit": BaselineFit,
    "label_fit": LabelFit,
    "dependence": Dependence,
    "time_scale": TimeScale,
    "feature_map": FeatureMap,
    "mapped_column": MappedColumn,
    "class_model": ClassModel,
    "number_model": NumberModel,
    "normal_scores": NormalScores,
    "cross_fit": CrossFit,
    "level_effects": LevelEffects,
    "sparse_model": SparseModel,
    "term": Term,
    "factor": Factor,
    "trees": Trees,
    "performance_fit": PerformanceFit,
    "class_estimator": ClassEstimator,
    "number_estimator": NumberEstimator,
    "period_models": PeriodModels,
    "marginals": Marginals,
    "moments": Moments,
    "predictor": Predictor,
    "yardstick": Yardstick,
    "timing": Timing,
    "spread": Spread,
}
_TAGS = {kind: tag for tag, kind in _TYPES.items()}


def write(file: IO[bytes], saved: SavedBaseline) -> None:
    rows = {name: getattr(saved.rows.sample, name) for name in _SAMPLE}
    rows |= {"score": saved.rows.score, "order": saved.rows.order, "ids": saved.ids}
    arrays: dict[str, Any] = {f"rows/{name}": array for name, array in rows.items() if array is not None}
    structure = json.dumps(_flattened(saved.models, arrays)).encode()
    arrays |= {"models/version": MODELS_VERSION, "models/structure": np.frombuffer(structure, np.uint8)}
    description = np.frombuffer(_adapter().dump_json(saved.encoder), np.uint8)
    np.savez(file, format=FORMAT, description=description, **arrays)


def read(file: IO[bytes], name: str) -> SavedBaseline:
    """`name` stands for the file in an error."""
    try:
        with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            if (version := int(archive["format"])) in (1, FORMAT):
                return _saved(_from_format_1(archive) if version == 1 else dict(archive))
    except (BadZipFile, EOFError, LookupError, ValueError, TypeError):
        raise DataError(f"{name} is not a saved baseline, or is damaged. Prepare it again.") from None
    raise DataError(f"{name} has format {version}, and this shiftmon reads up to {FORMAT}. Upgrade shiftmon.")


def _saved(arrays: Mapping[str, Array]) -> SavedBaseline:
    encoder = _adapter().validate_json(arrays["description"].tobytes())
    sample = Sample(arrays["rows/x"], arrays["rows/key"], *(arrays.get(f"rows/{n}") for n in _SAMPLE[2:]))
    rows = Encoded(sample, arrays["rows/order"], arrays.get("rows/score"), encoder.rows)
    models = None
    if arrays.get("models/version") == MODELS_VERSION:
        models = _rebuilt(json.loads(arrays["models/structure"].tobytes()), arrays)
    return SavedBaseline(encoder, rows, arrays.get("rows/ids"), models)


def _from_format_1(archive: Mapping[str, Array]) -> dict[str, Array]:
    """Format 1 kept the rows inside its models, and the scores only of rows that had one."""

    def arrays_of(folder: str, *path: str) -> dict[str, Array]:
        parts = json.loads(archive[f"{folder}/structure"].tobytes())["fields"]
        for step in path:
            parts = parts[step]["fields"]
        return {
            n: archive[f"{folder}/{part['array']}"] for n, part in parts.items() if "array" in (part or ())
        }

    arrays = {key: archive[key] for key in archive if key == "description" or key.startswith("rows/")}
    arrays |= {f"rows/{name}": array for name, array in arrays_of("reference0", "sample").items()}
    if "deployed/structure" in archive:
        scored = arrays_of("deployed")
        arrays["rows/score"] = np.full((len(scored["score"]), len(scored["present"])), np.nan)
        arrays["rows/score"][:, scored["present"]] = scored["score"]
    return arrays


def _flattened(value: Any, arrays: dict[str, Array]) -> Any:
    """JSON types. An array becomes its name in `arrays`, to which it is added unless it is there."""
    if isinstance(value, np.ndarray):
        name = next((name for name, known in arrays.items() if known is value), f"models/{len(arrays)}")
        arrays[name] = value
        return {"array": name}
    if type(value) in _TAGS:
        names = [part.name for part in fields(value)] if is_dataclass(value) else value._fields
        return {
            "tag": _TAGS[type(value)],
            "fields": {n: _flattened(getattr(value, n), arrays) for n in names},
        }
    if isinstance(value, dict):
        return {"entries": {name: _flattened(item, arrays) for name, item in value.items()}}
    if type(value) is tuple:
        return [_flattened(item, arrays) for item in value]
    if isinstance(value, tuple):
        raise TypeError(f"{type(value).__name__} has no tag")
    return value.item() if isinstance(value, np.generic) else value


def _rebuilt(value: Any, arrays: Mapping[str, Array]) -> Any:
    if isinstance(value, list):
        return tuple(_rebuilt(item, arrays) for item in value)
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return arrays[value["array"]]
    if "entries" in value:
        return {name: _rebuilt(item, arrays) for name, item in dict(value["entries"]).items()}
    return _TYPES[value["tag"]](
        **{name: _rebuilt(item, arrays) for name, item in dict(value["fields"]).items()}
    )


@cache
def _adapter() -> TypeAdapter[Encoder]:
    # The names of the encoder's fields, and of the fields within them, are part of the format.
    return TypeAdapter(Encoder)
