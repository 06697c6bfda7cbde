"""A selection as plain rows and tables, for printing, JSON and reports."""

from collections.abc import Sequence
from importlib.metadata import version
from platform import python_version
from typing import Any

import numpy as np

from fsframework.base.aliases import Array
from fsframework.selection.outcome import FeatureSet, Selection

_NAMES_SHOWN = 3


def feature_rows(selection: Selection, feature_names: Sequence[str], target_names: Array) -> list[dict[str, Any]]:
    """One dict for each selected feature, best first. With groups, it has the rank and name of its best group."""

    def by_target(weights: Array) -> dict[str, float]:
        return dict(zip(map(str, target_names), (weights + 0.0).tolist(), strict=True))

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
        for name, values in (("probability", selection.probabilities), ("q_value", selection.q_values)):
            if values is not None:
                row[name] = float(values[j])
        if groups:
            row["group"] = str(groups[selection.ranking[j] - 1])
        if selection.weights is not None:
            row["weights"] = by_target(selection.weights[j])
        if encoded := (selection.encoded_weights or {}).get(feature_names[j]):
            row["encoded_weights"] = {name: by_target(weights) for name, weights in encoded.items()}
        if selection.near_copies is not None:
            row["near_copies"] = selection.near_copies.get(feature_names[j], [])
        rows.append(row)
    return rows


def feature_table(rows: list[dict[str, Any]]) -> tuple[list[str], list[list[str]]]:
    """The header and cells that a person reads. Columns that would say nothing are left out."""
    columns = {
        "rank": [str(row["rank"]) for row in rows],
        "feature": [row["feature"] for row in rows],
        "score": [f"{row['score']:.4g}" for row in rows],
    }
    if "probability" in rows[0]:
        del columns["score"]
    for name, title in (("probability", "probability"), ("q_value", "q-value")):
        if name in rows[0]:
            columns[title] = [chance_text(row[name]) for row in rows]
    if "group" in rows[0]:
        columns["group"] = [row["group"] for row in rows]
    if len(rows[0].get("weights", ())) > 1:
        columns["serves most"] = [_serves_most(row) for row in rows]
    if any(row.get("near_copies") for row in rows):
        columns["also stands for"] = [first_few(row["near_copies"]) for row in rows]
    if len({row["chosen_by"] for row in rows}) > 1:
        columns["chosen by"] = [row["chosen_by"] for row in rows]
    if any(row["inactive"] for row in rows):
        columns["note"] = ["no weight" if row["inactive"] else "" for row in rows]
    return list(columns), [list(cells) for cells in zip(*columns.values(), strict=True)]


def chance_text(value: float) -> str:
    """Sampling can show neither certainty nor impossibility."""
    text = "" if np.isnan(value) else f"{value:.2f}"
    return {"1.00": "> 0.99", "0.00": "< 0.01"}.get(text, text)


def set_table(sets: list[FeatureSet]) -> tuple[list[str], list[list[str]]]:
    """The header and cells for features that cannot be told apart."""
    return ["at least one of", "probability"], [[", ".join(names), chance_text(chance)] for names, chance in sets]


def first_few(names: list[str], most: int = _NAMES_SHOWN) -> str:
    """Joined by commas."""
    n_more = len(names) - most
    return ", ".join(names[:most]) + f" and {n_more:,} more" * (n_more > 0)


def _serves_most(row: dict[str, Any]) -> str:
    """The class, and for a category or an empty cell the level that speaks for it."""
    choices: dict[tuple[str, str], float] = {}
    for column, weights in row.get("encoded_weights", {row["feature"]: row["weights"]}).items():
        level = column.removeprefix(row["feature"]).replace("=", " if ", 1)
        choices |= {(name, level): weight for name, weight in weights.items()}
    # With two classes the weights mirror each other, and the positive one is easier to read.
    (name, level), weight = max(choices.items(), key=lambda item: abs(item[1]) * (1 + 1e-3 * np.sign(item[1])))
    return "" if weight == 0 else f"{'not ' * (weight < 0)}{name}{level}"


def versions() -> dict[str, str]:
    """The versions that a result depends on."""
    packages = ("fsframework", "numpy", "scipy", "numba", "scikit-learn")
    return {"python": python_version()} | {package: version(package) for package in packages}
