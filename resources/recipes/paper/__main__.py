"""Reproduce the signature paper's tables and grid, at a size that a CPU can train."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import typer

from homolog.engine.shapes.shape import Shape
from homolog.engine.signatures.settings import TrainingSettings
from homolog.engine.signatures.training.datasets import Item, open_dataset
from recipes.bodies import HELD_OUT_CLIPS, IDENTITIES, Bodies
from recipes.paper import tables
from recipes.paper.optimiser import with_muon
from recipes.paper.tables import Clouds, Data

app = typer.Typer()

SETTINGS = TrainingSettings(identities=10, poses=4, points=256, learning_rate=6e-3)
WIDTH = 0.25
_COLUMNS = "Motions, 1 layer", "Motions, 2 layers", "FAUST: identity", "FAUST: pose"
_ADULT_AREA = 1.7
"""In square metres."""


@app.command()
def headline(rigs: Path, faust: Path, steps: int = 16_000, width: float = WIDTH) -> None:
    """The paper's chosen method, with rotation, trained for longer."""
    settings = replace(SETTINGS, steps=steps, points=512, learning_rate=4e-3)
    row = tables.trained_row(tables.HEADLINE, _data(rigs, faust), width, settings, with_muon)
    _heading("With rotation", *_COLUMNS)
    _scores(tables.HEADLINE.name, row)


@app.command()
def methods(rigs: Path, faust: Path, steps: int = 1_000, width: float = WIDTH) -> None:
    """Both tables, with the same training for every method."""
    data = _data(rigs, faust)
    for title, rotate, chosen in (
        ("With rotation", True, tables.ROTATED),
        ("Without rotation", False, tables.UNROTATED),
    ):
        _heading(title, *_COLUMNS)
        for method in chosen:
            _scores(method.name, tables.trained_row(method, data, width, replace(SETTINGS, steps=steps, rotate=rotate)))
    _scores("Geodesic distance descriptors", tables.columns(data, data.motions.descriptors, data.faust.descriptors))


@app.command()
def grid(rigs: Path, steps: int = 300, width: float = WIDTH) -> None:
    """Each loss with each normalisation, over five folds of the clips."""
    _heading("Loss", "Normalisation", "Mean", "Folds")
    settings = replace(SETTINGS, steps=steps, poses=3, points=128)
    for loss, normalisation, folds in tables.grid(_motions(rigs, 30), width, settings):
        _row(loss, normalisation, f"{100 * np.mean(folds):.1f}", " ".join(f"{100 * fold:.1f}" for fold in folds))


def _data(rigs: Path, faust: Path) -> Data:
    people = [item._replace(load=partial(_at_adult_size, item)) for item in open_dataset(faust)]
    return Data(_motions(rigs, 1), _motions(rigs, 10), HELD_OUT_CLIPS, Clouds(people, 0))


def _motions(rigs: Path, frame_step: int) -> Clouds:
    bodies = Bodies(rigs)
    frames = [(name, frame) for name, clip in bodies.clips.items() for frame in clip[::frame_step]]
    people = {str(identity): bodies.rig(identity) for identity in IDENTITIES["test"][:10]}
    items = [Item(who, name, None, partial(rig.posed, frame)) for who, rig in people.items() for name, frame in frames]
    return Clouds(items, frame_step)


def _at_adult_size(item: Item) -> Shape:
    """The remeshed FAUST has lost its units, and the networks were trained in metres."""
    shape = item.load()
    return shape.moved_to(shape.original.vertices * (_ADULT_AREA / shape.area) ** 0.5)


def _scores(name: str, accuracies: Sequence[float]) -> None:
    _row(name, *(f"{100 * accuracy:.1f}" for accuracy in accuracies))


def _heading(*cells: str) -> None:
    print()
    _row(*cells)
    _row(*["---"] * len(cells))


def _row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    app()
