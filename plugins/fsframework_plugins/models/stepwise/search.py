"""Grow a model in rounds: refit it, gather proposals from all features, and keep those that are worth their price."""

import numpy as np

from fsframework import Array
from fsframework.extend import progress
from fsframework_plugins.models.stepwise.contrasts import propose_contrasts
from fsframework_plugins.models.stepwise.effects import Columns, Effect, features_of
from fsframework_plugins.models.stepwise.moves import best_subset
from fsframework_plugins.models.stepwise.products import propose_offspring, propose_strangers
from fsframework_plugins.models.stepwise.responses import Fit, Response, gram
from fsframework_plugins.models.stepwise.rounds import Round, propose_lines
from fsframework_plugins.models.stepwise.shapes import Shapes

_MOST_ROUNDS = 24
_PATIENCE = 2  # rounds that only refine the features that are found, before the next kind of effect is tried
_ROWS_FOR_A_WEIGHT, _FEWEST_EFFECTS = 2, 3
_DOUBT, _DOUBT_OF_A_PRODUCT = 0.5, 1.0  # the excess noise includes the effect itself, but products have heavy tails
_TO_STAY = 0.8  # of the price that an effect paid, so that a refit does not send it in and out


class Search:
    """The state of one search. `run` returns the effects that the data prove.

    Parameters
    ----------
    forced : ndarray
        Columns whose lines are in the model whatever they explain.
    most : int
        The largest number of other effects.
    """

    def __init__(self, columns: Columns, response: Response, forced: Array, most: int) -> None:
        self._columns, self._response, self._shapes = columns, response, Shapes(columns)
        self._effects = [line._replace(price=-np.inf) for line in columns.lines(forced)]
        affordable = int(columns.data.total_weight / _ROWS_FOR_A_WEIGHT / response.n_columns + 1e-9)
        self._most = len(forced) + min(most, max(affordable, _FEWEST_EFFECTS))
        self._dropped: set[tuple[str, tuple[int, ...], int]] = set()

    def run(self) -> list[Effect]:
        """A kind of effect joins in once the simpler kinds bring nothing more, so that it never stands in for them."""
        kinds = [self._propose_linear, self._propose_curves, propose_offspring, self._propose_strangers]
        n_kinds, n_idle = 1, 0
        with progress("Searching for effects", _MOST_ROUNDS) as advance:
            for _ in range(_MOST_ROUNDS):
                now = Round(self._columns, self._response, self._effects)
                is_full = len(self._effects) >= self._most
                proposed = [effect for propose in kinds[: 1 if is_full else n_kinds] for effect in propose(now)]
                has_entered = self._take(now, proposed)
                while not has_entered and n_kinds < len(kinds) and not is_full:
                    has_entered, n_kinds = self._take(now, kinds[n_kinds](now)), n_kinds + 1
                is_idle = len(features_of(self._effects)) <= len(features_of(now.effects))
                if not has_entered or (is_idle and (is_full or n_kinds == len(kinds))):
                    break
                n_idle = n_idle + 1 if is_idle else 0
                # The last kind is costly, so it waits for the others each time.
                n_kinds = min(n_kinds, len(kinds) - 1) + (n_idle >= _PATIENCE)
                n_idle %= _PATIENCE
                advance()
        return self._effects

    def _propose_linear(self, now: Round) -> list[Effect]:
        return propose_lines(now) + self._shapes.propose(now, ordered=False)

    def _propose_curves(self, now: Round) -> list[Effect]:
        return self._shapes.propose(now, ordered=True)

    def _propose_strangers(self, now: Round) -> list[Effect]:
        return propose_strangers(now, self._shapes) + propose_contrasts(now, self._shapes)

    def _take(self, now: Round, proposed: list[Effect]) -> bool:
        """Make the moves that pay, and say whether an effect has entered."""
        proposed = [effect for effect in proposed if _name(effect) not in self._dropped]
        if not proposed:
            return False
        fit, n_inside, n_fixed = now.fit, len(now.design), len(self._response.fixed)
        everything = np.array([*now.design, *(effect.values for effect in proposed)])
        products = gram(everything, fit.curvatures, fit.ridge)
        doubts = np.where([effect.form == "product" for effect in proposed], _DOUBT_OF_A_PRODUCT, _DOUBT)
        inflations = 1 + doubts * np.maximum(_noise(everything[n_inside:], fit) / products.diagonal()[n_inside:] - 1, 0)
        rivals, freedoms, is_line = np.transpose([(each.n_rivals, each.freedom, each.column >= 0) for each in proposed])
        asked = now.price(rivals, freedoms, is_line > 0) * inflations
        asked *= [self._columns.surcharges[list(effect.features)].max() for effect in proposed]
        prices = np.r_[np.full(n_fixed, -np.inf), [_TO_STAY * effect.price for effect in self._effects], asked]
        is_inside = best_subset(products, everything @ fit.working, prices, n_inside, n_fixed + self._most)

        stays, enters = is_inside[n_fixed:n_inside], is_inside[n_inside:]
        if enters.any():
            self._dropped |= {_name(self._effects[place]) for place in np.flatnonzero(~stays)}
            self._effects = [self._effects[place] for place in np.flatnonzero(stays)]
            for place in np.flatnonzero(enters):
                self._effects.append(proposed[place]._replace(values=proposed[place].values.copy(), price=asked[place]))
        return bool(enters.any())


def _noise(values: Array, fit: Fit) -> Array:
    """The variance of each row's pull as the residuals show it, in the mixture of targets that pulls it most.

    Where that exceeds what the model expects, the price rises, so that a few odd rows prove nothing.
    """
    if fit.pulls.shape[1] == 1:
        return np.asarray(np.einsum("ji,ji,i->j", values, values, fit.noises[:, 0] ** 2))
    pulls = values @ fit.pulls
    terms = values * (pulls / np.linalg.norm(pulls, axis=1, keepdims=True).clip(1e-100) @ fit.noises.T)
    return np.asarray(np.einsum("ji,ji->j", terms, terms))


def _name(effect: Effect) -> tuple[str, tuple[int, ...], int]:
    return effect.form, effect.features, effect.column
