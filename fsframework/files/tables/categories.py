"""Turn a column of categories into numbers, or say why it is no feature."""

from typing import Any

import numpy as np

from fsframework.data.encoding import MISSING

_ALWAYS_FEW = 20  # categories


def why_not_a_feature(categories: Any) -> str | None:
    """What a pandas column of text holds instead of categories, to follow "which". None if it holds categories."""
    count = categories.nunique()
    if count == 1 and categories.notna().all():
        return "has the same text in every row"
    if count > max(_ALWAYS_FEW, categories.count() / 2):
        return f"holds {count:,} different texts"
    return None


def one_hot(categories: Any) -> Any:
    """A 0/1 column ``name=value`` for each category, with NaN in the rows that have none."""
    import pandas as pd

    indicators = pd.get_dummies(categories, prefix=categories.name, prefix_sep="=", dtype=float)
    indicators.loc[categories.isna()] = np.nan
    return indicators


def with_a_missing_level(categories: Any) -> Any:
    """`one_hot` for a feature, where having no category is a level too."""
    indicators = one_hot(categories).fillna(0.0)
    if categories.isna().any():
        indicators[f"{categories.name}={MISSING}"] = 1.0 * categories.isna()
    return indicators
