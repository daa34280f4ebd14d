"""L-BFGS that yields after every iteration and backs away from an infinite loss.

torch's does neither, and its import alone costs as much as a small registration.
"""

import math
from collections.abc import Callable, Iterator
from typing import TypeAlias

import torch
from torch import Tensor

History: TypeAlias = list[tuple[Tensor, Tensor, float]]
"""Recent steps, the change of gradient over each, and their product. It can be handed on to a similar loss."""
_MEMORY = 30
_TRIALS = 12
_SUFFICIENT_DECREASE = 1e-4


def descend(
    evaluate: Callable[[Tensor], tuple[float, Tensor]], start: Tensor, history: History | None = None
) -> Iterator[tuple[Tensor, float]]:
    """Ever better points of a non-negative loss, from `start` on. Each is the last that was evaluated."""
    point, (loss, gradient) = start, evaluate(start)
    history = [] if history is None else history
    while True:
        yield point, loss
        direction = -_apply_inverse_hessian(gradient, history)
        slope = float(gradient @ direction)
        if not (slope < 0 < loss < math.inf):
            return
        length = 1.0 if history else 0.3 * loss / -slope
        for _ in range(_TRIALS):
            trial = torch.add(point, direction, alpha=length)
            trial_loss, trial_gradient = evaluate(trial)
            if trial_loss < loss + _SUFFICIENT_DECREASE * length * slope:
                break
            parabola = -slope * length / (2 * (trial_loss - loss - slope * length))
            length *= min(max(0.1, parabola), 0.5)
        else:
            return
        step, change = trial - point, trial_gradient - gradient
        if (curvature := float(step @ change)) > 1e-4 * float(step.norm() * change.norm()):
            history[:] = [*history[1 - _MEMORY :], (step, change, curvature)]
        point, loss, gradient = trial, trial_loss, trial_gradient


def _apply_inverse_hessian(gradient: Tensor, history: History) -> Tensor:
    result, shares = gradient.clone(), []
    for step, change, curvature in reversed(history):
        shares.append(float(step @ result) / curvature)
        result.sub_(change, alpha=shares[-1])
    if history:
        _, change, curvature = history[-1]
        result *= curvature / float(change @ change)
    for step, change, curvature in history:
        result.add_(step, alpha=shares.pop() - float(change @ result) / curvature)
    return result
