"""How well a specimen's group can be told from its shape, when it took no part in the training."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from homolog.engine.arrays import Floats

_MOST_AXES = 60


@dataclass(frozen=True)
class Classification:
    actual: tuple[str, ...]
    predicted: tuple[str, ...]

    @property
    def accuracy(self) -> float:
        return float(np.mean(np.array(self.actual) == np.array(self.predicted)))

    @property
    def chance(self) -> float:
        """The accuracy of always naming the largest group."""
        return max(Counter(self.actual).values()) / len(self.actual)


def classify(coordinates: Floats, groups: Sequence[str], individuals: Sequence[str] | None = None) -> Classification:
    """Linear discriminants on principal coordinates, leaving out each specimen, or each individual, in turn.

    >>> classify(np.array([[0.0], [1], [2], [10], [11], [3]]), "aaabbb").predicted
    ('a', 'a', 'a', 'b', 'b', 'a')
    """
    coordinates, labels = coordinates[:, :_MOST_AXES], np.array([*groups])
    folds, predicted = np.arange(len(labels)) if individuals is None else np.array(individuals), labels.copy()
    for fold in np.unique(folds):
        known = folds != fold
        names, members = np.unique(labels[known], return_inverse=True)
        means = np.array([coordinates[known][members == group].mean(axis=0) for group in range(len(names))])
        precision = np.linalg.inv(_shrunk_covariance(coordinates[known] - means[members], len(names)))
        gaps = coordinates[~known, None] - means
        predicted[~known] = names[((gaps @ precision) * gaps).sum(axis=2).argmin(axis=1)]
    return Classification(tuple(groups), tuple(predicted.tolist()))


def _shrunk_covariance(deviations: Floats, groups: int) -> Floats:
    """Chen, Wiesel, Eldar and Hero's (2010) shrinkage, since there are often more axes than specimens."""
    count, axes = max(len(deviations) - groups, 1), deviations.shape[1]
    covariance = deviations.T @ deviations / count
    trace, squares = np.trace(covariance), (covariance**2).sum()
    spread = (count + 1) * (squares - trace**2 / axes)
    share = np.clip((squares + trace**2) / spread, 0.01, 1) if spread > 0 else 1
    return np.asarray((1 - share) * covariance + share * (trace / axes or 1) * np.eye(axes))
