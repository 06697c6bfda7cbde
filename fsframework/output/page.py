"""The two pages that ``--report`` writes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas
import tomlkit
from matplotlib.figure import Figure

from fsframework import plots
from fsframework.base.aliases import Array
from fsframework.output import markup
from fsframework.output.result_tables import failure_table, score_tables
from fsframework.output.summary import feature_rows, feature_table, versions
from fsframework.plots.instances import inconsistency_curve
from fsframework.plots.ranks import ranked_metrics
from fsframework.plots.weights import weight_map
from fsframework.problem.solution import Solution
from fsframework.selection.outcome import Selection

_MOST_PANELS = 48


def selection_report(
    *,
    name: str,
    notes: list[str],
    selection: Selection,
    feature_names: Sequence[str],
    target_names: Array,
    recipe: dict[str, Any],
    options: dict[str, Any],
    path: list[Solution] | None,
    stability: Any | None,
) -> str:
    """One selection as a self-contained HTML page.

    Parameters
    ----------
    name : str
        The data set's name.
    notes : list of str
        What was read.
    selection : Selection
    feature_names, target_names
        The names of all d features, and of the columns of the weights.
    recipe : dict
        ``{"stages": [...]}``, of plain values.
    options : dict
        The command's options, as plain values.
    path : list of Solution or None
    stability : Stability or None

    Returns
    -------
    str
    """
    header, rows = feature_table(feature_rows(selection, feature_names, target_names))
    parts = [
        markup.section("What was read", markup.bullets(notes)),
        markup.section(
            "Selected features",
            markup.paragraph(f"{len(rows):,} of {len(feature_names):,} features, best first."),
            markup.table(header, rows, set(header) - {"rank", "score"}),
        ),
    ]

    def add_plot(title: str, explanation: str, figure: Figure, description: str) -> None:
        parts.append(markup.section(title, markup.paragraph(explanation), markup.image(figure, description)))

    if selection.weights is not None:
        shown = {feature_names[j]: selection.weights[j] for j in selection.selected}
        if selection.encoded_weights:
            shown = {name: row for columns in selection.encoded_weights.values() for name, row in columns.items()}
        add_plot(
            "Weights by class",
            "Red: a higher value of the feature speaks for the class or label, or raises the output. Blue: against.",
            weight_map(np.array(list(shown.values())), list(shown), target_names),
            "Heat map of the selected features' weights, with one column for each class, label or output",
        )
    if path:
        add_plot(
            "Regularisation path",
            "The penalty falls from left to right, and features enter the model as it does.",
            plots.path(path, feature_names),
            "Line chart of the norm of each feature's weights against alpha",
        )
    if stability is not None:
        add_plot(
            "Selection frequency",
            "The selection is repeated on pairs of disjoint halves of the rows. The stability index is 1 if the halves "
            "select the same features, and about 0 if they agree no more than with permuted labels. Noise reaches "
            "high frequencies too, so a bar means something only where it passes the line.",
            plots.selection_frequency(stability),
            f"Bar chart of how often each feature is selected. The stability index is {stability.index:.2f}",
        )
    if "inconsistency" in (diagnostics := selection.diagnostics):
        add_plot(
            "Inconsistent instances",
            "The features that conditional information adds are chosen on the marked instances.",
            inconsistency_curve(diagnostics["inconsistency"], diagnostics.get("inconsistent_instances", ())),
            "Line chart of the instances' inconsistency scores, largest first, with the inconsistent ones marked",
        )
    usage = markup.paragraph("Saved as a .toml file, this runs as a recipe.")
    parts += [markup.section("Recipe", usage, _recipe(recipe)), _options(options), _versions()]
    return markup.document(f"Feature selection: {name}", parts)


def evaluation_report(
    *, results: pandas.DataFrame, notes: list[str], recipes: dict[str, dict[str, Any]], options: dict[str, Any]
) -> str:
    """A comparison of selectors as a self-contained HTML page.

    Parameters
    ----------
    results : DataFrame
        The result of `evaluate`.
    notes : list of str
        The protocol, and what was read.
    recipes : dict
        Each selector's recipe, by the selector's name.
    options : dict
        The command's options, as plain values.

    Returns
    -------
    str
    """
    datasets = results.dataset.unique()
    legend = (
        "Means over the folds ± one standard error. A difference is the selector's score minus that of "
        f"{results.reference.iloc[0]}, paired by fold."
    )
    recipe_sections = (markup.section(name, _recipe(recipe), level=3) for name, recipe in recipes.items())
    return markup.document(
        f"Evaluation: {datasets[0] if len(datasets) == 1 else f'{len(datasets)} data sets'}",
        [
            markup.section("Protocol", markup.bullets(notes)),
            markup.section("Failures", failure_table(results)),
            _score_plots(results),
            _rank_plots(results),
            markup.section("Results", markup.paragraph(legend), *score_tables(results)),
            markup.section("Recipes", *recipe_sections),
            _options(options),
            _versions(),
        ],
    )


def _score_plots(results: pandas.DataFrame) -> str:
    # Each panel is an image of its own, so that a narrow screen stacks the panels instead of shrinking them.
    groups = list(results.groupby(["dataset", "metric"], sort=False))
    images = [
        markup.image(plots.scores(rows), f"Line chart of {metric} against k on {dataset}, for each selector")
        for (dataset, metric), rows in groups[:_MOST_PANELS]
    ]
    text = "Bands span one standard error each way. The grey lines are the controls."
    if len(images) < len(groups):
        text += f" These are the first {len(images)} of {len(groups)} panels. The tables hold every result."
    return markup.section("Score against k", markup.paragraph(text), markup.panels(images))


def _rank_plots(results: pandas.DataFrame) -> str:
    images = []
    for metric in ranked_metrics(results):
        rows = results[results.metric == metric].dropna(subset="mean_rank").drop_duplicates("selector")
        ranks = ", ".join(f"{row.selector} {row.mean_rank:.2f}" for row in rows.sort_values("mean_rank").itertuples())
        images.append(markup.image(plots.critical_difference(results, metric), f"Mean ranks by {metric}: {ranks}"))
    text = (
        "The shaded interval reaches one Bonferroni-Dunn critical difference each way from the reference. An orange "
        "diamond marks a selector that differs from the reference at the 5% level."
    )
    return markup.section("Ranks over the data sets", markup.paragraph(text), *images) if images else ""


def _recipe(recipe: dict[str, Any]) -> str:
    return markup.code(tomlkit.dumps(_without_none(recipe)))


def _options(options: dict[str, Any]) -> str:
    return markup.section("Options", markup.code(tomlkit.dumps(_without_none(options))))


def _without_none(value: Any) -> Any:
    # TOML has no null: a recipe leaves such a parameter out.
    if isinstance(value, dict):
        return {key: _without_none(inner) for key, inner in value.items() if inner is not None}
    return [_without_none(item) for item in value] if isinstance(value, list | tuple) else value


def _versions() -> str:
    listed = ", ".join(f"{package} {version}" for package, version in versions().items())
    return markup.section("Versions", markup.paragraph(listed))
