import json
from dataclasses import replace

import numpy as np
import pytest

from homolog.engine.errors import InputError
from homolog.engine.shapes.landmarks import Detail, Entry, Group, Landmarks
from homolog.engine.shapes.pairing import pair

SITES = np.random.default_rng(0).normal(size=(9, 3))


def marks(labels, sites=None, missing=None):
    """Landmarks on those of `SITES`, by default the first. An integer gives that many without labels."""
    names = None if isinstance(labels, int) else labels.split(",")
    points = SITES[list(range(len(names) if names else labels)) if sites is None else sites].copy()
    if missing is not None:
        points[missing] = np.nan
    return Landmarks.from_rows(names, points)


def on_another_specimen(landmarks):
    noise = np.random.default_rng(1).normal(scale=0.03, size=landmarks.points.shape)
    return replace(landmarks, points=(landmarks.points + noise)[:, ::-1] * 3 + 7)


@pytest.mark.parametrize(
    ("a", "b", "partners", "sentence"),
    [
        (marks("a,b,c"), marks("C,A,B"), [1, 2, 0], "Paired 3 landmarks by label."),
        (marks("a,A,b"), marks("A,a,b"), [1, 0, 2], "by label"),
        (marks("a,b,c,d"), marks("d,b"), [-1, 1, -1, 0], "Without a partner: a, c."),
        (marks("head,tail,mid_1,mid_2"), marks("Tail,head,mid 01,Mid-2"), [1, 0, 2, 3], "by label"),
        (marks("a,b,c"), marks("x,y,z"), [0, 1, 2], "by order (a with x, b with y, c with z)."),
        (marks("a,a,b"), marks("b,a,a"), [1, 2, 0], "by label"),
        (marks(3, missing=1), marks("x,y,z"), [0, 1, 2], "Paired 2 landmarks by order. Without a position: 2."),
        (marks("0,1,2"), marks("1,2,3"), [0, 1, 2], "by order"),
        (marks("S000,S001,S002,S003,S004"), marks("S001,S002,S003,S004,S005"), [0, 1, 2, 3, 4], "by order"),
        (marks("F-1,F-2,F-3,F-4"), marks("F-1,F-2,F-4,F-5"), [0, 1, 2, 3], "by order (F-3 with F-4, F-4 with F-5)."),
        # The same labels, where the positions show that landmark 2 is really absent.
        (marks("1,2,3,4,5,6"), marks("1,3,4,5,6,7", [0, 2, 3, 4, 5, 6]), [0, -1, 1, 2, 3, 4], "partner: 2, 7."),
        (marks("1,2,3,4,5"), marks("1,3,2,4,5", [0, 2, 1, 3, 4]), [0, 2, 1, 3, 4], "by label"),
        (marks("1,2,3,4,5"), marks("1,3,2,4,5"), [0, 1, 2, 3, 4], "by order"),
        (marks("F-1,F-2,F-3,F-4"), marks("F-1,F-2,F-4", [0, 1, 3]), [0, 1, -1, 2], "by label"),
    ],
)
def test_landmarks_pair_by_label_or_else_by_order_and_say_how(a, b, partners, sentence):
    b = on_another_specimen(b)
    pairing = pair(a, b)
    assert pairing.partners.tolist() == partners
    assert sentence in pairing.sentence
    rows = [row for row in a.placed_rows if partners[row] >= 0]
    assert pairing.labels == tuple(a.rows()[0][row] for row in rows)
    assert np.array_equal(pairing.points, [a.rows()[1][rows], b.rows()[1][np.take(partners, rows)]])


@pytest.mark.parametrize(
    ("a", "b", "named"),
    [
        ("a,b,c", "w,x,y,z", "has a, b, c;"),
        (4, 5, "the 4 landmarks"),
        ("head,tail,eye,ear", "tail,head,oculus,auris", "has oculus, auris"),
        ("F-1,F-2,F-4", "F-1,F-4,F-5", "has F-2"),
        ("0,1,2,3", "1,2,3", "has 0"),
    ],
)
def test_landmarks_with_nothing_to_pair_them_by_are_refused(a, b, named):
    with pytest.raises(InputError, match="cannot be paired") as refusal:
        pair(marks(a), marks(b))
    assert named in str(refusal.value)


def test_what_is_known_of_each_row_follows_moves_edits_and_storage():
    rim = Group("ClosedCurve", "rim")
    details = [Detail(description="Fixed"), Detail(), *[Detail(description="Semi", group=rim)] * 3]
    start = Landmarks.from_rows(list("abcde"), np.insert(SITES[:4], 1, np.nan, axis=0), details=details)
    assert not start.carried
    moved = start.with_points(
        SITES[4:8], statuses=["found", "missing", "doubtful", "found"], uncertainties=[1, 2, 3, 4]
    )
    assert moved.statuses == ("found", "missing", "missing", "doubtful", "found")
    assert np.array_equal(moved.uncertainties, [1, np.nan, np.nan, 3, 4], equal_nan=True)
    assert np.array_equal(moved.points, SITES[[4, 6, 7]])
    edited = moved.with_entries([*moved.entries()[1:], Entry("f", SITES[8])])
    again = Landmarks.from_record(json.loads(json.dumps(edited.to_record())))
    assert again.curves() == [(range(1, 4), True)]
    assert [entry.detail.description for entry in again.entries()] == ["", "Semi", "Semi", "Semi", ""]
    assert (again.labels, again.statuses) == (tuple("def"), ("missing", "missing", "doubtful", "found", "found"))
