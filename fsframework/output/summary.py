"""A selection as plain rows and tables, for printing, JSON and reports."""

from collections.abc import Sequence
from importlib.metadata import version
from platform import python_version
from typing import Any

import numpy as np

from fsframework.base.aliases import Array
from fsframework.selection.pipeline import Selection


def feature_rows(selection: Selection, feature_names: Sequence[str], target_names: Array) -> list[dict[str, Any]]:
    """One dict for each selected feature, best first. With groups, it has the rank and name of its best group."""
    rows, groups = [], list(selection.selected_groups or ())
    for place, j in enumerate(selection.selected):
        row = {
            "rank": int(selection.ranking[j]) if groups else place + 1,
            "feature": feature_names[j],
            "score": float(selection.scores[j]),
            "column": int(j),
            "chosen_by": str(selection.chosen_by[place]),
            "inactive": bool(selection.inactive[place]),
        }
        if groups:
            row["group"] = str(groups[selection.ranking[j] - 1])
        if selection.weights is not None:
            row["weights"] = dict(zip(map(str, target_names), (selection.weights[j] + 0.0).tolist(), strict=True))
        rows.append(row)
    return rows


def feature_table(rows: list[dict[str, Any]]) -> tuple[list[str], list[list[str]]]:
    """The header and cells that a person reads. Columns that would say nothing are left out."""
    columns = {
        "rank": [str(row["rank"]) for row in rows],
        "feature": [row["feature"] for row in rows],
        "score": [f"{row['score']:.4g}" for row in rows],
    }
    if "group" in rows[0]:
        columns["group"] = [row["group"] for row in rows]
    if len(rows[0].get("weights", ())) > 1:
        columns["serves most"] = [_serves_most(row["weights"]) for row in rows]
    if len({row["chosen_by"] for row in rows}) > 1:
        columns["chosen by"] = [row["chosen_by"] for row in rows]
    if any(row["inactive"] for row in rows):
        columns["note"] = ["no weight" if row["inactive"] else "" for row in rows]
    return list(columns), [list(cells) for cells in zip(*columns.values(), strict=True)]


def _serves_most(weights: dict[str, float]) -> str:
    # With two classes the weights mirror each other, and the positive one is easier to read.
    name, weight = max(weights.items(), key=lambda item: abs(item[1]) * (1 + 1e-3 * np.sign(item[1])))
    return "" if weight == 0 else name if weight > 0 else f"not {name}"


def versions() -> dict[str, str]:
    """The versions that a result depends on."""
    packages = ("fsframework", "numpy", "scipy", "numba", "scikit-learn")
    return {"python": python_version()} | {package: version(package) for package in packages}
