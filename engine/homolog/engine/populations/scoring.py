"""A study's scores, from its corresponding points or its momenta."""

from collections.abc import Sequence

import numpy as np

from homolog.engine.arrays import Floats, Mask
from homolog.engine.populations.analysis.kernel_products import momentum_products
from homolog.engine.populations.analysis.procrustes import weighted_rows
from homolog.engine.populations.analysis.rims import away_from_rims
from homolog.engine.populations.analysis.scores import principal_scores, scores_among
from homolog.engine.populations.correspondence import Correspondence
from homolog.engine.populations.fitting import Design, boundary_weight, own_device
from homolog.engine.populations.modes import Atlas
from homolog.engine.populations.settings import ScoreKind
from homolog.engine.populations.specimen import Specimen
from homolog.engine.progress import Progress


def build_model(
    design: Design,
    specimens: Sequence[Specimen],
    correspondence: Correspondence,
    momenta: Floats,
    scored_by: ScoreKind,
    progress: Progress,
) -> Atlas:
    sample = correspondence.sample
    products = _products(design, scored_by, sample.points, momenta, progress)
    return Atlas(
        template=design.template.whole,
        model=design.model,
        points=design.points,
        names=correspondence.names,
        sizes=np.array([each.size for each in specimens]),
        momenta=momenta,
        scores=principal_scores(products, sample.counted),
        scored_by=scored_by,
        counted=sample.counted,
        device=own_device(design.settings),
    )


def project_scores(
    design: Design, atlas: Atlas, known: Correspondence, new: Correspondence, momenta: Floats, progress: Progress
) -> Floats:
    """Where further specimens lie on the atlas's own axes."""
    points, all_momenta = np.concatenate([known.sample.points, new.sample.points]), np.vstack([atlas.momenta, momenta])
    return scores_among(_products(design, atlas.scored_by, points, all_momenta, progress), atlas.scores, atlas.counted)


def _products(design: Design, scored_by: ScoreKind, points: Floats, momenta: Floats, progress: Progress) -> Floats:
    template = design.template.whole
    if scored_by == "momenta":
        counted: Mask = away_from_rims(design.model.points, template, boundary_weight(design.settings))
        return momentum_products(design.model, momenta, counted, own_device(design.settings), progress=progress)
    rows = weighted_rows(points - template.vertices[design.points.indices], design.points.weights)
    return np.asarray(rows @ rows.T)
