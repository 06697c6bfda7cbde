"""The page that ``evaluate --report`` writes."""

from typing import Any

import pandas

from fsframework import plots
from fsframework.output import markup
from fsframework.output.records import options_section, recipe_code, versions_section
from fsframework.output.result_tables import failure_table, score_tables
from fsframework.plots.ranks import ranked_metrics

_MOST_PANELS = 48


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
    recipe_sections = (markup.section(name, recipe_code(recipe), level=3) for name, recipe in recipes.items())
    return markup.document(
        f"Evaluation: {datasets[0] if len(datasets) == 1 else f'{len(datasets)} data sets'}",
        [
            markup.section("Protocol", markup.bullets(notes)),
            markup.section("Failures", failure_table(results)),
            _score_plots(results),
            _rank_plots(results),
            markup.section("Results", markup.paragraph(legend), *score_tables(results)),
            markup.section("Recipes", *recipe_sections),
            options_section(options),
            versions_section(),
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
