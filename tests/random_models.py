"""Seeded random problems, each a sum of convex terms that `plain_cvxpy` can write too."""

import numpy as np

LOSSES = ["squared", "huber", "logistic", "squared_hinge", "l21", "hinge", "quantile"]
NEED_CLASSES = {"logistic", "squared_hinge", "hinge"}


def random_model(seed, largest=40):
    """X, Y and the other arguments of ``solve``."""
    random = np.random.default_rng(seed)
    n, d, loss = random.integers(12, largest + 20), random.integers(4, largest), str(random.choice(LOSSES))
    r = random.integers(2 if loss in NEED_CLASSES else 1, 4)
    X = random.standard_normal((n, d)) + random.choice([0, 1, 3]) * random.standard_normal((n, 1))
    X[1:] *= random.random((n - 1, d)) < random.choice([0.3, 1, 1])
    Y = X[:, :3] @ random.standard_normal((3, r)) + random.standard_normal((n, r)) + random.choice([0, 2])
    if loss in NEED_CLASSES:
        Y = np.eye(r)[np.r_[range(r), Y[r:].argmax(axis=1)]]
    pull = np.linalg.norm(X.T @ np.sign(Y - Y.mean(axis=0)), axis=1).max()
    model = {
        "loss": loss,
        "sparsity": str(random.choice(["l21", "l21", "l1", "linf", "none"])),
        "alpha": pull * 10 ** random.uniform(-2, -0.7),
        "nonnegative": bool(random.random() < 0.25),
        "fit_intercept": bool(random.random() < 0.6),
        "task": "classes" if loss in NEED_CLASSES else "regression",
    }
    pairs = {(min(pair), max(pair)) for pair in random.integers(d, size=(d, 2)).tolist() if pair[0] != pair[1]}
    edges = [(*pair, random.uniform(0.2, 3)) for pair in sorted(pairs | {(0, 1)})]
    offered = [{"name": "fused"}, {"name": "fused", "edges": edges}, {"name": "slope"}, {"name": "l1"}]
    offered += [{"name": "ridge"}, {"name": "feature_graph", "edges": edges}]
    offered += [{"name": "nuclear"}] * int(d <= 16)  # Clarabel is slow on more
    picked = [offered[place] for place in random.permutation(len(offered))[: random.integers(4)]]
    if model["sparsity"] == "none":  # so that there is a minimum
        picked.append({"name": str(random.choice(["ridge", "slope"]))})
    model["regularizers"] = [term | {"strength": pull * 10 ** random.uniform(-2.5, -1)} for term in picked]
    if random.random() < 0.3:
        model["sample_weight"] = random.uniform(0.2, 3, n)
    if (kind := random.random()) < 0.2:
        model["feature_groups"] = {
            f"g{g}": each.tolist() for g, each in enumerate(np.array_split(random.permutation(d), 4))
        }
    elif kind < 0.4:
        model["feature_groups"] = {f"g{g}": random.permutation(d)[: d // 4 + g].tolist() for g in range(4)}
    elif kind < 0.6:
        model["penalty_weights"] = random.uniform(0.3, 3, d)
    return X, Y, model
