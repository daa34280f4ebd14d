"""What all commands share: options, reporting, and the guard on outputs."""

import json
import os
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.progress import BarColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bars

from homolog.engine.errors import InputError
from homolog.engine.progress import Progress
from homolog.engine.settings import Device

LINE_SECONDS = 2.0
"""The least time before each line of progress in a log."""

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Force = Annotated[bool, typer.Option("--force", help="Replace an existing output.")]
Seed = Annotated[int, typer.Option(min=0, help="Seed of every random choice.")]
OutputFolder = Annotated[Path, typer.Option("-o", "--output", help="The folder to write.")]
OutputFile = Annotated[Path, typer.Option("-o", "--output", help="The file to write.")]
DeviceOption = Annotated[Device, typer.Option("--device", help="Where to compute.")]


def explain(error: Exception) -> str:
    """What to tell the user of a refusal, a mistaken command line, or a failure of the system."""
    if isinstance(error, typer.TyperException):
        context = getattr(error, "ctx", None)
        return f"{error.format_message()} See '{context.command_path if context else 'homolog'} --help'."
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return f"out of memory: {error}" if isinstance(error, MemoryError) else str(error)


def emit(result: Mapping[str, Any], as_json: bool) -> None:
    """Print a command's result, for a program or for a person."""
    if as_json:
        print(json.dumps(result, allow_nan=False))
        return
    encoding = sys.stdout.encoding or "utf-8"
    for key, value in result.items():
        print(f"{key}: {_readable(value)}".replace(" \n", "\n").encode(encoding, "backslashreplace").decode(encoding))


def tell(notes: Iterable[str] = (), warnings: Iterable[str] = ()) -> None:
    """On standard error: what was decided for the user, and any reasons not to believe the result."""
    for kind, sentences in (("note", notes), ("warning", warnings)):
        for sentence in sentences:
            print(f"homolog: {kind}:", *sentence.splitlines(), file=sys.stderr)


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
    """Progress on standard error: a bar on a terminal, and otherwise a line now and then."""
    with ExitStack() as stack:
        yield _Reporter(stack)


class _Reporter:
    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
        columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
        self._bars = Bars(*columns, console=self._console, transient=True, redirect_stdout=False)
        self._task = self._bars.add_task("", total=1)
        if self._console.is_terminal:
            stack.enter_context(self._bars)
        self._message = self._logged = ""
        self._logged_at = time.monotonic()
        self._watching = self._notice_due = False
        self._watch_compiler()

    def __call__(self, fraction: float, message: str, /) -> None:
        self._message = message
        self._bars.update(self._task, completed=fraction, description=message)
        self._watch_compiler()
        self._give_notice(self._notice_due)
        if self._may_log() and message != self._logged and time.monotonic() - self._logged_at > LINE_SECONDS:
            self._console.print(message)
            self._logged, self._logged_at = message, time.monotonic()

    def _may_log(self) -> bool:
        """Not while the inputs are being read and checked, so that a refusal is a log's only line."""
        return not self._console.is_terminal and not self._message.startswith("Reading")

    def _watch_compiler(self) -> None:
        """Only once the command has imported numba for its own needs."""
        if not self._watching and (compiled := sys.modules.get("homolog.engine.compiled")):
            self._watching = True
            self._stack.enter_context(compiled.on_first_compilation(lambda: self._give_notice(True)))

    def _give_notice(self, due: bool) -> None:
        self._notice_due = due
        if due and (self._console.is_terminal or self._may_log()):
            self._notice_due = False
            self._console.print("Compiling kernels; only the first run waits for this")


def check_output(output: Path, inputs: Iterable[Path | None], force: bool) -> None:
    """Refuse, before any work, an output that is an input, or that exists without --force."""
    if not output.exists():
        folder = next(parent for parent in output.absolute().parents if parent.exists())
        if not folder.is_dir() or not os.access(folder, os.W_OK):
            raise InputError(f"{output}: cannot be written: {folder} is not a folder that you may write in")
        return
    if any(path is not None and path.exists() and output.samefile(path) for path in inputs):
        raise InputError(f"{output}: is also an input, which is never replaced; choose another output")
    if not force and (not output.is_dir() or any(output.iterdir())):
        raise InputError(f"{output}: already exists; choose another output, or pass --force to replace it")


def check_output_folder(folder: Path, patterns: Iterable[str], inputs: Iterable[Path | None], force: bool) -> None:
    """As `check_output`, for a folder and the files in it that a run may replace. An input may be a folder too."""
    given = [path for path in inputs if path is not None]
    for path in given:
        if path.is_dir() and folder.resolve().is_relative_to(path.resolve()):
            raise InputError(f"{folder}: lies in the input {path}, and would become part of it; choose another output")
    files = [file for path in given for file in (path.rglob("*") if path.is_dir() else [path])]
    for path in (folder, *(file for pattern in patterns for file in folder.glob(pattern))):
        check_output(path, files, force)
    if folder.is_file():
        raise InputError(f"{folder}: is a file, and the output is a folder")
