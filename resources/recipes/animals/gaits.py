"""The stances that each kind of animal takes."""

import numpy as np

from recipes.animals.stances import Carriage, Foot, Stance

# A leg's cycle, from touching down to touching down again: its phase, then reach, lift, fold and curl.
_FORE_CYCLE = np.array(
    [
        (0, 0.26, 0, -20, 0),
        (0.25, 0, 0, 0, 0),
        (0.5, -0.3, 0.02, 24, 25),
        (0.62, -0.24, 0.15, 65, 100),
        (0.76, 0.08, 0.22, 50, 95),
        (0.9, 0.32, 0.09, -18, 10),
    ]
)
_HIND_CYCLE = np.array(
    [
        (0, 0.3, 0, -28, 0),
        (0.25, 0.04, 0, -6, 0),
        (0.5, -0.24, 0.03, 26, 25),
        (0.62, -0.24, 0.13, 34, 75),
        (0.76, 0.06, 0.15, -12, 50),
        (0.9, 0.3, 0.06, -34, -5),
    ]
)
_WALK, _TROT = (0, 0.5, 0.25, 0.75), (0, 0.5, 0.5, 0)
_HELD = Foot(carried=1)


def _stepping(phase: float, offsets: tuple[float, ...], vigour: float) -> tuple[Foot, ...]:
    return tuple(
        Foot(*(vigour * np.interp(phase + offset, cycle[:, 0], column, period=1) for column in cycle.T[1:]))
        for offset, cycle in zip(offsets, (_FORE_CYCLE, _FORE_CYCLE, _HIND_CYCLE, _HIND_CYCLE), strict=True)
    )


def upright(phase: float) -> dict[str, Stance]:
    """Of a mammal. `phase`, from 0 to 1, is the moment of the stride."""
    sway = np.cos(2 * np.pi * phase)
    return {
        "standing": Stance(),
        "walking": Stance(Carriage(0.025, neck=-14, nod=8, tail_side=25 * sway), _stepping(phase, _WALK, 0.9)),
        "trotting": Stance(Carriage(0.04, neck=4, nod=-6, tail=35, tail_curl=20), _stepping(phase, _TROT, 1.25)),
        "leaping": Stance(
            Carriage(pitch=8, arch=-10, neck=-18, nod=14, tail=35),
            (
                Foot(0.78, 0.5, -72, -45, 1),
                Foot(0.55, 0.42, -5, 45, 1),
                Foot(-0.6, 0.26, 66, 110, 1),
                Foot(-0.4, 0.1, 44, 75, 1),
            ),
        ),
        "galloping": Stance(
            Carriage(arch=22, neck=-6, nod=16, tail=55),
            (
                Foot(-0.22, 0.24, 85, 125, 1),
                Foot(0.1, 0.34, 70, 115, 1),
                Foot(0.3, 0.2, -42, 10, 1),
                Foot(0.02, 0.2, -12, 50, 1),
            ),
        ),
        "rearing": Stance(
            Carriage(0.12, 42, 6, neck=-12, nod=-18, look=18, tail=55),
            (Foot(0.2, 0.4, 62, 110, 1), Foot(0.48, 0.42, 12, 60, 1), Foot(0.26, 0, -30), Foot(0.08, 0, -18)),
        ),
        "stretching": Stance(
            Carriage(0.02, -22, -14, neck=16, nod=8, tail=45, tail_curl=40),
            (Foot(0.56, 0, -68), Foot(0.5, 0, -64), Foot(0.04), Foot(-0.02)),
        ),
        "sitting": Stance(
            Carriage(0.62, 40, 16, neck=-12, nod=-18, tail=55, tail_curl=20, tail_side=70),
            (Foot(), Foot(), Foot(0.36, 0, -78), Foot(0.36, 0, -78)),
        ),
        "prowling": Stance(Carriage(0.17, -5, 4, 14, -26, 26, tail=-12, tail_side=-40), _stepping(phase, _WALK, 0.9)),
        "sniffing": Stance(
            Carriage(0.02, -5, 6, neck=-75, nod=28, tail=10),
            (Foot(0.2, 0, -12), Foot(-0.12, 0, 10), Foot(), Foot(0.12, 0, -8)),
        ),
        "turning": Stance(
            Carriage(0.02, bend=35, neck=6, look=70, tail=20, tail_curl=30, tail_side=70),
            (Foot(0.1, 0.25, 60, 100), Foot(), Foot(0.14, 0, -10), Foot(-0.1, 0, 8)),
        ),
    }


def sprawling(phase: float) -> dict[str, Stance]:
    """Of a lizard, whose trunk swings from side to side with each step."""
    sway = np.cos(2 * np.pi * phase)
    feet = tuple(Foot(1.1 * foot.reach, foot.lift, foot.fold / 4, foot.curl / 5) for foot in _stepping(phase, _TROT, 1))
    return {
        "standing": Stance(),
        "walking": Stance(Carriage(bend=-48 * sway, look=36 * sway, tail_side=80 * sway), feet),
        "curled": Stance(Carriage(0.15, bend=55, neck=8, look=50, tail=4, tail_side=175)),
        "alert": Stance(Carriage(0.15, 10, -8, neck=26, nod=-24, look=-35, tail=14, tail_curl=25, tail_side=-70)),
    }


def two_legged(phase: float) -> dict[str, Stance]:
    sway = np.cos(2 * np.pi * phase)
    tucked, raised = Foot(-0.12, 0.14, 25, 45, 1), Foot(0.25, 0.3, -25, -25, 1)
    walk, run = (_stepping(phase, _TROT, vigour)[2:] for vigour in (0.95, 1.5))
    return {
        "standing": Stance(feet=(_HELD, _HELD, Foot(), Foot())),
        "walking": Stance(Carriage(0.03, bend=8 * sway, look=-14 * sway, tail_side=35 * sway), (_HELD, tucked, *walk)),
        "running": Stance(Carriage(0.08, -4, neck=-24, nod=24, tail=4, tail_side=-25 * sway), (tucked, tucked, *run)),
        "roaring": Stance(
            Carriage(0.05, 22, -6, 14, 8, 4, 30, 14, 34, 60), (raised, _HELD, Foot(0.22, 0, -16), Foot(-0.14, 0, 8))
        ),
        "feeding": Stance(
            Carriage(0.1, -16, 10, -14, -38, 8, -20, -4, -14, -45), (raised, raised, Foot(-0.05), Foot(0.24, 0, -20))
        ),
    }
