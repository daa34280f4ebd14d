"""From paths to rows of the list, for the window and for `homolog render` alike."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from homolog.app.state.document import Document
from homolog.app.state.items import Item
from homolog.app.state.session import is_session, load_session
from homolog.app.state.skins import load_skin
from homolog.engine.errors import InputError
from homolog.engine.formats import (
    NO_CHOICE,
    SegmentChoice,
    is_landmark_file,
    load,
    load_landmarks,
    stem_of,
    survey,
)
from homolog.engine.progress import Progress, portion, silent
from homolog.engine.settings import Device


def load_item(path: Path, progress: Progress = silent, choice: SegmentChoice = NO_CHOICE) -> Item:
    shape = load(path, choice, progress=portion(progress, 0, 0.6))
    progress(0.6, f"Preparing {path.name}")
    return Item.of(shape, str(path.resolve()), portion(progress, 0.6, 1), load_skin(path, shape))


def files_in(path: Path, tell: Callable[[str], object]) -> list[Path]:
    """A file itself, or a folder's shapes and the landmark files that are named after them."""
    if not path.is_dir():
        return [path]
    found = survey([path])
    shapes = found.shapes
    for note in replace(found, landmark_files=[]).notes:
        tell(note)
    if not shapes:
        raise InputError(f"{path}: this folder holds no shape that Homolog reads")
    stems = {(shape.parent, stem_of(shape)) for shape in shapes}
    siblings = (file for folder in {shape.parent for shape in shapes} for file in sorted(folder.iterdir()))
    return shapes + [f for f in siblings if (f.parent, stem_of(f)) in stems and f not in shapes and is_landmark_file(f)]


def separate(files: Sequence[Path], has_shapes: bool) -> tuple[list[Path], list[Path]]:
    """The shapes and the landmark files. With no shape to lie on, landmarks open as points."""
    marks = [path for path in files if is_landmark_file(path)]
    shapes = [path for path in files if path not in marks]
    return (shapes, marks) if shapes or has_shapes else (marks, [])


def landmark_owner(document: Document, path: Path, alone: bool) -> Item:
    """The shape whose file has the same name, in the same folder if any; for a lone landmark file, the current one."""
    named = [item for item in document.items if item.path and stem_of(Path(item.path)) == stem_of(path)]
    beside = [item for item in named if item.path and Path(item.path).parent == path.resolve().parent]
    owner = (beside or named)[-1] if named else document.current if alone else None
    if owner is None:
        raise InputError(f"{path}: no open shape has this name; select the shape, then open its landmarks alone")
    return owner


def open_document(
    paths: Sequence[Path],
    progress: Progress = silent,
    device: Device = "auto",
    choice: SegmentChoice = NO_CHOICE,
    tell: Callable[[str], object] = str,
) -> Document:
    """One session, or shapes with their landmarks, all visible. The first bad file raises."""
    if sessions := [path for path in paths if is_session(path)]:
        if len(paths) > 1:
            raise InputError(f"{sessions[0]}: a session must be given alone")
        return load_session(sessions[0], progress, device)
    shapes, marks = separate([file for path in paths for file in files_in(path, tell)], has_shapes=False)
    document = Document().on_device(device)
    for index, path in enumerate(shapes):
        share = portion(progress, index / len(shapes), (index + 1) / len(shapes))
        document = document.adding(load_item(path, share, choice))
    document = document.selecting([document.items[0].key])
    for path in marks:
        owner = landmark_owner(document, path, len(marks) == 1)
        document = document.with_items([owner.key], landmarks=load_landmarks(path, on=owner.shape))
    return document.presented()
