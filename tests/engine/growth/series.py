"""A pebble that grows by a tenth in each year, while a horn comes out at one place."""

from dataclasses import replace

import numpy as np

from homolog.engine.shapes.proximity import distances_to
from tests.shapes import pebble

HORN = np.array([-0.3, 0.75, -0.35])


def grown(years, count=400, bend=0.0):
    young, straight = pebble(count, bend), pebble(count).vertices
    height = 0.08 * years * np.exp(-((straight - HORN) ** 2).sum(axis=1) / 0.2)
    points = (1 + 0.1 * years) * (young.vertices + height[:, None] * HORN / np.linalg.norm(HORN))
    return replace(young.moved_to(points), name=f"at {years:.3g}")


def gap(a, b):
    return np.concatenate([distances_to(a.vertices, b), distances_to(b.vertices, a)]).mean()
