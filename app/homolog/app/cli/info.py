"""`homolog info`."""

from pathlib import Path
from typing import Annotated

import typer

from homolog.app.cli.common import DeviceOption, Json, emit, progress_bar
from homolog.app.cli.segments import Labels, Threshold, describe


def info(
    file: Annotated[Path, typer.Argument(help="A mesh, curve, cloud, landmark file or segmentation.")],
    labels: Labels = None,
    threshold: Threshold = None,
    device: DeviceOption = "auto",
    as_json: Json = False,
) -> None:
    """Describe a shape after repair: its size, its principal axes, and what was repaired."""
    from homolog.engine import formats
    from homolog.engine.shapes.axes import principal_axes

    choice, parts = formats.SegmentChoice.of(labels, threshold), {}
    with progress_bar() as progress:
        if formats.is_volume(file):
            segmentation = formats.read_segmentation(file, choice, progress)
            shape = segmentation.shape(segmentation.chosen(choice, each=True), progress)
            parts = {"parts": list(map(describe, segmentation.segments))}
        else:
            shape = formats.load(file, progress=progress)
    axes = principal_axes(shape)
    description = {
        "kind": shape.kind,
        "vertices": len(shape.vertices),
        "triangles": len(shape.triangles),
        "segments": len(shape.segments),
        "boundary_edges": shape.boundary_edges,
        "area": shape.area,
        "bounds": shape.bounds.tolist(),
        "centroid": axes.centroid.tolist(),
        "axes": axes.axes.tolist(),
        "variances": axes.variances.tolist(),
        "ambiguous_axes": axes.ambiguous,
        "convention": shape.original.convention,
        "unit": shape.original.unit or None,
        "repairs": list(shape.repairs),
        **parts,
    }
    if formats.is_landmark_file(file):
        specimens = formats.load_specimens(file)
        description |= {
            "specimens": len(specimens),
            "landmarks": max(specimen.row_count for specimen in specimens),
            "missing": sum(len(specimen.missing) for specimen in specimens),
        }
    emit(description, as_json)
