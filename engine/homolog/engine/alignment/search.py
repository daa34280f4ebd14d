"""Choosing where a fit starts."""

from dataclasses import replace
from functools import partial
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from homolog.engine.alignment import findings
from homolog.engine.alignment.guides import fix_a_pose, place_by, strays, surfaces_object
from homolog.engine.alignment.icp import improve
from homolog.engine.alignment.laying import CROP_MARGIN, Placing, place
from homolog.engine.alignment.overlap import Overlap
from homolog.engine.alignment.pair import Pair, SubjectLike
from homolog.engine.alignment.pose.limbs import Limbs
from homolog.engine.alignment.similarity import Similarity
from homolog.engine.alignment.skin import Skin
from homolog.engine.alignment.start import Finding, Start
from homolog.engine.arrays import Floats
from homolog.engine.compiled import run_together
from homolog.engine.errors import InputError
from homolog.engine.limits import one_blas_thread
from homolog.engine.progress import Progress, portion, silent
from homolog.engine.settings import RegistrationSettings
from homolog.engine.shapes.landmarks import Landmarks
from homolog.engine.storage import PathLike

if TYPE_CHECKING:
    from homolog.engine.alignment.pose.search import Pose

_CLEAR_LEAD = 1.15
"""A snug similarity that fits this much better than the next one needs no bending."""
_SLENDER, _STOCKY, _UNLIKE = 0.33, 0.45, 0.025
"""Limbs may have moved below the first stoutness; and below the second, on closed shapes whose fit costs more."""
_FEWEST_POINTS = 600
"""Of a cloud that can show its limbs."""
_MOVED = {True: (0.02, np.radians(20)), False: (0.1, np.radians(35))}
"""The shift, in sizes, and the swing that count as a change of pose: on a branched shape, and on a rod."""
_MOST_STRAIN, _MOST_UNLIKENESS = 0.36, 0.45
_MOST_MISS = 0.12
"""In sizes: the median miss of paired landmarks that agree with each other and with the surfaces."""
_UNEXPLAINED = 0.04
"""The share of a piece with limbs that may lack a counterpart, other than past a break."""
_DEFAULTS = RegistrationSettings()


def align(
    source: SubjectLike,
    target: SubjectLike,
    settings: RegistrationSettings = _DEFAULTS,
    *,
    source_landmarks: Landmarks | PathLike | None = None,
    target_landmarks: Landmarks | PathLike | None = None,
    progress: Progress = silent,
) -> Similarity:
    """The turn, shift and scale that `register` starts from."""
    pair = Pair.of(source, target, settings, source_landmarks, target_landmarks)
    return start_for(pair, settings, progress, checked=False).similarity


def find_start(
    source: SubjectLike, target: SubjectLike, settings: RegistrationSettings = _DEFAULTS, *, progress: Progress = silent
) -> Start:
    """All that `register` decides before it deforms, to pass to it as `start`."""
    return start_for(Pair.of(source, target, settings), settings, progress)


@one_blas_thread()
def start_for(pair: Pair, settings: RegistrationSettings, progress: Progress, checked: bool = True) -> Start:
    """Unless `checked`, nothing is spent on findings alone."""
    if pair.masked or (settings.preset == "paper" and settings.overlap == "auto"):
        settings = replace(settings, overlap="partial" if pair.masked else "whole")
    return _Search(pair, settings, progress, checked).start()


