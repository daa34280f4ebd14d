"""Procrustes ANOVA: sequential sums of squares, with p from permuting the residuals of each term's reduced model.

The method is that of Collyer, Sekora and Adams (2015). The same permutations serve the whole shape and each point.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from homolog.engine.arrays import Floats, Indices
from homolog.engine.errors import InputError
from homolog.engine.populations.analysis.design import Term
from homolog.engine.progress import Progress, portion, silent

_NEGLIGIBLE = 1e-9
_TIE = 1e-5
"""A permutation that only reorders a group gives the observed F again, but for rounding."""
_BLOCK_NUMBERS = 2_000_000


@dataclass(frozen=True, kw_only=True)
class AnovaRow:
    term: str
    df: int
    ss: float
    r2: float
    f: float | None = None
    p: float | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Effect:
    """What was found of one term."""

    term: Term
    row: AnovaRow
    point_ss: Floats
    point_f: Floats
    point_p: Floats
    """Against the largest F of each permutation, so that all points together have the usual risk of a false find."""
    mixtures: dict[str, Floats]
    """For each group, or each end of a measurement's range: the weights on the specimens that predict its shape."""


@dataclass(frozen=True, eq=False, kw_only=True)
class _Stratum:
    """Terms that are tested against one residual, on the specimens or on each individual's mean."""

    terms: Sequence[Term]
    averaging: Floats
    """(rows, specimens)."""
    blocks: Indices
    """Rows are permuted only within their block, and each block has a mean of its own."""
    residual_name: str = "Residuals"

    @cached_property
    def indicators(self) -> Floats:
        return np.eye(self.blocks.max() + 1)[self.blocks]

    @cached_property
    def bases(self) -> list[Floats]:
        """Orthonormal columns: for the blocks' means, and then for what each term adds."""
        bases = [self.indicators / np.sqrt(self.indicators.sum(axis=0))]
        for term in self.terms:
            centred = term.columns - term.columns.mean(axis=0)
            lengths = np.linalg.norm(centred, axis=0)
            varied = lengths > _NEGLIGIBLE * np.linalg.norm(term.columns, axis=0)
            added = _residuals(self.averaging @ (centred[:, varied] / lengths[varied]), np.hstack(bases))
            vectors, spreads, _ = np.linalg.svd(added, full_matrices=False)
            bases.append(vectors[:, spreads > _NEGLIGIBLE])
        return bases

    @property
    def residual_df(self) -> int:
        return len(self.blocks) - sum(basis.shape[1] for basis in self.bases)


def procrustes_anova(
    shapes: Floats,
    terms: Sequence[Term],
    individuals: Sequence[str] | None,
    permutations: int,
    seed: int,
    for_map: Floats | None = None,
    progress: Progress = silent,
) -> tuple[list[AnovaRow], list[Effect]]:
    """The table and each term's effect, for (specimens, points, 3) superimposed and weighted coordinates.

    `individuals` names whom each specimen is of, where some were measured again. `for_map` is another superimposition.
    """
    whole = span_coordinates(shapes.reshape(len(shapes), -1))
    total, random = float((whole**2).sum()), np.random.default_rng(seed)
    if total <= (_NEGLIGIBLE**2) * (shapes**2).sum():
        raise InputError("the specimens all have the same shape")
    points = (shapes if for_map is None else for_map).transpose(0, 2, 1)
    strata = _strata(terms, individuals)
    rows, effects, count = [], list[Effect](), sum(len(stratum.terms) for stratum in strata)
    for stratum in strata:
        _check(stratum)
        repeats = len(shapes) / len(stratum.blocks)
        overall, local = (
            np.tensordot(stratum.averaging, each, 1) * repeats**0.5 for each in (whole[..., None], points)
        )
        for index in range(len(stratum.terms)):
            share = portion(progress, len(effects) / count, (len(effects) + 1) / count)
            effects.append(_test(stratum, index, overall, local, total, permutations, random, share))
            rows.append(effects[-1].row)
        left = float((_residuals(overall, np.hstack(stratum.bases)) ** 2).sum())
        rows.append(AnovaRow(term=stratum.residual_name, df=stratum.residual_df, ss=left, r2=left / total))
    return [*rows, AnovaRow(term="Total", df=len(shapes) - 1, ss=total, r2=1.0)], effects


