"""SIF as the specification reads: explicit H, n x n matrices and loops over counts."""

import math
from collections import Counter

import numpy as np


def half_up(number):
    return math.floor(number + 0.5 + 1e-9)


def z_scores(X):
    return np.array([(x - x.mean()) / x.std() if np.ptp(x) else 0 * x for x in X.T]).T


def hsic(a, b):
    n = len(a)
    H = np.eye(n) - 1 / n
    return np.trace(H @ np.outer(a, a) @ H @ np.outer(b, b)) / (n - 1) ** 2


def semantic_scores(X, Y, normalize=False):
    scaled = z_scores(Y) if normalize else Y
    C = np.array([[hsic(a, b) for b in scaled.T] for a in scaled.T])
    A = np.array([[hsic(z, y) for y in scaled.T] for z in z_scores(X).T])
    return np.linalg.norm(A @ C, axis=1), C


def inconsistency(X, Y, C):
    Z, n = z_scores(X), len(X)
    squared = ((Z[:, None] - Z[None]) ** 2).sum(axis=2)
    exponents = -squared / (squared.sum() / (n * (n - 1))) - np.diag(np.full(n, np.inf))
    S = np.exp(exponents - exponents.max(axis=1, keepdims=True))
    S /= S.sum(axis=1, keepdims=True)
    P = Y @ C
    return np.linalg.norm((S @ P) @ (S @ P).T - P @ P.T, axis=1)


def binned(X, bins=5):
    def codes(x):
        return x if len(set(x)) <= bins else np.minimum(np.floor((x - x.min()) / np.ptp(x) * bins + 1e-9), bins - 1)

    return np.array([np.unique(codes(x), return_inverse=True)[1] for x in X.T]).T


def cmi(f, y, s):
    fys, fs, ys, only_s = (
        Counter(zip(f, y, s, strict=True)),
        Counter(zip(f, s, strict=True)),
        Counter(zip(y, s, strict=True)),
        Counter(s),
    )
    return sum(count / len(f) * math.log(count * only_s[c] / (fs[a, c] * ys[b, c])) for (a, b, c), count in fys.items())


def best_first(scores, among):
    """Scores equal to ten digits tie, and keep their order."""
    return sorted(among, key=lambda j: -float(f"{round(scores[j], 13):.9e}"))


def select(X, Y, k, share, eta, greedy=False, normalize=False):
    semantic, C = semantic_scores(X, Y, normalize)
    order = best_first(semantic, np.flatnonzero(np.ptp(X, axis=0)))
    chosen, rest = order[: half_up(share * k)], order[half_up(share * k) :]
    norms = inconsistency(X, Y, C)
    rows = best_first(norms, range(len(X)))[: half_up(eta * len(X))]
    codes, labels = binned(X)[rows], Y[rows]

    def scores(fold):
        conditions = [codes[:, s] for s in chosen] or [np.zeros(len(rows))]
        return {f: fold(sum(cmi(codes[:, f], y, s) for y in labels.T) for s in conditions) for f in rest}

    added = {}
    while len(chosen) < k:
        current = scores(min if greedy else sum)
        for feature in best_first(current, rest)[: 1 if greedy else k - len(chosen)]:
            chosen.append(feature)
            rest.remove(feature)
            added[feature] = current[feature]
    return {"selected": chosen, "semantic": semantic, "inconsistency": norms, "rows": rows, "added": added}
