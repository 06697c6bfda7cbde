"""Probe a loss, a sparsity term or a regularizer at many seeded points, and describe what is wrong with it."""

from collections.abc import Iterable, Iterator
from copy import copy
from itertools import product

import numpy as np

from fsframework.base.aliases import Array
from fsframework.data.training import Data
from fsframework.probing.facts import form_faults, implicit_matrix_faults, quadratic_faults
from fsframework.probing.fault import NOT_SEPARABLE, Fault
from fsframework.probing.lines import line_faults
from fsframework.probing.proxes import prox_faults, telling_sizes
from fsframework.probing.proximal import jump_faults, telling_step
from fsframework.probing.slopes import slope_faults
from fsframework.probing.surface import Surface, loss_surface, regularizer_surface
from fsframework.problem.point import Point
from fsframework.problem.vetting import faults_at, is_only_a_form, kink_faults, needed_method, surface_of
from fsframework.solvers.reference import form_faults as cvxpy_forms
from fsframework.solvers.reference.forms import least_curvature
from fsframework.terms.base import checked_result
from fsframework.terms.loss import Loss
from fsframework.terms.regularizer import Regularizer
from fsframework.terms.shifted_loss import loss_on
from fsframework.terms.sparsity import Sparsity

_SCALES = 10.0 ** np.arange(-3, 5)
_FROM_ZERO = np.geomspace(1e-4, 1e4, 81)  # the steps of a walk, as sizes of entries
_AROUND = np.concatenate([-np.geomspace(10, 1e-3, 17), [0.0], np.geomspace(1e-3, 10, 17)])  # as shares of a move
_MOST_PREDICTIONS = 2000
_PROX_TOLERANCE, _KINK_TOLERANCE = 1e-9, 1e-7
_STEP_FACTORS = (0.03, 1.0, 10.0)
_LEVELS = (0.02, 0.7, 40.0)
_STEPS = (0.003, 0.2, 0.9)
_LONG_STEP = 12.0  # only a convex prox has to be right for it


def term_faults(term: Loss | Sparsity | Regularizer, data: Data, nonnegative: bool = False) -> list[Fault]:
    """One fault of each kind that the probes find. With ``nonnegative``, a regularizer meets only ``W >= 0``."""
    random = np.random.default_rng(0)
    if isinstance(term, Loss):
        return _one_of_each_kind(_loss_faults(loss_on(term, data), data, random))
    if isinstance(term, Sparsity):
        return _one_of_each_kind(_sparsity_faults(term, data.n_targets, random))
    return _one_of_each_kind(_regularizer_faults(term, data, nonnegative, random))


def faults_around(term: Loss | Sparsity | Regularizer, point: Point) -> list[Fault]:
    """The same at a solution, and on lines through it."""
    objective, random = point.objective, np.random.default_rng(0)
    faults = [*faults_at(term, point), *cvxpy_forms.cvxpy_form_faults_at(term, point)]
    if not (isinstance(term, Sparsity) or is_only_a_form(term)):
        surface = surface_of(term, objective)
        seen = point.model.predictions if isinstance(term, Loss) else objective.seen_by(term, point.W)
        for direction in (seen, *_directions(surface, random)) if len(seen) else ():
            direction = direction * (np.abs(seen).max() or surface.scale) / (np.abs(direction).max() or 1.0)
            steps = _AROUND[[not surface.nonnegative or (seen + step * direction).min() >= 0 for step in _AROUND]]
            faults += line_faults(surface, seen, direction, steps, bool(term.convex), random)
    return _one_of_each_kind(faults)


def _one_of_each_kind(faults: Iterable[Fault]) -> list[Fault]:
    first: dict[str, Fault] = {}
    for fault in faults:
        first.setdefault(fault.kind, fault)
    return list(first.values())


def _directions(surface: Surface, random: np.random.Generator) -> Iterator[Array]:
    """Move every entry, then one entry, then one row. A sum over many entries hides what one of them does."""
    every = surface.random_point(1.0, random)
    row, column = (random.integers(size) for size in surface.shape)
    is_in_row = (np.arange(surface.shape[0]) == row)[:, None]
    yield every
    yield 1.0 * (is_in_row & (np.arange(surface.shape[1]) == column))
    yield every * is_in_row


