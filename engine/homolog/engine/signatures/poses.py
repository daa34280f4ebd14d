"""Ordering neighbours by how alike they are once aligned, which puts the same pose first."""

from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist

from homolog.engine.arrays import Floats
from homolog.engine.errors import InputError
from homolog.engine.formats import ShapeLike, as_shape, load
from homolog.engine.progress import Progress, portion, silent
from homolog.engine.shapes.sampling import sample_points
from homolog.engine.shapes.shape import Shape
from homolog.engine.signatures.encoders.inputs import HALF_TURNS, onto_principal_axes
from homolog.engine.signatures.neighbours import Neighbour, Neighbours
from homolog.engine.signatures.settings import DEFAULT_SEARCH, SearchSettings

_CANDIDATES = 100
_POINTS = 256


def for_poses(settings: SearchSettings) -> SearchSettings:
    """The wider search that `same_pose_first` chooses from. Signatures ignore pose, so its match may lie far down."""
    return replace(settings, k=max(_CANDIDATES, 2 * settings.k))


def same_pose_first(
    query: ShapeLike, found: Neighbours, settings: SearchSettings = DEFAULT_SEARCH, *, progress: Progress = silent
) -> Neighbours:
    """The `settings.k` of `found` that are most like `query` in pose. Only the likeliest 2k are aligned with it."""
    shape, gaps = as_shape(query), []
    own = _outline(shape, settings.seed)
    for number, each in enumerate(found.neighbours):
        progress(0.2 * number / len(found.neighbours), f"Looking at {each.name}")
        try:
            gaps.append(_gap(own, _outline(_shape_of(each), settings.seed)))
        except InputError:
            gaps.append(np.inf)
    likeliest = tuple(found.neighbours[row] for row in np.argsort(gaps, kind="stable")[: 2 * settings.k])
    ranked = rerank(shape, replace(found, neighbours=likeliest), settings, progress=portion(progress, 0.2, 1))
    return replace(ranked, neighbours=ranked.neighbours[: settings.k])


def rerank(
    query: ShapeLike, found: Neighbours, settings: SearchSettings = DEFAULT_SEARCH, *, progress: Progress = silent
) -> Neighbours:
    """Order all of `found` by normal-cycle distance after alignment."""
    from homolog.engine.registration.comparison import aligned_distance

    shape, compared, failed, notes = as_shape(query), [], [], list(found.notes)
    for number, each in enumerate(found.neighbours):
        progress(number / len(found.neighbours), f"Comparing with {each.name}")
        try:
            distance = aligned_distance(_shape_of(each), shape, seed=settings.seed, device=settings.device)
            compared.append(replace(each, distance=distance))
        except InputError as error:
            failed.append(each)
            notes.append(f"Not compared, and listed last: {error}")
    compared.sort(key=lambda each: each.distance or 0)
    return Neighbours((*compared, *failed), found.threshold, tuple(notes))


def _shape_of(neighbour: Neighbour) -> Shape:
    return neighbour.shape or load(neighbour.path or neighbour.name, neighbour.choice)


def _outline(shape: Shape, seed: int) -> Floats:
    """A few points of the shape, without its place, turn or size."""
    points = onto_principal_axes(sample_points(shape, _POINTS, seed))
    outline: Floats = points / (np.linalg.norm(points) or 1)
    return outline


def _gap(ours: Floats, theirs: Floats) -> float:
    squares = (cdist(ours * turn, theirs, "sqeuclidean") for turn in HALF_TURNS)
    return float(min(each.min(axis=0).sum() + each.min(axis=1).sum() for each in squares))
