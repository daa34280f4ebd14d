"""Which formats there are, and how a file's name and first bytes tell them apart."""

import gzip
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from homolog.engine.errors import Cancelled, HomologError, InputError
from homolog.engine.formats.text import CHUNK_BYTES, read_head
from homolog.engine.formats.unread import unread_format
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
    writer_module: str = ""
    """The module with `write`, where that is another."""
    shares_suffix: bool = False
    """Whether other kinds of file have its suffixes too, so that a folder's must pass the module's `holds_shape`."""
    also_under: tuple[str, ...] = ()
    """Suffixes of other formats, under which its signature tells it apart."""
    unit: str = ""
    """Of its coordinates, where the format lays one down."""

    def reader(self) -> Any:
        return import_module(f"homolog.engine.formats.{self.module}")

    def writer(self) -> Any:
        return import_module(f"homolog.engine.formats.{self.writer_module or self.module}")


LANDMARK_SIGNATURES = {
    "morphologika": rb"(?is)(\xef\xbb\xbf|.*[\r\n])?\s*\[(individuals|landmarks|dimensions)\]",
    ".tps": rb"(?i)(\xef\xbb\xbf)?\s*LM3?\s*=",
    ".nts": rb"(?i)(\xef\xbb\xbf)?(\s*[\"'][^\r\n]*[\r\n])*\s*1[ \t]+\d+[LBE]?[ \t]+\d+L?[ \t][^\r\n]*DIM *=",
    ".am": rb"(?s)# (AmiraMesh|Avizo|HyperMesh).*Markers",
}
"""By the key of their readers, the formats for landmarks that may hide under the suffix of a plain table."""
FREESURFER_SUFFIXES = (".pial", ".white", ".inflated", ".sphere", ".orig", ".smoothwm", ".midthickness", ".surf")
FREESURFER = Format(
    "FreeSurfer", "freesurfer", FREESURFER_SUFFIXES, ("surface",), rb"\xff\xff\xfe", shares_suffix=True, unit="mm"
)
POINT_TABLE = Format(
    "point table", "point_table", (".csv", ".tsv", ".txt", ".xyz", ".asc", ".pts"), ("points",), shares_suffix=True
)
LANDMARK_SUFFIXES = (
    *(".fcsv", ".mrk.json", ".tps", ".csv", ".tsv", ".txt", ".pts"),
    *(".nts", ".dta", ".pp", ".landmarkascii", ".am", ".particles"),
)
LANDMARKS = Format(
    "landmark",
    "landmarks",
    (*(suffix for suffix in LANDMARK_SUFFIXES if suffix not in POINT_TABLE.suffixes), ".json", ".landmarkbin"),
    ("points",),
)
VTK = Format(
    "VTK", "vtk", (".vtk", ".vtp", ".vtu"), ALL_KINDS, rb"# vtk DataFile|(<\?xml[^>]*>\s*)?<VTKFile", "vtk_data"
)
VOLUMES = (
    Format("NIfTI", "nifti", (".nii", ".nii.gz"), (), rb"(?s).{344}n\+1\0"),
    Format("MGH", "nifti", (".mgz", ".mgh"), ()),
    Format("NRRD", "nrrd", (".nrrd", ".seg.nrrd", ".nhdr", ".seg.nhdr"), (), rb"NRRD000"),
    Format("MetaImage", "metaimage", (".mha", ".mhd"), ()),
)
"""Their modules have `open_volume(path)` in place of `read`."""
FORMATS = (
    Format("PLY", "ply", (".ply",), ALL_KINDS, rb"ply\s+(format|comment) ", "ply_writer"),
    Format("OBJ", "obj", (".obj",), ALL_KINDS, rb"(?s:.*)\nv +\S+ +\S+ +\S+\s+v "),
    Format("STL", "stl", (".stl",), ("surface",), rb"solid[^\n]*\s+facet normal"),
    Format("OFF", "off", (".off", ".coff", ".noff"), ("surface", "points"), rb"(ST)?C?N?OFF\s+\d+ \d+"),
    VTK,
    Format("glTF", "gltf", (".glb", ".gltf"), ("surface",), rb"glTF[\x01\x02]\0"),
    Format(
        "GIFTI",
        "gifti",
        (".gii", ".gii.gz"),
        ("surface",),
        rb"<\?xml[^>]*>\s*<(!DOCTYPE )?GIFTI",
        shares_suffix=True,
        unit="mm",
    ),
    FREESURFER,
    Format("Amira surface", "amira", (), (), rb"# HyperSurface", also_under=(".surf", ".am")),
    Format("3MF", "three_mf", (".3mf",), ()),
    Format("VRML", "vtk", (".wrl", ".vrml"), (), rb"#VRML V"),
    Format("PCD", "pcd", (".pcd",), (), rb"# \.PCD"),
    Format("LAS", "las", (".las", ".laz"), (), rb"LASF"),
    Format("SWC", "swc", (".swc",), ("curve",), unit="\N{MICRO SIGN}m"),
    Format("NumPy", "archive", (".npz",), ALL_KINDS, shares_suffix=True),
    *VOLUMES,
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


def suffix_of(path: PathLike) -> str:
    """In lower case, and double where a format's is."""
    suffixes = [suffix.lower() for suffix in Path(path).suffixes]
    return double if (double := "".join(suffixes[-2:])) in _BY_SUFFIX else "".join(suffixes[-1:])


def is_gzipped(path: PathLike) -> bool:
    """Whether a file is another in a gzip wrapper that its format's own reader does not take off."""
    return suffix_of(path) == ".gz"


def stem_of(path: PathLike) -> str:
    """A file's name without its format's suffix. FreeSurfer's suffixes name the surface, and stay.

    >>> stem_of("skull 1.MRK.json"), stem_of("a.b.ply.gz"), stem_of("lh.pial"), stem_of("jaw.surf")
    ('skull 1', 'a.b', 'lh.pial', 'jaw')
    """
    name, suffix, named = Path(path).name, suffix_of(path), named_format(path)
    if named and is_gzipped(path):
        return stem_of(name[: -len(suffix)])
    if named is None or (named is FREESURFER and (suffix != ".surf" or name.startswith(("lh.", "rh.")))):
        return name
    return name[: -len(suffix)]


def named_format(path: PathLike) -> Format | None:
    return _BY_SUFFIX.get(suffix_of(Path(path).stem if is_gzipped(path) else path))


def is_volume(path: PathLike) -> bool:
    """Whether a file is named as a segmentation or a scan."""
    return named_format(path) in VOLUMES and not is_gzipped(path)


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """The file itself, or for a gzipped one a temporary copy of its content under the same name less .gz."""
    if not is_gzipped(path) or named_format(path) in (None, *VOLUMES) or not path.is_file():
        yield path
        return
    with tempfile.TemporaryDirectory(prefix="homolog-") as folder:
        plain = Path(folder, path.stem)
        with gzip.open(path) as packed, plain.open("wb") as file:
            while block := packed.read(CHUNK_BYTES):
                if file.tell() + file.write(block) > MAX_FILE_BYTES:
                    raise InputError(f"unpacks to more than the limit of {MAX_FILE_BYTES >> 30} GiB")
        try:
            yield plain
        except InputError as error:
            error.args = (str(error).removeprefix(f"{plain}: "),)
            raise


def format_of(path: Path) -> Format:
    """The format to read a file in. Refuses one that is plainly something other than its name says."""
    if path.exists() and not path.is_file():
        raise InputError("is a folder, not a file" if path.is_dir() else "is not an ordinary file")
    size = path.stat().st_size
    if size > MAX_FILE_BYTES and not is_volume(path):
        raise InputError(f"is {size / 2**30:.1f} GiB, above the limit of {MAX_FILE_BYTES >> 30} GiB")
    head = read_head(path)
    if size <= len(head) and not head.strip():
        raise InputError("is empty")
    named = named_format(path)
    actual = next((each for each in FORMATS if each.signature and re.match(each.signature, head)), None)
    if named in VOLUMES and is_gzipped(path):
        raise InputError("is a gzipped volume; unpack it first")
    if actual and suffix_of(path) in actual.also_under:
        return actual
    if named is None and actual is FREESURFER:  # Such files are named freely: lh.pial.T1, lh.sphere.reg.
        return actual
    if named is POINT_TABLE and any(re.match(signature, head) for signature in LANDMARK_SIGNATURES.values()):
        return LANDMARKS
    if named is None or (suffix_of(path) == ".am" and not re.match(LANDMARK_SIGNATURES[".am"], head)):
        known = " ".join(dict.fromkeys((*SHAPE_SUFFIXES, *LANDMARK_SUFFIXES)))
        unread = unread_format(path, head)
        if unread or not actual:
            raise InputError(unread.refusal if unread else f"is not in a format that Homolog reads: {known}")
    if actual and actual is not named:
        suffix = (actual.suffixes or actual.also_under)[0]
        raise InputError(f"is mislabelled: its content is {actual.name}; rename it to end in {suffix}")
    assert named is not None
    for what, signature in FOREIGN_SIGNATURES.items():
        if re.match(signature, head) and named.name not in ("NumPy", "3MF"):
            raise InputError(f"is mislabelled: it is {what}")
    return named


@contextmanager
def naming(path: PathLike) -> Iterator[None]:
    """Put `path` before the cause of a refusal."""
    try:
        yield
    except InputError as error:
        if not str(error).startswith(f"{path}: "):
            error.args = (f"{path}: {error}",)
        raise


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
