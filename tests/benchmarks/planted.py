"""Problems whose true features are known. The default recipe was designed on only one half of the kinds."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse
from scipy.special import expit
from sklearn.datasets import make_classification


class Problem(NamedTuple):
    """The first ``n_true`` columns matter. ``copies`` maps other columns to the true one that each may stand for."""

    X: Any
    y: Any
    n_true: int
    task: str
    copies: dict[int, int] | None = None

    def recall(self, selected):
        found = {(self.copies or {}).get(j, j) for j in map(int, selected)}
        return len(found & set(range(self.n_true))) / self.n_true


DESIGN, HELD_OUT = {}, {}


def kind(half):
    return lambda function: half.setdefault(function.__name__, function)


def signs(random, size):
    return random.choice([-1.0, 1.0], size)


def chain(random, n, d, correlation, every):
    """Neighbours correlate. Every so-manyth column is moved to the front."""
    X = random.normal(size=(n, d))
    for j in range(1, d):
        X[:, j] = correlation * X[:, j - 1] + np.sqrt(1 - correlation**2) * X[:, j]
    return X[:, np.argsort(np.arange(d) % every, kind="stable")]


def coin(random, log_odds):
    return (random.random(log_odds.shape) < expit(log_odds)).astype(int)


def censored(random, log_hazard):
    time, end = random.exponential(np.exp(-log_hazard)), random.exponential(3.0, len(log_hazard))
    return np.rec.fromarrays([time <= end, np.minimum(time, end)], names="event,time")


@kind(DESIGN)
def uneven_effects(random):
    X = random.normal(size=(200, 2000))
    return Problem(X, X[:, :10] @ np.geomspace(10, 0.3, 10) + 0.7 * random.normal(size=200), 10, "regression")


@kind(DESIGN)
def many_weak_markers(random):
    X, y = random.normal(size=(300, 2000)), np.arange(300) % 2
    X[:, :40] += 0.45 * signs(random, 40) * y[:, None]
    return Problem(X, y, 40, "classes")


@kind(DESIGN)
def few_rows(random):
    X, y = random.normal(size=(60, 20_000)), np.arange(60) % 2
    X[:, :8] += 1.5 * y[:, None]
    return Problem(X, y, 8, "classes")


@kind(DESIGN)
def correlated_neighbours(random):
    X = chain(random, 250, 1000, 0.8, every=20)
    y = X[:, :12] @ (signs(random, 12) * np.linspace(1, 0.3, 12)) + random.normal(size=250)
    return Problem(X, y, 12, "regression")


@kind(DESIGN)
def exclusive_or(random):
    X = random.normal(size=(800, 300))
    return Problem(X, coin(random, 2 * np.sign(X[:, 0] * X[:, 1]) + 0.8 * X[:, 2:4].sum(axis=1)), 4, "classes")


@kind(DESIGN)
def ring(random):
    X = random.normal(size=(500, 200))
    return Problem(X, ((X[:, :4] ** 2).sum(axis=1) + 0.5 * random.normal(size=500) > 3.4).astype(int), 4, "classes")


@kind(DESIGN)
def wild_cells(random):
    X = random.normal(size=(300, 200))
    y = X[:, :6].sum(axis=1) + random.standard_t(1.5, 300)
    X[random.random(X.shape) < 0.01] = 999
    return Problem(X, y, 6, "regression")


@kind(DESIGN)
def near_copies(random):
    X = random.normal(size=(300, 300))
    y = coin(random, X[:, :6] @ [3, 3, 1.2, 1.2, 1, 1])
    X[:, 6:26] = 5 * X[:, np.arange(20) % 2] + 0.5 * random.normal(size=(300, 20))
    return Problem(X, y, 6, "classes", {6 + j: j % 2 for j in range(20)})


@kind(DESIGN)
def rules_in_many_rows(random):
    X = random.normal(size=(50_000, 60))
    first, second = (X[:, :3] > 0.5).all(axis=1), (X[:, 3] > 2) & (X[:, 4] < 0)
    return Problem(X, coin(random, -2 + 2 * first + 2.5 * second + 0.07 * X[:, 5:8].sum(axis=1)), 8, "classes")


@kind(DESIGN)
def skewed_target(random):
    X = random.normal(size=(250, 500))
    return Problem(X, np.exp(X[:, :8] @ np.linspace(1.2, 0.3, 8) + 0.6 * random.normal(size=250)), 8, "regression")


@kind(DESIGN)
def parity_of_three(random):
    X = random.integers(0, 2, (1000, 20)).astype(float)
    return Problem(X, coin(random, 5 * (X[:, :3].sum(axis=1) % 2 - 0.5)), 3, "classes")


@kind(DESIGN)
def uneven_classes(random):
    y = random.choice(5, 250, p=[0.45, 0.3, 0.12, 0.08, 0.05])
    X = random.normal(size=(250, 3000))
    X[:, :15] += np.repeat([0.9, 0.9, 1.3, 1.6, 2.0], 3) * (y[:, None] == np.arange(15) // 3)
    return Problem(X, y, 15, "classes")


@kind(DESIGN)
def hazards(random):
    X = random.normal(size=(300, 1000))
    return Problem(X, censored(random, X[:, :8] @ np.geomspace(2, 0.35, 8)), 8, "survival")


@kind(DESIGN)
def word_counts(random):
    y = np.arange(1500) % 2
    rates = np.tile(random.lognormal(-4.5, 1.2, 5000), (1500, 1))
    rates[:, :15] = np.geomspace(0.3, 0.03, 15) * np.where(y[:, None] == np.arange(15) % 2, 2.5, 0.8)
    return Problem(scipy.sparse.csr_array(random.poisson(rates).astype(float)), y, 15, "classes")


@kind(HELD_OUT)
def suppressors(random):
    X = random.normal(size=(300, 400))
    y = X[:, :4].sum(axis=1) + random.normal(size=300)
    X[:, :4] += 1.5 * X[:, 4:8]
    return Problem(X, y, 8, "regression")


@kind(HELD_OUT)
def friedman(random):
    X = random.random((400, 500))
    y = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + 10 * X[:, 3] + 5 * X[:, 4]
    return Problem(X, y + random.normal(size=400), 5, "regression")


@kind(HELD_OUT)
def waves_and_steps(random):
    X = random.uniform(-1, 1, (1000, 1000))
    y = np.cos(9 * X[:, 0]) + np.sin(14 * X[:, 1]) + 2 * (X[:, 2] > 0.9) + 1.5 * (np.abs(X[:, 3]) < 0.15)
    return Problem(X, y + 0.5 * X[:, 4] + random.normal(size=1000), 5, "regression")


@kind(HELD_OUT)
def shared_factors(random):
    X = random.normal(size=(200, 5)) @ random.normal(size=(5, 1500)) / np.sqrt(5) + random.normal(size=(200, 1500))
    return Problem(X, X[:, :10] @ signs(random, 10) + 1.5 * random.normal(size=200), 10, "regression")


@kind(HELD_OUT)
def many_equal_effects(random):
    X = random.normal(size=(600, 1000))
    return Problem(X, X[:, :60] @ signs(random, 60) + 4 * random.normal(size=600), 60, "regression")


@kind(HELD_OUT)
def mislabelled_rows(random):
    X, y = random.normal(size=(240, 5000)), np.arange(240) % 3
    X[:, :12] += 1.1 * (y[:, None] == np.arange(12) % 3)
    y[:20], y[20:26] = random.integers(0, 3, 20), 3 + np.arange(6)
    return Problem(X, y, 12, "classes")


@kind(HELD_OUT)
def skewed_features(random):
    logs = random.normal(size=(300, 800))
    return Problem(np.exp(2 * logs), coin(random, 1.3 * logs[:, :6] @ signs(random, 6)), 6, "classes")


@kind(HELD_OUT)
def genotypes(random):
    X = random.binomial(2, np.r_[np.full(8, 0.3), random.uniform(0.02, 0.5, 9992)], (2000, 10_000)).astype(float)
    y = 0.25 * X[:, :4].sum(axis=1) + 0.6 * (X[:, 4:6] == 2).sum(axis=1) + 0.6 * (X[:, 6:8] > 0).all(axis=1)
    return Problem(X, y + random.normal(size=2000), 8, "regression")


@kind(HELD_OUT)
def clusters(random):
    shape = {"n_informative": 5, "n_redundant": 0, "n_clusters_per_class": 8, "class_sep": 1.5, "shuffle": False}
    return Problem(*make_classification(1500, 100, random_state=random.integers(1 << 30), **shape), 5, "classes")


@kind(HELD_OUT)
def rare_outcome(random):
    X = random.normal(size=(20_000, 200))
    return Problem(X, coin(random, -5.5 + X[:, :8] @ np.linspace(0.9, 0.3, 8)), 8, "classes")


@kind(HELD_OUT)
def mixed_table(random):
    numbers, codes = random.normal(size=(1000, 30)), random.integers(0, [6, 15, *range(3, 63, 6)], (1000, 12))
    is_empty = random.random((1000, 30)) < 0.15
    y = 0.8 * (codes[:, 0] % 2) + 0.5 * (codes[:, 1] % 3) + is_empty[:, 0] + 0.3 * numbers[:, 1] + abs(numbers[:, 2])
    categories = pd.DataFrame(codes).add_prefix("category").astype("category")
    numeric = pd.DataFrame(np.where(is_empty, np.nan, numbers)).add_prefix("number")
    X = pd.concat([categories.iloc[:, :2], numeric, categories.iloc[:, 2:]], axis=1)
    return Problem(X, y + random.normal(size=1000), 5, "regression")


@kind(HELD_OUT)
def labels(random):
    X = random.normal(size=(500, 600))
    effects = 1.5 * signs(random, (10, 8)) * (np.arange(10)[:, None] % 8 == np.arange(8))
    return Problem(X, coin(random, X[:, :10] @ effects + 1.2 * (X[:, 10:11] ** 2 - 1) - 1), 11, "multilabel")


@kind(HELD_OUT)
def bent_hazards(random):
    X = random.normal(size=(600, 200))
    log_hazard = 0.5 * X[:, 0] ** 2 + 0.7 * X[:, 1] * X[:, 2] + 0.4 * X[:, 3:6].sum(axis=1)
    return Problem(X, censored(random, log_hazard), 6, "survival")


@kind(HELD_OUT)
def checkerboard(random):
    X = random.random((3000, 20))
    return Problem(X, coin(random, 4 * (np.floor(4 * X[:, :2]).sum(axis=1) % 2 - 0.5)), 2, "classes")
