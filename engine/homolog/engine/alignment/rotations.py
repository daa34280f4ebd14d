"""The rotation nearest to each of many 3 x 3 matrices. LAPACK would spend its time on overhead."""

import numpy as np

from homolog.engine.arrays import Floats
from homolog.engine.compiled import kernel

_SQUARINGS = 9


@kernel
def nearest_rotations(moments: Floats) -> tuple[Floats, Floats]:
    """For each H = sum y x^T of (n, 3, 3), the rotation R that best takes the x to the y, and sum y . R x.

    Its quaternion is the top eigenvector of Horn's 4 x 4 matrix, which repeated squaring brings out.
    """
    rotations, scores = np.empty((len(moments), 3, 3)), np.zeros(len(moments))
    power, square = np.empty((4, 4)), np.empty((4, 4))
    for row in range(len(moments)):
        (xx, yx, zx), (xy, yy, zy), (xz, yz, zz) = moments[row, 0], moments[row, 1], moments[row, 2]
        shift = np.sqrt(3 * (xx**2 + xy**2 + xz**2 + yx**2 + yy**2 + yz**2 + zx**2 + zy**2 + zz**2)) + 1e-100
        power[0, 0], power[0, 1], power[0, 2], power[0, 3] = shift + xx + yy + zz, yz - zy, zx - xz, xy - yx
        power[1, 1], power[1, 2], power[1, 3] = shift + xx - yy - zz, xy + yx, zx + xz
        power[2, 2], power[2, 3], power[3, 3] = shift - xx + yy - zz, yz + zy, shift - xx - yy + zz
        for i in range(4):
            for j in range(i):
                power[i, j] = power[j, i]
        for _ in range(_SQUARINGS):
            scale = 1 / (power[0, 0] + power[1, 1] + power[2, 2] + power[3, 3]) ** 2
            for i in range(4):
                for j in range(4):
                    first = power[i, 0] * power[0, j] + power[i, 1] * power[1, j]
                    square[i, j] = scale * (first + power[i, 2] * power[2, j] + power[i, 3] * power[3, j])
            for i in range(4):
                for j in range(4):
                    power[i, j] = square[i, j]
        top = 0
        for i in range(1, 4):
            top = i if power[i, i] > power[top, top] else top
        w, x, y, z = power[top, 0], power[top, 1], power[top, 2], power[top, 3]
        twice = 2 / (w * w + x * x + y * y + z * z)
        rotations[row, 0, 0], rotations[row, 0, 1] = 1 - twice * (y * y + z * z), twice * (x * y - z * w)
        rotations[row, 0, 2], rotations[row, 1, 0] = twice * (x * z + y * w), twice * (x * y + z * w)
        rotations[row, 1, 1], rotations[row, 1, 2] = 1 - twice * (x * x + z * z), twice * (y * z - x * w)
        rotations[row, 2, 0], rotations[row, 2, 1] = twice * (x * z - y * w), twice * (y * z + x * w)
        rotations[row, 2, 2] = 1 - twice * (x * x + y * y)
        for i in range(3):
            for j in range(3):
                scores[row] += rotations[row, i, j] * moments[row, i, j]
    return rotations, scores
