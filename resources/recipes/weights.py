"""Step 3: train a shipped encoder, while the spare cores make new shapes for it."""

import os
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from itertools import count
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import typer
from numpy.typing import NDArray

from homolog.engine.errors import InputError
from homolog.engine.signatures.inputs import prepare
from homolog.engine.signatures.settings import Architecture, Encoder, TrainingSettings
from recipes.families import GROUP_IDENTITIES, VIEWS, Families

_ENDLESS = TrainingSettings(poses=VIEWS, steps=10**6, learning_rate=2.5e-3, bfloat16=True)
PLANS: dict[Encoder, tuple[float, TrainingSettings, float]] = {
    "local": (0.5, replace(_ENDLESS, identities=6 * GROUP_IDENTITIES, points=112), 15),
    "pointnet": (0.25, replace(_ENDLESS, identities=3 * GROUP_IDENTITIES, poses=2, points=384), 0),
}
"""For each encoder: its width, its batches, and the weight on leaked pose."""


class Rows(NamedTuple):
    family: int
    identities: list[NDArray[Any]]


def main(
    rigs: Path, encoder: Encoder, output: Path, minutes: float = 15, shapes: int = 20_000, width: float | None = None
) -> None:
    shipped_width, settings, pose_weight = PLANS[encoder]
    architecture = Architecture(encoder=encoder, width=width or shipped_width)
    with supply(rigs, architecture) as made:
        # Imported here so that the workers, which import this module, stay small.
        import torch

        from homolog.engine.signatures.examples import Examples
        from homolog.engine.signatures.models import save_model
        from homolog.engine.signatures.networks import build_network
        from homolog.engine.signatures.training import train

        examples, tenths = Examples(shapes, torch.device("cuda" if torch.cuda.is_available() else "cpu")), set()

        def top_up(fraction: float, message: str, /) -> None:
            while examples.count + GROUP_IDENTITIES * VIEWS <= shapes and (group := next(made)):
                examples.add(group.identities, group.family)
            if int(10 * fraction) not in tenths:
                tenths.add(int(10 * fraction))
                print(f"{fraction:.0%}, {examples.count:,} shapes. {message}", flush=True)

        while examples.count < 0.45 * shapes:
            top_up(0, "Making shapes")
            time.sleep(0.1)
        network = build_network(architecture)
        train(network, examples, replace(settings, minutes=minutes), pose_weight=pose_weight, progress=top_up)
        save_model(output, network)


@contextmanager
def supply(rigs: Path, architecture: Architecture) -> Iterator[Iterator[Rows | None]]:
    """Yield an endless iterator of new groups, which gives None whenever none is ready."""
    workers = max(1, (os.cpu_count() or 1) - 1)
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    pool, seeds = ProcessPoolExecutor(workers, get_context("spawn"), os.nice, (5,)), count()

    def made() -> Iterator[Rows | None]:
        waiting: deque[Future[Rows | None]] = deque()
        while True:
            waiting.extend(
                pool.submit(make_rows, rigs, architecture, next(seeds)) for _ in range(4 * workers - len(waiting))
            )
            yield waiting.popleft().result() if waiting[0].done() else None

    try:
        yield made()
    finally:
        pool.shutdown(cancel_futures=True)


def make_rows(rigs: Path, architecture: Architecture, seed: int) -> Rows | None:
    """One group as the encoder reads it, or None where chance made a sliver that has no signature."""
    random = np.random.default_rng(seed)
    group = _families(rigs).group(random)
    try:
        rows = [np.array([prepare(view, architecture, random).rows for view in views]) for views in group.identities]
    except InputError:
        return None
    return Rows(group.family, rows)


_families = cache(Families)

if __name__ == "__main__":
    typer.run(main)
