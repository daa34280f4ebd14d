"""`homolog batch`, `homolog atlas` and `homolog example`."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from homolog.app.cli.common import Force, Json, Seed, check_output, emit, progress_bar
from homolog.app.cli.fit_options import with_fit_options
from homolog.engine.errors import InputError
from homolog.engine.populations.settings import DEFAULT_ROUNDS, EXAMPLE_COUNT, Workers
from homolog.engine.settings import DEFAULT_SEED, RegistrationSettings

if TYPE_CHECKING:
    from homolog.engine.populations.study import Study
    from homolog.engine.populations.traits import Trait

Output = Annotated[Path, typer.Option("-o", "--output", help="The folder to write, or an earlier run's to resume.")]
Snap = Annotated[bool, typer.Option("--snap", help="Move carried landmarks onto the nearest point of the surface.")]
Count = Annotated[int | None, typer.Option("--workers", help="Local processes.", show_default="one for each core")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this dask.distributed scheduler.")]


@with_fit_options
def batch(
    template: Path,
    targets: Annotated[list[Path], typer.Argument(help="Shapes, and folders of them.")],
    output: Output,
    settings: RegistrationSettings,
    landmarks: Annotated[
        list[Path] | None, typer.Option(help="Landmarks on the template; give it again for each further template.")
    ] = None,
    more: Annotated[
        list[Path] | None, typer.Option("--template", help="A further template: landmarks are the median of all.")
    ] = None,
    snap: Snap = False,
    count: Count = None,
    scheduler: Scheduler = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Register TEMPLATE to every target and carry its landmarks over. Repeat the command to resume it."""
    shapes, workers = [template, *(more or ())], Workers(count=count, scheduler=scheduler)
    if (landmarks or more) and len(landmarks or ()) != len(shapes):
        raise typer.BadParameter(f"give --landmarks once for each of the {len(shapes)} template(s), in their order.")
    from homolog.engine.populations.batch import run_batch
    from homolog.engine.populations.templates import Template

    with progress_bar() as progress:
        marks = [*landmarks] if landmarks else [None]
        first, *others = (Template.of(*files, progress) for files in zip(shapes, marks, strict=True))
        study = run_batch(
            first,
            targets,
            output,
            settings,
            more_templates=others,
            snap=snap,
            workers=workers,
            force=force,
            progress=progress,
        )
    _report(study, {}, as_json)


@with_fit_options
def atlas(
    files: Annotated[list[Path], typer.Argument(help="Shapes, and folders of them.")],
    output: Output,
    settings: RegistrationSettings,
    template: Annotated[
        Path | None, typer.Option(help="The shape to start from.", show_default="the most typical subject")
    ] = None,
    landmarks: Annotated[Path | None, typer.Option(help="Landmarks on --template, or on the first file.")] = None,
    rounds: Annotated[int, typer.Option(help="How often the template moves to the mean.")] = DEFAULT_ROUNDS,
    traits: Annotated[Path | None, typer.Option(help="Your CSV of specimens, to colour scores.png.")] = None,
    colour_by: Annotated[str | None, typer.Option(help="A column of --traits.", show_default="the first")] = None,
    animate: Annotated[bool, typer.Option("--animate", help="Write the first modes as GIFs too.")] = False,
    snap: Snap = False,
    count: Count = None,
    scheduler: Scheduler = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Estimate the mean shape and the modes of variation. Repeat the command to resume it."""
    workers = Workers(count=count, scheduler=scheduler)
    if colour_by and not traits:
        raise typer.BadParameter("--colour-by needs --traits.")
    from homolog.engine.populations.inputs import check_outside, find_inputs

    if traits:
        check_outside(output, [traits])
        _trait(traits, colour_by, [each.name for each in find_inputs(files)])  # Refused now, not after the work.
    from homolog.app.scene.population_pictures import save_score_plot, write_mode_animations
    from homolog.engine.populations.atlas import build_atlas

    with progress_bar() as progress:
        study = build_atlas(
            files,
            output,
            settings,
            start=template,
            landmarks=landmarks,
            rounds=rounds,
            snap=snap,
            workers=workers,
            force=force,
            progress=progress,
        )
        model = study.load_atlas("cpu")
        save_score_plot(output / "scores.png", model, _trait(traits, colour_by, list(model.names)) if traits else None)
        if animate:
            write_mode_animations(output / "modes", model, progress)
    _report(study, {"variance_shares": model.shares[: None if as_json else 5].round(4).tolist()}, as_json)


def example(
    output: Annotated[Path, typer.Argument(help="The folder to write.")],
    count: Annotated[int, typer.Option(help="How many shapes.")] = EXAMPLE_COUNT,
    seed: Seed = DEFAULT_SEED,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Make lake and river perch whose differences are known, and a growth series, to learn on."""
    check_output(output, [], force)
    from homolog.engine.populations.synthetic import make_population

    with progress_bar() as progress:
        make_population(output, count, seed, progress)
    emit({"output": str(output), "shapes": count}, as_json)


def _trait(path: Path, column: str | None, names: list[str]) -> "Trait":
    from homolog.engine.populations.traits import read_traits

    traits = read_traits(path, names)
    for trait in traits:
        if column is None or trait.name.casefold() == column.casefold():
            return trait
    raise InputError(f"{path}: has no column {column!r}, only {', '.join(trait.name for trait in traits)}")


def _report(study: "Study", more: dict[str, Any], as_json: bool) -> None:
    from homolog.engine.populations.outliers import FLAGS

    for specimen in study.specimens:
        if specimen.error:
            print("homolog: failed:", *specimen.error.splitlines(), file=sys.stderr)
        for flag in specimen.flags:
            print(f"homolog: warning: {specimen.name}: {flag}. {FLAGS[flag]}", file=sys.stderr)
    counts = {
        "fitted": len(study.fitted),
        "reused": study.reused,
        "failed": len(study.specimens) - len(study.fitted),
        "flagged": sum(bool(specimen.flags) for specimen in study.specimens),
    }
    rows = {"specimens": [asdict(specimen) for specimen in study.specimens]} if as_json else {}
    emit({"output": str(study.folder), **counts, **more, **rows}, as_json)
