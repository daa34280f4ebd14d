"""Which landmarks of two specimens correspond."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Literal, TypeAlias

import numpy as np

from homolog.engine.arrays import Floats, Indices
from homolog.engine.errors import InputError
from homolog.engine.shapes.landmarks import Landmarks
from homolog.engine.shapes.repair import placed

Way: TypeAlias = Literal["label", "order"]

DECISIVE = 3.0
"""The positions choose between two pairings only where one leaves this many times the other's misfit."""
SEPARATORS = re.compile(r"[\s_\-.,:;/()\[\]]+")
NUMBERED = re.compile(r"(.*?)(\d{1,9})\s*", re.DOTALL)


@dataclass(frozen=True, eq=False)
class Pairing:
    labels: tuple[str, ...]
    """Of the pairs that have a position on both sides, as the first specimen spells them."""
    points: tuple[Floats, Floats]
    """Of those pairs, on the first specimen and on the second."""
    partners: Indices
    """For each row of the first specimen, missing or not, its row in the second, or -1."""
    by: Way
    sentence: str
    """How they were paired, and which were left out."""


def pair(a: Landmarks, b: Landmarks) -> Pairing:
    """Pair by label, whatever the case and the separators; or by order, where the labels say nothing.

    Labels that a program numbered, such as F-1 and F-2, may name a landmark or merely count clicks. Where the two
    readings differ, the positions decide. What cannot be decided is refused.

    >>> a = Landmarks(("tip", "left eye"), np.array([[0.0, 0, 1], [0, 0, 0]]))
    >>> b = Landmarks(("Left_Eye", "tip"), np.array([[5.0, 5, 5], [5, 5, 7]]))
    >>> pair(a, b).partners.tolist(), pair(a, b).sentence
    ([1, 0], 'Paired 2 landmarks by label.')
    """
    (labels_a, points_a), (labels_b, points_b) = a.rows(), b.rows()
    ways = {"label": _by_label(labels_a, labels_b) if a.labelled and b.labelled else np.full(len(labels_a), -1)}
    ways["order"] = np.where(np.arange(len(labels_a)) < len(labels_b), np.arange(len(labels_a)), -1)
    by = _choose(labels_a, labels_b, ways["label"], lambda way: _misfit(points_a, points_b, ways[way]))
    if by is None:
        own_a, own_b = _unpaired(labels_a, labels_b, ways["label"])
        which = [f"only {side.name} has {_listed(own)}" for side, own in ((a, own_a), (b, own_b)) if own]
        raise InputError(
            f"the {len(labels_a)} landmarks of {a.name} and the {len(labels_b)} of {b.name} cannot be paired"
            + f" ({'; '.join(which)})" * (a.labelled and b.labelled)
            + ": give them the same labels, or the same number in the same order"
        )
    rows = _usable(points_a, points_b, ways[by])
    if not len(rows):
        raise InputError(f"no landmark has a position in both {a.name} and {b.name}")
    sentence = f"Paired {len(rows):,} landmark{'s' * (len(rows) > 1)} by {by}"
    renamed = [f"{labels_a[row]} with {labels_b[row]}" for row in rows if by == "order" and ways["label"][row] != row]
    sentence += f" ({_listed(renamed)})." if renamed and a.labelled and b.labelled else "."
    alone = [label for own in _unpaired(labels_a, labels_b, ways[by]) for label in own]
    unplaced = [labels_a[row] for row in np.setdiff1d(np.flatnonzero(ways[by] >= 0), rows)]
    for left_out, why in ((alone, "Without a partner"), (unplaced, "Without a position")):
        sentence += f" {why}: {_listed(left_out)}." if left_out else ""
    points = points_a[rows], points_b[ways[by][rows]]
    return Pairing(tuple(labels_a[row] for row in rows), points, ways[by], by, sentence)


