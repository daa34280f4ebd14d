"""What all commands share: options, reporting, and the guard on outputs."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.progress import BarColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bars

from homolog.engine.errors import InputError
from homolog.engine.progress import Progress
from homolog.engine.settings import Device

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Force = Annotated[bool, typer.Option("--force", help="Replace an existing output.")]
Seed = Annotated[int, typer.Option(min=0, help="Seed of every random choice.")]
DeviceOption = Annotated[Device, typer.Option("--device", help="Where to compute.")]


def emit(result: Mapping[str, Any], as_json: bool) -> None:
    """Print a command's result, for a program or for a person."""
    if as_json:
        print(json.dumps(result, allow_nan=False))
        return
    for key, value in result.items():
        print(f"{key}: {_readable(value)}")


def _readable(value: Any) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{key} {_readable(item)}" for key, item in value.items())
    if isinstance(value, list | tuple):
        if all(isinstance(item, int | float) for item in value):
            return "  ".join(map(_readable, value)) or "none"
        return "".join(f"\n  {_readable(item)}" for item in value)
    return f"{value:.9g}" if isinstance(value, float) else str(value)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Progress on standard error: a bar on a terminal, and otherwise a line for each new message."""
    console = Console(stderr=True, markup=False, highlight=False)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    with Bars(*columns, console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal) as bars:
        task = bars.add_task("", total=1)

        def report(fraction: float, message: str, /) -> None:
            if not console.is_terminal and message != bars.tasks[0].description:
                console.print(message, soft_wrap=True)
            bars.update(task, completed=fraction, description=message)

        yield report


def check_output(output: Path, inputs: Iterable[Path | None], force: bool) -> None:
    """Refuse, before any work, an output that is an input, or that exists without --force."""
    if not output.exists():
        return
    if any(path is not None and path.exists() and output.samefile(path) for path in inputs):
        raise InputError(f"{output}: is also an input, which is never replaced; choose another output")
    if not force and (not output.is_dir() or any(output.iterdir())):
        raise InputError(f"{output}: already exists; choose another output, or pass --force to replace it")
