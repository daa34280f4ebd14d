"""Turns what the engine gives into rows of the list. All of it takes a while, so call it in a job."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from homolog.app.state.document import Document
from homolog.app.state.fits import Cover, Fit, Loss, Party, Places, trace
from homolog.app.state.geometry import Drawable
from homolog.app.state.items import Compared, Item
from homolog.app.state.morphs import Dial, Morph, shape_with
from homolog.app.state.numbers import short
from homolog.app.state.poses import Pose, deformation_quantities
from homolog.app.state.quantities import OUTLYING_PERCENT, Colouring, Quantity
from homolog.app.state.viewing import Nudge
from homolog.engine.arrays import Floats, Mask
from homolog.engine.errors import InputError
from homolog.engine.progress import Progress, silent
from homolog.engine.settings import CompressionSettings, RegistrationSettings
from homolog.engine.shapes.landmarks import Landmarks
from homolog.engine.shapes.shape import Shape

if TYPE_CHECKING:
    from homolog.engine.comparison import Comparison
    from homolog.engine.compression import Ranking
    from homolog.engine.registration import Registration, Warp

MAX_SLIDER_POINTS = 2_000
GAP_SHARES = (0.001, 0.02)
"""The least and the greatest end of the distance map, as shares of the target's size. Without the greatest, a wreck's
worst gaps would make all its others look small."""
INFERRED = "Inferred: not on the target"
SEEN_CLASSES = (INFERRED, "#4f9be8"), ("Seen on the target", "#e8d9b8")


def rank_for_sliders(shape: Shape, settings: CompressionSettings, progress: Progress) -> "Ranking":
    """Enough control points for every position of the m slider."""
    from homolog.engine.compression import rank_control_points

    if not shape.size:
        raise InputError(f"{shape.name}: a single point cannot be compressed")
    return rank_control_points(shape, replace(settings, m=max(MAX_SLIDER_POINTS, settings.m)), progress=progress)


def result_item(
    registration: "Registration",
    source: Party,
    target: Party,
    losses: tuple[Loss, ...] = (),
    progress: Progress = silent,
) -> Item:
    """The moved source, with all that its timeline needs."""
    warp, report = registration.warp, asdict(registration.report)
    moved = source.drawable.moved_like(registration.moved)
    fit = make_fit(source, target, moved, registration.settings, warp, report, losses, registration.distances, progress)
    return Item(
        name=f"{source.name} \N{RIGHTWARDS ARROW} {target.name}",
        drawable=moved,
        unit=target.unit,
        colouring=Colouring("distance"),
        landmarks=registration.landmarks,
        fit=fit,
    )


def make_fit(
    source: Party,
    target: Party,
    moved: Drawable,
    settings: RegistrationSettings,
    warp: "Warp",
    report: Mapping[str, Any],
    losses: tuple[Loss, ...],
    distances: Floats,
    progress: Progress,
) -> Fit:
    from homolog.engine.shapes.proximity import Proximity

    motion = trace(source, target, warp, progress)
    end = Pose(moved.detail, warp.alignment.apply(source.drawable.shape.vertices), distances, warp.alignment.scale)
    goal, seen = target.drawable.shape, warp.seen(source.drawable.shape.vertices)
    places = Places(*Proximity(moved.shape).locate(goal.vertices))
    gaps = np.linalg.norm(places.blend(moved.shape.vertices) - goal.vertices, axis=1)
    cover = Cover(places, gaps, places.blend(end.start))
    return Fit(
        source=source,
        target=target,
        moved=moved,
        settings=settings,
        warp=warp,
        report=report,
        losses=losses,
        motion=motion,
        end=end,
        cover=cover,
        quantities=_quantities(end, seen, cover.gaps, moved.shape, goal.size),
    )


def _quantities(end: Pose, seen: Mask, gaps: Floats, shape: Shape, size: float) -> tuple[Quantity, ...]:
    scale = f"the alignment's scale (\N{MULTIPLICATION SIGN}{short(end.scale)})"
    widest = max(np.percentile(side, 100 - OUTLYING_PERCENT) for side in (end.distances[seen], gaps) if len(side))
    limits = 0.0, float(np.clip(widest / size, *GAP_SHARES)) * size
    found = [
        Quantity("distance", "Gap that remains", end.distances, is_length=True, limits=limits),
        *deformation_quantities(end, shape, "Since the alignment", f"Leaves out {scale}"),
    ]
    if shape.kind == "surface":
        name = "scaled_area_ratio"
        found.append(Quantity(name, "Change of area and size", end.values(name), f"Includes {scale}", kind="ratio"))
    if seen.all():
        return tuple(found)
    found = [replace(each, values=np.where(seen, each.values, np.nan), undefined=INFERRED) for each in found]
    return *found, Quantity("seen", "Seen or inferred", seen.astype(np.float64), classes=SEEN_CLASSES)


def morph_item(template: Item, name: str, frames: Floats, dial: Dial) -> Item:
    """The template's mesh going through these (frames, vertices, 3), coloured by how far it has gone."""
    moved = template.drawable.moved_like(shape_with(template.shape, frames[-1]))
    morph = Morph.of(moved, frames, dial)
    return Item(name=name, drawable=moved, unit=template.unit, colouring=Colouring("displacement"), morph=morph)


def comparison_item(comparison: "Comparison", source: Party, target: Party) -> Item:
    """The aligned source, coloured by its distance to the target."""
    report, marks = comparison.report, source.landmarks
    if marks:
        points = Nudge(np.array(report.transform)).apply(marks.points)
        marks = replace(marks, points=points, convention=comparison.aligned.original.convention)
    item = Item(
        name=f"{source.name} against {target.name}",
        drawable=source.drawable.moved_like(comparison.aligned),
        unit=target.unit or source.unit * bool(np.isclose(report.scale, 1)),
        landmarks=marks,
        ignored=source.ignored,
        compared=Compared(source, target, asdict(report)),
    )
    gaps = Quantity("signed_distance", "Distance", comparison.distances, f"To {target.name}", is_length=True)
    signed = replace(gaps, title="Signed distance", note=f"Positive outside {target.name}", kind="signed")
    return item.coloured_by(signed if report.signed else gaps)


def moved_item(item: Item, suffix: str, shape: Shape, landmarks: Landmarks | None, **more: Any) -> Item:
    """A copy of `item` with its vertices at new places."""
    drawable = item.drawable.moved_like(shape)
    copy = Item(name=f"{item.name} {suffix}", drawable=drawable, landmarks=landmarks, ignored=item.ignored, **more)
    return replace(
        copy, mode=item.mode, colouring=Colouring() if item.origin or item.morph or item.quantities else item.colouring
    )


def mapped_item(item: Item, suffix: str, matrix: Floats, frame: Shape | None, **more: str) -> Item:
    """A copy moved by a similarity, into the `frame` of another shape."""
    shape, marks = item.shape.transformed(matrix, frame), item.landmarks
    moved = marks and replace(marks, points=Nudge(matrix).apply(marks.points), convention=shape.original.convention)
    return moved_item(item, suffix, shape, moved, **more)


def showing_result(document: Document, item: Item) -> Document:
    """With a new outcome in view: a result at the end of its timeline with its target, a comparison alone."""
    assert item.origin
    added = document.adding(item).showing_only([item.key, item.fit.target.key if item.fit else None])
    return replace(added, live=None if item.fit else added.live).with_view(time=1.0, axes=False, control_points=False)
