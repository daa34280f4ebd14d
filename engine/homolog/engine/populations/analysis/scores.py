"""Principal components: where each specimen lies along the main ways in which the shapes vary."""

import numpy as np

from homolog.engine.arrays import Floats, Mask

_NOISE = 1e-12


def principal_scores(products: Floats, counted: Mask) -> Floats:
    """(n, n - 1) coordinates of n vectors with these inner products, on the principal axes of the `counted` ones.

    The last columns hold whatever of the others lies off those axes, so that all distances are kept.

    >>> places = np.array([[0.0, 0], [1, 0], [5, 0], [3, 40]])
    >>> (principal_scores(places @ places.T, places[:, 1] == 0).round(4) + 0).tolist()
    [[-2.0, 0.0, 0.0], [-1.0, 0.0, 0.0], [3.0, 0.0, 0.0], [1.0, 0.0, 40.0]]
    """
    centred, floor = _about_mean(products, counted), _NOISE * products.diagonal()[counted].sum()
    main = _on_axes_of(centred, counted, int(counted.sum()) - 1, floor)
    return np.hstack([main, _on_axes_of(centred - main @ main.T, ~counted, int((~counted).sum()), floor)])


def _on_axes_of(products: Floats, rows: Mask, count: int, floor: float) -> Floats:
    values, vectors = np.linalg.eigh(products[np.ix_(rows, rows)])
    values, vectors = values[::-1][:count], vectors[:, ::-1][:, :count]
    scores = products[:, rows] @ vectors / np.sqrt(np.where(values > floor, values, np.inf))
    # A sign is arbitrary; putting the longer tail on the positive side keeps it from depending on the order.
    return np.asarray(scores * np.where((scores[rows] ** 3).sum(axis=0) < 0, -1, 1))


def scores_among(products: Floats, known: Floats, counted: Mask) -> Floats:
    """Further vectors on the axes of the `known` scores. `products` are of all, with the known ones first.

    >>> places = np.array([[0.0, 0], [4, 0], [3, 7]])
    >>> scores_among(places @ places.T, np.array([[-2.0], [2]]), np.ones(2, bool)).round(4).tolist()
    [[1.0]]
    """
    centred = _about_mean(products, np.pad(counted, (0, len(products) - len(known))))
    return np.asarray(centred[len(known) :, : len(known)] @ np.linalg.pinv(known, _NOISE**0.5).T)


def _about_mean(products: Floats, counted: Mask) -> Floats:
    centred: Floats = products - products[counted].mean(axis=0)
    return np.asarray(centred - centred[:, counted].mean(axis=1, keepdims=True))
