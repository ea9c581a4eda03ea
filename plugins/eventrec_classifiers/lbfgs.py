"""L-BFGS. torch.optim has it too, but importing that takes longer than most of our fits."""

from collections import deque
from collections.abc import Callable, Sequence

from torch import Tensor

HISTORY, MOST_STEPS, MOST_HALVINGS = 8, 300, 25
TOLERANCE = 1e-8  # for the fall of the loss that a step promises
_ARMIJO = 1e-4  # the share of that fall which a step must bring


def minimise(loss: Callable[[Tensor], tuple[float, Tensor]], start: Tensor) -> Tensor:
    """The point at which `loss`, which gives a value and its gradient, stops falling."""
    point, (value, gradient) = start, loss(start)
    history: deque[tuple[Tensor, Tensor, float]] = deque(maxlen=HISTORY)
    for _ in range(MOST_STEPS):
        step = -_newton_step(gradient, history)
        for _ in range(MOST_HALVINGS):
            promised = -_dot(gradient, step)
            if not promised > TOLERANCE:
                return point
            new_value, new_gradient = loss(point + step)
            if new_value <= value - _ARMIJO * promised:
                break
            step = step / 2
        else:
            return point
        change = new_gradient - gradient
        if (curvature := _dot(step, change)) > 0:
            history.append((step, change, curvature))
        point, value, gradient = point + step, new_value, new_gradient
    return point


def _newton_step(gradient: Tensor, history: Sequence[tuple[Tensor, Tensor, float]]) -> Tensor:
    """The inverse Hessian times the gradient, by the two-loop recursion over past steps."""
    if not history:
        return gradient / max(1.0, float(gradient.norm()))
    result, factors = gradient.clone(), []
    for step, change, curvature in reversed(history):
        factors.append(_dot(step, result) / curvature)
        result.sub_(change, alpha=factors[-1])
    _, change, curvature = history[-1]
    result *= curvature / _dot(change, change)
    for (step, change, curvature), factor in zip(history, reversed(factors), strict=True):
        result.add_(step, alpha=factor - _dot(change, result) / curvature)
    return result


def _dot(a: Tensor, b: Tensor) -> float:
    return float(a.flatten() @ b.flatten())
