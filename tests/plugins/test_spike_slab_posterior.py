"""The sampler against the posterior that its model implies, found by drawing from the prior and keeping what fits."""

from itertools import product
from math import comb

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import helmert

from fsframework import FeatureSelector
from fsframework_plugins.models.spike_slab import posterior, promise

DRAWS, BATCHES = 200_000, 6


def prior_of_subsets(X, owners):
    """As docs/false-discoveries.md states it."""
    subsets, d, correlations = np.array(list(product([0, 1], repeat=len(owners)))), max(owners) + 1, np.corrcoef(X.T)
    crowding = np.triu(np.log(np.minimum((1 - correlations**2 + np.eye(len(owners))) / 0.2, 1)), 1)
    odds = [min(0.7 * (k + 1) ** 2 / ((k + 2) * (d - k)), 0.5) for k in range(d)]
    chances = []
    for subset in subsets:
        counts = [
            (int(t), width) for t, width in zip(np.bincount(owners, subset), np.bincount(owners), strict=True) if t
        ]
        within = [0.5**t / (1 - 0.5**width) / comb(width, t) for t, width in counts]
        chances.append(np.prod(odds[: len(counts)]) * np.prod(within) * np.exp(subset @ crowding @ subset))
    return subsets, np.array(chances) / sum(chances)


def by_rejection(X, owners, fits, r=1, patients=None):
    random, n = np.random.default_rng(0), len(X)
    X, (subsets, chances), kept = (X - X.mean(axis=0)) / X.std(axis=0), prior_of_subsets(X, owners), []
    for _ in range(BATCHES):
        members = subsets[random.choice(len(subsets), DRAWS, p=chances)]
        effect, fixed = (np.minimum(4 * usual / random.chisquare(4, (DRAWS, 1, 1)), 100) ** 0.5 for usual in (0.1, 1))
        latent = (effect * members[:, None] * random.standard_normal((DRAWS, r, X.shape[1]))) @ X.T
        is_wild = random.random((DRAWS, 1, n)) < random.beta(1, 20, (DRAWS, 1, 1))
        latent += fixed * random.standard_normal((DRAWS, r, 1))
        latent += np.sqrt(1 + 9 * is_wild) * random.standard_normal((DRAWS, r, n))
        if patients is not None:
            deviation = random.choice(np.geomspace(0.01, 100, 41), (DRAWS, 1, 1)) ** 0.5
            latent += (deviation * random.standard_normal((DRAWS, r, max(patients) + 1)))[:, :, patients]
        kept.append(members[fits(latent)])
    kept = np.concatenate(kept)
    assert len(kept) > 2000
    return [kept[:, np.equal(owners, j)].any(axis=1).mean() for j in range(max(owners) + 1)]


def columns(n):
    rising = np.linspace(-1, 1, n)
    return np.c_[rising, rising + 0.25 * (-1) ** np.arange(n), np.cos(2.5 * np.arange(n))]


def sampled(X, y, task, **by_row):
    params = {"spike_slab.max_sweeps": 12_000}
    return FeatureSelector(fdr=0.1, task=task, params=params).fit(X, y, **by_row).probabilities_


@pytest.fixture(autouse=True)
def long_chains_with_small_working_sets(monkeypatch):
    monkeypatch.setattr(posterior, "_FIRST_CHECK", 10**6)
    for name in ("_BOOST", "_FOR_THE_UNLIKELY", "_FOR_ALL"):
        monkeypatch.setattr(promise, name, 0.7)


def is_split(latent, is_high):
    return latent[:, 0, ~is_high].max(axis=1) < latent[:, 0, is_high].min(axis=1)


def test_real_values():
    expected = by_rejection(columns(6), [0, 1, 2], lambda latent: (np.diff(latent[:, 0]) > 0).all(axis=1))
    assert sampled(columns(6), np.exp(np.arange(6.0)), "regression") == pytest.approx(expected, abs=0.025)


def test_two_classes():
    y = np.arange(10) > 5
    expected = by_rejection(columns(10), [0, 1, 2], lambda latent: is_split(latent, y))
    assert sampled(columns(10), y, "classes") == pytest.approx(expected, abs=0.025)


def test_three_classes():
    y = np.array([0, 0, 1, 1, 2, 2])

    def fits(latent):  # the model treats all classes alike, so their names do not matter
        classes = (helmert(3).T @ latent).argmax(axis=1)
        return ((classes[:, None] == classes[:, :, None]) == (y == y[:, None])).all(axis=(1, 2))

    expected = by_rejection(columns(6), [0, 1, 2], fits, r=2)
    assert sampled(columns(6), y, "classes") == pytest.approx(expected, abs=0.025)


def test_censored_and_tied_times():
    time, event = np.array([1, 2, 2, 2, 3, 4, 5, 6]), np.array([1, 1, 1, 0, 0, 1, 0, 1], dtype=bool)
    first, later = np.nonzero(event[:, None] & ((time > time[:, None]) | ((time == time[:, None]) & ~event)))
    expected = by_rejection(columns(8), [0, 1, 2], lambda z: (z[:, 0, first] < z[:, 0, later]).all(axis=1))
    assert sampled(columns(8), np.c_[time, event], "survival") == pytest.approx(expected, abs=0.025)


def test_patients_with_several_rows():
    y, patients = np.array([0, 1, 0, 1, 0, 1, 1, 2]), np.arange(8) // 2
    first, later = np.nonzero(y > y[:, None])
    expected = by_rejection(
        columns(8), [0, 1, 2], lambda z: (z[:, 0, first] < z[:, 0, later]).all(axis=1), patients=patients
    )
    assert sampled(columns(8), y, "regression", groups=patients) == pytest.approx(expected, abs=0.025)


def test_a_category():
    y, levels, number = np.arange(9) > 5, np.repeat(list("abc"), 3), columns(9)[:, 2]
    encoded = np.c_[levels[:, None] == np.array(list("abc")), number]
    expected = by_rejection(encoded, [0, 0, 0, 1], lambda latent: is_split(latent, y))
    assert sampled(pd.DataFrame({"c": levels, "x": number}), y, "classes") == pytest.approx(expected, abs=0.025)
