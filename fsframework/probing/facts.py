"""Compare the facts that solvers rely on with a loss's or a regularizer's value."""

from collections.abc import Iterator

import numpy as np

from fsframework.base.aliases import Array
from fsframework.probing.fault import Fault
from fsframework.probing.surface import Surface
from fsframework.terms.loss import Loss
from fsframework.terms.quadratic import QuadraticForm


def quadratic_faults(loss: Loss, predictions: Array, Y: Array) -> Iterator[Fault]:
    """A quadratic loss's gradient is its curvature times the predictions, plus a constant."""
    if not (loss.quadratic and loss.has_gradient):
        return
    curvature = loss.curvature(np.zeros(Y.shape), Y)
    if not isinstance(curvature, float | int | np.number):
        yield Fault("quadratic = True is false", "curvature() does not return a float")
        return
    at_zero, expected = np.array(loss.gradient(np.zeros(Y.shape), Y)), curvature * predictions
    error = np.abs(loss.gradient(predictions.copy(), Y) - at_zero - expected).max()
    if not error <= 1e-6 * np.abs(expected).max() + 1e-6 * np.abs(at_zero).max():
        yield Fault("quadratic = True is false", f"the constant {curvature} is not the second derivative everywhere")


def form_faults(form: QuadraticForm, surface: Surface, point: Array) -> Iterator[Fault]:
    """A term that has both a quadratic form and methods of its own must mean one function by them."""
    of_form, own = form.value(point), surface.value(point)
    if not abs(of_form - own) <= 1e-6 * abs(form.value(np.abs(point))) + 1e-6 * abs(of_form) + surface.rounding(own):
        yield Fault("quadratic_form() does not match value()", f"it gives {of_form:.8g} where value() gives {own:.8g}")


def implicit_matrix_faults(
    form: QuadraticForm, d: int, on_magnitudes: bool, random: np.random.Generator
) -> Iterator[Fault]:
    """Compare an implicit matrix's methods on a few rows."""
    if (matrix := form.implicit) is None:
        return
    rows = np.sort(random.permutation(d)[:20])
    wide, weights = matrix.block(rows, slice(None)), random.standard_normal((len(rows), 1))
    square = matrix.block(rows, rows)
    checks = {
        "block() is not symmetric": (square, square.T),
        "block() gives other entries for a slice than for positions": (wide[:, rows], square),
        "diagonal() does not match block()": (matrix.diagonal()[rows], square.diagonal()),
        "times() does not match block()": (matrix.times(rows, weights), wide.T @ weights),
        "it is on magnitudes, but has negative entries": (wide, np.abs(wide) if on_magnitudes else wide),
    }
    for evidence, (first, second) in checks.items():
        if not np.abs(first - second).max() <= 1e-6 * np.abs(wide).max():
            yield Fault("the implicit matrix is wrong", evidence)
