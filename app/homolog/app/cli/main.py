"""The entry point: gathers the commands, and turns a refusal into one line and exit status 2."""

import atexit
import gc
import os
import sys
import threading
from pathlib import Path

import typer

from homolog.app.cli.common import explain
from homolog.app.cli.comparing import compare
from homolog.app.cli.doctor import doctor
from homolog.app.cli.growing import grow, regress, transport
from homolog.app.cli.info import info
from homolog.app.cli.library import library
from homolog.app.cli.measuring import compress, distance
from homolog.app.cli.populations import atlas, batch, example, project
from homolog.app.cli.registering import register, warp
from homolog.app.cli.rendering import render
from homolog.app.cli.segments import extract
from homolog.app.cli.signature import signature
from homolog.app.cli.statistics import stats
from homolog.app.cli.train import evaluate, train
from homolog.app.cli.window import demo, open_files
from homolog.engine.errors import HomologError

app = typer.Typer(
    help="Compare 3D shapes. With no command, opens the window on the given files or folders.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.callback()(lambda: None)
app.command("open")(open_files)
app.command("demo")(demo)
app.command("render")(render)
app.command("doctor")(doctor)
app.command("info")(info)
app.command("extract")(extract)
app.command("distance")(distance)
app.command("compare")(compare)
app.command("compress")(compress)
app.command("register")(register)
app.command("warp")(warp)
app.command("batch")(batch)
app.command("atlas")(atlas)
app.command("project")(project)
app.command("stats")(stats)
app.command("regress")(regress)
app.command("grow")(grow)
app.command("transport")(transport)
app.command("example")(example)
app.command("signature")(signature)
app.add_typer(library, name="library")
app.command("train")(train)
app.command("evaluate")(evaluate)


def rest_idle_threads() -> None:
    """Idle threads of torch and BLAS would spin, on the cores that the kernels and the window need."""
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # The engine shares its many small products out itself.


def main(arguments: list[str] | None = None) -> None:
    rest_idle_threads()
    succeeded = threading.Event()
    if arguments is None:
        arguments = sys.argv[1:]
        # Importing torch makes objects that live to the end; sweeping them, then and at exit, takes half a second.
        gc.set_threshold(200_000)
        atexit.register(_leave, succeeded)
    names = {command.name for command in app.registered_commands} | {group.name for group in app.registered_groups}
    named = bool(arguments) and arguments[0] in {*names, "--help"}
    try:
        if named or any(word.startswith("-") for word in arguments):
            status = app(arguments if named else ["open", *arguments], prog_name="homolog", standalone_mode=False) or 0
        else:  # With no option to parse, the window need not wait for the parser to load.
            open_files(list(map(Path, arguments)))
            status = 0
    except (HomologError, typer.TyperException, OSError, MemoryError) as error:
        print("homolog:", *explain(error).splitlines(), file=sys.stderr)
        status = 2
    if not status:
        succeeded.set()
    sys.exit(status)


def _leave(succeeded: threading.Event) -> None:
    """Runs after the libraries' own exit handlers, and spares the wait while torch takes itself apart."""
    gc.freeze()
    if succeeded.is_set() and "PySide6" not in sys.modules:  # Qt saves its settings as it is taken apart.
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(0)
