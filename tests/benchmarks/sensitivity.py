"""Draw the papers' sensitivity studies, with features selected inside folds, and the solvers' convergence."""

import time
import warnings
from pathlib import Path

import harness
import numpy as np
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

from fsframework import DRFS, SIF, evaluate
from fsframework.solving.posing import pose

GRID = [0.001, 0.01, 0.1, 1, 10, 100, 1000]
SHARES = [0.1, 0.3, 0.5, 0.7, 0.9]


def scores(X, y, selectors, k):
    """The linear SVM's accuracy or ML-kNN's average precision for each selector, in percent."""
    results = evaluate(X, y, selectors, k, scoring="accuracy" if y.ndim == 1 else None)
    return 100 * results[results.metric == results.metric[0]].score.to_numpy()[: len(selectors)]


def panels(names):
    figure = Figure(figsize=(4 * len(names), 3.4), layout="constrained")
    return figure, zip(names, figure.subplots(1, len(names)), strict=True)


def heat_maps(folder, names, build, k, rows, columns, title):
    figure, axes = panels(names)
    for name, ax in axes:
        selectors = [build(row, column) for row in rows[1] for column in columns[1]]
        table = scores(*harness.read(folder, name), selectors, k).reshape(len(rows[1]), -1)
        ax.imshow(table, cmap="Blues", vmax=table.max() + 0.6 * np.ptp(table), origin="lower")
        for (i, j), score in np.ndenumerate(table):
            ax.text(j, i, f"{score:.0f}" if np.ptp(table) > 8 else f"{score:.3g}", ha="center", va="center", size=8)
        ax.set(title=name, ylabel=rows[0], xlabel=columns[0], yticks=range(len(table)), yticklabels=rows[1])
        ax.set_xticks(range(table.shape[1]), columns[1], size=8)
    figure.suptitle(title)
    return figure


def neighbors(folder, names):
    counts, figure = [2, 5, 10, 20, 40], Figure(figsize=(5.5, 3.4), layout="constrained")
    ax = figure.subplots()
    for name in names:
        for beta, style in ((1, "-"), (100, "--")):
            selectors = [DRFS(beta=beta, n_neighbors=count) for count in counts]
            ax.plot(
                counts,
                scores(*harness.read(folder, name), selectors, 50),
                style,
                color=f"C{names.index(name)}",
                label=f"{name}, beta {beta}",
            )
    ax.set(
        xscale="log",
        xticks=counts,
        xticklabels=counts,
        xlabel="neighbours",
        ylabel="linear SVM accuracy, %",
        title="DRFS, 50 features",
    )
    ax.minorticks_off()
    figure.legend(loc="outside right", fontsize=7)
    return figure


def convergence(folder, names):
    figure, axes = panels(names)
    model = {"alpha": 10, "nonnegative": True, "regularizers": ["class_laplacian", "global_redundancy"], "tol": 1e-9}
    for name, ax in axes:
        X, y = harness.read(folder, name)
        best = None
        for label, solver in {"fast": "fast", "Algorithm 1": "alm"}.items():
            objective, solver = pose(harness.z_scored(X), y, solver=solver, record_history=True, **model)
            solver.solve(objective)  # builds the graphs
            started = time.perf_counter()
            values = np.array(solver.solve(objective).history)[:, 0]
            best = best or values[-1]
            label = f"{label}, {time.perf_counter() - started:.3f} s"
            ax.loglog(np.arange(1, len(values) + 1), np.maximum(values / best - 1, 1e-14), ".-", label=label)
        ax.set(title=name, xlabel="iteration", ylabel="relative gap in the objective")
        ax.legend()
    figure.suptitle("Convergence at alpha = 10, beta = 1")
    return figure


def main():
    parser = harness.parser(__doc__, ["lung_discrete", "srbct", "yale"])
    parser.add_argument("--output", type=Path, default=Path("docs/figures"))
    arguments = parser.parse_args()
    folder, names = arguments.data, arguments.sets
    warnings.filterwarnings("ignore", "The solver 'alm'")
    figures = {
        "convergence": convergence(folder, names),
        "neighbors": neighbors(folder, names),
        "share-eta": heat_maps(
            folder,
            ["medical", "enron", "scene"],
            lambda share, eta: SIF(share=share, eta=eta),
            0.3,
            ("share", SHARES),
            ("eta", SHARES),
            "SIF, 30% of the features: ML-kNN average precision, %",
        ),
        "alpha-beta": heat_maps(
            folder,
            names,
            lambda alpha, beta: DRFS(alpha=alpha, beta=beta, tol=1e-2),
            50,
            ("alpha", GRID),
            ("beta", GRID),
            "DRFS, 50 features: linear SVM accuracy, %",
        ),
    }
    arguments.output.mkdir(parents=True, exist_ok=True)
    for name, figure in figures.items():
        figure.savefig(arguments.output / f"{name}.png", dpi=80)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
