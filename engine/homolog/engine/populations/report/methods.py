"""A paragraph for a paper's methods, which says only what was really done."""

from collections import Counter
from typing import TYPE_CHECKING

from homolog.engine import __version__
from homolog.engine.populations.study import Study
from homolog.engine.shapes.landmarks import Landmarks

if TYPE_CHECKING:
    from homolog.engine.populations.statistics.results import Statistics

_REMOVED = {"none": "as they lay", "rigid": "after removing position and orientation"}


def study_methods(study: Study, statuses: Counter[str], voters: int) -> str:
    fitted, settings, options = study.fitted, study.settings, study.options
    removed = _REMOVED.get(settings.chosen_align, "after removing position, orientation and size")
    template = {
        "batch": "A template",
        "atlas": f"A mean template was estimated in {options.rounds} rounds of coarse fits, and",
        "project": "The template of an earlier study",
    }[study.kind]
    sentences = [
        f"{template} was registered to {len(fitted):,} specimens with Homolog {__version__}",
        f"(preset {settings.preset}), {removed},",
        "by large deformation diffeomorphic metric mapping with geodesic shooting.",
    ]
    counts = {
        "The template was mirrored for {:,} of them.": sum(bool(each.mirrored) for each in fitted),
        "A change of pose was removed from {:,}.": sum(each.alignment == "pose" for each in fitted),
        "What {:,} lacked was predicted from the others.": sum((each.overlap or 1) < 1 for each in fitted),
        "The fits of {:,} were judged poor.": sum(each.good_fit is False for each in fitted),
    }
    sentences += [text.format(count) for text, count in counts.items() if count]
    if len(fitted) > 1 or study.kind == "project":
        superimposed = ", after generalised Procrustes analysis" * (settings.chosen_align != "none")
        by_points = f"corresponding points, weighted by area{superimposed}"
        basis = by_points if options.scores == "points" else "momenta, in the metric of the deformation's kernel"
        sentences.append(f"Scores are on the principal components of the {basis}.")
    if statuses:
        calibrated = f", calibrated on {voters:,} shapes that had landmarks by hand" * (voters > 1)
        snapped = ", and moved to the nearest point of the surface" * options.snap
        sentences.append(f"Landmarks were carried from the template{calibrated}{snapped}.")
        sentences += [
            f"Of all {statuses.total():,}, {statuses['corrected']:,} were placed or confirmed by hand."
        ] * bool(statuses["corrected"])
    return " ".join(sentences)


def statistics_methods(found: "Statistics") -> str:
    points = f"{found.coordinates.shape[1]:,} " + (
        "corresponding points, weighted by area," if found.template else "landmarks"
    )
    sentences = [
        f"The model {found.model} was tested on the {points} of {len(found.names):,} specimens by Procrustes ANOVA,",
        f"with sequential sums of squares and {found.permutations:,} permutations of each reduced model's residuals",
        "(Collyer, Sekora and Adams 2015).",
    ]
    if found.individual:
        sentences.append(
            f"Specimens of one {found.individual} were treated as repeated measures: terms that change between them "
            "were permuted within the individual, and the others between whole individuals."
        )
    if not isinstance(found.on, Landmarks) and found.on.points.removed != "none":
        sentences.append("For the maps, the specimens were superimposed mainly by the regions that vary least.")
    sentences.append("Each point's p was corrected for the whole map by the largest F of each permutation.")
    if any(term.classification for term in found.terms):
        left = "individual" if found.individual else "specimen"
        sentences.append(f"Groups were classified by shrunken linear discriminants, leaving out one {left} at a time.")
    return " ".join(sentences)
