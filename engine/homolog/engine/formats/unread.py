"""Formats that Homolog knows by name but does not read, and how to convert each."""

import re
from pathlib import Path
from typing import NamedTuple

_MESH = "open it in MeshLab or Blender, and export it as PLY"
_VOLUME = "open it in 3D Slicer, and save it as NRRD"
_OWN_MESH = "export it as PLY or STL from the program that made it"
_OWN_VOLUME = "export it as NIfTI or NRRD from the program that made it"


class Unread(NamedTuple):
    what: str
    remedy: str
    suffixes: str
    signature: bytes = b""
    specimen: bool = True
    """Whether such a file in a folder is likely to be a specimen, and so must be named."""

    @property
    def refusal(self) -> str:
        return f"is {self.what}, which Homolog does not read; {self.remedy}"


UNREAD = (
    Unread("an FBX scene", _MESH, ".fbx", rb"Kaydara FBX"),
    Unread("a COLLADA scene", _MESH, ".dae"),
    Unread("a 3D Studio mesh", _MESH, ".3ds"),
    Unread("an X3D scene", _MESH, ".x3d .x3dv"),
    Unread("a USD scene", "open it in Blender, and export it as PLY", ".usd .usda .usdc .usdz"),
    Unread("a Blender project", "export it from Blender as PLY", ".blend", rb"BLENDER[-_]"),
    Unread("a Draco mesh", "convert it to PLY with draco_decoder", ".drc", rb"DRACO"),
    Unread("a STEP or IGES model", "open it in FreeCAD, and export it as STL", ".step .stp .iges .igs"),
    Unread("a DXF drawing", "open it in FreeCAD, and export it as STL", ".dxf"),
    Unread("a Rhino, ZBrush or Geomagic project", _OWN_MESH, ".3dm .ztl .zpr .wrp"),
    Unread("an E57 or PTX scan", "open it in CloudCompare, and save it as PLY", ".e57 .ptx", rb"ASTM-E57"),
    Unread("a finite-element mesh", "convert it with 'meshio convert FILE out.vtu'", ".msh .inp .mesh .nas .bdf .xdmf"),
    Unread("a BYU mesh or a VTK collection", "open it in ParaView, and save it as VTP", ".byu .vtm .pvtp .pvtu"),
    Unread("an MZ3 or BrainSuite surface", "open it in Surf Ice, and save it as GIFTI or PLY", ".mz3 .dfs"),
    Unread("a tractogram", "open it in 3D Slicer or MRtrix, and save it as VTK", ".trk .tck"),
    Unread(
        "a DICOM image", "load its series in 3D Slicer, and save that as NRRD", ".dcm .dicom .ima", rb"(?s).{128}DICM"
    ),
    Unread("a VTK image", _VOLUME, ".vti"),
    Unread("a MINC volume", _VOLUME, ".mnc"),
    Unread("an MRC or GIPL volume", _VOLUME, ".mrc .gipl"),
    Unread("an Analyze volume", "open it in 3D Slicer, check left and right, and save it as NRRD", ".hdr"),
    Unread("an Amira volume or mesh", "export it from Amira or Avizo as NIfTI, or as a .surf", "", rb"# (Amira|Avizo)"),
    Unread("a Scanco, Zeiss or VGStudio volume", _OWN_VOLUME, ".aim .isq .txm .vgi .vgl"),
    Unread(
        "a 3D Slicer scene", "open it in Slicer, and save its models or segmentations", ".mrb .mrml", specimen=False
    ),
    Unread("a TIFF image", f"for a stack, {_VOLUME} with its voxel size", ".tif .tiff", specimen=False),
    Unread("a MorphoJ project", "use MorphoJ's File > Export Dataset", ".morphoj", specimen=False),
    Unread("an R data file", "in R, write it with geomorph's writeland.tps", ".rds .rda .rdata", specimen=False),
    Unread("a MATLAB file", "export it as STL or CSV", ".mat", specimen=False),
    Unread("a spreadsheet", "save it as 'CSV UTF-8'", ".xlsx .xlsm .xls .ods .numbers", specimen=False),
    Unread("an archive", "unpack it first", ".zip .7z .rar .tar .tgz .bz2 .xz", specimen=False),
)


def unread_format(path: Path, head: bytes = b"") -> Unread | None:
    """By the file's suffix, or else by its first bytes."""
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    by_name = (each for each in UNREAD if suffix in each.suffixes.split())
    by_content = (each for each in UNREAD if each.signature and re.match(each.signature, head))
    return next(by_name, None) or next(by_content, None)