def _landmarks(surface: Surface, scale: float, random: np.random.Generator) -> Iterator[tuple[str, Array]]:
    """The kinds of point at which penalties have kinks, and at which sparse solutions lie."""
    point, (d, r) = surface.random_point(scale, random), surface.shape
    yield "at zero", np.zeros(surface.shape)
    yield "where some rows are zero", point * (random.random((d, 1)) < 0.3)
    yield "where some entries are zero", point * (random.random((d, r)) < 0.5)
    yield "where the rows are equal", np.tile(point[0], (d, 1))
    yield "where the columns are equal", np.tile(point[:, :1], (1, r))


def _surface_faults(surface: Surface, is_convex: bool, random: np.random.Generator) -> Iterator[Fault]:
    if surface.gradient is not None:
        for scale in (*_SCALES, surface.scale):
            yield from slope_faults(
                surface, surface.random_point(scale, random), f"at entries near {scale:.2g}", random
            )
        for where, point in _landmarks(surface, surface.scale, random):
            yield from slope_faults(surface, point, where, random)
    for direction in _directions(surface, random):
        for way in [direction] if surface.nonnegative else [direction, -direction]:
            yield from line_faults(surface, np.zeros(surface.shape), way, _FROM_ZERO, is_convex, random)
    for scale in (*_SCALES[::2], surface.scale) if is_convex else ():
        yield from _chord_faults(surface, scale, random)


def _chord_faults(surface: Surface, scale: float, random: np.random.Generator) -> Iterator[Fault]:
    """Random moves mostly meet the positive curvature, so moves that cancel across rows or columns are tried too."""
    point, move = surface.random_point(scale, random), random.uniform(-1, 1, surface.shape)
    same_in_each_row = np.broadcast_to(move[0], move.shape)
    moves = [move, same_in_each_row, np.broadcast_to(move[:, :1], move.shape), point / scale]
    moves += [each - each.mean(axis=1, keepdims=True) for each in (move, same_in_each_row)]
    values_only = Surface(surface.value, None, surface.shape, surface.nonnegative, scale)
    for each in moves:
        for way in (0.1 * scale * each / 2, point * each / 2):  # neither makes a magnitude negative
            yield from line_faults(values_only, point, way, np.array([-1.0, 0.0, 1.0]), True, random)


