"""The tables of an evaluation: scores and failures."""

import pandas

from fsframework.output import markup


def score_tables(results: pandas.DataFrame) -> list[str]:
    """One table for each data set and metric, under its heading."""
    tables = []
    for (dataset, metric), group in results.groupby(["dataset", "metric"], sort=False):
        header = ["selector", "k", "score", "difference", "fit, s"]
        rows = [
            [
                row.selector,
                row.k,
                _with_error(row.score, row.score_error) or ("failed" if row.failed_folds else "undefined"),
                "reference"
                if row.selector == row.reference
                else _with_error(row.difference, row.difference_error, "+"),
                f"{row.fit_time:.3f}" if row.fit_time > 0 else "",
            ]
            for row in group.itertuples()
        ]
        if group.failed_folds.any():
            header.append("failed folds")
            rows = [[*row, failed or ""] for row, failed in zip(rows, group.failed_folds, strict=True)]
        tables.append(markup.section(f"{dataset}: {metric}", markup.table(header, rows, {"selector"}), level=3))
    return tables


def _with_error(value: float, error: float, sign: str = "") -> str:
    if pandas.isna(value):
        return ""
    return f"{value:{sign}.3f}" + ("" if pandas.isna(error) else f" ± {error:.3f}")


def failure_table(results: pandas.DataFrame) -> str:
    """Each failure once, although it recurs for every metric and often for every k. Empty if nothing failed."""
    failed = results[results.failed_folds > 0].groupby(["dataset", "selector", "failure"], sort=False)
    rows = [
        [dataset, selector, ", ".join(map(str, group.k.unique())), message]
        for (dataset, selector, message), group in failed
    ]
    header = ["data set", "selector", "k", "failure"]
    return markup.table(header, rows, header) if rows else ""
