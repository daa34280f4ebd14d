"""The options that every command which fits shares."""

import inspect
import json
from collections.abc import Callable
from dataclasses import asdict
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from homolog.app.cli.common import DeviceOption, Seed
from homolog.engine.errors import InputError
from homolog.engine.settings import Align, MetricChoice, Mirror, Overlap, Preset, RegistrationSettings

Parts = Annotated[
    bool, typer.Option("--parts/--no-parts", help="A folder or a segmentation is one subject; parts pair by name.")
]
EstimateMissing = Annotated[bool, typer.Option(help="Fill in landmarks whose anatomy is gone, from the warp.")]

_DEFAULTS = RegistrationSettings()
_OPTIONS: dict[str, Any] = {
    "preset": Annotated[Preset, typer.Option(help="Speed against detail, or the paper's own method.")],
    "align": Annotated[
        Align | None,
        typer.Option(help="What to remove before deforming. auto swings limbs if they moved.", show_default="auto"),
    ],
    "mirror": Annotated[Mirror, typer.Option(help="Whether to mirror the source. auto does if that fits better.")],
    "overlap": Annotated[Overlap, typer.Option(help="Whether either shape may be broken, partial or cluttered.")],
    "mask": Annotated[
        str | None, typer.Option(metavar="NAME", help="A vertex array. Where it is not zero, the shape is ignored.")
    ],
    "estimate_missing": EstimateMissing,
    "m": Annotated[int | None, typer.Option("-m", help="Match compressions of this many control points; 0 for none.")],
    "metric": Annotated[MetricChoice, typer.Option(help="auto: the normal cycle plus the varifold.")],
    "sigma": Annotated[str | None, typer.Option(help="The narrowest width at which the shapes are compared.")],
    "widths": Annotated[str | None, typer.Option(help="The deformation's kernel widths, such as 20%,8%,3%.")],
    "data_weight": Annotated[float, typer.Option(help="Above 1 for a closer fit, below for a smoother warp.")],
    "boundary_weight": Annotated[float | None, typer.Option(help="0 where a rim is only a crop, up to 1.")],
    "iterations": Annotated[int | None, typer.Option(help="Iterations over all stages.")],
    "seed": Seed,
    "device": DeviceOption,
}
_RECORDS = "homolog-study.json", "report.json", "*/report.json"
"""Where a folder of results keeps its settings. A study of format 1 has them only in each specimen's report."""


def with_fit_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show a command's `settings` parameter as one option for each field, and add --settings."""

    @wraps(command)
    def run(earlier: Path | None, **arguments: Any) -> None:
        chosen = {name: arguments.pop(name) for name in _OPTIONS}
        chosen["widths"] = tuple(chosen["widths"].split(",")) if chosen["widths"] else None
        chosen["mask"] = chosen["mask"] or None
        command(settings=RegistrationSettings(**chosen), **arguments)

    repeating = typer.Option(
        "--settings",
        metavar="FILE",
        help="Repeat the settings of an earlier report.json or study. Options given beside it win.",
        is_eager=True,
        callback=_take_as_defaults,
    )
    options = {"earlier": Annotated[Path | None, repeating], **_OPTIONS}
    own = [parameter for parameter in inspect.signature(command).parameters.values() if parameter.name != "settings"]
    shared = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=getattr(_DEFAULTS, name, None), annotation=kind)
        for name, kind in options.items()
    ]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in own + shared}
    run.__dict__["__signature__"] = inspect.Signature(own + shared)
    return run


def _take_as_defaults(context: typer.Context, path: Path | None) -> None:
    """A record's `options` are the other choices of its command, such as an atlas's rounds, by their names here."""
    if path is None:
        return None
    from homolog.engine.formats.catalogue import naming
    from homolog.engine.storage import reporting_damage

    for file in (file for pattern in _RECORDS for file in sorted(path.glob(pattern))) if path.is_dir() else [path]:
        with reporting_damage(file, "report.json or study"):
            stored = json.loads(file.read_bytes())
            if "settings" in stored:
                with naming(file):
                    settings = asdict(RegistrationSettings.from_stored(dict(stored["settings"])))
                settings["widths"] = ",".join(map(str, settings["widths"] or ()))
                context.default_map = dict(stored.get("options", {})) | settings
                return None
    if path.name == _RECORDS[0]:
        return _take_as_defaults(context, path.parent)
    raise InputError(f"{path}: holds no settings; give the report.json of a registration, or a study's folder")
