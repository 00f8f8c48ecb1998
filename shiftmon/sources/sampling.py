"""A repeatable sample that keeps rare labels."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from shiftmon.errors import DataError
from shiftmon.sources.sql import OWN, Engine, literal, name

_MOST_STRATA = 100
_BATCH_ROWS = 2048
_RARE_SHARE = 0.25
"""Of the sample, divided among the classes: what each is sure to get, if it has that many rows."""
_HASH, _STRATUM, _COPIES = (f"{OWN}{word}" for word in ("hash", "stratum", "copies"))


def draw(
    engine: Engine, rows: str, row_hash: str, label: str, size: int, seed: int
) -> tuple[pa.Table, np.ndarray]:
    """About `size` rows, chosen by a hash of their content, and how many rows each stands for.

    `row_hash` and `label` are SQL. Equal rows share a hash, so their number is thinned by the rate,
    and rounded up or down by chance. Taking all or none of them would distort a table of few distinct rows.
    """
    stratum, counts = _strata(engine, rows, label)
    rates = sampling_rates(counts, size)
    rate = " ".join(f"WHEN {literal(key)} THEN {literal(value)}" for key, value in rates.items())
    hashed = f"SELECT *, {row_hash} AS {name(_HASH)}, {stratum} AS {name(_STRATUM)} FROM ({rows})"
    chance = f"(hash(xor({name(_HASH)}, hash({seed}))) >> 11) / {2**53}"
    copies = f"floor(sum(CASE {name(_STRATUM)} {rate} END) + {chance})::BIGINT"
    engine.execute(f"""
        CREATE OR REPLACE TEMP TABLE picks AS
        SELECT {name(_HASH)}, {copies} AS {name(_COPIES)}
        FROM ({hashed}) GROUP BY 1 HAVING {name(_COPIES)} > 0
    """)
    picks = engine.sql("FROM picks ORDER BY 1").fetchnumpy()
    picked = f"FROM ({hashed}) WHERE {name(_HASH)} IN (SELECT {name(_HASH)} FROM picks)"
    table = _one_of_each(engine.sql(picked).to_arrow_reader(_BATCH_ROWS), picks[_HASH])
    table = table.take(np.repeat(np.argsort(table[_HASH].to_numpy()), picks[_COPIES]))
    keys, places, kept = np.unique(table[_STRATUM].to_numpy(), return_inverse=True, return_counts=True)
    weights = (np.array([counts[key] for key in keys]) / kept)[places]
    return table.drop_columns([_HASH, _STRATUM]), weights


def _one_of_each(batches: pa.RecordBatchReader, hashes: np.ndarray) -> pa.Table:
    """As a stream: DISTINCT ON would hold a state for every column of every row."""
    seen, kept = np.zeros(len(hashes), bool), []
    for batch in batches:
        places, rows = np.unique(np.searchsorted(hashes, batch[_HASH].to_numpy()), return_index=True)
        kept.append(batch.take(rows[~seen[places]]))
        seen[places] = True
    if not seen.all():
        raise DataError("the files changed while they were read; they are tried again next cycle")
    return pa.Table.from_batches(kept, batches.schema)


def sampling_rates(counts: Mapping[str, int], size: int) -> dict[str, float]:
    """One rate for all classes, but for those that it would leave with only a few rows."""
    least = _RARE_SHARE * size / len(counts)
    room, rest = float(size), sum(counts.values())
    rates = {}
    for key, count in sorted(counts.items(), key=lambda item: item[::-1]):
        rates[key] = min(1.0, max(room / rest, least / count))
        room, rest = room - rates[key] * count, rest - count
    return rates


def _strata(engine: Engine, rows: str, label: str) -> tuple[str, dict[str, int]]:
    """The classes where there are few, and else labelled and unlabelled rows."""
    classes = engine.execute(f"SELECT approx_count_distinct({label}) FROM ({rows})").fetchall()[0][0]
    stratum = f"coalesce({label}, '')" if classes <= _MOST_STRATA else f"({label} IS NULL)::VARCHAR"
    return stratum, dict(engine.execute(f"SELECT {stratum}, count(*) FROM ({rows}) GROUP BY 1").fetchall())
