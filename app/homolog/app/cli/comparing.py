"""`homolog compare`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from homolog.app.cli.common import (
    DeviceOption,
    Force,
    Json,
    OutputFolder,
    Seed,
    check_output_folder,
    emit,
    progress_bar,
)
from homolog.app.cli.segments import Labels, Threshold
from homolog.engine.settings import DEFAULT_SEED, Mirror

_OUTPUTS = "compared.ply", "compared.vtp", "report.json"


def compare(
    first: Annotated[Path, typer.Argument(metavar="A", help="The shape that is moved and coloured.")],
    second: Annotated[Path, typer.Argument(metavar="B", help="The shape that it is measured against.")],
    output: OutputFolder,
    align: Annotated[Literal["none", "rigid", "similarity"], typer.Option(help="How to move A first.")] = "none",
    mirror: Annotated[Mirror, typer.Option(help="Whether that alignment may mirror A.")] = "never",
    labels: Labels = None,
    threshold: Threshold = None,
    seed: Seed = DEFAULT_SEED,
    device: DeviceOption = "auto",
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Measure the signed distance from A to B, with no warp."""
    if mirror != "never" and align == "none":
        raise typer.BadParameter("--mirror needs --align rigid or similarity.")
    check_output_folder(output, _OUTPUTS, [first, second], force)
    from homolog.engine import formats

    formats.prepare_to_load([first, second])
    from homolog.engine import comparison

    with progress_bar() as progress:
        choice = formats.SegmentChoice.of(labels, threshold)
        a, b = (formats.load(path, choice, progress=progress) for path in (first, second))
        result = comparison.compare(a, b, align, mirror=mirror, seed=seed, device=device, progress=progress)
    result.save(output)
    emit(result.summary(), as_json)
