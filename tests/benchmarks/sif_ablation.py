"""SIF, its stages alone and its other choices of instances: ML-kNN on 30% of the features, selected inside folds."""

import harness
from threadpoolctl import threadpool_limits

from fsframework import FeatureSelector, evaluate

SELECTORS = {
    "sif": "sif",
    "hsic alone": {"name": "hsic"},
    "cmi alone": {"name": "cmi"},
    "random instances": FeatureSelector(recipe="sif", params={"cmi.instances": "random"}),
    "all instances": FeatureSelector(recipe="sif", params={"cmi.instances": "all"}),
    "sif-greedy": "sif-greedy",
}


def main():
    arguments = harness.parser(__doc__, ["scene", "medical", "enron", "corel5k", "bibtex", "delicious"]).parse_args()
    results = evaluate(
        {name: harness.read(arguments.data, name) for name in arguments.sets}, selectors=SELECTORS, k=0.3, cv=3
    )
    harness.print_header("average precision", *results.selector.unique())
    for name, rows in results[results.metric == "average precision"].groupby("dataset", sort=False):
        harness.print_row(name, *(f"{100 * score:.1f}" for score in rows.score))
    for metric, rows in results.groupby("metric", sort=False):
        harness.print_row(
            f"mean {metric}", *(f"{100 * score:.2f}" for score in rows.groupby("selector", sort=False).score.mean())
        )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
