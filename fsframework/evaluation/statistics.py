"""Means, paired differences and their errors over folds, and ranks over data sets."""

import numpy as np
import pandas
from scipy import stats

from fsframework.base.aliases import Array
from fsframework.judging.metrics import LOWER_IS_BETTER

ALL, RANDOM = "all features", "random features"
_KEYS = ["dataset", "selector", "k", "metric"]
_LEVEL = 0.05


def summarize(folds: pandas.DataFrame, reference: str) -> pandas.DataFrame:
    """Summarise the per-fold result of `evaluate`."""
    baseline = folds[folds.selector == reference]
    # "All features" has one k, and is paired with every k. Any other reference is paired at the same k.
    keys = ["dataset", "fold", "metric", *["k"] * (reference != ALL)]
    paired = folds.merge(baseline[[*keys, "score"]].rename(columns={"score": "baseline"}), how="left", on=keys)
    groups = paired.assign(difference=paired.score - paired.baseline).groupby(_KEYS, sort=False)
    columns: dict[str, pandas.Series] = {}
    for name in ("score", "difference"):
        # Training sets overlap, so folds are not independent. Nadeau and Bengio's correction allows for that.
        factor = 1 / groups[name].count().clip(lower=1) + groups.test_share.mean()
        columns |= {name: groups[name].mean(), f"{name}_error": np.sqrt(groups[name].var() * factor)}
    summary = (
        pandas.DataFrame(columns)
        .assign(
            reference=reference,
            n_selected=groups.n_selected.mean(),
            fit_time=groups.fit_time.mean(),
            folds=groups.score.count(),
            failed_folds=groups.failure.agg(lambda messages: (messages != "").sum()),
            failure=groups.failure.max(),
        )
        .reset_index()
    )
    if summary.dataset.nunique() < 2:
        return summary
    return summary.merge(_ranks(summary), how="left", on=["metric", "selector"])


def _ranks(summary: pandas.DataFrame) -> pandas.DataFrame:
    """Friedman's test and the Bonferroni-Dunn critical difference, on each selector's mean over k.

    The controls take no part: that selectors beat random features must not pass for a difference among them.
    """
    tables = []
    for metric, rows in summary[~summary.selector.isin([ALL, RANDOM])].groupby("metric", sort=False):
        means = rows.groupby(["dataset", "selector"], sort=False).score.mean().unstack()
        ranks = means.round(12).rank(axis=1, ascending=metric.endswith(LOWER_IS_BETTER), na_option="bottom")
        n, m = ranks.shape
        figures = pandas.DataFrame({"mean_rank": ranks.mean(), "friedman_p": np.nan, "critical_difference": np.nan})
        if m == 1:
            figures["mean_rank"] = np.nan
        else:
            quantile = stats.norm.ppf(1 - _LEVEL / (2 * (m - 1)))
            figures["critical_difference"] = quantile * np.sqrt(m * (m + 1) / (6 * n))
            figures["friedman_p"] = _friedman_p(ranks.to_numpy()) if n > 1 else np.nan
        tables.append(figures.assign(metric=metric).rename_axis("selector").reset_index())
    return pandas.concat(tables)


def _friedman_p(ranks: Array) -> float:
    """For two selectors, Friedman's test is the sign test. Its chi-square form would reject too often."""
    if not np.ptp(ranks, axis=1).any():
        return 1.0
    if ranks.shape[1] > 2:
        return float(stats.friedmanchisquare(*ranks.T).pvalue)
    wins, losses = np.count_nonzero(ranks == 1, axis=0)
    return float(stats.binomtest(wins, wins + losses).pvalue)
