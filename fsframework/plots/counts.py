"""A procedure's cross-validated score against the number of features."""

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from fsframework.evaluation.validating import Validation
from fsframework.plots.canvas import BLUE, GREY, ORANGE, figure_and_axes
from fsframework.plots.labels import literal


def score_by_count(validation: Validation, k: int) -> Figure:
    """Small enough to stand beside a paragraph. The band spans one standard error each way."""
    figure, ax = figure_and_axes(None, height=2.1, width=4.0)
    counts, scores, errors = validation.counts, validation.scores, validation.errors
    ax.plot(counts, scores, color=BLUE, marker="o", markersize=3)
    ax.fill_between(counts, scores - errors, scores + errors, color=BLUE, alpha=0.15, linewidth=0)
    ax.axhline(validation.chance, color=GREY, linestyle="--", linewidth=1, label="no features")
    ax.axvline(k, color=ORANGE, linestyle=":", linewidth=1.5, label=f"{k:,} selected")
    ax.legend(frameon=False, fontsize=8)
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    ax.grid(axis="y", alpha=0.25)
    ax.set_xlabel("features, k", **literal())
    ax.set_ylabel(validation.metric, **literal())
    return figure
