"""Between VTK's data sets and `Mesh`, and VTK's readers and writers. Only `vtk_child` may call `read_unguarded`."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from vtkmodules import vtkCommonCore as core
from vtkmodules import vtkCommonDataModel as model
from vtkmodules import vtkIOLegacy, vtkIOXML
from vtkmodules.util.numpy_support import numpy_to_vtk, numpy_to_vtkIdTypeArray, vtk_to_numpy
from vtkmodules.vtkCommonTransforms import vtkTransform
from vtkmodules.vtkFiltersCore import vtkAppendFilter, vtkAppendPolyData
from vtkmodules.vtkFiltersGeometry import vtkDataSetSurfaceFilter

from homolog.engine.errors import InputError
from homolog.engine.formats.cells import NO_CELLS, build_mesh, joined, lossless_floats, strip_triangles
from homolog.engine.formats.text import count_in, read_ascii, read_head, tagged_convention
from homolog.engine.shapes.mesh import NORMALS, UNIT, Arrays, Cells, Mesh, check_indices, colours_of

ORIGINAL_IDS = "homolog-original-ids"
TEXT_ENCODING = re.compile(rb"(?i)[\r\n]ASCII\s+DATASET|format=\"ascii\"")
SINGLE_POINTS = re.compile(rb"(?i)\nPOINTS\s+\d+\s+float|<Points>\s*<DataArray[^>]*\"ascii\"[^>]*>")
LONGEST_STRING = 1 << 30


def read_unguarded(path: Path) -> Mesh:
    """A damaged file can crash the process that calls this."""
    complaints = core.vtkStringOutputWindow()
    core.vtkOutputWindow.SetInstance(complaints)
    head = read_head(path)
    if head.startswith(b"#VRML"):
        scene = _import_vrml(path)
        _refuse_on(complaints.GetOutput())
        return mesh_from_dataset(scene)
    reader: Any
    if b"<VTKFile" in head or b"<?xml" in head:
        reader = vtkIOXML.vtkXMLUnstructuredGridReader() if b"Unstructured" in head else vtkIOXML.vtkXMLPolyDataReader()
    else:
        reader = vtkIOLegacy.vtkDataSetReader()
        for kind in ("Scalars", "Vectors", "Normals", "Tensors", "ColorScalars", "TCoords", "Fields"):
            getattr(reader, f"SetReadAll{kind}")(True)
    if TEXT_ENCODING.search(head) and not count_in(path, b"<AppendedData", 0) and path.stat().st_size < LONGEST_STRING:
        # Text may hold more digits than the single precision that it declares.
        reader.SetReadFromInputString(True)
        reader.SetInputString(SINGLE_POINTS.sub(_doubled, read_ascii(path), count=1))
    else:
        reader.SetFileName(str(path))
    reader.Update()
    _refuse_on(complaints.GetOutput())
    mesh = mesh_from_dataset(reader.GetOutputDataObject(0))
    return replace(mesh, convention="RAS") if tagged_convention(head) == "RAS" else mesh


def _refuse_on(complaints: str | None) -> None:
    for complaint in (complaints or "").split("\n\n"):
        if re.search("error|unexpected|unsupported|unable", complaint, re.IGNORECASE):
            cause = re.sub(r"^.*?line \d+\s*(vtk\w+ \(\w+\): )?", "", complaint.strip(), count=1, flags=re.DOTALL)
            raise InputError(f"is truncated or damaged; VTK says: {' '.join(cause.split())[:160]}")


def _import_vrml(path: Path) -> Any:
    """Every shape of the scene, where its transforms put it."""
    from vtkmodules.vtkFiltersGeneral import vtkTransformFilter
    from vtkmodules.vtkIOImport import vtkVRMLImporter

    importer, whole = vtkVRMLImporter(), vtkAppendPolyData()
    importer.SetFileName(str(path))
    importer.Update()
    for actor in importer.GetRenderer().GetActors():
        if actor.GetMapper():
            actor.GetMapper().Update()
            transform, placed = vtkTransform(), vtkTransformFilter()
            transform.SetMatrix(actor.GetMatrix())
            placed.SetTransform(transform)
            placed.SetInputData(actor.GetMapper().GetInput())
            placed.Update()
            whole.AddInputData(placed.GetOutput())
    if not whole.GetTotalNumberOfInputConnections():
        raise InputError("is damaged, or holds no shape")
    whole.Update()
    return whole.GetOutput()


def _doubled(declaration: re.Match[bytes]) -> bytes:
    return re.sub(rb"(?i)float$", b"double", declaration[0]).replace(b"Float32", b"Float64")


def mesh_from_dataset(dataset: Any) -> Mesh:
    """Copy a VTK or pyvista data set. A volume gives its boundary, on all of its points."""
    if not isinstance(dataset, model.vtkPointSet):
        raise InputError("holds an image, a grid or several blocks, not a mesh; extract a surface from it first")
    if not dataset.GetNumberOfPoints():
        raise InputError("holds no vertices")
    vertices = np.array(vtk_to_numpy(dataset.GetPoints().GetData()), np.float64)
    surface, point_ids = _surface(dataset)
    lines, polygons, strips = (
        _cells(cells, point_ids) for cells in (surface.GetLines(), surface.GetPolys(), surface.GetStrips())
    )
    strip_faces, strip_of_face = strip_triangles(strips)
    first_line = surface.GetNumberOfVerts()
    first_face = first_line + len(lines.sizes)
    face_rows = first_face + np.concatenate([np.arange(len(polygons.sizes)), len(polygons.sizes) + strip_of_face])
    cell_data = _arrays(surface.GetCellData(), surface.GetNumberOfCells())
    field_data = _arrays(dataset.GetFieldData(), None)
    space = field_data.pop("SPACE", np.empty(0))
    is_volume = surface is not dataset and dataset.GetMaxSpatialDimension() == 3
    return build_mesh(
        vertices,
        joined(polygons, Cells.of_rows(strip_faces)),
        lines,
        point_data=_arrays(dataset.GetPointData(), len(vertices)),
        face_data={name: array[face_rows] for name, array in cell_data.items() if len(face_rows)},
        line_data={name: array[first_line:first_face] for name, array in cell_data.items() if len(lines.sizes)},
        field_data=field_data,
        convention="RAS" if space.tolist() == ["RAS"] else "LPS",
        notes=("Took the boundary of a volume mesh.",) if is_volume else (),
    )


def _surface(dataset: Any) -> tuple[Any, NDArray[Any]]:
    """The cells as polygonal data, and the number in `dataset` of each of its points."""
    if isinstance(dataset, model.vtkPolyData):
        return dataset, np.arange(dataset.GetNumberOfPoints())
    if not dataset.GetNumberOfCells():
        return model.vtkPolyData(), np.arange(0)
    if isinstance(dataset, model.vtkUnstructuredGrid):
        check_indices(vtk_to_numpy(dataset.GetCells().GetConnectivityArray()), dataset.GetNumberOfPoints(), "cell")
    boundary = vtkDataSetSurfaceFilter()
    boundary.SetInputData(dataset)
    boundary.SetNonlinearSubdivisionLevel(0)
    boundary.SetPassThroughPointIds(True)
    boundary.SetOriginalPointIdsName(ORIGINAL_IDS)
    boundary.Update()
    surface = boundary.GetOutput()
    return surface, vtk_to_numpy(surface.GetPointData().GetArray(ORIGINAL_IDS))


def _cells(cells: Any, point_ids: NDArray[Any]) -> Cells:
    if not cells.GetNumberOfCells():
        return NO_CELLS
    sizes = np.diff(vtk_to_numpy(cells.GetOffsetsArray())).astype(np.int64)
    corners = vtk_to_numpy(cells.GetConnectivityArray())
    if sizes.min() < 0 or sizes.sum() != len(corners):
        raise InputError("is damaged: its cells' offsets do not match their vertices")
    check_indices(corners, len(point_ids), "cell")
    return Cells(sizes, point_ids[corners].astype(np.int64))


def _arrays(fields: Any, length: int | None) -> dict[str, NDArray[Any]]:
    arrays = {}
    normals = None if length is None else fields.GetNormals()
    for number in range(fields.GetNumberOfArrays()):
        array = fields.GetAbstractArray(number)
        name = array.GetName() or f"array{number}"
        name = name if isinstance(name, str) else name.decode(errors="backslashreplace")
        if array is normals and "normal" not in name.lower():
            name = NORMALS
        if isinstance(array, core.vtkDataArray):
            arrays[name] = np.array(vtk_to_numpy(array))
        elif isinstance(array, core.vtkStringArray):
            arrays[name] = np.array([str(array.GetValue(k)) for k in range(array.GetNumberOfValues())], str)
    return {name: array for name, array in arrays.items() if length in (None, len(array))}


def dataset_from_mesh(mesh: Mesh) -> model.vtkPolyData:
    dataset, points = model.vtkPolyData(), core.vtkPoints()
    points.SetData(numpy_to_vtk(lossless_floats(mesh.vertices), deep=True))
    dataset.SetPoints(points)
    faces, lines = mesh.faces, mesh.lines
    dataset.SetPolys(_cell_array(faces))
    dataset.SetLines(_cell_array(lines))
    if not dataset.GetNumberOfCells():  # VTK draws no point that is in no cell.
        dataset.SetVerts(_cell_array(Cells.of_rows(np.arange(len(mesh.vertices))[:, None])))
    cell_data = {}
    for name, array in {**mesh.line_data, **mesh.face_data}.items():
        blank = np.zeros_like(array, shape=(dataset.GetNumberOfCells(), *array.shape[1:]))
        on_lines, on_faces = np.split(blank, [len(lines.sizes)])
        cell_data[name] = np.concatenate([mesh.line_data.get(name, on_lines), mesh.face_data.get(name, on_faces)])
    _add_arrays(dataset.GetPointData(), mesh.point_data)
    _add_arrays(dataset.GetCellData(), cell_data)
    _add_arrays(dataset.GetFieldData(), {**mesh.field_data, "SPACE": np.array([mesh.convention])})
    return dataset


def _cell_array(cells: Cells) -> model.vtkCellArray:
    array = model.vtkCellArray()
    offsets = np.append(cells.starts, len(cells.corners))
    array.SetData(*(numpy_to_vtkIdTypeArray(np.ascontiguousarray(ids), deep=True) for ids in (offsets, cells.corners)))
    return array


def _add_arrays(fields: Any, arrays: Arrays) -> None:
    colours = colours_of(arrays)
    for name, values in arrays.items():
        if values.dtype.kind == "U":
            array = core.vtkStringArray()
            for value in values.ravel():
                array.InsertNextValue(str(value))
        else:
            array = numpy_to_vtk(np.ascontiguousarray(values, np.uint8 if values.dtype == bool else None), deep=True)
        array.SetName(name)
        fields.AddArray(array)
        if values is colours and isinstance(fields, model.vtkDataSetAttributes):
            fields.SetActiveScalars(name)


def write(mesh: Mesh, path: Path) -> None:
    """VTK writes to memory and Python to the disk, so that a full disk is an error that names its cause."""
    dataset: Any = dataset_from_mesh(mesh)
    suffix = path.suffix.lower()
    writer: Any
    if suffix == ".vtk":
        writer = vtkIOLegacy.vtkPolyDataWriter()
        writer.SetFileTypeToBinary()
        writer.SetFileVersion(42)  # Programs built on VTK 8 misread the later layout.
        writer.SetHeader(f"SPACE={mesh.convention}")
    else:
        writer = vtkIOXML.vtkXMLPolyDataWriter() if suffix == ".vtp" else vtkIOXML.vtkXMLUnstructuredGridWriter()
        writer.SetDataModeToBinary()
        writer.SetCompressionLevel(1)
    if suffix == ".vtu":
        for name in (UNIT, *(name for name in mesh.field_data if name.startswith("gifti_"))):
            dataset.GetFieldData().RemoveArray(name)  # meshio refuses a file that holds any text.
        if mesh.convention == "LPS":
            dataset.GetFieldData().RemoveArray("SPACE")
        as_grid = vtkAppendFilter()
        as_grid.AddInputData(dataset)
        as_grid.Update()
        as_grid.GetOutput().SetFieldData(dataset.GetFieldData())
        dataset = as_grid.GetOutput()
    writer.SetInputData(dataset)
    writer.SetWriteToOutputString(True)
    if not writer.Write():
        raise OSError("VTK could not encode the mesh")
    content = writer.GetOutputStdString() if suffix == ".vtk" else writer.GetOutputString()
    path.write_bytes(content.encode() if isinstance(content, str) else content)
