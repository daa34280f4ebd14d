"""`homolog register` and `homolog warp`."""

from pathlib import Path
from typing import Annotated

import typer

from homolog.app.cli.common import (
    DeviceOption,
    Force,
    Json,
    Seed,
    check_output,
    check_output_folder,
    emit,
    progress_bar,
    tell,
)
from homolog.app.cli.fit_options import with_fit_options
from homolog.app.cli.segments import Labels, Threshold
from homolog.engine.settings import DEFAULT_SEED, RegistrationSettings

_SHOWN = "mean_distance", "hausdorff", "min_jacobian", "scale", "mirrored", "good_fit", "seconds", "device"
_OUTPUTS = "moved.ply", "moved.vtp", "warp.npz", "landmarks.csv", "report.json"


@with_fit_options
def register(
    source: Path,
    target: Path,
    output: Annotated[Path, typer.Option("-o", "--output", help="The folder to write.")],
    settings: RegistrationSettings,
    landmarks: Annotated[Path | None, typer.Option(help="Landmarks on the source, to carry to the target.")] = None,
    target_landmarks: Annotated[Path | None, typer.Option(help="Their partners, which then guide the fit.")] = None,
    labels: Labels = None,
    threshold: Threshold = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Align SOURCE to TARGET and deform it onto TARGET."""
    if target_landmarks and not landmarks:
        raise typer.BadParameter("--target-landmarks needs --landmarks.")
    check_output_folder(output, _OUTPUTS, [source, target, landmarks, target_landmarks], force)
    from homolog.engine import formats

    formats.prepare_to_load([source, target])
    from homolog.engine import registration

    with progress_bar() as progress:
        choice = formats.SegmentChoice.of(labels, threshold)
        shapes = formats.load(source, choice, progress=progress), formats.load(target, choice, progress=progress)
        result = registration.register(
            *shapes, settings, source_landmarks=landmarks, target_landmarks=target_landmarks, progress=progress
        )
    result.save(output)
    tell(result.report.notes, result.report.warnings)
    summary = result.summary()
    emit(summary if as_json else {name: summary[name] for name in _SHOWN}, as_json)


def warp(
    warp_file: Annotated[Path, typer.Argument(metavar="WARP", help="The warp.npz of a registration.")],
    file: Annotated[Path, typer.Argument(help="A mesh, curve, cloud or landmark file.")],
    output: Annotated[Path, typer.Option("-o", "--output", help="The file to write.")],
    inverse: Annotated[bool, typer.Option("--inverse", help="Carry from the target back to the source.")] = False,
    time: Annotated[float, typer.Option(help="0 is the alignment alone, 1 the whole warp.")] = 1.0,
    labels: Labels = None,
    threshold: Threshold = None,
    seed: Seed = DEFAULT_SEED,
    device: DeviceOption = "auto",
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Carry a file by a saved warp."""
    check_output(output, [warp_file, file], force)
    from homolog.engine import formats

    formats.prepare_to_load([file, output])
    from homolog.engine.registration import Warp

    loaded = Warp.load(warp_file, device)
    with progress_bar() as progress:
        if formats.is_landmark_file(file) and output.name.lower().endswith(tuple(formats.LANDMARK_SUFFIXES)):
            specimens = [loaded.carry(specimen, time, inverse) for specimen in formats.load_specimens(file)]
            if len(specimens) == 1:
                formats.save_landmarks(specimens[0], output)
            else:
                formats.save_specimens(specimens, output)
            count = sum(len(specimen.points) for specimen in specimens)
        else:
            shape = formats.load(file, formats.SegmentChoice.of(labels, threshold), progress=progress)
            moved = loaded.carry(shape, time, inverse, progress=progress)
            formats.save(moved, output)
            count = len(moved.original.vertices)
    emit({"output": str(output), "points": count}, as_json)
