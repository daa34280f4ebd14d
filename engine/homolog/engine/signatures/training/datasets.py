"""Labelled shapes for training and evaluation: a folder of identities, FAUST or DFAUST."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from homolog.engine.errors import InputError
from homolog.engine.formats import find_shape_files, load, stem_of
from homolog.engine.formats.catalogue import reading
from homolog.engine.settings import check_range
from homolog.engine.shapes.shape import Shape
from homolog.engine.signatures.settings import FRAME_STEP
from homolog.engine.storage import PathLike


class Item(NamedTuple):
    identity: str
    clip: str
    """Items of one clip are too alike to be parted between training and testing."""
    pose: str | None
    load: Callable[[], Shape]
    path: Path | None = None


def open_dataset(path: PathLike, frame_step: int = FRAME_STEP) -> list[Item]:
    """List the shapes, without reading them. Of DFAUST, one frame in every `frame_step` is taken."""
    check_range("the frame step", frame_step, 1)
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    items = _dfaust(path, frame_step) or _faust(path) or _folders(path)
    if sum(count > 1 for count in Counter(item.identity for item in items).values()) < 2:
        raise InputError(
            f"{path}: not a data set; give FAUST, DFAUST, or a folder with a subfolder for each identity,"
            " at least two of which hold two or more shapes"
        )
    return items


def _folders(path: Path) -> list[Item]:
    items = []
    for folder in sorted(each for each in path.glob("[!.]*") if each.is_dir()):
        for file in find_shape_files([folder]):
            pose = stem_of(file).removeprefix(folder.name).lstrip("-_ ")
            in_clip = file.parent != folder
            clip = str(file.parent.relative_to(folder)) if in_clip else pose
            items.append(Item(folder.name, clip, None if in_clip else pose, partial(_load_named, file), file))
    return items


def _faust(path: Path) -> list[Item]:
    items = []
    for folder in (path, path / "registrations", path / "training" / "registrations"):
        for file in sorted(folder.glob("tr_reg_*")):
            if number := re.fullmatch(r"tr_reg_(\d\d)(\d)\.(ply|off)", file.name):  # The remeshed set is in OFF.
                items.append(Item(number[1], number[2], number[2], partial(_load_named, file), file))
    return items


def _dfaust(path: Path, frame_step: int) -> list[Item]:
    import h5py

    items = []
    for file in [path] if path.suffix == ".hdf5" else sorted(path.glob("registrations_[mf].hdf5")):
        with reading(file), h5py.File(file, "r") as stored:
            if "faces" not in stored:
                raise InputError("holds no `faces`, as a DFAUST file does")
            for key in sorted(set(stored) - {"faces"}):
                subject, _, sequence = key.partition("_")
                if not sequence or stored[key].ndim != 3 or stored[key].shape[1] != 3:
                    raise InputError(f"{key} is not a DFAUST sequence: SUBJECT_NAME, of shape (vertices, 3, frames)")
                frames = range(0, stored[key].shape[2], frame_step)
                items += [
                    Item(subject, sequence, None, partial(_load_frame, file, key, frame), file) for frame in frames
                ]
    return items


def _load_named(file: Path) -> Shape:
    return replace(load(file), name=str(file))


def _load_frame(file: Path, key: str, frame: int) -> Shape:
    import h5py

    with reading(file), h5py.File(file, "r") as stored:
        return Shape.from_arrays(stored[key][:, :, frame], stored["faces"][:], name=f"{file}: {key}, frame {frame}")