def _choose(a: Sequence[str], b: Sequence[str], by_label: Indices, misfit: Callable[[Way], float]) -> Way | None:
    shared = np.flatnonzero(by_label >= 0)
    displaced = shared[by_label[shared] != shared]
    same_count, contained = len(a) == len(b), len(shared) == min(len(a), len(b))
    if not len(displaced):
        if contained or same_count:
            return "label" if contained else "order"
        return "label" if len(shared) >= 3 else None
    numbers_a, numbers_b = _serial_numbers(a), _serial_numbers(b)
    if not all(row in numbers_a and by_label[row] in numbers_b for row in displaced.tolist()):
        return "label" if contained or len(shared) >= 3 else None  # A real name is out of place, so the order is.
    label_misfit, order_misfit = misfit("label"), misfit("order")
    if label_misfit * DECISIVE < order_misfit:
        return "label"
    if order_misfit * DECISIVE < label_misfit and (same_count or not contained):
        return "order"
    if contained:  # One set may count from 0 and the other from 1, or else lack landmark 0.
        return None if not same_count and {min(numbers_a.values()), min(numbers_b.values())} == {0, 1} else "label"
    sequences = [list(numbers.values()) for numbers in (numbers_a, numbers_b)]
    rising = all(numbers == sorted(numbers) for numbers in sequences)
    unbroken = any(numbers[0] <= 1 and numbers[-1] - numbers[0] < len(a) for numbers in sequences)
    return "order" if same_count and rising and unbroken else None


def _by_label(a: Sequence[str], b: Sequence[str]) -> Indices:
    """The row in `b` of each label of `a`, or -1. A label that comes several times pairs in the order of its rows."""
    spellings: tuple[Callable[[str], Hashable], ...] = (loose_spelling, str.casefold, str)
    spell = next(each for each in spellings if all(len({*map(each, side)}) == len({*side}) for side in (a, b)))
    rows_of: dict[Hashable, list[int]] = {}
    for row, label in enumerate(b):
        rows_of.setdefault(spell(label), []).append(row)
    counts = Counter(map(spell, a))
    waiting = {key: iter(rows) for key, rows in rows_of.items() if len(rows) == counts[key]}
    return np.array([next(waiting.get(spell(label), iter(())), -1) for label in a], np.int64)


def loose_spelling(label: str) -> tuple[str | int, ...]:
    """A name without case, separators or leading zeros."""
    parts = re.split(r"(\d{1,9})", unicodedata.normalize("NFKC", label).casefold())
    return tuple(int(part) if k % 2 else SEPARATORS.sub("", part) for k, part in enumerate(parts))


def _serial_numbers(labels: Sequence[str]) -> dict[int, int]:
    """By row, the number of each label that is one of a series, such as F-7 among F-1 to F-12."""
    matches = {row: match for row, label in enumerate(labels) if (match := NUMBERED.fullmatch(label))}
    lengths = Counter(match[1] for match in matches.values())
    return {row: int(match[2]) for row, match in matches.items() if lengths[match[1]] >= min(3, len(labels))}


def _usable(points_a: Floats, points_b: Floats, partners: Indices) -> Indices:
    rows = np.flatnonzero(partners >= 0)
    return rows[placed(points_a[rows]) & placed(points_b[partners[rows]])]


def _misfit(points_a: Floats, points_b: Floats, partners: Indices) -> float:
    """The Procrustes distance, mirrors allowed, for each degree of freedom. NaN where the pairs are too few to tell."""
    rows = _usable(points_a, points_b, partners)
    if len(rows) < 4:
        return np.nan
    first, second = (points - points.mean(axis=0) for points in (points_a[rows], points_b[partners[rows]]))
    match = np.linalg.norm(first.T @ second, "nuc") / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-300)
    # The floor is about the error of a careful click.
    return float(np.sqrt(max(1 - match**2, 0) * len(rows) / (3 * len(rows) - 7))) + 0.005


def _unpaired(a: Sequence[str], b: Sequence[str], partners: Indices) -> tuple[list[str], list[str]]:
    taken = set(partners.tolist())
    return list(compress(a, partners < 0)), [label for row, label in enumerate(b) if row not in taken]


def _listed(labels: Sequence[str]) -> str:
    return ", ".join(labels[:4]) + (f" and {len(labels) - 4:,} more" if len(labels) > 4 else "")
