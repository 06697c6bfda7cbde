"""Outcomes with a known truth, planted on real matrices."""

import zlib
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from harness import read, z_scored

MATRICES = ["ool_prot", "covid_prot", "lung1543", "isolet", "yale", "mfeat", "srbct", "gaussian"]
TARGETS = ["plain", "binary", "skewed", "heavy-tailed", "survival"]
EFFECTS = {"sparse": 12, "dense": 60, "none": 0}
EXPLAINED = 0.8
MOST_ROWS = 400


@cache
def matrix(folder, name):
    """Z-scores. Intensities are logged, as their users would do."""
    random = np.random.default_rng(0)
    if name == "gaussian":
        return z_scored(random.standard_normal((200, 1000)))
    if name.endswith("_prot"):
        file = "ool_prot_train" if name == "ool_prot" else name
        table = pd.read_csv(Path(folder, "omics", f"{file}.csv.gz")).select_dtypes("float")
        X = table.drop(columns="DOS", errors="ignore").dropna(axis=1).to_numpy()
    else:
        X = read(folder, name)[0]
        X = np.log(X) if name in ("lung1543", "srbct") else X
    X = X[np.sort(random.permutation(len(X))[:MOST_ROWS])]
    return z_scored(X[:, X.std(axis=0) > 0])


def outcome(X, name, effects, target, draw):
    """The targets, the task and the true features. Sparse effects are of like size, and dense ones are Gaussian."""
    random = np.random.default_rng([zlib.crc32(f"{name} {effects} {target}".encode()), draw])
    (n, d), k = X.shape, EFFECTS[effects]
    true = random.choice(d, k, replace=False)
    sizes = random.standard_normal(k) if effects == "dense" else random.choice([-1, 1], k) * random.uniform(0.5, 1.5, k)
    signal = X[:, true] @ sizes
    signal *= np.sqrt(EXPLAINED / (1 - EXPLAINED)) / (signal.std() or 1.0)
    if target == "survival":  # proportional hazards, with about a third of the times censored
        time = random.exponential(np.exp(-signal * np.pi / np.sqrt(6)))
        end = random.permutation(time) * np.exp(np.log(time).std() * 0.6)
        return np.c_[np.minimum(time, end), time <= end], "survival", true
    if target == "binary":  # a logistic model, with a third in the rarer class
        latent = signal + random.logistic(size=n) * np.sqrt(3) / np.pi
        return 1 * (latent > np.quantile(latent, 2 / 3)), "classes", true
    y = signal + (random.standard_t(3, n) / np.sqrt(3) if target == "heavy-tailed" else random.standard_normal(n))
    return np.exp(1.5 * y / y.std()) if target == "skewed" else y, "regression", true
