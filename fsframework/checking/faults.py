"""Probe a loss, a sparsity term or a regularizer at seeded points, and describe what is wrong with it."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import cvxpy
import numpy as np

from fsframework.aliases import Array
from fsframework.data.training import Data
from fsframework.solvers.reference.forms import is_convex_form
from fsframework.terms.loss import Curvature, Loss
from fsframework.terms.regularizer import Regularizer
from fsframework.terms.sparsity import Sparsity

Function = Callable[[Array], float]
_SCALES = (0.03, 0.3, 3.0)


def term_faults(term: Loss | Sparsity | Regularizer, data: Data) -> list[str]:
    """One sentence for each kind of fault that the probes find."""
    random = np.random.default_rng(0)
    if isinstance(term, Loss):
        found = _loss_faults(term.for_task(data.task), data, random)
    elif isinstance(term, Sparsity):
        found = _sparsity_faults(term, data.n_targets, random)
    else:
        found = _regularizer_faults(term, data, random)
    first_of_each = {fault.partition(":")[0]: fault for fault in reversed(list(found))}
    return [f"In the {term.label}, {fault}." for fault in reversed(first_of_each.values())]


def _differs(first: Any, second: Any, tolerance: float, floor: float = 1e-12) -> bool:
    return not np.abs(first - second).max() <= tolerance * max(np.abs(first).max(), np.abs(second).max()) + floor


def _slope(function: Callable[[Array], Any], point: Array, direction: Array) -> tuple[Any, float]:
    """A central difference, and a bound on its rounding error."""
    step = 1e-6 * np.abs(point).mean()
    ahead, behind = function(point + step * direction), function(point - step * direction)
    return (ahead - behind) / (2 * step), 1e-14 * float(np.abs(ahead).max()) / step + 1e-12


def _gradient_faults(value: Function, gradient: Array, point: Array, random: np.random.Generator) -> Iterator[str]:
    if np.shape(gradient) != point.shape:
        yield f"gradient() has the wrong shape: {np.shape(gradient)} instead of {point.shape}"
        return
    directions = [random.standard_normal(point.shape) for _ in range(3)]
    measured, noise = np.array([_slope(value, point, direction) for direction in directions]).T
    claimed = np.array([np.vdot(gradient, direction) for direction in directions])
    if _differs(measured, claimed, 1e-4, noise.max()):
        worst = np.argmax(np.abs(measured - claimed))
        yield (
            f"gradient() does not match value(): along a random direction it gives the slope {claimed[worst]:.6g}, "
            f"but finite differences give {measured[worst]:.6g}"
        )


def _convexity_faults(
    value: Function, point: Array, random: np.random.Generator, nonnegative: bool = False
) -> Iterator[str]:
    middle = value(point)
    for attempt in range(24):
        # Random moves mostly meet the positive curvature, so moves that cancel across columns are tried too.
        move = random.uniform(-1, 1, point.shape)
        if attempt % 3 == 1:
            move = np.broadcast_to(move[..., :1, :] if point.ndim == 2 else move[0], point.shape)
        if attempt % 2 and point.shape[-1] > 1:
            move = move - move.mean(axis=-1, keepdims=True)
        move = move * (point / max(np.abs(move).max(), 1) if nonnegative or attempt % 4 < 2 else np.abs(point).mean())
        chord = (value(point + move) + value(point - move)) / 2
        if middle > chord + 1e-9 * abs(chord) + 1e-12:
            yield (
                f"convex = True is false: the value at a midpoint is {middle:.8g}, above the ends' mean of {chord:.8g}"
            )
            return


def _cvxpy_function(build: Callable[[Any], Any], shape: tuple[int, ...], nonneg: bool) -> tuple[Function, bool]:
    """A cvxpy form as a plain function, and whether cvxpy accepts it as convex."""
    variable = cvxpy.Variable(shape, nonneg=nonneg)
    expression = cvxpy.sum(build(variable))

    def evaluate(point: Array) -> float:
        variable.value = point.reshape(shape)
        return float(expression.value)

    return evaluate, bool(expression.is_convex())


def _expression_faults(value: Function, form: tuple[Function, bool], point: Array) -> Iterator[str]:
    if not form[1]:
        yield "cvxpy_expression() is not convex under cvxpy's rules (DCP)"
    if _differs(form[0](point), value(point), 1e-8):
        yield (
            f"cvxpy_expression() does not match value(): it gives {form[0](point):.8g} where value() "
            f"gives {value(point):.8g}"
        )


def _majorant_faults(value: Function, form: tuple[Function, bool], anchor: Array, others: list[Array]) -> Iterator[str]:
    majorant, is_convex = form
    if not is_convex:
        yield "cvxpy_majorant() is not convex under cvxpy's rules (DCP)"
    if _differs(majorant(anchor), value(anchor), 1e-8):
        yield (
            f"cvxpy_majorant() does not touch value() at the anchor: {majorant(anchor):.8g} against {value(anchor):.8g}"
        )
    direction = anchor * np.cos(np.arange(anchor.size)).reshape(anchor.shape) / np.abs(anchor).mean()
    (slope, noise), (wanted, _) = _slope(majorant, anchor, direction), _slope(value, anchor, direction)
    if _differs(slope, wanted, 1e-4, 100 * noise):
        yield f"cvxpy_majorant() does not share the slope of value() at the anchor: {slope:.6g} against {wanted:.6g}"
    for other in others:
        if majorant(other) < value(other) - 1e-8 * abs(value(other)) - 1e-12:
            yield f"cvxpy_majorant() does not lie above value(): {majorant(other):.8g} against {value(other):.8g}"


def _loss_faults(loss: Loss, data: Data, random: np.random.Generator) -> Iterator[str]:
    Y = data.Y[:200]

    def value(predictions: Array) -> float:
        return float(np.sum(loss.value(predictions, Y)))

    for scale in _SCALES:
        point, direction = scale * random.standard_normal(Y.shape), random.standard_normal(Y.shape)
        if np.shape(loss.value(point, Y))[:1] != (len(Y),):
            yield "value() must return one number per sample, or sample weights cannot be applied"
        yield from _gradient_faults(value, loss.gradient(point, Y), point, random)
        curvature = loss.curvature(point, Y)
        if not isinstance(curvature, Curvature) and np.ndim(curvature) == 0:
            measured, noise = _slope(lambda predictions: loss.gradient(predictions, Y), point, direction)
            if _differs(measured, curvature * direction, 1e-4, noise):
                yield f"curvature() returns the constant {curvature}, which is not the second derivative everywhere"
        if loss.convex:
            yield from _convexity_faults(value, point, random)
        if loss.provides("cvxpy_expression"):
            yield from _expression_faults(
                value, _cvxpy_function(lambda P: loss.cvxpy_expression(P, Y), Y.shape, False), point
            )


def _sparsity_faults(term: Sparsity, r: int, random: np.random.Generator) -> Iterator[str]:
    for level, size in [(level, size) for level in (0.3, 2.0) for size in (0.2, 0.8, 1.5, 6.0)]:
        yield from _row_faults(term, level, size * level * random.uniform(0.1, 1, r), random)


def _row_faults(term: Sparsity, level: float, point: Array, random: np.random.Generator) -> Iterator[str]:
    def value(magnitudes: Array) -> float:
        return float(term.value(magnitudes.copy(), level))

    r, levels = len(point), np.array([level])
    if value(np.zeros(r)) != 0:
        yield f"value() is not zero at zero: it is {value(np.zeros(r)):.6g}"
    if term.vanishes and value(point) != 0:
        yield "vanishes = True is false"
    if any(value(point + 0.3 * point * unit) < value(point) - 1e-12 for unit in np.eye(r)[:20]):
        yield "value() falls as a magnitude grows"
    if term.convex:
        yield from _convexity_faults(value, point, random, nonnegative=True)
    for step in (0.2, 0.9):
        shrunk = np.asarray(term.prox(point.copy(), level, step), dtype=float)
        if shrunk.shape != point.shape or not (shrunk >= 0).all():
            yield f"prox() must return {r} magnitudes that are not negative: it returned {shrunk}"
            continue
        if term.zero_within_level and np.any(
            term.prox(point * (0.999 * step * level / np.linalg.norm(point)), level, step)
        ):
            yield "zero_within_level = True is false"
        rivals = [factor * start for factor in np.linspace(0, 1.2, 25) for start in (point, shrunk)]
        rivals += [np.maximum(shrunk + size * level * random.standard_normal(r), 0) for size in (1e-4, 1e-2, 0.3) * 12]
        costs = [((u - point) ** 2).sum() / 2 + step * value(u) for u in [shrunk, *rivals]]
        if min(costs) < costs[0] * (1 - 1e-9) - 1e-14:
            yield (
                f"prox() does not minimise |u - v|^2 / 2 + step * value(u): for v = {point.round(3)}, level = "
                f"{level} and "
                f"step = {step}, its result costs {costs[0]:.8g}, but {rivals[np.argmin(costs) - 1].round(3)} "
                f"costs {min(costs):.8g}"
            )
    if term.provides("cvxpy_expression"):
        yield from _expression_faults(
            value, _cvxpy_function(lambda M: term.cvxpy_expression(M, levels), (1, r), True), point
        )
    if term.provides("cvxpy_majorant"):
        form = _cvxpy_function(lambda M: term.cvxpy_majorant(M, levels, point[None]), (1, r), True)
        yield from _majorant_faults(value, form, point, [point * random.uniform(0, size, r) for size in (0, 1, 2, 10)])


def _majorant_at(term: Regularizer, anchor: Array, data: Data, W: Any) -> Any:
    return term.cvxpy_majorant(W, anchor, data)


def _regularizer_faults(term: Regularizer, data: Data, random: np.random.Generator) -> Iterator[str]:
    shape = data.n_features, data.n_targets

    def value(W: Array) -> float:
        return float(term.value(np.abs(W) if term.on_magnitudes else W.copy(), data))

    form = term.form(data)
    if form is not None and term.convex and data.n_features <= 500 and not is_convex_form(form, data.n_features):
        yield "convex = True is false: the quadratic form has a negative eigenvalue"
    for scale in _SCALES:
        point = scale * random.uniform(0.1, 1, shape) * random.choice([-1, 1], shape)
        seen = np.abs(point) if term.on_magnitudes else point
        gradient = np.asarray(term.gradient(seen.copy(), data))
        yield from _gradient_faults(value, gradient, seen, random)
        if term.on_magnitudes and gradient.min() < -1e-9 * np.abs(gradient).max():
            yield f"on_magnitudes = True is false: the term falls as a magnitude grows (slope {gradient.min():.6g})"
        if term.convex and form is None:
            yield from _convexity_faults(value, point, random)
        if term.provides("cvxpy_expression"):
            expression = _cvxpy_function(lambda W: term.cvxpy_expression(W, data), shape, term.on_magnitudes)
            yield from _expression_faults(value, expression, seen)
        if term.provides("cvxpy_majorant"):
            majorant = _cvxpy_function(partial(_majorant_at, term, point, data), shape, False)
            others = [point + size * random.standard_normal(shape) for size in (0.01, 0.3, 3.0)]
            yield from _majorant_faults(value, majorant, point, [*others, 0 * point, 2 * point, -point])
