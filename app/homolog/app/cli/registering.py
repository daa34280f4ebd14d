"""`homolog register` and `homolog warp`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from homolog.app.cli.common import DeviceOption, Force, Json, Seed, check_output, emit, progress_bar
from homolog.app.cli.fit_options import with_fit_options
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
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Align SOURCE to TARGET and deform it onto TARGET."""
    if target_landmarks and not landmarks:
        raise typer.BadParameter("--target-landmarks needs --landmarks.")
    for path in (output, *(output / name for name in _OUTPUTS)):
        check_output(path, [source, target, landmarks, target_landmarks], force)
    if output.is_file():
        raise typer.BadParameter(f"{output} is a file, and the output is a folder.")
    from homolog.engine import formats

    formats.prepare_to_load([source, target])
    from homolog.engine import registration

    with progress_bar() as progress:
        shapes = formats.load(source, progress=progress), formats.load(target, progress=progress)
        result = registration.register(
            *shapes, settings, source_landmarks=landmarks, target_landmarks=target_landmarks, progress=progress
        )
    result.save(output)
    if result.landmarks is None:
        (output / "landmarks.csv").unlink(missing_ok=True)  # An earlier run's, which --force lets go.
    for warning in result.report.warnings:
        print("homolog: warning:", warning, file=sys.stderr)
    summary = result.summary()
    emit(summary if as_json else {name: summary[name] for name in _SHOWN}, as_json)


def warp(
    warp_file: Annotated[Path, typer.Argument(metavar="WARP", help="The warp.npz of a registration.")],
    file: Annotated[Path, typer.Argument(help="A mesh, curve, cloud or landmark file.")],
    output: Annotated[Path, typer.Option("-o", "--output", help="The file to write.")],
    inverse: Annotated[bool, typer.Option("--inverse", help="Carry from the target back to the source.")] = False,
    time: Annotated[float, typer.Option(help="0 is the alignment alone, 1 the whole warp.")] = 1.0,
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
            moved = loaded.carry(formats.load(file, progress=progress), time, inverse, progress=progress)
            formats.save(moved, output)
            count = len(moved.original.vertices)
    emit({"output": str(output), "points": count}, as_json)
