"""Puts the camera on what a document shows."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from homolog.app.state.split import LIKE_UNITS
from homolog.engine.arrays import Floats

if TYPE_CHECKING:
    from homolog.app.state.document import Document

SPECK = 0.05
"""A shape with a radius under this share of the camera's span is hard to find."""
APART = 1.5
"""Two shapes lie apart when their centres are further from each other than this times the sum of their radii."""


def fitted(document: "Document") -> "Document":
    """With the camera on all that is on show."""
    points, aspect = outline(document), document.aspect / 2 if document.split else document.aspect
    return replace(document, camera=document.camera.framing(points, aspect)) if len(points) else document


def presented(document: "Document") -> "Document":
    """Fitted, unless shapes lie so far apart, or differ so in their units, that this would show them poorly.

    The source and the target then go side by side; otherwise the camera goes to the current shape.
    """
    whole = fitted(document)
    if document.split or document.exhibit:
        return whole
    if document.source and document.target and set(document.shown) == {document.source, document.target}:
        small, large = sorted((document.source.drawable, document.target.drawable), key=lambda each: each.radius)
        apart = np.linalg.norm(small.centre - large.centre) > APART * (small.radius + large.radius)
        if apart or large.radius > 2 * LIKE_UNITS * small.radius:
            return fitted(document.with_view(side_by_side=True))
    if all(item.drawable.radius > SPECK * whole.camera.span for item in document.shown):
        return whole
    return replace(document, camera=fitted(document.showing_only(document.selected[:1])).camera)


def outline(document: "Document", left_only: bool = False) -> Floats:
    """Points that outline all that is on show, in the left view's coordinates."""
    split, live = document.split, document.live
    if live and live.geometry and not document.exhibit:
        return np.concatenate([live.target.drawable.draft.points, live.geometry.points])
    left = [item for item in document.shown if not split or item is not split.right]
    clouds = [item.drawable.draft.points for item in (*left, document.exhibit and document.exhibit.ghost) if item]
    if split and not (left_only and clouds):
        clouds.append(split.linkage.to_left(split.right.drawable.draft.points))
    if document.result and document.result.fit and not document.exhibit and not (left_only and document.view.time == 1):
        frames = document.result.fit.motion.draft
        clouds += [frames[0], frames[len(frames) // 4]]
    if document.running and (morph := document.running.morph):
        clouds.append(morph.frames[0, morph.moved.draft_origins])
    if document.view.axes and document.current in left and document.current:
        clouds.append(document.current.drawable.axis_ends.reshape(-1, 3))
    return np.concatenate(clouds) if clouds else np.empty((0, 3))
