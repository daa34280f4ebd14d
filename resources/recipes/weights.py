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
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import typer
from numpy.typing import NDArray

from homolog.engine.errors import InputError
from homolog.engine.signatures.encoders.inputs import prepare
from homolog.engine.signatures.settings import Architecture, Encoder, TrainingSettings
from recipes.families import GROUP_IDENTITIES, JOINTED, VIEWS, Families

if TYPE_CHECKING:
    from homolog.engine.signatures.training.examples import Examples

_ENDLESS = TrainingSettings(poses=VIEWS, steps=10**6, learning_rate=2e-3, bfloat16=True)
PLANS: dict[Encoder, tuple[float, TrainingSettings, float]] = {
    "local": (0.75, replace(_ENDLESS, identities=6 * GROUP_IDENTITIES, points=128), 25),
    "pointnet": (0.25, replace(_ENDLESS, identities=3 * GROUP_IDENTITIES, poses=2, points=384), 0),
}
"""For each encoder: its width, its batches, and the weight on leaked pose."""


class Rows(NamedTuple):
    family: int
    rigid: bool
    identities: list[NDArray[Any]]


def main(
    rigs: Path, encoder: Encoder, output: Path, minutes: float = 70, shapes: int = 95_000, width: float | None = None
) -> None:
    shipped_width, settings, pose_weight = PLANS[encoder]
    architecture = Architecture(encoder=encoder, width=width or shipped_width)
    with supply(rigs, architecture) as made:
        # Imported here so that the workers, which import this module, stay small.
        import torch

        from homolog.engine.signatures.encoders.models import save_model
        from homolog.engine.signatures.encoders.networks import LocalNet, build_network
        from homolog.engine.signatures.training.examples import Examples
        from homolog.engine.signatures.training.siamese import train
        from recipes.finishing import finish

        device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        stock = Stock(made, Examples(shapes, device))
        stock.fill(0.45)
        network = build_network(architecture)
        timed = replace(settings, minutes=minutes)
        train(network, stock.examples, timed, pose_weight=pose_weight, progress=stock.top_up)
        if isinstance(network, LocalNet):
            stock = Stock(made, Examples(shapes // 2, device))
            stock.fill(0.9)
            network = finish(network, stock.examples, torch.tensor(stock.rigid, device=device))
        save_model(output, network)


class Stock:
    """Examples that grow as the workers deliver."""

    def __init__(self, made: Iterator[Rows | None], examples: "Examples") -> None:
        self.examples, self._made = examples, made
        self.rigid: list[bool] = []
        self._tenths: set[int] = set()

    def top_up(self, fraction: float, message: str, /) -> None:
        examples, size = self.examples, GROUP_IDENTITIES * VIEWS
        while examples.count + size <= examples.capacity and (group := next(self._made)):
            examples.add(group.identities, group.family)
            self.rigid += [group.rigid] * size
        if int(10 * fraction) not in self._tenths:
            self._tenths.add(int(10 * fraction))
            print(f"{fraction:.0%}, {examples.count:,} shapes. {message}", flush=True)

    def fill(self, share: float) -> None:
        while self.examples.count < share * self.examples.capacity:
            self.top_up(0, "Making shapes")
            time.sleep(0.1)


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
    if architecture.encoder == "local":
        rows = [views[:, ::2] for views in rows]  # Twice the shapes fit in memory, which is worth more than anchors.
    return Rows(group.family, group.kind not in JOINTED, rows)


_families = cache(Families)

if __name__ == "__main__":
    typer.run(main)
