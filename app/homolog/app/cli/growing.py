"""`homolog regress`, `homolog grow` and `homolog transport`."""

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
from homolog.app.cli.fit_options import Parts, with_fit_options
from homolog.app.cli.populations import Count, Scheduler
from homolog.app.cli.segments import Labels, Threshold
from homolog.app.cli.subjects import read_subjects
from homolog.engine.errors import InputError
from homolog.engine.populations.settings import Workers
from homolog.engine.settings import DEFAULT_SEED, RegistrationSettings

if TYPE_CHECKING:
    from homolog.engine.growth import Growth, Regression, Transport

_OUTPUTS = "growth.npz", "first.*", "last.*", "at_*", "visits.csv", "report.json"
_SHOWN = "template subject first last explained slowing norm_ratio min_jacobian good_fit"

At = Annotated[list[float] | None, typer.Option(metavar="TIME", help="Write the shape at this time too. Repeat it.")]
GrowthFile = Annotated[Path, typer.Argument(metavar="GROWTH", help="A growth.npz, or the folder that holds it.")]


@with_fit_options
def regress(
    files: Annotated[list[Path], typer.Argument(help="The shapes of a series, and folders of them.")],
    output: OutputFolder,
    settings: RegistrationSettings,
    traits: Annotated[Path | None, typer.Option(help="Your table, with a row for each shape.")] = None,
    time: Annotated[str | None, typer.Option(metavar="COLUMN", help="The column of --traits, such as age.")] = None,
    times: Annotated[str | None, typer.Option(help="In place of a table: the files' times, such as 1,2,4.")] = None,
    at: At = None,
    template: Annotated[
        Path | None, typer.Option(help="Whose mesh the growth has.", show_default="the shape nearest the mean time")
    ] = None,
    keep_size: Annotated[bool, typer.Option("--size/--no-size", help="Whether size is part of the growth.")] = True,
    steady: Annotated[bool, typer.Option("--steady", help="Never let the pace fall or rise.")] = False,
    parts: Parts = False,
    labels: Labels = None,
    threshold: Threshold = None,
    count: Count = None,
    scheduler: Scheduler = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Fit a growth, one geodesic, through shapes that were seen at different times."""
    workers = Workers(count=count, scheduler=scheduler)
    if bool(traits) != bool(time) or bool(traits) == bool(times):
        raise typer.BadParameter("give --traits with --time, or else --times.")
    check_output_folder(output, _OUTPUTS, [*files, traits, template], force)
    from homolog.engine import formats

    found = formats.find_subjects(files) if parts else formats.survey(files)
    formats.prepare_to_load(found.shapes)
    from homolog.engine import growth

    with progress_bar() as progress:
        subjects = read_subjects([*found.shapes, *filter(None, [template])], parts, labels, threshold, progress)
        series = subjects[: len(found.shapes)]
        ages = _times_in(traits, time, [each.name for each in series]) if traits and time else _numbers(times or "")
        result = growth.regress(
            series,
            ages,
            settings,
            unit=time or "time",
            template=subjects[-1] if template else None,
            keep_size=keep_size,
            steady=steady,
            workers=workers,
            progress=progress,
        )
    tell(found.notes)
    _finish(result, output, at, as_json)


def grow(
    growth_file: GrowthFile,
    output: OutputFile,
    at: Annotated[float, typer.Option(metavar="TIME", help="In the units of the series.")],
    seed: Seed = DEFAULT_SEED,
    device: DeviceOption = "auto",
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Write the shape that a growth has at any time."""
    check_output(output, [_file_of(growth_file)], force)
    from homolog.engine.formats import save
    from homolog.engine.growth import Growth

    growth = Growth.load(_file_of(growth_file), device)
    with progress_bar() as progress:
        save(growth.at(at, progress=progress), output)
    tell(_beyond(growth, [at]))
    emit({"output": str(output), "time": at, "unit": growth.unit}, as_json)


@with_fit_options
def transport(
    growth_file: GrowthFile,
    subject: Annotated[Path, typer.Argument(help="The shape that is to change in the same way.")],
    output: OutputFolder,
    settings: RegistrationSettings,
    time: Annotated[
        float | None, typer.Option(help="When SUBJECT was seen, such as its age.", show_default="the first time")
    ] = None,
    at: At = None,
    parts: Parts = False,
    labels: Labels = None,
    threshold: Threshold = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Carry one subject's growth onto another SUBJECT, by parallel transport."""
    check_output_folder(output, _OUTPUTS, [_file_of(growth_file), subject], force)
    from homolog.engine import formats

    formats.prepare_to_load([subject])
    from homolog.engine import growth

    known = growth.Growth.load(_file_of(growth_file), settings.device)
    with progress_bar() as progress:
        [other] = read_subjects([subject], parts, labels, threshold, progress)
        result = growth.transport(known, other, settings, time=time, progress=progress)
    _finish(result, output, at, as_json)


def _file_of(growth: Path) -> Path:
    return growth / _OUTPUTS[0] if growth.is_dir() else growth


def _numbers(text: str) -> list[float]:
    try:
        return [float(each) for each in text.split(",")]
    except ValueError:
        raise typer.BadParameter(f"--times must be numbers between commas, such as 1,2.5,4, not {text!r}.") from None


def _times_in(table: Path, column: str, names: list[str]) -> list[float]:
    from homolog.engine.formats.catalogue import naming
    from homolog.engine.populations.traits import read_traits

    if not names:
        raise InputError("the given folders hold no shapes")
    traits = read_traits(table, names)
    with naming(table):
        named = [each for each in traits if each.name.casefold() == column.casefold()]
        if not named:
            raise InputError(f"has no column {column!r}, only {', '.join(each.name for each in traits)}")
        trait = max(named, key=lambda each: each.name == column)
        if lacking := [name for name, cell in zip(names, trait.cells, strict=True) if not cell]:
            raise InputError(f"gives no {trait.name} for {', '.join(lacking[:12])}{', ...' * (len(lacking) > 12)}")
        if (values := trait.values()) is None:
            raise InputError(f"its column {trait.name!r} must hold numbers alone, such as years or days since a date")
        return [*values.tolist()]


def _beyond(growth: "Growth", times: list[float]) -> list[str]:
    first, last = growth.span
    return [
        f"The shape at {growth.unit} {time:g} is extrapolated: the series runs from {first:g} to {last:g}."
        for time in times
        if not first <= time <= last
    ]


def _finish(result: "Regression | Transport", output: Path, at: list[float] | None, as_json: bool) -> None:
    """A time that is too far out costs its own shape, and not the fit."""
    times, refused = [], []
    for time in at or ():
        try:
            result.growth.placing(time)
            times.append(time)
        except InputError as error:
            refused.append(f"No shape was written for --at {time:g}: {error}.")
    result.save(output, times)
    tell([*result.notes, *_beyond(result.growth, times)], [*result.warnings, *refused])
    summary = result.summary()
    emit(summary if as_json else {name: summary[name] for name in _SHOWN.split() if name in summary}, as_json)