class _Search:
    def __init__(self, pair: Pair, settings: RegistrationSettings, progress: Progress, checked: bool) -> None:
        self._pair, self._settings, self._progress, self._checked = pair, settings, progress, checked
        self._mode, self._guides = settings.chosen_align, pair.guides.points if pair.guides else None
        sides = [[part.visible for part in side] for side in zip(*pair.parts, strict=True)]
        self._ours, self._theirs = run_together([partial(Skin.of, side, settings.seed) for side in sides])

    def start(self) -> Start:
        ours, theirs, settings = self._ours, self._theirs, self._settings
        if self._mode == "none":
            return self._as_they_lie()
        guided = self._guides is not None and fix_a_pose(self._guides)
        if self._guides and guided:
            placing, misses = place_by(self._guides, ours, theirs, settings)
        else:
            placing, misses = place(ours, theirs, settings, portion(self._progress, 0, 0.3)), np.zeros(0)
        limbs = self._limbs(placing, misses)
        found = [findings.ambiguous(placing.partial)] * placing.ambiguous
        found += [findings.OTHER_SIDE] * placing.choice.other_side
        if limbs and (self._mode == "pose" or not placing.partial):
            if posed := self._posed(placing, limbs):
                return replace(posed, partial=settings.overlap == "partial")
        elif limbs:
            lacks = Overlap(ours.placed(placing.similarity), theirs).lacks()
            unexplained = [each.share - each.past_break for each in lacks]
            found += [findings.BROKEN_AND_POSED] * (min(unexplained) > _UNEXPLAINED)
        opposed = guided and self._checked and not placing.partial and surfaces_object(placing, ours, theirs, settings)
        return self._with_guides(Start(placing.similarity, None, placing.partial, tuple(found)), misses, opposed)

    def _as_they_lie(self) -> Start:
        middle, overlap = self._ours.shape.bounds.mean(axis=0), self._settings.overlap
        flipped = self._settings.mirror == "always"
        similarity = Similarity.between(middle, np.diag([-1.0, 1, 1]), middle) if flipped else Similarity()
        broken = overlap == "auto" and Overlap(self._ours.placed(similarity), self._theirs).is_partial(CROP_MARGIN)
        return Start(similarity, partial=broken or overlap == "partial")

    def _limbs(self, placing: Placing, misses: Floats) -> Limbs | None:
        """Those of the more slender shape, if any may have moved."""
        shapes = self._ours.shape, self._theirs.shape
        able = all(
            len(shape.triangles) or (shape.kind == "points" and len(shape.vertices) >= _FEWEST_POINTS)
            for shape in shapes
        )
        if self._mode == "pose":
            if not able:
                which = f"only surfaces, and clouds of at least {_FEWEST_POINTS} points, can be posed"
                raise InputError(f"{shapes[0].name} and {shapes[1].name}: {which}")
            return Limbs(0, True)
        sided = placing.similarity.mirrored or placing.choice.other_side
        serves = placing.snug and placing.choice.lead > _CLEAR_LEAD and not (misses > _MOST_MISS).any()
        if not able or (serves and not sided) or not (self._mode == "auto" or self._checked or sided):
            return None
        limbs = run_together([partial(Limbs.of, shape) for shape in shapes])
        closed = not (self._ours.border.any() or self._theirs.border.any())
        if min(limbs).stoutness > (_STOCKY if closed and placing.cost > _UNLIKE else _SLENDER):
            return None
        return min(limbs)._replace(branched=any(each.branched for each in limbs))

    def _posed(self, placing: Placing, limbs: Limbs) -> Start | None:
        from homolog.engine.alignment.pose.search import find_pose  # It brings torch.

        source, settings = self._ours.shape, self._settings
        progress = portion(self._progress, 0.3, 1)
        pose = find_pose(source, self._theirs.shape, settings.mirror, self._guides, progress)
        plausible = pose.strain < _MOST_STRAIN and pose.unlikeness < _MOST_UNLIKENESS
        shift, swing = _MOVED[limbs.branched]
        moved = np.quantile(pose.shifts, 0.98) > shift and np.quantile(pose.swings, 0.98) > swing
        if self._mode != "pose" and not (limbs.branched or (moved and plausible)):
            return None
        found = [findings.ambiguous(False)] * pose.ambiguous + [findings.NO_POSE] * (not plausible)
        if self._mode == "pose" or (self._mode == "auto" and moved):
            start = Start(
                pose.similarity,
                pose.bending.anchored(source.vertices, pose.cells, source.triangles),
                findings=tuple(found),
            )
        else:
            expected = pose.bending.nodes, pose.similarity.apply(pose.bending.places), self._theirs.size
            start = Start(self._unbent(pose, placing), findings=tuple(found), expected=expected)
        return self._with_guides(start, pose.misses, False)

    def _unbent(self, pose: "Pose", placing: Placing) -> Similarity:
        if self._mode != "auto" and pose.similarity.mirrored == placing.similarity.mirrored:
            return placing.similarity
        scaled = self._mode != "rigid"
        return Similarity(improve(pose.similarity.matrix[None], self._ours, self._theirs, scaled)[0][0])

    def _with_guides(self, start: Start, misses: Floats, opposed: bool) -> Start:
        if not (self._pair.guides and len(misses)):
            return start
        labels = self._pair.guides.labels
        found: list[Finding] = []
        if stray := tuple(compress(labels, strays(misses))):
            found.append(findings.stray(stray))
        if opposed or np.median(misses) > _MOST_MISS:
            found.append(findings.contradicted(labels))
        return replace(start, findings=(*found, *start.findings))
