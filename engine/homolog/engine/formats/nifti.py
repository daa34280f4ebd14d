"""NIfTI and FreeSurfer's MGH volumes, through nibabel."""

import html
import re
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from nibabel.openers import ImageOpener

from homolog.engine.errors import InputError
from homolog.engine.formats.volume import RAS_TO_LPS, Declared, Slabs, Volume, colour_of, streamed

MILLIMETRES = {"meter": 1e3, "mm": 1.0, "micron": 1e-3}
LABEL = re.compile(r"<Label\s([^>]*)>\s*(?:<!\[CDATA\[(.*?)\]\]>|([^<]*))")
"""An entry of the table of names that TotalSegmentator and Workbench put in the header."""


def open_volume(path: Path) -> Volume:
    image: Any = nibabel.load(path)
    if not isinstance(image, nibabel.Nifti1Image | nibabel.MGHImage):
        raise InputError("holds measurements, and no volume")
    header: Any = image.header
    size = tuple(int(side) for k, side in enumerate(image.shape) if k < 3 or side > 1)
    slabs = _slabs(path, image.dataobj, size)
    if isinstance(image, nibabel.MGHImage):
        return Volume(size, RAS_TO_LPS @ np.asarray(image.affine), slabs, unit="mm")
    to_world = RAS_TO_LPS @ np.asarray(image.affine)
    if not header["sform_code"] and not header["qform_code"]:  # Slicer puts such a volume here, and nibabel elsewhere.
        to_world = np.diag([*header["pixdim"][1:4], 1.0])
    scale = MILLIMETRES.get(header.get_xyzt_units()[0])
    to_world[:3] *= scale or 1
    tables = "".join(extension.content.decode(errors="replace") for extension in header.extensions)
    return Volume(size, to_world, slabs, _declared(tables), "mm" if scale else "")


def _slabs(path: Path, voxels: Any, size: tuple[int, ...]) -> Slabs:
    with ImageOpener(str(path)) as opener:
        file: Any = opener.fobj
        file.seek(voxels.offset)
        for slab in streamed(file, voxels.dtype, size):
            yield slab if (voxels.slope, voxels.inter) == (1, 0) else slab * np.float32(voxels.slope) + voxels.inter


def _declared(tables: str) -> list[Declared]:
    declared = []
    for attributes, literal, escaped in LABEL.findall(tables):
        fields = dict(re.findall(r'(\w+)="([-\d.e]+)"', attributes))
        colour = colour_of([fields[name] for name in ("Red", "Green", "Blue") if name in fields])
        if "Key" in fields:
            declared.append(Declared(int(fields["Key"]), (literal or html.unescape(escaped)).strip(), colour))
    return declared
