"""`homolog stats`."""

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
    tell,
)
from homolog.engine.populations.settings import DEFAULT_PERMUTATIONS
from homolog.engine.settings import DEFAULT_SEED

_OUTPUTS = "anova.csv", "classification.csv", "procrustes.csv", "report.html", "maps/*", "shapes/*"


def stats(
    sources: Annotated[list[Path], typer.Argument(help="A study's folder; or landmark files, and folders of them.")],
    output: OutputFolder,
    model: Annotated[str, typer.Option(help='The right-hand side of a formula, such as "log(size) + origin".')],
    traits: Annotated[Path | None, typer.Option(help="Your table of specimens, whose columns the model names.")] = None,
    individual: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="For repeated visits: the column that says whose each one is.")
    ] = None,
    permutations: Annotated[int, typer.Option(min=1, help="More give a finer p.")] = DEFAULT_PERMUTATIONS,
    mirror: Annotated[
        Literal["auto", "never"], typer.Option(help="Bring landmarks of lefts and rights to one side.")
    ] = "auto",
    seed: Seed = DEFAULT_SEED,
    device: DeviceOption = "auto",
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Test how shape depends on groups, size and other traits, and map where."""
    check_output_folder(output, _OUTPUTS, [*filter(Path.is_file, sources), traits], force)
    from homolog.engine.populations.statistics.testing import analyse

    with progress_bar() as progress:
        found = analyse(
            sources,
            traits,
            model,
            individual=individual,
            permutations=permutations,
            mirror=mirror == "auto",
            seed=seed,
            progress=progress,
        )
        found.save(output)
    tell(found.notes)
    summary = {"output": str(output), **found.summary()}
    if not as_json:
        rounded = [
            {k: float(f"{v:.4g}") if isinstance(v, float) else v for k, v in row.items()} for row in summary["terms"]
        ]
        summary = {"output": str(output), "specimens": summary["specimens"], "terms": rounded}
    emit(summary, as_json)
