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
