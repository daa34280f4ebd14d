"""The options that `register`, `batch` and `atlas` share."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from homolog.app.cli.common import DeviceOption, Seed
from homolog.engine.settings import Align, MetricChoice, Mirror, Preset, RegistrationSettings

_DEFAULTS = RegistrationSettings()
_OPTIONS: dict[str, Any] = {
    "preset": Annotated[Preset, typer.Option(help="Speed against detail, or the paper's own method.")],
    "align": Annotated[Align | None, typer.Option(help="What to remove before deforming.", show_default="similarity")],
    "mirror": Annotated[Mirror, typer.Option(help="Whether the source may be mirrored.")],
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


def with_fit_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show a command's `settings` parameter as one option for each field."""

    @wraps(command)
    def run(**arguments: Any) -> None:
        chosen = {name: arguments.pop(name) for name in _OPTIONS}
        chosen["widths"] = None if chosen["widths"] is None else tuple(chosen["widths"].split(","))
        command(settings=RegistrationSettings(**chosen), **arguments)

    own = [parameter for parameter in inspect.signature(command).parameters.values() if parameter.name != "settings"]
    shared = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=getattr(_DEFAULTS, name), annotation=annotation)
        for name, annotation in _OPTIONS.items()
    ]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in own + shared}
    run.__dict__["__signature__"] = inspect.Signature(own + shared)
    return run
