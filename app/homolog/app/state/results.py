"""Turns what the engine gives into rows of the list. All of it takes a while, so call it in a job."""

from dataclasses import asdict, replace
from typing import TYPE_CHECKING

from homolog.app.state.document import Document
from homolog.app.state.fits import Fit, Loss, Party, Pose, trace
from homolog.app.state.items import Item
from homolog.engine.errors import InputError
from homolog.engine.progress import Progress, silent
from homolog.engine.settings import CompressionSettings
from homolog.engine.shapes.landmarks import Landmarks
from homolog.engine.shapes.shape import Shape

if TYPE_CHECKING:
    from homolog.engine.compression import Ranking
    from homolog.engine.registration import Registration

MAX_SLIDER_POINTS = 2_000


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
    warp = registration.warp
    drawable = source.drawable.moved_like(registration.moved)
    end = Pose(drawable.detail, warp.alignment.apply(source.drawable.shape.vertices), registration.distances)
    motion = trace(source, target, warp, progress)
    fit = Fit(source, target, registration.settings, warp, asdict(registration.report), losses, motion, end)
    name = f"{source.name} \N{RIGHTWARDS ARROW} {target.name}"
    return Item(name=name, drawable=drawable, landmarks=registration.landmarks, fit=fit)


def moved_item(item: Item, suffix: str, shape: Shape, landmarks: Landmarks | None) -> Item:
    """A copy of `item` with its vertices at new places."""
    drawable = item.drawable.moved_like(shape)
    return Item(
        name=f"{item.name} {suffix}",
        drawable=drawable,
        mode=item.mode,
        file_colours=item.file_colours,
        landmarks=landmarks,
    )


def showing_result(document: Document, item: Item) -> Document:
    """With a new result in view at the end of its timeline, alone with its target."""
    assert item.fit
    added = document.adding(item).showing_only([item.key, item.fit.target.key])
    return replace(added, live=None, beside=None, spotlight=None).with_view(time=1.0, axes=False, control_points=False)
