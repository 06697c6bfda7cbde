"""The two papers' recipes as selectors, under the papers' parameter names."""

from typing import Any, Self

from fsframework.config.recipes import load_recipe
from fsframework.estimators.recipe_selector import RecipeSelector
from fsframework.selection.stage import Stage


class DRFS(RecipeSelector):
    """Dual-regularized feature selection: the ``drfs`` recipe under the paper's parameter names.

    Parameters
    ----------
    n_features_to_select, keep, penalty_weights, class_weight, standardize, task
        As in `FeatureSelector`, which also lists the fitted attributes.
    alpha : float or None
        The level of the l2,1 penalty. With None it falls from 0.2 of its maximum until k rows are active.
    beta : float
        The strength of both graph terms.
    n_neighbors : int
        The neighbours of each feature in the graphs.
    tol : float
        The largest residual that counts as converged.
    """

    def __init__(
        self,
        n_features_to_select: int | float | None = None,
        alpha: float | None = None,
        beta: float = 1.0,
        n_neighbors: int = 10,
        *,
        tol: float = 1e-4,
        keep: Any = None,
        penalty_weights: Any = None,
        class_weight: Any = None,
        standardize: bool = True,
        task: str = "auto",
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.alpha = alpha
        self.beta = beta
        self.n_neighbors = n_neighbors
        self.tol = tol
        self.keep = keep
        self.penalty_weights = penalty_weights
        self.class_weight = class_weight
        self.standardize = standardize
        self.task = task

    def stages(self) -> list[Stage]:
        params = {"sparse_model.alpha": self.alpha, "sparse_model.tol": self.tol}
        for term in ("class_laplacian", "global_redundancy"):
            params |= {f"{term}.strength": self.beta, f"{term}.n_neighbors": self.n_neighbors}
        return load_recipe("drfs", params)


class SIF(RecipeSelector):
    """Semantic-aware and instance-wise feature selection for multi-label data: the ``sif`` recipe.

    Parameters
    ----------
    n_features_to_select, keep, standardize, task
        As in `FeatureSelector`, which also lists the other fitted attributes.
    share : float
        The share of the features that the semantic score chooses. Conditional information adds the rest.
    eta : float
        The share of the instances that count as inconsistent.
    normalize : bool
        Scale the labels to unit variance for HSIC.
    bins : int
        The number of equal-width bins of a numeric feature.

    Attributes
    ----------
    semantic_scores_ : ndarray of shape (d,)
    inconsistency_ : ndarray of shape (n,)
    inconsistent_instances_ : ndarray
        Row positions, most inconsistent first.
    chosen_by_ : ndarray of shape (k,)
        ``hsic`` or ``cmi`` for each selected feature.
    """

    def __init__(
        self,
        n_features_to_select: int | float | None = None,
        share: float = 0.7,
        eta: float = 0.3,
        *,
        normalize: bool = False,
        bins: int = 5,
        keep: Any = None,
        standardize: bool = True,
        task: str = "auto",
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.share = share
        self.eta = eta
        self.normalize = normalize
        self.bins = bins
        self.keep = keep
        self.standardize = standardize
        self.task = task

    def stages(self) -> list[Stage]:
        params = {"hsic.share": self.share, "cmi.eta": self.eta, "cmi.bins": self.bins}
        return load_recipe("sif", params | {"hsic.normalize": self.normalize, "cmi.normalize": self.normalize})

    def fit(self, X: Any, y: Any, *, covariates: Any = None, **fit_params: Any) -> Self:  # type: ignore[override]
        """Choose the features. The counts have no weighted form, so ``sample_weight`` is refused."""
        super().fit(X, y, covariates=covariates, **fit_params)
        for name in ("semantic_scores", "inconsistency", "inconsistent_instances"):
            setattr(self, f"{name}_", self.diagnostics_[name])
        return self
