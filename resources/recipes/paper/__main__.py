"""Reproduce the signature paper's tables and grid on synthetic bodies, at a size that a CPU can train."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import typer

from homolog.engine.signatures.settings import TrainingSettings
from homolog.engine.signatures.training.datasets import Item
from recipes.bodies import HELD_OUT_CLIPS, IDENTITIES, Bodies
from recipes.paper.tables import GRID_THRESHOLDS, Clouds, grid, result_table


def main(rigs: Path, steps: int = 4_000, grid_steps: int = 600, width: float = 0.25, frame_step: int = 10) -> None:
    bodies, moving, posed = Bodies(rigs), IDENTITIES["test"][:10], IDENTITIES["test"][10:20]
    frames = [(name, frame) for name, clip in bodies.clips.items() for frame in clip[::frame_step]]
    motions = Clouds(
        [
            Item(str(identity), name, None, partial(rig.posed, frame))
            for identity, rig in zip(moving, map(bodies.rig, moving), strict=True)
            for name, frame in frames
        ],
        seed=0,
    )
    names = list(bodies.held_out_poses)
    poses = Clouds([Item(str(who), name, name, partial(bodies.posed, who, name)) for who in posed for name in names], 0)
    settings = TrainingSettings(steps=steps, identities=10, poses=3, points=256, learning_rate=3e-3)
    print(f"{len(motions.points):,} frames, of which {np.isin(motions.clips, HELD_OUT_CLIPS).sum():,} are for testing")
    for rotate in (False, True):
        title = "With rotation" if rotate else "Without rotation"
        _heading(title, "Motions, 1 layer", "Motions, 2 layers", "Poses: identity", "Poses: pose")
        for name, accuracies in result_table(motions, HELD_OUT_CLIPS, poses, width, replace(settings, rotate=rotate)):
            _row(name, *(f"{100 * accuracy:.1f}" for accuracy in accuracies))
    _heading("Loss", "Normalisation", "Mean", *(f"Folds over {threshold:.0%}" for threshold in GRID_THRESHOLDS))
    for loss, normalisation, folds in grid(poses, width, replace(settings, steps=grid_steps)):
        passed = (f"{np.mean(np.greater(folds, threshold)):.0%}" for threshold in GRID_THRESHOLDS)
        _row(loss, normalisation, f"{100 * np.mean(folds):.0f}", *passed)


def _heading(*cells: str) -> None:
    print()
    _row(*cells)
    _row(*["---"] * len(cells))


def _row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    typer.run(main)
