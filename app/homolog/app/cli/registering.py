"""`homolog register` and `homolog warp`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from homolog.app.cli.common import (
    DeviceOption,
    Force,
    Json,
    OutputFile,
    OutputFolder,
    Seed,
    check_output,
    check_output_folder,
    emit,
    progress_bar,
    tell,
)
from homolog.app.cli.fit_options import EstimateMissing, Parts, with_fit_options
from homolog.app.cli.segments import Labels, Threshold
from homolog.app.cli.subjects import read_subjects
from homolog.engine.errors import InputError
from homolog.engine.settings import DEFAULT_SEED, RegistrationSettings

if TYPE_CHECKING:
    from homolog.engine.registration import Warp
    from homolog.engine.shapes.landmarks import Landmarks

_SHOWN = "mean_distance hausdorff min_jacobian alignment scale mirrored overlap parts good_fit seconds device"
_OUTPUTS = "moved*", "on_target.*", "on_source.*", "warp.npz", "landmarks.csv", "report.json"
_Arrays = list[str] | None


@with_fit_options
def register(
    source: Path,
    target: Path,
    output: OutputFolder,
    settings: RegistrationSettings,
    landmarks: Annotated[Path | None, typer.Option(help="Landmarks on the source, to carry to the target.")] = None,
    target_landmarks: Annotated[Path | None, typer.Option(help="Their partners, which then guide the fit.")] = None,
    carry: Annotated[
        _Arrays, typer.Option(metavar="NAME", help="A vertex array of the source, to put on the target's own mesh.")
    ] = None,
    carry_back: Annotated[
        _Arrays, typer.Option(metavar="NAME", help="A vertex array of the target, to put on the source's own mesh.")
    ] = None,
    parts: Parts = False,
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
    from homolog.engine import registration, transfer

    with progress_bar() as progress:
        ours, theirs = read_subjects([source, target], parts, labels, threshold, progress)
        there, back = transfer.choose_arrays(ours, carry or ()), transfer.choose_arrays(theirs, carry_back or ())
        result = registration.register(
            ours, theirs, settings, source_landmarks=landmarks, target_landmarks=target_landmarks, progress=progress
        )
        extras = dict(result.extras)
        if there:
            extras["on_target"] = transfer.arrays_to_target(result.warp, ours, theirs, there, mask=settings.mask)
        if back:
            extras["on_source"] = transfer.arrays_to_source(result.warp, ours, theirs, back, mask=settings.mask)
    result = replace(result, extras=extras)
    result.save(output)
    tell([*result.report.notes, *_status_notes([result.landmarks] if result.landmarks else [])], result.report.warnings)
    summary = result.summary()
    emit(summary if as_json else {name: summary[name] for name in _SHOWN.split() if summary[name] != {}}, as_json)


def warp(
    warp_file: Annotated[Path, typer.Argument(metavar="WARP", help="The warp.npz of a registration.")],
    file: Annotated[Path, typer.Argument(help="A mesh, curve, cloud or landmark file.")],
    output: OutputFile,
    inverse: Annotated[bool, typer.Option("--inverse", help="Carry from the target back to the source.")] = False,
    time: Annotated[float, typer.Option(help="0 is the alignment alone, 1 the whole warp.")] = 1.0,
    estimate_missing: EstimateMissing = False,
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
    specimens = []
    with progress_bar() as progress:
        if formats.is_landmark_file(file):  # Checked against the fitted shape, whatever they are to be saved as.
            specimens = _carry_landmarks(loaded, file, time, inverse, estimate_missing)
        if specimens and output.name.lower().endswith(tuple(formats.LANDMARK_SUFFIXES)):
            if len(specimens) == 1:
                formats.save_landmarks(specimens[0], output, on=loaded.outline if inverse else loaded.arrival)
            else:
                formats.save_specimens(specimens, output)
            count = sum(len(specimen.points) for specimen in specimens)
        else:
            shape = formats.load(file, formats.SegmentChoice.of(labels, threshold), progress=progress)
            moved = loaded.carry(shape, time, inverse, progress=progress)
            formats.save(moved, output)
            count = len(moved.original.vertices)
    tell(_status_notes(specimens))
    emit({"output": str(output), "points": count}, as_json)


def _carry_landmarks(warp: "Warp", file: Path, time: float, inverse: bool, estimating: bool) -> list["Landmarks"]:
    from homolog.engine.formats import load_specimens

    carried, specimens = [], load_specimens(file)
    for specimen in specimens:
        try:
            carried.append(warp.carry(specimen, time, inverse, estimate_missing=estimating))
        except InputError as error:
            raise InputError(f"{file}: {f'specimen {specimen.name!r}: ' * (len(specimens) > 1)}{error}") from error
    return carried


def _status_notes(specimens: list["Landmarks"]) -> list[str]:
    """A sentence for each status but "found", which names the landmarks that have it."""
    labels: dict[str, dict[str, None]] = {"missing": {}, "estimated": {}, "doubtful": {}}
    for specimen in specimens:
        for label, status in zip(specimen.rows()[0], specimen.statuses, strict=True):
            labels.get(status, {})[label] = None
    return [
        f"Landmarks {status} ({len(own)}): {', '.join([*own][:12])}{', ...' * (len(own) > 12)}"
        for status, own in labels.items()
        if own
    ]