def _loss_faults(loss: Loss, data: Data, random: np.random.Generator) -> Iterator[Fault]:
    Y = data.Y
    if loss.is_built_in and not loss.joins_samples and data.offset is None:  # others may hold a number for each sample
        Y = Y[:: -(-Y.size // _MOST_PREDICTIONS)]
    if np.shape(loss.value(np.zeros(Y.shape), Y))[:1] != (len(Y),):
        yield Fault("value() must return one number per sample", "sample weights cannot be applied otherwise")
        return
    surface = loss_surface(loss, Y, data.sample_weight if loss.joins_samples else None)
    _require_a_gradient_or_cvxpy(loss, surface)
    yield from _surface_faults(surface, loss.convex, random)
    yield from kink_faults(loss, surface, data, _prox_trials(surface), _KINK_TOLERANCE, random)
    if surface.gradient is not None:
        for where, point in (("where the predictions equal the targets", Y), ("at margins of 1", 2.0 * (Y > 0) - 1)):
            yield from slope_faults(surface, point, where, random)
    points = [surface.random_point(scale, random) for scale in (*_SCALES, surface.scale)]
    is_moved = np.arange(len(Y)) % 2 == 0
    before, after = (np.asarray(loss.value(points[-1] + shift * is_moved[:, None], Y)) for shift in (0, surface.scale))
    if not (loss.joins_samples or np.allclose(before[~is_moved], after[~is_moved], equal_nan=True)):
        yield Fault(NOT_SEPARABLE, "with sample weights, the solution would be wrong")
    for point in points:
        yield from quadratic_faults(loss, point, Y)
    yield from cvxpy_forms.loss_form_faults(loss, Y, points)


def _require_a_gradient_or_cvxpy(term: Loss | Regularizer, surface: Surface) -> None:
    if surface.gradient is not None:
        checked_result(term, "gradient", surface.gradient(np.zeros(surface.shape)), surface.shape)
    elif not (term.has_prox or term.provides("cvxpy_expression") or term.provides("cvxpy_majorant")):
        raise term.missing(needed_method(term))


def _prox_trials(surface: Surface) -> Iterator[tuple[float, float]]:
    return product((*_SCALES[::2], surface.scale), _STEP_FACTORS)


def _regularizer_faults(
    term: Regularizer, data: Data, nonnegative: bool, random: np.random.Generator
) -> Iterator[Fault]:
    surface = regularizer_surface(term, data, nonnegative)
    if not surface.shape[0]:  # an operator without rows
        return
    points = [surface.random_point(scale, random) for scale in (*_SCALES, surface.scale)]
    if term.is_form and (form := term.form(data)):
        yield from implicit_matrix_faults(form, data.n_features, term.on_magnitudes, random)
        if term.convex and not term.is_built_in and (least := least_curvature(form, surface.shape)) < 0:
            yield Fault("convex = True is false", f"the quadratic form has a negative eigenvalue, about {least:.3g}")
        for point in () if is_only_a_form(term) else points:
            yield from form_faults(form, surface, point)
    if not is_only_a_form(term):
        _require_a_gradient_or_cvxpy(term, surface)
        yield from _surface_faults(surface, bool(term.convex), random)
        yield from kink_faults(term, surface, data, _prox_trials(surface), _KINK_TOLERANCE, random)
        if term.has_prox and term.convex:
            yield from jump_faults(surface, points[-1], telling_step(surface, points[-1]))
        yield from _strength_faults(term, data, points[-1])
        for point in points if term.on_magnitudes else ():
            yield from _falling_faults(surface, point, "on_magnitudes = True is false", random)
    yield from cvxpy_forms.regularizer_form_faults(term, data, surface, points, random)


def _strength_faults(term: Regularizer, data: Data, point: Array) -> Iterator[Fault]:
    stronger = copy(term)
    stronger.strength = 2 * term.strength + 1
    if not np.isclose(term.value(point.copy(), data), stronger.value(point.copy(), data), atol=0, equal_nan=True):
        yield Fault("value() depends on strength", "the objective multiplies by it, so leave it out of the formulas")


def _falling_faults(surface: Surface, point: Array, kind: str, random: np.random.Generator) -> Iterator[Fault]:
    here = surface.value(point)
    grown = [point + 0.3 * point * np.abs(direction) for direction in _directions(surface, random)]
    lowest = min(surface.value(each) for each in grown)
    slopes = np.zeros(1) if surface.gradient is None else surface.gradient(point)
    if lowest < here - 100 * surface.rounding(here) or slopes.min() < -1e-9 * np.abs(slopes).max():
        yield Fault(kind, f"the term falls as a magnitude grows, at entries up to {point.max():.3g}")


def _sparsity_faults(term: Sparsity, r: int, random: np.random.Generator) -> Iterator[Fault]:
    if not (term.provides("prox") or term.provides("cvxpy_expression") or term.provides("cvxpy_majorant")):
        raise term.missing("prox")
    for level in _LEVELS:
        yield from _level_faults(term, level, r, random)
    steps = (*_STEPS, _LONG_STEP) if term.convex else _STEPS
    for level, step in product(_LEVELS, steps) if term.provides("prox") else ():
        for size in telling_sizes(level, step, 1.0, 8):
            row = size * random.uniform(0.1, 1, r)
            row[1:] *= random.random(r - 1) < 0.8
            yield from prox_faults(term, row, level, step, _PROX_TOLERANCE, random)


def _level_faults(term: Sparsity, level: float, r: int, random: np.random.Generator) -> Iterator[Fault]:
    surface = Surface(lambda row: float(term.value(row.ravel().copy(), level)), None, (1, r), True, level)
    if (at_zero := surface.value(np.zeros(r))) != 0:
        yield Fault("value() is not zero at zero", f"it is {at_zero:.6g}")
    points = [surface.random_point(scale, random) for scale in (*_SCALES[::2], level, 3 * level)]
    for point in points:
        yield from _falling_faults(surface, point, "value() is no penalty", random)
    if term.convex:
        yield from line_faults(surface, np.zeros((1, r)), points[-1] / level, _FROM_ZERO, True, random)
        yield from _chord_faults(surface, level, random)
    yield from cvxpy_forms.sparsity_form_faults(term, level, [point[0] for point in points], random)
