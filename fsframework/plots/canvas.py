"""Figures that pyplot does not know of, and the look that the plots share."""

import io
import warnings
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

WIDTH = 6.0  # inches: narrow enough to be read when a phone scales it down
BLUE, ORANGE, GREY, LIGHT_GREY = "#1f77b4", "#d55e00", "#595959", "#c4c4c4"
# Matplotlib's ten colours without its grey, which stands for the controls and the background.
COLORS = (BLUE, "#ff7f0e", "#2ca02c", "#d62728", "#9467bd", "#8c564b", "#e377c2", "#17becf", "#9a9b1c")


class StandaloneFigure(Figure):
    """A figure that a notebook displays without pyplot, and that does not warn of each glyph that its fonts lack."""

    def draw(self, renderer: Any) -> None:
        with warnings.catch_warnings():
            _ignore_missing_glyphs()
            super().draw(renderer)

    def get_tightbbox(self, *arguments: Any, **options: Any) -> Any:
        with warnings.catch_warnings():
            _ignore_missing_glyphs()
            return super().get_tightbbox(*arguments, **options)

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def _ignore_missing_glyphs() -> None:
    warnings.filterwarnings("ignore", r"Glyph \d+ .*missing from|Matplotlib currently does not support", UserWarning)


def new_figure(width: float, height: float) -> Figure:
    """An empty figure of that many inches."""
    return StandaloneFigure(figsize=(width, height), layout=ConstrainedLayoutEngine(w_pad=0.1, h_pad=0.08))


def figure_and_axes(ax: Axes | None, height: float, width: float = WIDTH) -> tuple[Figure, Axes]:
    """The caller's axes and their figure, or else new ones."""
    if ax is None:
        ax = new_figure(width, height).add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(labelsize=9)
    return ax.figure.figure, ax  # the second step leads from a subfigure to its figure
