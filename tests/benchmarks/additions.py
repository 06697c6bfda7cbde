"""The time to select 20 features with each kind of model, target and table, through Python and the command line."""

import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import harness
import numpy as np
import pandas as pd
import tomlkit
from threadpoolctl import threadpool_limits

from fsframework import FeatureSelector

SHAPES = {"80 x 600": (80, 600), "300 x 20,000": (300, 20_000), "30,000 x 100": (30_000, 100)}
K, PATIENCE = 20, 30


def model(**terms):
    return {"recipe": {"name": "sparse_model", **terms}}


CASES = {  # the target, and the selector's arguments
    "auto": ("class", {}),
    "auto, covariates": ("class", {}),
    "auto, survival": ("time", {"task": "survival"}),
    "k auto": ("class", {"n_features_to_select": "auto"}),
    "fdr": ("class", {"n_features_to_select": None, "fdr": 0.1}),
    "cox": ("time", {"task": "survival", **model(loss="cox")}),
    "poisson": ("count", model(loss="poisson")),
    "hinge": ("class", model(loss="hinge")),
    "quantile": ("real", model(loss="quantile")),
    "l21 loss": ("class", model(loss="l21")),
    "groups": ("class", model(loss="logistic")),
    **{name: ("real", model(sparsity=name)) for name in ("scad", "linf", "l2p")},
    **{name: ("real", model(regularizers=[name])) for name in ("fused", "nuclear", "slope", "sample_graph")},
}


def table(n, d):
    random = np.random.default_rng(3)
    X = random.standard_normal((n, d)) + 0.6 * random.standard_normal((n, 20))[:, random.integers(20, size=d)]
    signal = harness.z_scored(X[:, :10].sum(axis=1))
    real, time = signal + 0.5 * random.standard_normal(n), random.exponential(np.exp(-signal))
    targets = {"real": real, "class": 1 * (real > 0), "count": random.poisson(np.exp(1 + signal / 2))}
    return X, targets | {"time": np.c_[time, random.random(n) < 0.7]}, random.standard_normal((n, 3))


def python_time(name, X, targets, covariates):
    target, arguments = CASES[name]
    arguments = {"n_features_to_select": K} | arguments
    if name == "groups":
        arguments["feature_groups"] = np.arange(X.shape[1]) // 4
    further = {"covariates": covariates} if "covariates" in name else {}
    try:
        with harness.time_limit(PATIENCE):
            seconds = harness.best_time(lambda: FeatureSelector(**arguments).fit(X, targets[target], **further), 0.5, 2)
    except TimeoutError:
        return harness.milliseconds(PATIENCE, exact=False)
    return harness.milliseconds(seconds)


def command_time(name, folder, X, targets, covariates):
    target, arguments = CASES[name]
    columns = (
        {"time": targets["time"][:, 0], "event": targets["time"][:, 1]}
        if target == "time"
        else {target: targets[target]}
    )
    columns |= {"age": covariates[:, 0]} if "covariates" in name else {}
    pd.DataFrame(X).add_prefix("x").assign(**columns).to_parquet(folder / "data.parquet")
    options = {"k auto": ["-k", "auto"], "fdr": ["--fdr", "0.1"]}.get(name, ["-k", str(K)])
    options += ["--event", "event"] * ("event" in columns) + ["--adjust", "age"] * ("age" in columns)
    if "recipe" in arguments:
        (folder / "recipe.toml").write_text(tomlkit.dumps({"stages": [arguments["recipe"]]}))
        options += ["--recipe", "recipe.toml"]
    if name == "groups":
        groups = (f"g{j}\t\t" + "\t".join(f"x{j + k}" for k in range(4)) + "\n" for j in range(0, X.shape[1], 4))
        (folder / "groups.gmt").write_text("".join(groups))
        options += ["--feature-groups", "groups.gmt"]
    command = [sys.executable, "-m", "fsframework", "select", "data.parquet", "--target", target, *options]
    run = lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True)  # noqa: E731
    return harness.milliseconds(harness.best_time(run, repeats=1))


def main(folder):
    parser = harness.parser(__doc__)
    parser.add_argument(
        "--command-line", action="store_true", help="time `fsframework select` on Parquet files instead"
    )
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    arguments, tables = parser.parse_args(), [table(*shape) for shape in SHAPES.values()]
    harness.print_header("ms", *SHAPES)
    for name in arguments.cases:
        python_time(name, *tables[0])  # compile
        if arguments.command_line:
            harness.print_row(name, *(command_time(name, folder, *each) for each in tables))
        else:
            harness.print_row(name, *(python_time(name, *each) for each in tables))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1), tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
