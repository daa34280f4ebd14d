"""Procrustes ANOVA by a formula, with a map, predicted shapes and a classification for each term."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from homolog.engine.arrays import Floats, Mask
from homolog.engine.errors import InputError
from homolog.engine.populations.analysis.anova import Effect, procrustes_anova, span_coordinates
from homolog.engine.populations.analysis.classification import Classification, classify
from homolog.engine.populations.analysis.design import Formula
from homolog.engine.populations.analysis.procrustes import on_steady_parts, weighted_rows
from homolog.engine.populations.cohort import Paths
from homolog.engine.populations.settings import DEFAULT_PERMUTATIONS
from homolog.engine.populations.statistics.results import Statistics, TermResult
from homolog.engine.populations.statistics.sources import Shapes, Surface, listed, read_shapes
from homolog.engine.populations.study import Study
from homolog.engine.populations.traits import Trait, match_traits
from homolog.engine.progress import Progress, portion, silent
from homolog.engine.settings import DEFAULT_SEED, check_range
from homolog.engine.storage import PathLike

_FEWEST_SPECIMENS = 3


def analyse(
    source: Study | Paths,
    traits: PathLike | None,
    model: str,
    *,
    individual: str | None = None,
    permutations: int = DEFAULT_PERMUTATIONS,
    mirror: bool = True,
    seed: int = DEFAULT_SEED,
    progress: Progress = silent,
) -> Statistics:
    """Test a `model` such as "log(size) + origin" on a study, or on landmark files and folders of them.

    Its names are columns of the table `traits`, or `size`. Each term is tested after those before it. The column
    `individual` says whose visit each specimen is. `mirror` brings landmarks of lefts and rights to one side.
    """
    check_range("permutations", permutations, 1)
    shapes = read_shapes(source, mirror, portion(progress, 0, 0.1))
    columns, notes = _columns(shapes, traits)
    formula = Formula(model, [*columns])
    people = None if individual is None else _named(columns, individual, traits)
    used = [columns[name] for name in formula.variables] + ([people] if people else [])
    lacking = shapes.sample.counted & ~np.array([[*map(bool, each.cells)] for each in used]).all(axis=0)
    if lacking.any():
        notes.append(f"Left out for want of a value: {listed(np.compress(lacking, shapes.names).tolist())}.")
    kept = shapes.sample.counted & ~lacking
    if kept.sum() < _FEWEST_SPECIMENS:
        raise InputError(
            f"only {kept.sum()} specimens can be tested, and {_FEWEST_SPECIMENS} are needed. {' '.join(notes)}"
        )
    terms = formula.terms({name: _values(columns[name], kept) for name in formula.variables})
    individuals = np.compress(kept, people.cells).tolist() if people else None
    sample = shapes.superimposed(kept)
    weighted, counts = sample.points * np.sqrt(sample.weights)[:, None], sample.weights > 0
    local = on_steady_parts(sample, sample.points) if isinstance(shapes.on, Surface) else sample.points
    share = portion(progress, 0.1, 1)
    scale = 1 if isinstance(shapes.on, Surface) else float(np.exp(np.log(shapes.sizes[kept]).mean()))
    local = local * scale  # Landmarks were at unit size, and a map is read in their own units.
    table, effects = procrustes_anova(weighted, terms, individuals, permutations, seed, local[:, counts], share)
    coordinates = span_coordinates(weighted_rows(sample.points, sample.weights))
    return Statistics(
        model=model,
        names=tuple(np.compress(kept, shapes.names).tolist()),
        sizes=shapes.sizes[kept],
        coordinates=sample.points,
        table=tuple(table),
        terms=tuple(_result(e, shapes, local, counts, _classified(e, coordinates, individuals)) for e in effects),
        on=shapes.on,
        individual=people.name if people else None,
        permutations=permutations,
        seed=seed,
        notes=(*shapes.notes, *notes),
    )


def _columns(shapes: Shapes, traits: PathLike | None) -> tuple[dict[str, Trait], list[str]]:
    table = None if traits is None else match_traits(traits, shapes.names)
    columns, notes = (
        {each.name: each for each in table.traits} if table else {},
        [table.note] if table and table.note else [],
    )
    cells = tuple(repr(size) if np.isfinite(size) else "" for size in shapes.sizes.tolist())
    if any(name.casefold() == "size" for name in columns):
        notes.append("The table has its own column size, so Homolog's is called centroid_size.")
        return {"centroid_size": Trait("centroid_size", cells)} | columns, notes
    return {name: Trait(name, cells) for name in ("size", "centroid_size")} | columns, notes


def _named(columns: dict[str, Trait], name: str, traits: PathLike | None) -> Trait:
    for title in (name, *columns):
        if title in columns and title.casefold() == name.casefold():
            return columns[title]
    raise InputError(f"{traits or 'the table of traits'}: has no column {name!r}, only {', '.join(columns)}")


def _values(trait: Trait, kept: Mask) -> NDArray[Any]:
    """Numbers, or else the names of groups."""
    cells = np.compress(kept, trait.cells)
    numbers = Trait(trait.name, tuple(cells.tolist()), trait.separator).values()
    return cells if numbers is None else numbers


def _classified(effect: Effect, coordinates: Floats, individuals: list[str] | None) -> Classification | None:
    groups = effect.term.groups
    if individuals and len({*individuals}) == 1:  # Leaving it out would leave nothing to learn from.
        return None
    return classify(coordinates, groups, individuals) if groups and len({*groups}) <= len(groups) / 2 else None


def _result(
    effect: Effect, shapes: Shapes, local: Floats, counts: Mask, classified: Classification | None
) -> TermResult:
    predicted = {name: np.tensordot(mixture, local, 1) for name, mixture in effect.mixtures.items()}
    f, p, difference = np.zeros(len(counts)), np.ones(len(counts)), np.zeros(len(counts))
    f[counts], p[counts] = effect.point_f, effect.point_p
    if predicted:
        ends = np.array([*predicted.values()])
        difference = np.max([np.linalg.norm(ends - each, axis=2).max(axis=0) for each in ends], axis=0)
    else:  # As far apart as two equal groups would be that gave this sum of squares.
        difference[counts] = 2 * np.sqrt(effect.point_ss / len(local))
    if isinstance(on := shapes.on, Surface):
        spread, vertices = on.points.spread, on.template.vertices
        predicted = {name: vertices + spread(each - shapes.reference, on.template) for name, each in predicted.items()}
        difference, (f, p) = spread(difference, on.template), spread(np.column_stack([f, p]), on.template, False).T
    return TermResult(row=effect.row, difference=difference, f=f, p=p, shapes=predicted, classification=classified)
