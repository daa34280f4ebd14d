"""`homolog distance` and `homolog compress`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from homolog.app.cli.common import DeviceOption, Force, Json, Seed, check_output, emit, progress_bar
from homolog.app.cli.segments import Labels, Threshold
from homolog.engine.settings import DEFAULT_SEED, DEFAULT_SIGMA, CompressionSettings, MetricChoice, Sampler

_DEFAULTS = CompressionSettings()
_SIGMA_HELP = "Width of the kernel, in file units or as a percentage of the longest side."
MetricOption = Annotated[MetricChoice, typer.Option(help="auto: the normal cycle, or the varifold for a point cloud.")]


def distance(
    a: Annotated[Path, typer.Argument(help="A shape, or a saved compression.")],
    b: Annotated[Path, typer.Argument(help="Another.")],
    sigma: Annotated[str | None, typer.Option(help=_SIGMA_HELP, show_default=str(DEFAULT_SIGMA))] = None,
    metric: MetricOption = "auto",
    labels: Labels = None,
    threshold: Threshold = None,
    seed: Seed = DEFAULT_SEED,
    device: DeviceOption = "auto",
    as_json: Json = False,
) -> None:
    """Measure the kernel distance between two shapes, as they lie."""
    from homolog.engine import formats

    formats.prepare_to_load([a, b])
    from homolog.engine.measures import distance as measures

    with progress_bar() as progress:
        choice = formats.SegmentChoice.of(labels, threshold)
        first, second = (formats.load(side, choice) if formats.is_volume(side) else side for side in (a, b))
        result = measures.distance(first, second, sigma=sigma, metric=metric, device=device, progress=progress)
    emit(asdict(result), as_json)


def compress(
    file: Path,
    output: Annotated[Path, typer.Option("-o", "--output", help="The .npz file to write.")],
    sigma: Annotated[str, typer.Option(help=_SIGMA_HELP)] = str(DEFAULT_SIGMA),
    m: Annotated[int | None, typer.Option("-m", help="How many control points.", show_default=str(_DEFAULTS.m))] = None,
    error: Annotated[float | None, typer.Option(help="Use the fewest that meet this relative error.")] = None,
    sampler: Annotated[Sampler, typer.Option(help="How control points are chosen.")] = _DEFAULTS.sampler,
    metric: MetricOption = "auto",
    bound: Annotated[bool, typer.Option("--bound", help="Also give the trace bound on the error; slow.")] = False,
    labels: Labels = None,
    threshold: Threshold = None,
    seed: Seed = DEFAULT_SEED,
    device: DeviceOption = "auto",
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Compress a shape's normal cycle to a few control points."""
    if m is not None and error is not None:
        raise typer.BadParameter("give -m or --error, not both.")
    count = _DEFAULTS.m if m is None else m
    settings = CompressionSettings(
        sigma=sigma, m=count, error=error, sampler=sampler, metric=metric, seed=seed, device=device
    )
    check_output(output, [file], force)
    from homolog.engine import formats

    formats.prepare_to_load([file])
    from homolog.engine.compression import rank_control_points

    with progress_bar() as progress:
        shape = formats.load(file, formats.SegmentChoice.of(labels, threshold), progress=progress)
        ranking = rank_control_points(shape, settings, progress=progress)
        result = ranking.chosen_by(settings)
        bounds = {"trace_bound": float(ranking.trace_bounds(progress)[result.m - 1])} if bound else {}
    result.save(output)
    names = "n", "m", "relative_error", "sigma", "metric"
    emit({name: getattr(result, name) for name in names} | bounds, as_json)
