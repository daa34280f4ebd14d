"""`homolog batch`, `homolog atlas`, `homolog project` and `homolog example`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from homolog.app.cli.common import DeviceOption, Force, Json, Seed, check_output, emit, progress_bar
from homolog.app.cli.fit_options import with_fit_options
from homolog.app.cli.segments import Labels, Threshold
from homolog.app.cli.study_summary import report_study
from homolog.engine.populations.settings import DEFAULT_ROUNDS, EXAMPLE_COUNT, ScoreKind, StudyOptions, Workers
from homolog.engine.settings import DEFAULT_SEED, RegistrationSettings

Specimens = Annotated[list[Path], typer.Argument(help="Shapes, and folders of them.")]
Output = Annotated[Path, typer.Option("-o", "--output", help="The folder to write, or an earlier run's to resume.")]
Calibration = Annotated[
    list[Path] | None,
    typer.Option("--calibrate", help="Some specimens' own landmarks: a file named like one, a folder or a table."),
]
Snap = Annotated[bool, typer.Option(help="Move carried landmarks onto the nearest point of the surface.")]
Scores = Annotated[ScoreKind, typer.Option(help="Score the corresponding points, or the deformations' momenta.")]
Parts = Annotated[
    bool | None,
    typer.Option("--parts/--no-parts", help="A folder or a segmentation is one subject; parts pair by name."),
]
Carry = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="A vertex array of the template, to put on each specimen's mesh."),
]
CarryBack = Annotated[
    list[str] | None, typer.Option(metavar="NAME", help="A vertex array of the specimens, to put on the template.")
]
Count = Annotated[int | None, typer.Option("--workers", help="Local processes.", show_default="one for each core")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this dask.distributed scheduler.")]


@with_fit_options
def batch(
    template: Path,
    targets: Specimens,
    output: Output,
    settings: RegistrationSettings,
    landmarks: Annotated[
        list[Path] | None, typer.Option(help="Landmarks on the template; give it again for each further template.")
    ] = None,
    more: Annotated[
        list[Path] | None, typer.Option("--template", help="A further landmarked shape, which calibrates the first.")
    ] = None,
    calibration: Calibration = None,
    snap: Snap = False,
    scores: Scores = "points",
    carry: Carry = None,
    carry_back: CarryBack = None,
    parts: Parts = None,
    labels: Labels = None,
    threshold: Threshold = None,
    count: Count = None,
    scheduler: Scheduler = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Register TEMPLATE to every target, score them and carry its landmarks over. Repeat the command to resume it."""
    shapes, workers = [template, *(more or ())], Workers(count=count, scheduler=scheduler)
    if (landmarks or more) and len(landmarks or ()) != len(shapes):
        raise typer.BadParameter(f"give --landmarks once for each of the {len(shapes)} template(s), in their order.")
    from homolog.engine.populations.batch import run_batch
    from homolog.engine.populations.templates import Template

    reading: dict[str, Any] = {"parts": parts, "labels": labels, "threshold": threshold}
    with progress_bar() as progress:
        marks, options = [*landmarks] if landmarks else [None], StudyOptions.of(**reading)
        first, *others = (Template.of(*files, progress, options) for files in zip(shapes, marks, strict=True))
        study = run_batch(
            first,
            targets,
            output,
            settings,
            calibration=calibration or (),
            more_templates=others,
            snap=snap,
            scores=scores,
            carry=carry,
            carry_back=carry_back,
            workers=workers,
            force=force,
            progress=progress,
            **reading,
        )
    report_study(study, as_json)


@with_fit_options
def atlas(
    files: Specimens,
    output: Output,
    settings: RegistrationSettings,
    template: Annotated[
        Path | None, typer.Option(help="The shape to start from.", show_default="a typical subject")
    ] = None,
    landmarks: Annotated[Path | None, typer.Option(help="Landmarks on --template, or on the first file.")] = None,
    calibration: Calibration = None,
    rounds: Annotated[int, typer.Option(help="How often the template moves to the mean.")] = DEFAULT_ROUNDS,
    traits: Annotated[Path | None, typer.Option(help="Your table of specimens, to colour scores.png.")] = None,
    colour_by: Annotated[str | None, typer.Option(help="A column of --traits.", show_default="the first")] = None,
    animate: Annotated[bool, typer.Option("--animate", help="Write the first modes as GIFs too.")] = False,
    snap: Snap = False,
    scores: Scores = "points",
    carry: Carry = None,
    carry_back: CarryBack = None,
    parts: Parts = None,
    labels: Labels = None,
    threshold: Threshold = None,
    count: Count = None,
    scheduler: Scheduler = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Estimate the mean shape and the modes of variation. Repeat the command to resume it."""
    workers = Workers(count=count, scheduler=scheduler)
    if colour_by and not traits:
        raise typer.BadParameter("--colour-by needs --traits.")
    from homolog.engine.populations.atlas import build_atlas

    with progress_bar() as progress:
        study = build_atlas(
            files,
            output,
            settings,
            start=template,
            landmarks=landmarks,
            calibration=calibration or (),
            rounds=rounds,
            snap=snap,
            scores=scores,
            parts=parts,
            labels=labels,
            threshold=threshold,
            carry=carry,
            carry_back=carry_back,
            traits=traits,
            colour_by=colour_by,
            workers=workers,
            force=force,
            progress=progress,
        )
        if animate:
            from homolog.app.scene.population_pictures import write_mode_animations

            write_mode_animations(output / "modes", study.load_atlas("cpu"), progress)
    report_study(study, as_json)


def project(
    atlas: Annotated[Path, typer.Argument(help="The folder of a finished atlas or batch.")],
    files: Specimens,
    output: Output,
    labels: Labels = None,
    threshold: Threshold = None,
    count: Count = None,
    scheduler: Scheduler = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Seed of the fits.", show_default="the atlas's")] = None,
    device: DeviceOption = "auto",
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Place new specimens in ATLAS, with its own settings. The atlas stays as it is."""
    workers = Workers(count=count, scheduler=scheduler)
    from homolog.engine.populations import projection

    with progress_bar() as progress:
        study = projection.project(
            atlas,
            files,
            output,
            labels=labels,
            threshold=threshold,
            seed=seed,
            device=device,
            workers=workers,
            force=force,
            progress=progress,
        )
    report_study(study, as_json)


def example(
    output: Annotated[Path, typer.Argument(help="The folder to write.")],
    count: Annotated[int, typer.Option(help="How many shapes.")] = EXAMPLE_COUNT,
    seed: Seed = DEFAULT_SEED,
    device: DeviceOption = "auto",
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Make lake and river perch whose differences are known, and a growth series, to learn on."""
    check_output(output, [], force)
    from homolog.engine.populations.synthetic import make_population

    with progress_bar() as progress:
        make_population(output, count, seed, progress)
    emit({"output": str(output), "shapes": count}, as_json)
