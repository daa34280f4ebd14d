"""Finding the best entries without reading them all: signatures are also kept rounded to bytes, many to a row."""

import heapq
import sqlite3
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from homolog.engine.arrays import Floats
from homolog.engine.signatures.neighbours import similarities, weigh_sizes

PACK_SIZE = 512

_ROUNDING = 1e-5
_LOOSE = """FROM members JOIN signatures USING (content, model) JOIN shapes USING (content)
    WHERE pack IS NULL AND model = ? AND length(vector) = ?"""


class Query(NamedTuple):
    model: str
    """Its fingerprint."""
    signature: NDArray[np.float32]
    size: float | None
    """Given where true size is matched."""


def count_signatures(database: sqlite3.Connection, model: str, dimensions: int) -> int:
    (packed,) = database.execute("SELECT total(length(records)) FROM packs WHERE model = ?", (model,)).fetchone()
    (loose,) = database.execute("SELECT count(*) FROM members WHERE pack IS NULL AND model = ?", (model,)).fetchone()
    return int(packed // _record(dimensions).itemsize + loose)


def is_pack_due(database: sqlite3.Connection, model: str) -> bool:
    loose = "SELECT 1 FROM members WHERE pack IS NULL AND model = ? LIMIT 1 OFFSET ?"
    return bool(database.execute(loose, (model, PACK_SIZE - 1)).fetchone())


def pack_loose(database: sqlite3.Connection, model: str, dimensions: int) -> None:
    """Make as many whole packs as there are signatures for."""
    select = f"SELECT content, size, vector {_LOOSE} LIMIT {PACK_SIZE}"
    while len(rows := database.execute(select, (model, 4 * dimensions)).fetchall()) == PACK_SIZE:
        contents, sizes, vectors = zip(*rows, strict=True)
        signatures, records = _matrix(vectors), np.empty(PACK_SIZE, _record(dimensions))
        steps = np.abs(signatures).max(axis=1, keepdims=True) / 127
        records["content"], records["size"], records["step"] = contents, sizes, steps[:, 0]
        records["codes"] = np.rint(signatures / steps)
        records["slack"] = np.linalg.norm(signatures - steps * records["codes"], axis=1) + _ROUNDING
        pack = database.execute("INSERT INTO packs (model, records) VALUES (?, ?)", (model, records.data)).lastrowid
        members = [(pack, content, model) for content in contents]
        database.executemany("UPDATE members SET pack = ? WHERE content = ? AND model = ?", members)


def best_contents(database: sqlite3.Connection, query: Query, k: int) -> list[tuple[float, str]]:
    """The k highest similarities, each with its content: exactly those that scoring every signature would give.

    A pack tells the most that each of its members could score, so few of their whole signatures need be read.
    """
    loose = database.execute(f"SELECT content, size, vector {_LOOSE}", (query.model, 4 * len(query.signature)))
    best = heapq.nlargest(k, _scored(loose.fetchall(), query))
    contents, ceilings = _ceilings(database, query)
    waiting = np.arange(len(ceilings))
    count = 4 * k
    while len(waiting := waiting[ceilings[waiting] >= (best[-1][0] if len(best) == k else -np.inf)]):
        order = np.argpartition(-ceilings[waiting], min(count, len(waiting) - 1))
        chosen, waiting = waiting[order[:count]], waiting[order[count:]]
        select = (
            "SELECT content, size, vector FROM shapes JOIN signatures USING (content) WHERE content = ? AND model = ?"
        )
        rows = [database.execute(select, (content.decode(), query.model)).fetchone() for content in contents[chosen]]
        best, count = heapq.nlargest(k, best + _scored(rows, query)), 2 * count
    return best


def _ceilings(database: sqlite3.Connection, query: Query) -> tuple[NDArray[np.bytes_], Floats]:
    contents, ceilings = [np.empty(0, "S32")], [np.empty(0)]
    for (pack,) in database.execute("SELECT records FROM packs WHERE model = ?", (query.model,)):
        records = np.frombuffer(pack, _record(len(query.signature)))
        cosines = np.einsum("ij,j->i", records["codes"].astype(np.float32), query.signature) * records["step"]
        contents.append(records["content"].copy())
        ceilings.append(weigh_sizes(cosines + records["slack"], records["size"], query.size))
    return np.concatenate(contents), np.concatenate(ceilings)


def _scored(rows: list[Any], query: Query) -> list[tuple[float, str]]:
    if not rows:
        return []
    contents, sizes, vectors = zip(*rows, strict=True)
    scores = similarities(_matrix(vectors), np.array(sizes), query.signature, query.size)
    return list(zip(scores.tolist(), contents, strict=True))


def _matrix(vectors: tuple[bytes, ...]) -> NDArray[np.float32]:
    return np.frombuffer(b"".join(vectors), "<f4").reshape(len(vectors), -1)


def _record(dimensions: int) -> np.dtype[np.void]:
    """A signature is `step` times `codes`, but for a rest whose length is at most `slack`."""
    return np.dtype(
        [("content", "S32"), ("size", "<f8"), ("step", "<f4"), ("slack", "<f4"), ("codes", "i1", dimensions)]
    )
