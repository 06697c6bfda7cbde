"""The false discovery rate, power and time of FeatureSelector(fdr=...), beside ipss and knockpy."""

import json
import time
import warnings
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from harness import best_time, parser, print_header, print_row
from planted_outcomes import EFFECTS, MATRICES, TARGETS, matrix, outcome

RATE = 0.1
PEERS = ["ipss", "knockpy"]


def ours(X, y, task):
    from fsframework import FeatureSelector

    selector = FeatureSelector(fdr=RATE, task=task).fit(X, y)
    sets = [[int(name.removeprefix("x")) for name in each.features] for each in selector.sets_]
    return selector.selected_, {"sets": sets, "agree": selector.diagnostics_["chains_agree"]}


def ipss(X, y, task):
    import ipss

    return ipss.ipss(X, y, selector="l1", target_fdr=RATE)["selected_features"], {}


def knockpy(X, y, task):
    import knockpy

    knockoffs = knockpy.KnockoffFilter(ksampler="gaussian", fstat="lasso", knockoff_kwargs={"method": "equicorrelated"})
    return np.flatnonzero(knockoffs.forward(X=X, y=y, fdr=RATE)), {}


def record(folder, method, name, effects, target, draw):
    X = matrix(folder, name)
    y, task, true = outcome(X, name, effects, target, draw)
    np.random.seed(draw)  # the peers take no seed
    started = time.perf_counter()
    selected, details = globals()[method](X.copy(), y.copy(), task)
    seconds, sets = time.perf_counter() - started, details.get("sets", [])
    return {
        "key": [method, name, effects, target, draw],
        "seconds": seconds,
        "selected": len(selected),
        "hits": int(np.isin(selected, true).sum()),
        "sets": len(sets),
        "true_sets": sum(bool(np.isin(each, true).any()) for each in sets),
        "agree": details.get("agree", True),
    }


def records(arguments):
    """Each result is added to the log, from which a later run goes on."""
    arguments.log.touch()
    known = {tuple(each["key"]): each for each in map(json.loads, arguments.log.read_text().splitlines())}
    for draw, name, effects, target in product(range(arguments.draws), arguments.sets, EFFECTS, TARGETS):
        for method in arguments.methods:
            is_skipped = method in PEERS and (draw >= arguments.peer_draws or target == "survival" or effects == "none")
            if not is_skipped and (key := (method, name, effects, target, draw)) not in known:
                known[key] = record(arguments.data, *key)
                with arguments.log.open("a") as log:
                    print(json.dumps(known[key]), file=log)
    table = pd.DataFrame(known.values())
    table[["method", "matrix", "effects", "target", "draw"]] = table.pop("key").tolist()
    table["fdr"] = 1 - (table.hits / table.selected).fillna(1.0)
    table["power"] = table.hits / table.effects.map(EFFECTS)
    return table


def print_rates(table, by):
    print_header(
        by,
        "Draws",
        "FDR, power: sparse",
        "FDR, power: dense",
        "Noise: any selected",
        "True sets: sparse, dense",
        "Agree",
    )
    for value, rows in table.groupby(by, sort=False):
        sparse, dense, noise = (rows[rows.effects == effects] for effects in EFFECTS)
        rates = [f"{each.fdr.mean():.3f} ± {each.fdr.sem():.3f}, {each.power.mean():.2f}" for each in (sparse, dense)]
        sets = ", ".join(f"{each.true_sets.sum()} of {each.sets.sum()}" for each in (sparse, dense))
        print_row(value, len(sparse), *rates, f"{(noise.selected > 0).mean():.1%}", sets, f"{rows.agree.mean():.0%}")


def print_peers(table):
    """On the draws that every method had, on the real matrices."""
    draw = ["matrix", "effects", "target", "draw"]
    table = table[
        (table.groupby(draw).method.transform("size") == table.method.nunique()) & (table.matrix != "gaussian")
    ]
    methods = list(table.method.unique())
    print_header("FDR, power, seconds", "Draws", *methods)
    for value, rows in [*table.groupby("matrix"), *table.groupby("target"), *table.groupby("effects"), ("all", table)]:
        means = rows.groupby("method")[["fdr", "power", "seconds"]].mean().loc[methods]
        print_row(value, len(rows) // len(methods), *(f"{a:.3f}, {b:.3f}, {c:.2f}" for a, b, c in means.to_numpy()))


def print_wide():
    from fsframework import FeatureSelector

    print_header("500 x 20,000", "fdr, s", "auto, s", "Ratio")
    random = np.random.default_rng(0)
    X = random.standard_normal((500, 20_000)) + random.standard_normal((500, 400)).repeat(50, axis=1)
    for target in TARGETS:
        y, task, _ = outcome(X, "wide", "sparse", target, 0)
        selectors = FeatureSelector(fdr=RATE, task=task), FeatureSelector(20, task=task)
        first, second = (
            best_time(lambda each=each, y=y: each.fit(X, y), budget=np.inf, repeats=2) for each in selectors
        )
        print_row(target, f"{first:.2f}", f"{second:.2f}", f"{first / second:.1f}")


def main():
    arguments = parser(__doc__, MATRICES)
    arguments.add_argument("--log", type=Path, default=Path("false_discoveries.jsonl"))
    arguments.add_argument("--methods", nargs="*", default=["ours", *PEERS])
    arguments.add_argument("--draws", type=int, default=50, help="for each matrix, kind of effects and kind of target")
    arguments.add_argument("--peer-draws", type=int, default=4)
    arguments.add_argument("--wide", action="store_true", help="only time a wide matrix")
    arguments = arguments.parse_args()
    warnings.simplefilter("ignore")
    if arguments.wide:
        return print_wide()
    table = records(arguments)
    for by in ("target", "matrix", "method"):
        print_rates(table[table.method == "ours"], by)
    return print_peers(table)


if __name__ == "__main__":
    main()
