"""Real tables with mixed columns, and two models that judge a selection of their columns."""

from pathlib import Path

import numpy as np
import pandas as pd
import rankers
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import r2_score, roc_auc_score

TARGETS = {
    "ad_data": "Class",
    "ames": "Sale_Price",
    "caravan": "Purchase",
    "cells": "class",
    "chem_proc_yield": "yield",
    "credit_data": "Status",
    "hotel_rates": "avg_price_per_room",
    "lending_club": "Class",
    "meats": "fat",
    "mlc_churn": "churn",
    "permeability_qsar": "permeability",
}


def read(folder, name):
    """A frame of numbers and categories, the targets and the task."""
    X = pd.read_csv(Path(folder, "tables", f"{name}.csv.gz"))
    y = X.pop(TARGETS[name])
    for column in X.columns.difference(X.select_dtypes("number").columns):
        is_date = column.endswith("date")
        X[column] = (pd.to_datetime(X[column]) - pd.Timestamp(0)).dt.days if is_date else X[column].astype("category")
    X.columns = [f"c{j}" for j in range(X.shape[1])]  # LightGBM refuses some characters
    if pd.api.types.is_numeric_dtype(y):
        return X, y.to_numpy(float), "regression"
    return X, pd.factorize(y, sort=True)[0], "classes"


def judge(X, y, task, train, test):
    """AUC, or R2 but at least 0, of a linear model and of boosted trees."""
    numbers = X.select_dtypes("number")
    deviations = numbers.iloc[train].std(ddof=0)
    scaled = (numbers.fillna(numbers.iloc[train].median()) - numbers.iloc[train].mean()) / deviations.replace(0, 1)
    plain = pd.get_dummies(X.assign(**scaled), dtype=float).to_numpy()
    trees = rankers.booster(task, n_estimators=60, min_child_samples=10 if len(train) < 500 else 20)
    trees.fit(X.iloc[train], y[train])
    if task == "classes":
        linear = LogisticRegression(solver="newton-cholesky").fit(plain[train], y[train])
        scores = linear.decision_function(plain[test]), trees.predict_proba(X.iloc[test])[:, 1]
        return [roc_auc_score(y[test], each) for each in scores]
    linear = RidgeCV(np.logspace(-3, 3, 7)).fit(plain[train], y[train])
    return [max(r2_score(y[test], each), 0.0) for each in (linear.predict(plain[test]), trees.predict(X.iloc[test]))]
