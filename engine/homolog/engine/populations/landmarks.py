"""Landmarks across a study: one estimate from several templates, and one file for all specimens."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from homolog.engine.arrays import Floats
from homolog.engine.formats import load_landmarks, read_table, save_landmarks, save_specimens, write_csv
from homolog.engine.populations.study import LANDMARK_FILES, Specimen
from homolog.engine.shapes.landmarks import Landmarks, pair_landmarks

DISTANCES = "landmark_distances.csv"
_COLUMNS = "label", "distance", "disagreement"


def in_order_of(first: Landmarks, other: Landmarks) -> Floats:
    """The points of `other`, one for each of `first`, with NaN where it has none."""
    numbered = replace(first, points=np.arange(len(first.points), dtype=float)[:, None].repeat(3, axis=1))
    rows, partners = pair_landmarks(numbered, other)
    points = np.full_like(first.points, np.nan)
    points[rows[:, 0].astype(int)] = partners
    return points


def consensus(estimates: Sequence[Landmarks], trusted: Sequence[bool]) -> tuple[Landmarks, Floats]:
    """The median of the trusted estimates, or where there is none of all, and their mean distance from it.

    >>> guesses = [Landmarks(("tip",), np.array([[x, 0, 0]])) for x in (1.0, 2.0, 9.0)]
    >>> consensus(guesses, [True] * 3)[0].points.tolist()
    [[2.0, 0.0, 0.0]]
    """
    points = np.array([estimates[0].points, *(in_order_of(estimates[0], other) for other in estimates[1:])])
    sound = np.where(np.array(trusted)[:, None, None], points, np.nan)
    points = np.where(np.isnan(sound).all(axis=0), points, sound)
    median = np.nanmedian(points, axis=0)
    return replace(estimates[0], points=median), np.nanmean(np.linalg.norm(points - median, axis=2), axis=0)


def save_distances(folder: Path, landmarks: Landmarks, distances: Floats, disagreements: Floats) -> None:
    write_csv(
        folder / DISTANCES, _COLUMNS, zip(landmarks.labels, distances.tolist(), disagreements.tolist(), strict=True)
    )


def gather_landmarks(folder: Path, own: Landmarks, specimens: Sequence[Specimen]) -> tuple[str, ...]:
    """Write the template's `own` landmarks, and all specimens' to one CSV and one TPS file. Gives the files' names."""
    table, tps, same_side, distances, template = LANDMARK_FILES
    sets = [replace(load_landmarks(folder / each.name / "landmarks.csv"), name=each.name) for each in specimens]
    save_landmarks(own, folder / template)
    save_specimens(sets, folder / table)
    save_specimens(sets, folder / tps)
    rows = ([each.name, *row] for each in specimens for row in read_table(folder / each.name / DISTANCES).rows)
    write_csv(folder / distances, ["specimen", *_COLUMNS], rows)
    if not any(specimen.mirrored for specimen in specimens):
        return table, tps, distances, template
    # Procrustes analysis does not reflect, so it needs all specimens on one side.
    signs = [[-1 if specimen.mirrored else 1, 1, 1] for specimen in specimens]
    save_specimens(
        [replace(s, points=s.points * sign) for s, sign in zip(sets, signs, strict=True)], folder / same_side
    )
    return LANDMARK_FILES
