import numpy as np
from fsframework_example import Contiguity

from fsframework import FeatureSelector
from fsframework.testing import check_term


def test_the_term_keeps_its_contract():
    check_term(Contiguity(reach=2))


def test_it_recovers_more_of_a_weak_band():
    random = np.random.default_rng(0)
    y = np.arange(60) % 2
    X = random.standard_normal((60, 300))
    X[:, 100:120] += 0.5 * y[:, None]

    def found(strength):
        stage = {"name": "sparse_model", "regularizers": [Contiguity(strength=strength, reach=2)]}
        return len(set(FeatureSelector(20, stage).fit(X, y).selected_) & set(range(100, 120)))

    assert found(100) >= found(0) + 5
