"""The manual's network recipe draws connected features in."""

import re
import tomllib

import numpy as np
import pandas as pd
import pytest

from fsframework import FeatureSelector, laplacian, read_edges
from tests.conftest import ROOT


def panel(X, y, edges, k, strength=None):
    """What the recipe selects, at its own strength or another."""
    text = re.search(r"file=network.toml\n(.*?)```", (ROOT / "docs/recipes.md").read_text(), re.DOTALL)[1]
    params = {"feature_graph.edges": edges} | ({} if strength is None else {"feature_graph.strength": strength})
    return FeatureSelector(k, tomllib.loads(text), params=params).fit(X, y).selected_


def test_the_normalised_laplacian_has_its_formula():
    graph = np.array([[5, 1, 3, 0], [1, 0, 0, 0], [3, 0, 0, 0], [0, 0, 0, 0.0]])
    expected = np.eye(4)
    expected[0, 1:3] = expected[1:3, 0] = -1 / np.sqrt(4 * 1), -3 / np.sqrt(4 * 3)
    assert laplacian(graph, normalize=True).toarray() == pytest.approx(expected)


def test_a_weak_module_is_found_among_decoy_edges():
    random = np.random.default_rng(0)
    X = random.standard_normal((80, 300))
    y = X[:, :12].sum(axis=1) + 2 * random.standard_normal(80)
    edges = [(j, (j + step) % 12) for j in range(12) for step in (1, 2)]
    edges += random.integers(12, 200, (300, 2)).tolist()
    found = [np.count_nonzero(panel(X, y, edges, 12, strength) < 12) for strength in (0, None)]
    assert found[1] >= max(found[0] + 3, 10)


@pytest.mark.parametrize(("name", "target"), [("covid_prot", "severe"), ("ssi_prot", "ssi")])
def test_a_stronger_prior_brings_more_of_the_networks_proteins(shared_data, name, target):
    table = pd.read_csv(shared_data / "omics" / f"{name}.csv.gz").drop(columns="sample_id")
    y, edges = table.pop(target), shared_data / "priors" / "hprd_edges.csv"
    graph = read_edges(edges, list(table.columns), skip_unknown=True).toarray() > 0
    np.fill_diagonal(graph, False)
    panels = [panel(table.fillna(table.median()), y, edges, 30, strength) for strength in (0, 100, 1000)]
    in_network = [graph[each].any(axis=1).sum() for each in panels]
    joined = [graph[np.ix_(each, each)].sum() for each in panels]
    assert (np.diff(in_network).min() > 0, np.diff(joined).min() > 0) == (True, True)
