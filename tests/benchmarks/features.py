"""Every recipe and loss on seeded problems of many shapes, through Python and the command line."""

import subprocess
import sys
import tempfile
from pathlib import Path

import harness
import numpy as np
import scipy.sparse
import tomlkit
from threadpoolctl import threadpool_limits

from fsframework import FeatureSelector

SHAPES = {  # samples, features, targets, whether they are labels, density, correlation within 20 groups
    "small": (80, 600, 3, False, 1, 0.3),
    "wide": (200, 20_000, 2, False, 1, 0.2),
    "tall": (20_000, 100, 4, False, 1, 0.3),
    "classes": (3000, 400, 60, False, 1, 0.3),
    "labels": (3000, 500, 150, True, 1, 0.2),
    "correlated": (500, 3000, 5, False, 1, 0.95),
    "words": (8000, 20_000, 10, False, 0.003, 0),
}
RECIPES = {name: name for name in ("auto", "drfs", "sif", "sif-greedy")}
RECIPES |= {name: {"name": name} for name in ("mrmr", "fisher", "elimination")}
for loss in ("squared", "logistic", "squared_hinge", "huber"):
    model = {"name": "sparse_model", "loss": loss}
    RECIPES |= {f"{loss}, {sparsity}": model | {"sparsity": sparsity} for sparsity in ("l21", "l1", "mcp")}
    RECIPES[f"{loss}, ridge"] = model | {"sparsity": "none", "regularizers": ["ridge"]}


def problem(n, d, r, is_multilabel, density, correlation):
    random = np.random.default_rng(7)
    if density < 1:  # counts of words whose frequencies fall with their rank
        shares, size = np.arange(10.0, d + 10) ** -0.8, int(n * d * density)
        places = random.integers(n, size=size), random.choice(d, size, p=shares / shares.sum())
        X = scipy.sparse.csr_array((np.ones(size), places), shape=(n, d))
    else:
        shared = random.standard_normal((n, 20))[:, random.integers(20, size=d)]
        X = np.sqrt(1 - correlation) * random.standard_normal((n, d)) + np.sqrt(correlation) * shared
    scores = harness.z_scored(X[:, :60] @ random.standard_normal((60, r))) + 0.5 * random.standard_normal((n, r))
    return X, (scores > 1.5).astype(int) if is_multilabel else scores.argmax(axis=1)


def fit_time(recipe, X, y):
    def fit():
        return FeatureSelector(50, recipe).fit(X, y)

    first = harness.best_time(fit, repeats=1)  # it may compile
    return first if first > 10 else harness.best_time(fit, budget=0.5)


def command_time(recipe, file):
    if isinstance(recipe, dict):
        file.with_suffix(".toml").write_text(tomlkit.dumps({"stages": [recipe]}))
        recipe = file.with_suffix(".toml")
    command = [Path(sys.executable).with_name("fsframework"), "select", file, "-k", "50", "--recipe", recipe]
    return harness.best_time(lambda: subprocess.run(command, check=True, capture_output=True), repeats=1)


def save(file, X, y):
    if scipy.sparse.issparse(X):
        np.savez(file, X_data=X.data, X_indices=X.indices, X_indptr=X.indptr, X_shape=X.shape, Y=y)
    else:
        np.savez(file, X=X, Y=y)
    return file


def main():
    parser = harness.parser(__doc__)
    parser.add_argument("--command-line", action="store_true", help="time `fsframework select` on npz files instead")
    parser.add_argument("--recipes", nargs="+", choices=RECIPES, default=list(RECIPES))
    arguments = parser.parse_args()
    problems = {name: problem(*shape) for name, shape in SHAPES.items()}
    harness.print_header("ms", *problems)
    with tempfile.TemporaryDirectory() as folder:
        files = [save(Path(folder, f"{name}.npz"), *data) for name, data in problems.items()]
        for name in arguments.recipes:
            if arguments.command_line:
                times = [command_time(RECIPES[name], file) for file in files]
            else:
                times = [fit_time(RECIPES[name], *data) for data in problems.values()]
            harness.print_row(name, *map(harness.milliseconds, times))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
