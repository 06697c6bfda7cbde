"""The default recipe's concordance against Coxnet's."""

import warnings

import harness
import numpy as np

SETS = ["gbsg2", "whas500", "gse7390", "veterans"]


def coxnet_selector():
    from sklearn.base import BaseEstimator
    from sklearn.feature_selection import SelectorMixin
    from sksurv.linear_model import CoxnetSurvivalAnalysis

    class Coxnet(SelectorMixin, BaseEstimator):
        """The first k features on the path of its default elastic net. A category enters with its first level."""

        def __init__(self, k=5):
            self.k = k

        def fit(self, X, y):
            path = (
                CoxnetSurvivalAnalysis(n_alphas=200, alpha_min_ratio=0.01).fit(harness.z_scored(X.to_numpy()), y).coef_
            )
            features = [name.partition("=")[0] for name in X.columns]
            entering = np.lexsort([-np.abs(path).sum(axis=1), -np.maximum.accumulate(path != 0, axis=1).sum(axis=1)])
            self.mask_ = np.isin(features, list(dict.fromkeys(features[j] for j in entering))[: self.k])
            return self

        def _get_support_mask(self):
            return self.mask_

    return Coxnet()


def quality(arguments):
    import fsframework

    harness.print_header("data", "k", "auto", "Coxnet", "difference")
    for name in arguments.sets:
        dataset = fsframework.load(arguments.data / "survival" / f"{name}.csv", "time", event="event")
        counts = [k for k in (2, 3, 5, 10, 20) if k < dataset.table.shape[1]]
        selectors = {"Coxnet": coxnet_selector(), "auto": "auto"}
        results = fsframework.evaluate(dataset, selectors=selectors, k=counts, n_repeats=10).groupby("selector")
        ours, theirs = (results.get_group(each) for each in ("auto", "Coxnet"))
        difference = f"{ours.difference.mean():+.3f} ± {ours.difference_error.mean():.3f}"
        harness.print_row(
            name, ", ".join(map(str, counts)), f"{ours.score.mean():.3f}", f"{theirs.score.mean():.3f}", difference
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    quality(harness.parser(__doc__, SETS).parse_args())
