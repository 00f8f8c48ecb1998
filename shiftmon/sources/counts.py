"""Exact counts of all rows, and a hash of their content that depends on neither types nor order."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import gcd

from shiftmon.columns.sampling import ColumnCounts
from shiftmon.schema.labels import missing_labels
from shiftmon.schema.names import fold, match_column
from shiftmon.sources.cache import fingerprint
from shiftmon.sources.fragments import Span
from shiftmon.sources.roles import Roles
from shiftmon.sources.sql import (
    TIME,
    Columns,
    Engine,
    is_missing,
    is_number,
    is_placeholder,
    key_of,
    literal,
    literals,
    name,
)

_MOST_LEVELS = 20_000
_COLUMNS_A_QUERY = 200


@dataclass(frozen=True)
class WindowCounts:
    rows: int = 0
    labelled: int = 0
    content_hash: str = fingerprint(0, 0)
    """The content hash. It changes with any value of any row, and with nothing else."""
    problem: str | None = None
    """Why the window cannot be read now."""


@dataclass(frozen=True)
class Counting:
    """Counts the rows of `query` as the encoder would. `classes` are the baseline's, where they are known."""

    engine: Engine
    query: str
    columns: Columns
    roles: Roles
    classes: Collection[str] = ()

    def whole(self) -> WindowCounts:
        return self._summed(self._fetch(f"SELECT {self._sums()} FROM ({self.query}) GROUP BY 1"))

    def by_span(self, spans: Sequence[Span]) -> list[WindowCounts]:
        """One pass for all spans, which may overlap: sums over the longest steps that fit all their edges."""
        origin = min(span[0] for span in spans)
        step = gcd(*(edge - origin for first, last in spans for edge in (first, last + 1)))
        steps = self._fetch(
            f"SELECT ({TIME} - {origin}) // {step}, {self._sums()} FROM ({self.query}) "
            "GROUP BY 1, 2 ORDER BY 1"
        )
        starts = [origin + row[0] * step for row in steps]
        edges = ((bisect_left(starts, first), bisect_left(starts, last + 1)) for first, last in spans)
        return [self._summed(row[1:] for row in steps[start:end]) for start, end in edges]

    def without_label(self) -> "Counting":
        label = match_column(self.roles.label, self.columns)
        return replace(
            self, columns={column: kind for column, kind in self.columns.items() if column != label}
        )

    def rows_and_labels(self) -> tuple[int, int, str]:
        """All rows, those with a label, and SQL for the label's key, which is null where there is none."""
        rows = dict(self._fetch(f"SELECT {self._coarse_label()}, count(*) FROM ({self.query}) GROUP BY 1"))
        key, missing = self._label_key(), self._missing(rows)
        label = f"CASE WHEN {key} NOT IN {literals(missing)} THEN {key} END"
        return sum(rows.values()), self._labelled(rows), label

    def no_labels(self) -> set[str]:
        """The keys that stand for no label in these rows."""
        return self._missing(
            key for (key,) in self._fetch(f"SELECT DISTINCT {self._coarse_label()} FROM ({self.query})")
        )

    def row_hash(self) -> str:
        """A null counts as a column that is not there, so a new column leaves older rows as they were."""
        cells = [self._cell_hash(column) for column in self.columns]
        while len(cells) > 1:  # as a tree, because DuckDB limits an expression's depth
            pairs = (cells[place : place + 2] for place in range(0, len(cells), 2))
            cells = [f"xor({', '.join(pair)})" if len(pair) == 2 else pair[0] for pair in pairs]
        return f"hash({cells[0]})"

    def by_column(
        self, ranges: Mapping[str, Sequence[float]], categories: Collection[str]
    ) -> dict[str, ColumnCounts]:
        """The counts for data quality, of the columns that the baseline knows."""
        found = {known: own for known in (*ranges, *categories) if (own := match_column(known, self.columns))}
        sums = [self._quality(column, ranges.get(known)) for known, column in found.items()]
        counts: list[list[int]] = []
        for start in range(0, len(sums), _COLUMNS_A_QUERY):
            block = ", ".join(sums[start : start + _COLUMNS_A_QUERY])
            counts += self._fetch(f"SELECT {block} FROM ({self.query})")[0]
        levels = {known: self._levels(found[known]) for known in categories if known in found}
        return {
            known: ColumnCounts(missing, infinite, outside, levels.get(known))
            for known, (missing, infinite, outside) in zip(found, counts, strict=True)
        }

    def _fetch(self, query: str) -> list[tuple]:
        return self.engine.execute(query).fetchall()

    def _is_missing(self, column: str) -> str:
        return is_missing(name(column), self.columns[column], is_code=self.roles.is_code(column))

    def _label_key(self) -> str:
        label = match_column(self.roles.label, self.columns)
        return key_of(name(label), self.columns[label]) if label else "NULL::VARCHAR"

    def _coarse_label(self) -> str:
        """The label's key, but the same for all numbers, of which there may be millions."""
        label, key = match_column(self.roles.label, self.columns), self._label_key()
        if label and self.columns[label] != "VARCHAR":
            return f"CASE WHEN NOT {self._is_missing(label)} THEN '0' END"
        return f"CASE WHEN isfinite(try_cast({key} AS DOUBLE)) THEN '0' ELSE {key} END"

    def _missing(self, keys: Iterable[str | None]) -> set[str]:
        return missing_labels(filter(None, keys), classes=self.classes, binary=self.roles.binary)

    def _labelled(self, rows: Mapping[str | None, int]) -> int:
        missing = {None, *self._missing(rows)}
        return sum(count for key, count in rows.items() if key not in missing)

    def _sums(self) -> str:
        return f"{self._coarse_label()}, count(*), sum({self.row_hash()})"

    def _summed(self, sums: Iterable[tuple]) -> WindowCounts:
        rows, hashes = Counter[str | None](), 0
        for label, count, total in sums:
            rows[label] += count
            hashes += total
        return WindowCounts(rows.total(), self._labelled(rows), fingerprint(rows.total(), hashes))

    def _cell_hash(self, column: str) -> str:
        value, kind = name(column), self.columns[column]
        if is_number(kind) or kind == "BOOLEAN":
            content = f"hash({value}::DOUBLE)"
        elif is_number(kind.removesuffix("[]")):
            content = f"hash({value}::DOUBLE[])"
        else:
            number = f"try_cast({value}::VARCHAR AS DOUBLE)"
            content = f"CASE WHEN {number} IS NULL THEN hash(trim({value}::VARCHAR)) ELSE hash({number}) END"
        salted = f"hash(xor({content}, hash({literal(fold(column))})))"
        return f"CASE WHEN {self._is_missing(column)} THEN 0::UBIGINT ELSE {salted} END"

    def _quality(self, column: str, limits: Sequence[float] | None) -> str:
        """Missing, infinite and out-of-range rows."""
        value, kind = name(column), self.columns[column]
        absent = self._is_missing(column) if limits is None else is_placeholder(value, kind)
        tests = [absent]
        if limits is not None and is_number(kind):
            low, high = (literal(float(limit)) for limit in limits)
            number = f"{value}::DOUBLE"
            tests += [f"isinf({number})", f"isfinite({number}) AND {number} NOT BETWEEN {low} AND {high}"]
        counts = [f"count(CASE WHEN {test} THEN 1 END)" for test in tests]
        return f"[{', '.join([*counts, 'NULL', 'NULL'][:3])}]"

    def _levels(self, column: str) -> dict[object, int] | None:
        if self.columns[column].endswith("]") or self.columns[column].startswith("MAP"):
            return None
        levels = self._fetch(
            f"SELECT {name(column)}, count(*) FROM ({self.query}) WHERE NOT {self._is_missing(column)} "
            f"GROUP BY 1 LIMIT {_MOST_LEVELS + 1}"
        )
        return dict(levels) if len(levels) <= _MOST_LEVELS else None
