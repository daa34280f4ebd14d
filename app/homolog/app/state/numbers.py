"""Numbers as people read them."""

import math


def short(value: float, digits: int = 3) -> str:
    """A few significant digits, with an exponent only for the very small or large.

    >>> short(0.012345), short(12345.6), short(2.5e-7)
    ('0.0123', '12,346', '2.5e-07')
    """
    return f"{value:,.0f}" if 10**digits - 0.5 <= abs(value) < 1e9 else f"{value:.{digits}g}"


def coordinate(value: float, size: float) -> str:
    """Enough decimals to place a point on a shape of this size, however far it lies from the origin."""
    return f"{value:z.{max(0, 4 - math.ceil(math.log10(size or 1)))}f}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    return f"{math.ceil(seconds)} s" if seconds < 90 else f"{round(seconds / 60)} min"


def length(value: float, unit: str, digits: int = 3) -> str:
    return f"{short(value, digits)} {unit}".rstrip()


def round_up(value: float) -> float:
    """The next round number.

    >>> round_up(0.0137), round_up(200.0), round_up(0.0)
    (0.015, 200.0, 0.0)
    """
    if not 0 < value < math.inf:
        return 0.0
    decade = math.floor(math.log10(value))
    steps = (float(f"{step}e{decade}") for step in (1, 1.5, 2, 3, 4, 5, 6, 8, 10))
    return next(step for step in steps if step >= value * (1 - 1e-9))


def placement(scale: float, mirrored: bool) -> str:
    """What an alignment did.

    >>> placement(1.0, False), placement(0.5, True)
    ('moved and turned, at its own size', 'moved, turned, mirrored and scaled \N{MULTIPLICATION SIGN}0.5')
    """
    steps = ["moved", "turned", *["mirrored"] * mirrored]
    if abs(scale - 1) < 1e-9:
        return f"{', '.join(steps[:-1])} and {steps[-1]}, at its own size"
    return f"{', '.join(steps)} and scaled \N{MULTIPLICATION SIGN}{short(scale, 4)}"
