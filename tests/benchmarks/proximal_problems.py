"""The data sets and models of the benchmark of proximal terms. Every strength follows from the data by one rule."""

from pathlib import Path

import harness
import numpy as np
import pandas as pd
import scipy.stats

TABLES = {  # the file, the target, and the columns that are no features
    "meats": ("tables/meats", "fat", []),
    "covid": ("omics/covid_prot", "severe", ["sample_id"]),
    "ssi": ("omics/ssi_prot", "ssi", ["sample_id"]),
    "ool": ("omics/ool_prot_train", "DOS", ["sample_id", "patient"]),
}
SETS = [*TABLES, "glioma", "yale", "mfeat"]
MODELS = ["fused", "graph-fused", "groups", "overlapping", "nuclear", "slope", "rfs", "hinge", "quantile"]
GROUP_SIZE, NEIGHBORS = 10, 3


def read(folder, name):
    """Z-scored X, and either one z-scored target or a 0/1 column for each class."""
    if name in TABLES:
        file, target, others = TABLES[name]
        table = pd.read_csv(Path(folder, f"{file}.csv.gz")).drop(columns=others)
        X, y = table.drop(columns=target).fillna(table.median()).to_numpy(), table[target].to_numpy()
    else:
        X, y = harness.read(folder, name)
    is_regression = len(np.unique(y)) > len(y) / 3
    return harness.z_scored(X), harness.z_scored(y[:, None]) if is_regression else harness.one_hot(y)


def nearest_edges(X):
    """Join each feature to those with which it correlates most."""
    correlations = X.T @ X
    np.fill_diagonal(correlations, -np.inf)
    nearest = np.argsort(-correlations, axis=1)[:, :NEIGHBORS]
    return sorted({(min(j, int(k)), max(j, int(k))) for j, row in enumerate(nearest) for k in row})


def model(name, X, Y, ratio=0.1):
    """The arguments of ``solve``, with the penalties at about ``ratio`` of what empties the model, or None."""
    (_, d), r = X.shape, Y.shape[1]
    errors = Y - Y.mean(axis=0)
    slopes = {
        "rfs": errors / np.linalg.norm(errors, axis=1, keepdims=True),
        "hinge": errors / (1 - Y.mean(axis=0)) if r > 1 else None,
        "quantile": np.sign(Y - np.median(Y)) / 2 if r == 1 else None,
    }.get(name, 2 * errors)
    if slopes is None:
        return None
    gradient = X.T @ slopes
    pulls = np.linalg.norm(gradient, axis=1)
    alpha = ratio * pulls.max()
    match name:
        case "fused":
            terms = {"alpha": alpha / 2, "regularizers": [{"name": "fused", "strength": alpha / 2 / np.sqrt(r)}]}
        case "graph-fused":
            fused = {"name": "fused", "strength": alpha / 2 / NEIGHBORS / np.sqrt(r), "edges": nearest_edges(X)}
            terms = {"alpha": alpha / 2, "regularizers": [fused]}
        case "groups" | "overlapping":
            firsts = range(0, d, GROUP_SIZE if name == "groups" else GROUP_SIZE // 2)
            groups = {f"g{first}": list(range(first, min(first + GROUP_SIZE, d))) for first in firsts}
            largest = max(np.sqrt(np.mean(pulls[group] ** 2)) for group in groups.values())
            terms = {"alpha": ratio * largest, "feature_groups": groups}
        case "nuclear":
            strength = ratio / 2 * np.linalg.norm(gradient, 2)
            terms = {"alpha": alpha / 2, "regularizers": [{"name": "nuclear", "strength": strength}]}
        case "slope":
            weights = scipy.stats.norm.ppf(1 - 0.1 * np.arange(1, d + 1) / (2 * d))
            largest = (np.sort(pulls)[::-1].cumsum() / weights.cumsum()).max()
            terms = {"alpha": 0.0, "sparsity": "none", "regularizers": [{"name": "slope", "strength": ratio * largest}]}
        case _:
            terms = {"alpha": alpha, "loss": "l21" if name == "rfs" else name}
    return terms | {"fit_intercept": True}
