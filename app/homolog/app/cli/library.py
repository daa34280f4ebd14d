"""`homolog library add`, `list`, `remove` and `search`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from homolog.app.cli.common import DeviceOption, Json, Seed, emit, progress_bar
from homolog.app.cli.segments import Labels, Threshold
from homolog.app.cli.signature import ModelOption
from homolog.engine.errors import InputError
from homolog.engine.settings import DEFAULT_SEED
from homolog.engine.signatures.settings import DEFAULT_MODEL, DEFAULT_SEARCH, SearchSettings

library = typer.Typer(help="Keep and search your own library of shapes.", rich_markup_mode=None)

Paths = Annotated[list[Path], typer.Argument(help="Files, or whole folders.")]
Database = Annotated[
    Path | None,
    typer.Option("--library", help="The library's file. By default $HOMOLOG_LIBRARY, or one in your data folder."),
]


@library.command("add")
def add(
    paths: Paths,
    database: Database = None,
    model: ModelOption = DEFAULT_MODEL,
    labels: Labels = None,
    threshold: Threshold = None,
    seed: Seed = DEFAULT_SEED,
    device: DeviceOption = "auto",
    as_json: Json = False,
) -> None:
    """Index new and changed files. A bad file is reported and passed over."""
    from homolog.engine.formats import SegmentChoice
    from homolog.engine.signatures.library import Library

    shelf, settings = Library(database), SearchSettings(model=model, seed=seed, device=device)
    with progress_bar() as progress:
        report = shelf.add(paths, settings, choice=SegmentChoice.of(labels, threshold), progress=progress)
    if not report.added + report.unchanged:
        first, *others = report.failed or [f"{paths[0]}: holds no shape files. {' '.join(report.notes)}".strip()]
        raise InputError(first + f" (and {len(others)} more could not be indexed)" * bool(others))
    emit({"library": str(shelf.path), **vars(report)}, as_json)


@library.command("list")
def list_entries(
    database: Database = None, seed: Seed = DEFAULT_SEED, device: DeviceOption = "auto", as_json: Json = False
) -> None:
    """List the entries. One whose file has gone is stale: it cannot be indexed again for another model."""
    from homolog.engine.signatures.library import Library

    shelf = Library(database)
    entries = [
        {"path": str(each.path), "name": each.name, "size": each.size, "stale": each.missing}
        for each in shelf.entries()
    ]
    emit({"library": str(shelf.path), "entries": entries}, as_json)


@library.command("remove")
def remove(
    paths: Paths,
    database: Database = None,
    seed: Seed = DEFAULT_SEED,
    device: DeviceOption = "auto",
    as_json: Json = False,
) -> None:
    """Forget files, or all under a folder. The files themselves are left alone."""
    from homolog.engine.signatures.library import Library

    removed = Library(database).remove(paths)
    if not removed:
        raise InputError(f"{paths[0]}: not in the library")
    emit({"removed": removed}, as_json)


@library.command("search")
def search(
    file: Annotated[Path, typer.Argument(help="A surface or point cloud.")],
    k: Annotated[int, typer.Option("-k", help="How many neighbours to list.")] = DEFAULT_SEARCH.k,
    database: Database = None,
    model: ModelOption = DEFAULT_MODEL,
    match_size: Annotated[bool, typer.Option("--match-size", help="Count true size too.")] = False,
    by_distance: Annotated[bool, typer.Option("--rerank", help="List the same pose first.")] = False,
    labels: Labels = None,
    threshold: Threshold = None,
    seed: Seed = DEFAULT_SEED,
    device: DeviceOption = "auto",
    as_json: Json = False,
) -> None:
    """List the entries most like a shape."""
    from homolog.engine.formats import SegmentChoice, load
    from homolog.engine.signatures.library import Library
    from homolog.engine.signatures.poses import for_poses, same_pose_first

    settings = SearchSettings(k=k, model=model, match_size=match_size, seed=seed, device=device)
    shelf = Library(database)
    if not shelf.path.exists():
        raise InputError(f"{shelf.path}: there is no library here yet; make one with `homolog library add`")
    with progress_bar() as progress:
        shape = replace(load(file, SegmentChoice.of(labels, threshold), progress=progress), name=str(file))
        found = shelf.search(shape, for_poses(settings) if by_distance else settings, progress=progress)
        if by_distance:
            found = same_pose_first(shape, found, settings, progress=progress)
    neighbours = [
        {"path": str(each.path), "name": each.name, "similarity": each.similarity, "close": each.close}
        | ({"distance": each.distance} if by_distance else {})
        for each in found.neighbours
    ]
    notes = [*found.notes, *["Nothing in the library is close."] * (not found.close)]
    emit({"neighbours": neighbours, "close": found.close, "threshold": found.threshold, "notes": notes}, as_json)
