"""Step 3: train both shipped encoders, while all spare cores make new shapes for them."""

import os
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from itertools import count
from multiprocessing import get_context
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
import typer
from numpy.typing import NDArray

from homolog.engine.errors import InputError
from homolog.engine.signatures.inputs import rows_of
from homolog.engine.signatures.settings import MODELS, Architecture, Encoder, TrainingSettings
from homolog.engine.signatures.surfels import Resampler
from recipes.families import GROUP_IDENTITIES, VIEWS, Families

LOCAL = TrainingSettings(poses=VIEWS, steps=10**6, learning_rate=2.5e-3, bfloat16=True)


class Rows(NamedTuple):
    family: int
    by_encoder: dict[str, list[NDArray[Any]]]


def main(
    rigs: Path,
    output: Path,
    pose_weights: Annotated[list[float], typer.Argument(help="One candidate for `local` is trained with each.")],
    minutes: float = 5,
    pointnet_minutes: float = 0.3,
    most_shapes: int = 200_000,
    width: float = 1.0,
    groups: int = 20,
    anchors: int = 320,
) -> None:
    with supply(rigs) as made:
        next(made)  # The workers start while torch loads.
        import torch

        from homolog.engine.signatures.examples import Examples
        from homolog.engine.signatures.models import save_model
        from homolog.engine.signatures.networks import build_network
        from homolog.engine.signatures.training import train

        device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        examples = {encoder: Examples(most_shapes, device) for encoder in MODELS}

        def top_up() -> None:
            while examples["local"].count + GROUP_IDENTITIES * VIEWS <= most_shapes and (group := next(made)):
                for encoder in MODELS:
                    examples[encoder].add(group.by_encoder[encoder], group.family)
            time.sleep(0.05)

        def fit(encoder: Encoder, name: str, settings: TrainingSettings, pose_weight: float) -> None:
            network, said = build_network(Architecture(encoder=encoder, width=width)), {}

            def report(fraction: float, message: str, /) -> None:
                if said.setdefault(int(10 * fraction), fraction) == fraction:
                    print(f"{name}, {fraction:.0%}, {examples[encoder].count:,} shapes. {message}", flush=True)

            train(network, examples[encoder], settings, pose_weight=pose_weight, progress=report)
            save_model(output / f"{name}.safetensors", network)

        while examples["local"].count < min(most_shapes // 2, 2_000):
            top_up()
        with ThreadPoolExecutor(len(pose_weights)) as threads:
            local = replace(LOCAL, minutes=minutes, identities=groups * GROUP_IDENTITIES, points=anchors)
            runs = [threads.submit(fit, "local", f"local-{weight:g}", local, weight) for weight in pose_weights]
            while not all(run.done() for run in runs):
                top_up()
        fit("pointnet", "pointnet", replace(local, minutes=pointnet_minutes, learning_rate=1e-3), 0)
        for run in runs:
            run.result()


@contextmanager
def supply(rigs: Path) -> Iterator[Iterator[Rows | None]]:
    """Yield an endless iterator of new groups, which gives None whenever none is ready."""
    workers = max(1, (os.cpu_count() or 1) - 1)
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    pool, seeds = ProcessPoolExecutor(workers, get_context("spawn"), os.nice, (5,)), count()

    def made() -> Iterator[Rows | None]:
        waiting: deque[Future[Rows | None]] = deque()
        while True:
            waiting.extend(pool.submit(make_rows, rigs, next(seeds)) for _ in range(4 * workers - len(waiting)))
            yield waiting.popleft().result() if waiting[0].done() else None

    try:
        yield made()
    finally:
        pool.shutdown(cancel_futures=True)


def make_rows(rigs: Path, seed: int) -> Rows | None:
    """One group as each encoder reads it, or None where chance made a sliver that has no signature."""
    random = np.random.default_rng(seed)
    group = _families(rigs).group(random)
    rows: dict[str, list[NDArray[Any]]] = {encoder: [] for encoder in MODELS}
    for shape in (view for views in group.identities for view in views):
        try:
            resampler = Resampler(shape, random)
        except InputError:
            return None
        surfels = resampler.draw()
        for encoder in MODELS:
            rows[encoder].append(rows_of(surfels, resampler.size, Architecture(encoder=encoder), random))
    return Rows(group.family, {encoder: np.split(np.array(rows[encoder]), GROUP_IDENTITIES) for encoder in rows})


_families = cache(Families)

if __name__ == "__main__":
    typer.run(main)
