"""Which formats there are, and how a file's name and first bytes tell them apart."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from homolog.engine.errors import Cancelled, HomologError, InputError
from homolog.engine.formats.text import read_head
from homolog.engine.shapes.shape import Kind
from homolog.engine.storage import PathLike

ALL_KINDS: tuple[Kind, ...] = ("surface", "curve", "points")
MAX_FILE_BYTES = 8 << 30


class Format(NamedTuple):
    name: str
    module: str
    """Its `read(path, progress)` and `write(mesh, path)` are imported when first needed."""
    suffixes: tuple[str, ...]
    holds: tuple[Kind, ...]
    """What may be saved in it."""
    signature: bytes = b""
    """A pattern for first bytes that only this format has."""
    writer: str = ""
    """The module with `write`, where that is another."""


FREESURFER_SUFFIXES = (".pial", ".white", ".inflated", ".sphere", ".orig", ".smoothwm", ".midthickness", ".surf")
FREESURFER = Format("FreeSurfer", "freesurfer", FREESURFER_SUFFIXES, ("surface",), rb"\xff\xff\xfe")
POINT_TABLE = Format("point table", "point_table", (".csv", ".tsv", ".txt", ".xyz", ".asc", ".pts"), ("points",))
LANDMARKS = Format("landmark", "landmarks", (".fcsv", ".mrk.json", ".json", ".tps"), ("points",))
VTK = Format(
    "VTK", "vtk", (".vtk", ".vtp", ".vtu"), ALL_KINDS, rb"# vtk DataFile|(<\?xml[^>]*>\s*)?<VTKFile", "vtk_data"
)
FORMATS = (
    Format("PLY", "ply", (".ply",), ALL_KINDS, rb"ply\s+(format|comment) ", "ply_writer"),
    Format("OBJ", "obj", (".obj",), ALL_KINDS, rb"(?s:.*)\nv +\S+ +\S+ +\S+\s+v "),
    Format("STL", "stl", (".stl",), ("surface",), rb"solid[^\n]*\s+facet normal"),
    Format("OFF", "off", (".off", ".coff", ".noff"), ("surface", "points"), rb"(ST)?C?N?OFF\s+\d+ \d+"),
    VTK,
    Format("glTF", "gltf", (".glb", ".gltf"), ("surface",), rb"glTF[\x01\x02]\0"),
    Format("GIFTI", "gifti", (".gii", ".gii.gz"), ("surface",), rb"<\?xml[^>]*>\s*<(!DOCTYPE )?GIFTI"),
    FREESURFER,
    Format("SWC", "swc", (".swc",), ("curve",)),
    Format("NumPy", "archive", (".npz",), ALL_KINDS),
    POINT_TABLE,
    LANDMARKS,
)
FOREIGN_SIGNATURES = {
    "a zip archive or a spreadsheet": rb"PK\x03\x04",
    "an image": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a",
    "a PDF document": rb"%PDF-",
    "a web page": rb"(?i)\s*<(!doctype html|html)",
    "a Git LFS pointer, which 'git lfs pull' replaces with the file": rb"version https://git-lfs",
}
_BY_SUFFIX = {suffix: each for each in FORMATS for suffix in each.suffixes}

SHAPE_SUFFIXES = tuple(suffix for suffix, each in _BY_SUFFIX.items() if each is not LANDMARKS)
LANDMARK_SUFFIXES = (".fcsv", ".mrk.json", ".tps", ".csv", ".pts")


def suffix_of(path: PathLike) -> str:
    """In lower case, and double where a format's is."""
    suffixes = [suffix.lower() for suffix in Path(path).suffixes]
    return double if (double := "".join(suffixes[-2:])) in _BY_SUFFIX else "".join(suffixes[-1:])


def stem_of(path: PathLike) -> str:
    """A file's name without its format's suffix. FreeSurfer's suffixes name the surface, and stay.

    >>> stem_of("skull 1.MRK.json"), stem_of("a.b.ply"), stem_of("lh.pial")
    ('skull 1', 'a.b', 'lh.pial')
    """
    name, suffix = Path(path).name, suffix_of(path)
    return name if _BY_SUFFIX.get(suffix, FREESURFER) is FREESURFER else name[: -len(suffix)]


def named_format(path: PathLike) -> Format | None:
    return _BY_SUFFIX.get(suffix_of(path))


def format_of(path: Path) -> Format:
    """The format to read a file in. Refuses one that is plainly something other than its name says."""
    if path.exists() and not path.is_file():
        raise InputError("is a folder, not a file" if path.is_dir() else "is not an ordinary file")
    size = path.stat().st_size
    if size > MAX_FILE_BYTES:
        raise InputError(f"is {size / 2**30:.1f} GiB, above the limit of {MAX_FILE_BYTES >> 30} GiB")
    head = read_head(path)
    if size <= len(head) and not head.strip():
        raise InputError("is empty")
    named = named_format(path)
    actual = next((each for each in FORMATS if each.signature and re.match(each.signature, head)), None)
    if named is None:
        if actual is FREESURFER:  # Such files are named freely: lh.pial.T1, lh.sphere.reg.
            return actual
        known = " ".join(dict.fromkeys((*SHAPE_SUFFIXES, *LANDMARK_SUFFIXES)))
        raise InputError(f"is not in a format that Homolog reads: {known}")
    if actual and actual is not named:
        raise InputError(f"is mislabelled: its content is {actual.name}; rename it to end in {actual.suffixes[0]}")
    for what, signature in FOREIGN_SIGNATURES.items():
        if re.match(signature, head) and named.module != "archive":
            raise InputError(f"is mislabelled: it is {what}")
    return named


@contextmanager
def naming(path: PathLike) -> Iterator[None]:
    """Put `path` before the cause of a refusal."""
    try:
        yield
    except InputError as error:
        if str(error).startswith(f"{path}: "):
            raise
        raise InputError(f"{path}: {error}") from error


@contextmanager
def reading(path: PathLike) -> Iterator[None]:
    """Turn a failure to read `path` into one line that names it. Libraries raise all sorts on damaged files."""
    try:
        with naming(path):
            yield
    except (Cancelled, HomologError):
        raise
    except OSError as error:
        other = f" ({error.filename})" if error.filename and Path(error.filename) != Path(path) else ""
        raise InputError(f"{path}: {error.strerror or error}{other}") from error
    except MemoryError as error:
        raise InputError(f"{path}: is too large for this computer's memory, or damaged") from error
    except Exception as error:
        cause = " ".join(str(error).split())[:160]
        raise InputError(f"{path}: is damaged, or not what its name says ({type(error).__name__}: {cause})") from error


def natural_order(name: str) -> tuple[list[str | int], str]:
    """A key that sorts skull2 before skull10, whatever the case."""
    return [int(part) if k % 2 else part for k, part in enumerate(re.split(r"(\d+)", name.casefold()))], name


def files_under(folder: Path) -> Iterable[Path]:
    """Every file that is not hidden, in a stable order, through links but never twice through one folder."""
    visited = set()
    for root, folders, files in os.walk(folder, followlinks=True):
        if (real := Path(root).resolve()) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted((name for name in folders if not name.startswith((".", "__MACOSX"))), key=natural_order)
        yield from (Path(root, name) for name in sorted(files, key=natural_order) if not name.startswith((".", "~$")))