def span_coordinates(rows: Floats) -> Floats:
    """The rows about their mean, on no more axes than there are rows. All distances are kept."""
    centred: Floats = rows - rows.mean(axis=0)
    values, vectors = np.linalg.eigh(centred @ centred.T)
    return np.asarray(vectors * np.sqrt(np.maximum(values, 0)))[:, ::-1][:, : min(rows.shape)]


def _strata(terms: Sequence[Term], individuals: Sequence[str] | None) -> list[_Stratum]:
    count = len(terms[0].columns)
    plain = _Stratum(terms=terms, averaging=np.eye(count), blocks=np.zeros(count, np.int64))
    if individuals is None or len({*individuals}) == count:
        return [plain]
    within = replace(plain, blocks=np.unique(individuals, return_inverse=True)[1])
    averaging = (within.indicators / within.indicators.sum(axis=0)).T
    varies = [not _constant(term.columns, within.blocks) for term in terms]
    within = replace(
        within,
        terms=[term for term, changing in zip(terms, varies, strict=True) if changing],
        residual_name="Residuals (within individuals)",
    )
    people = np.zeros(len(averaging), np.int64)
    # A term that changes from visit to visit is still allowed for, by its mean, in the lasting terms after it.
    between = [
        replace(term, name=f"{term.name} (between individuals)") if varies[index] else term
        for index, term in enumerate(terms)
        if not all(varies[index:]) and not (varies[index] and _constant(averaging @ term.columns, people))
    ]
    name = "Residuals (between individuals)"
    return [_Stratum(terms=between, averaging=averaging, blocks=people, residual_name=name), within]


def _constant(columns: Floats, blocks: Indices) -> bool:
    firsts = np.unique(blocks, return_index=True)[1][blocks]
    return bool(np.abs(columns - columns[firsts]).max(initial=0) <= _NEGLIGIBLE * np.abs(columns).max(initial=0))


def _check(stratum: _Stratum) -> None:
    for term, basis in zip(stratum.terms, stratum.bases[1:], strict=True):
        if not basis.shape[1]:
            raise InputError(
                f"{term.name} cannot be tested: it is the same for all specimens, or follows from the terms before it"
            )
    if stratum.terms and stratum.residual_df < 1:
        names = " + ".join(term.name for term in stratum.terms)
        raise InputError(f"{names} leaves no variation to test against: use fewer terms or groups, or more specimens")


