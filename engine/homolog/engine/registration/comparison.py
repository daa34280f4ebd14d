"""How unlike two shapes are once pose and size are taken away."""

from homolog.engine.alignment import align, unit_frame
from homolog.engine.formats import ShapeLike, as_shape
from homolog.engine.measures.distance import distance
from homolog.engine.measures.representations import choose_metric
from homolog.engine.settings import DEFAULT_SEED, Device, RegistrationSettings

_SIGMA = 0.1
"""As a share of the girth."""


def aligned_distance(a: ShapeLike, b: ShapeLike, *, seed: int = DEFAULT_SEED, device: Device = "auto") -> float:
    """The distance between the normal cycles, over the root of the sum of their squared norms.

    It is 0 for one shape in two places and about 1 for unrelated ones. Clouds are compared as varifolds.
    """
    a, b = as_shape(a), as_shape(b)
    moved = a.moved_to(
        align(a, b, RegistrationSettings(align="similarity", mirror="never", overlap="whole", seed=seed)).apply(
            a.original.vertices
        )
    )
    metric, sigma = choose_metric("auto", a, b), _SIGMA / unit_frame(b).scale
    result = distance(moved, b, sigma=sigma, metric=metric, device=device)
    return float(result.distance / (result.norm_a**2 + result.norm_b**2) ** 0.5)
