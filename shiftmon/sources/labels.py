"""The label join.

Ids match as text, so 7, 7.0 and "7" are one id. Of an id's labels that have arrived, the latest counts: by
the arrival column, then by the file's mtime and name, then by the line. A placeholder, such as NA,
never replaces a label. Every live row comes out exactly once, with or without a label.
"""

from datetime import datetime

from shiftmon.config import MonitorConfig
from shiftmon.errors import DataError
from shiftmon.schema.labels import missing_labels
from shiftmon.schema.missing import PLACEHOLDERS
from shiftmon.schema.names import fold, match_column
from shiftmon.schema.times import microseconds
from shiftmon.sources.fragments import PLACE
from shiftmon.sources.sql import (
    TIME,
    Columns,
    Engine,
    columns_of,
    id_key,
    is_number,
    is_placeholder,
    is_whole,
    key_of,
    literal,
    name,
    value_of,
)


def with_labels(engine: Engine, rows: str, labels: str, monitor: MonitorConfig, now: datetime) -> str:
    """A query for `rows` with the labels that are known at `now`."""
    assert monitor.labels is not None and monitor.label is not None
    live, listed = columns_of(engine, rows), columns_of(engine, labels)
    live_id, listed_id = (str(match_column(monitor.id, columns)) for columns in (live, listed))
    live_key, listed_key = f"live.{name(live_id)}", name(listed_id)
    if not (is_whole(live[live_id]) and is_whole(listed[listed_id])):
        live_key, listed_key = id_key(live_key, live[live_id]), id_key(listed_key, listed[listed_id])

    label, kind = _listed_label(listed, monitor)
    # A table's rows have no order, so there the greatest label settles a tie.
    last = "label" if monitor.labels.url else "place"
    arrived = f"""
        SELECT {listed_key} AS key, {label} AS label, {TIME} AS arrived, {PLACE} AS place FROM ({labels})
        WHERE {label} IS NOT NULL AND coalesce({TIME} <= {microseconds(now)}, true)
    """
    missing = _no_labels(engine, arrived, monitor) if kind == "VARCHAR" else PLACEHOLDERS
    ranks = [f"NOT {is_placeholder('label', kind, missing)}"] * (kind == "VARCHAR")
    ranks += [f"coalesce(arrived, {-(2**62)})"] * bool(monitor.labels.arrived)
    order = f"({', '.join([*ranks, last])})"
    latest = f"""
        SELECT key, arg_max(label, {order}) AS label FROM ({arrived})
        WHERE key IN (SELECT {live_key} FROM ({rows}) live) GROUP BY key
    """

    choices = {"latest.label": kind}
    if own := match_column(monitor.label, live):
        choices[value_of(f"live.{name(own)}", live[own])] = live[own]
    # None may be a class, so a placeholder comes through where there is nothing else.
    placeholders = {value: kind for value, kind in choices.items() if kind == "VARCHAR"}
    choices = {_without_placeholders(value, kind, missing): kind for value, kind in choices.items()}
    if monitor.labels.absent is not None and monitor.delay is not None:
        waited = f"coalesce(live.{TIME} <= {microseconds(now - monitor.delay)}, true)"
        absent, kind = _constant(monitor.labels.absent)
        choices[f"CASE WHEN {waited} THEN {absent} END"] = kind
    others = f"live.* EXCLUDE ({name(own)})" if own else "live.*"
    return f"""
        SELECT {others}, coalesce({", ".join(_in_one_type(choices | placeholders))}) AS {name(monitor.label)}
        FROM ({rows}) live LEFT JOIN ({latest}) latest ON {live_key} = latest.key
    """


def keys_of(engine: Engine, rows: str, id: str) -> str:
    """A query for the keys of the rows' ids."""
    columns = columns_of(engine, rows)
    if (column := match_column(id, columns)) is None:
        raise DataError(f"the rows have no column {id!r} to join their labels by; check `id`")
    return f"SELECT {id_key(name(column), columns[column])} AS key FROM ({rows})"


def _listed_label(listed: Columns, monitor: MonitorConfig) -> tuple[str, str]:
    if column := match_column(monitor.label, listed):
        return value_of(name(column), listed[column]), listed[column]
    return _constant(monitor.positive or "1")


def _no_labels(engine: Engine, listed: str, monitor: MonitorConfig) -> frozenset[str]:
    """The placeholders, less any that is a class of these labels."""
    words = f"SELECT DISTINCT if(try_cast(label AS DOUBLE) IS NULL, label, '0') FROM ({listed})"
    found = {fold(word) for (word,) in engine.execute(words).fetchall()}
    return PLACEHOLDERS - (found - missing_labels(found, binary=monitor.binary))


def _without_placeholders(value: str, kind: str, missing: frozenset[str]) -> str:
    return (
        f"CASE WHEN NOT {is_placeholder(value, kind, missing)} THEN {value} END"
        if kind == "VARCHAR"
        else value
    )


def _constant(text: str) -> tuple[str, str]:
    kind = "BOOLEAN" if text.lower() in ("true", "false") else "BIGINT" if text in ("0", "1") else "VARCHAR"
    return f"{literal(text)}::{kind}", kind


def _in_one_type(values: Columns) -> list[str]:
    """Labels of different types meet as numbers or else as text. Either way true and false are 1 and 0."""
    kinds = set(values.values())
    if len(kinds) == 1:
        return list(values)
    if all(is_number(kind) or kind == "BOOLEAN" for kind in kinds):
        return [f"({value})::DOUBLE" for value in values]
    return [_as_text(value, kind) for value, kind in values.items()]


def _as_text(value: str, kind: str) -> str:
    text = key_of(value, kind)
    return f"CASE lower({text}) WHEN 'true' THEN '1' WHEN 'false' THEN '0' ELSE {text} END"
