"""Small seeded problems for the tests."""

import numpy as np


def classes(n=90, d=24, r=3, seed=0, signal=1.0):
    """Correlated z-scored features, of which the first 2 r each mark one class."""
    random = np.random.default_rng(seed)
    y = random.permutation(np.arange(n) % r)
    X = random.standard_normal((n, d)) + 0.6 * random.standard_normal((n, 3)) @ random.standard_normal((3, d))
    for j in range(min(2 * r, d)):
        X[:, j] += signal * (2.5 - 0.2 * j) * (y == j % r)
    return (X - X.mean(axis=0)) / X.std(axis=0), y


def labels(n=80, d=20, r=4, seed=0):
    """Features and 0/1 labels that depend on the first r of them."""
    random = np.random.default_rng(seed)
    X = random.standard_normal((n, d))
    return X, (X[:, :r] + 0.5 * X[:, [0]] + 0.7 * random.standard_normal((n, r)) > 0.5).astype(int)


def counts(n=90, d=30, r=3, seed=0):
    """Mostly zero counts, of which the first r each mark one class."""
    random = np.random.default_rng(seed)
    y = random.permutation(np.arange(n) % r)
    rates = np.full((n, d), 0.35)
    rates[np.arange(n), y] = 2.0
    return random.poisson(rates).astype(float), y


def one_hot(y):
    return (y[:, None] == np.unique(y)).astype(float)


def graph_terms(strength):
    return [{"name": name, "strength": strength} for name in ("class_laplacian", "global_redundancy")]


def plain_concordance(times, events, risks):
    """Harrell's C, pair by pair. A row that is censored at the time of an event has outlived it."""
    rows = list(zip(times, events, risks, strict=True))
    pairs = [
        (1 + np.sign(risk - other_risk)) / 2
        for time, event, risk in rows
        for other_time, other_event, other_risk in rows
        if event and (other_time > time or (other_time == time and not other_event))
    ]
    return np.mean(pairs)