def _test(
    stratum: _Stratum,
    index: int,
    whole: Floats,
    points: Floats,
    total: float,
    permutations: int,
    random: np.random.Generator,
    progress: Progress,
) -> Effect:
    """`whole` and `points` are (rows, channels, places): one place for the whole shape, or three channels a point."""
    term, bases = stratum.terms[index], stratum.bases
    reduced, model, df = np.hstack(bases[: index + 1]), np.hstack(bases[1:]), bases[index + 1].shape[1]
    first = sum(basis.shape[1] for basis in bases[1 : index + 1])
    own, to_f = slice(first, first + df), stratum.residual_df / df
    whole, points = _residuals(whole, reduced), _residuals(points, reduced)
    ss, point_ss = ((np.tensordot(model[:, own].T, each, 1) ** 2).sum(axis=(0, 1)) for each in (whole, points))
    ratios = _Ratios(whole, own), _Ratios(points.astype(np.float32), own)
    observed, point_observed = (ratio(model.T[None])[0] for ratio in ratios)

    # An individual's own rate of change is no evidence of its group's, so such a term keeps individuals whole.
    lasting = stratum.blocks.any() and any(_constant(factor, stratum.blocks) for factor in term.factors)
    size = max(1, _BLOCK_NUMBERS // (model.shape[1] * max(points[0].size, len(model))))
    largest: tuple[list[Floats], list[Floats]] = [], []
    for shuffled in _shuffles(model, stratum.blocks, "signs" if lasting else "rows", permutations, size, random):
        progress(len(largest[0]) * size / permutations, f"Testing {term.name}")
        for found, ratio in zip(largest, ratios, strict=True):
            found.append(ratio(shuffled).max(axis=1))
    p, point_p = (
        (1 + permutations - np.searchsorted(np.sort(np.concatenate(found)), seen * (1 - _TIE))) / (1 + permutations)
        for found, seen in zip(largest, (observed, point_observed), strict=True)
    )
    f = float(observed[0] * to_f)
    return Effect(
        term=term,
        row=AnovaRow(term=term.name, df=df, ss=float(ss[0]), r2=float(ss[0] / total), f=f, p=float(p[0])),
        point_ss=point_ss,
        point_f=point_observed.astype(np.float64) * to_f,
        point_p=point_p,
        mixtures=_mixtures(stratum, index),
    )


class _Ratios:
    """A term's sum of squares over the residual's, at each place, for many shuffles of the model at once."""

    def __init__(self, residuals: NDArray[Any], own: slice) -> None:
        self._flat, self._own = np.ascontiguousarray(residuals).reshape(len(residuals), -1), own
        self._totals = (residuals**2).sum(axis=(0, 1))
        self._floor = np.finfo(residuals.dtype).eps * (10 * self._totals + self._totals.max()) + 1e-30

    def __call__(self, models: Floats) -> Floats:
        count, columns, rows = models.shape
        parts = (models.reshape(-1, rows).astype(self._flat.dtype) @ self._flat).reshape(
            count, columns, -1, len(self._totals)
        )
        squares = np.einsum("mkcp,mkcp->mkp", parts, parts)
        return np.asarray(squares[:, self._own].sum(axis=1) / np.maximum(self._totals - squares.sum(1), self._floor))


def _shuffles(
    model: Floats, blocks: Indices, what: Literal["rows", "signs"], count: int, size: int, random: np.random.Generator
) -> Iterator[Floats]:
    """(shuffles, columns, rows). Shuffling the model is the same as shuffling the residuals, and far less to move."""
    places = np.argsort(np.argsort(blocks, kind="stable"))
    for done in range(0, count, size):
        now = min(size, count - done)
        if what == "signs":
            yield model.T * random.choice([-1.0, 1.0], (now, 1, blocks.max() + 1))[..., blocks]
        else:
            yield model[np.argsort(blocks + random.random((now, len(blocks))), axis=1)[:, places]].mT


def _mixtures(stratum: _Stratum, index: int) -> dict[str, Floats]:
    """Predictions along one term, with the terms before it held at their means. An interaction has none."""
    term = stratum.terms[index]
    if len(term.factors) > 1:
        return {}
    if term.groups:
        examples = {group: term.groups.index(group) for group in sorted({*term.groups})}
    else:
        examples = {"lowest": int(term.columns[:, 0].argmin()), "highest": int(term.columns[:, 0].argmax())}
    columns = stratum.averaging @ term.columns
    middle, basis = columns.mean(axis=0), stratum.bases[index + 1]
    if basis.shape[1] < np.linalg.matrix_rank(columns - middle):  # Nested in an earlier term, which it cannot leave.
        slopes = np.linalg.pinv(columns - middle)
    else:
        slopes = np.linalg.pinv(basis.T @ columns) @ basis.T
    return {
        name: (1 / len(columns) + (term.columns[row] - middle) @ slopes) @ stratum.averaging
        for name, row in examples.items()
    }


def _residuals(values: Floats, basis: Floats) -> Floats:
    return np.asarray(values - np.tensordot(basis, np.tensordot(basis.T, values, 1), 1))
