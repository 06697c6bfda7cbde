"""How empty cells are filled, wherever fsframework fills them."""

from typing import Any


def imputer() -> Any:
    """A transformer that fills each column with its median over the training rows, or with 0 if it has none."""
    from sklearn.impute import SimpleImputer

    return SimpleImputer(strategy="median", keep_empty_features=True).set_output(transform="default")
