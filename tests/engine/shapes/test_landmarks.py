import numpy as np
import pytest

from homolog.engine.errors import InputError
from homolog.engine.shapes.landmarks import Landmarks, pair_landmarks


def numbered(labels, missing=None):
    """Landmarks whose coordinates are their rows' numbers. An integer gives that many without labels."""
    count = labels if isinstance(labels, int) else len(labels)
    points = np.array([[np.nan if row == missing else row] * 3 for row in range(count)], float)
    return Landmarks.from_rows(None if isinstance(labels, int) else list(labels), points)


@pytest.mark.parametrize(
    ("a", "b", "rows"),
    [
        (numbered("abc"), numbered("CAB"), [[0, 1, 2], [1, 2, 0]]),
        (numbered("abcd"), numbered("db"), [[1, 3], [1, 0]]),
        (numbered("abc"), numbered("xyz"), [[0, 1, 2], [0, 1, 2]]),
        (numbered("0123"), numbered("1234"), [[0, 1, 2, 3], [0, 1, 2, 3]]),
        (numbered("aab"), numbered("baa"), [[0, 1, 2], [0, 1, 2]]),
        (numbered(3, missing=1), numbered("xyz"), [[0, 2], [0, 2]]),
    ],
)
def test_landmarks_pair_by_label_or_else_by_order(a, b, rows):
    assert [points[:, 0].tolist() for points in pair_landmarks(a, b)] == rows


@pytest.mark.parametrize(("a", "b"), [("abc", "wxyz"), (4, 5)])
def test_landmarks_with_nothing_to_pair_them_by_are_refused(a, b):
    with pytest.raises(InputError, match="cannot be paired"):
        pair_landmarks(numbered(a), numbered(b))
