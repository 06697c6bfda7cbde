"""``fsframework select``."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from fsframework.base.errors import InputError
from fsframework.base.safe_text import csv_text
from fsframework.cli import inputs
from fsframework.cli.options import Format
from fsframework.cli.printing import chosen_format, emit, json_text, table_text
from fsframework.config.building import describe
from fsframework.config.recipes import load_recipe
from fsframework.data.training import Data
from fsframework.files.dataset import Dataset
from fsframework.output.summary import feature_rows, feature_table, versions
from fsframework.output.writing import check_outputs, write_atomically
from fsframework.problem.grouping import on_features
from fsframework.selection.counts import choice_count
from fsframework.selection.outcome import Selection, feature_weights
from fsframework.selection.pipeline import run_recipe
from fsframework.selection.stage import Stage
from fsframework.solvers.fast.solver import FastSolver
from fsframework.solvers.path import alpha_max, follow_path

RESULT_VERSION = 1
_TARGETS = {
    "classes": "{} classes",
    "multilabel": "{} labels",
    "regression": "{} real-valued target(s)",
    "survival": "survival",
}


def run(arguments: SimpleNamespace) -> None:
    inputs.run_plugins(arguments)
    output_format = chosen_format(arguments.output_format, arguments.output)
    stages = load_recipe(arguments.recipe, inputs.parse_settings(arguments.settings))
    k = inputs.parse_count(arguments.k)
    dataset = inputs.read(arguments.data, arguments, stages)
    check_outputs(
        [arguments.output, arguments.report], inputs.input_files(arguments, [dataset], [arguments.recipe], stages)
    )
    data = inputs.all_rows(dataset, arguments)
    selection = run_recipe(stages, data, choice_count(k, data))

    names, targets = data.table.names, _TARGETS[data.task].format(data.n_targets)
    inputs.note(
        "Selected %d of %d features for %s with the recipe %s.",
        *(len(selection.selected), len(names), targets, arguments.recipe),
    )
    if groups := selection.selected_groups:
        inputs.note("They are the members of %d of %d groups.", len(groups), len(data.choices))
    if inactive := int(selection.inactive.sum()):
        inputs.note(
            "%d of them have no weight in the model, and are ordered by how near they are to entering it.",
            inactive,
        )
    rows = feature_rows(selection, names, data.target_names)
    match output_format:
        case Format.csv:
            columns = ["rank", "feature", "score", *["group"] * bool(groups)]
            text = csv_text([columns, *([row[column] for column in columns] for row in rows)])
        case Format.json:
            figures = {name: value for name, value in selection.diagnostics.items() if np.isscalar(value)}
            header = {"version": RESULT_VERSION, "data": dataset.name, "task": data.task, "features": rows}
            record = {"recipe": {"stages": describe(stages)}, "options": inputs.recorded_options(arguments)}
            if groups:
                named = {str(name): [names[j] for j in members] for name, members in groups.items()}
                header["groups"] = [{"group": name, "features": members} for name, members in named.items()]
            text = json_text(header | record | {"diagnostics": figures, "versions": versions()})
        case _:
            text = table_text(*feature_table(rows))
    emit(text, output_format, arguments.output)
    if arguments.report:
        write_atomically(arguments.report, _report(arguments, dataset, data, stages, selection))


def _report(arguments: SimpleNamespace, dataset: Dataset, data: Data, stages: list[Stage], selection: Selection) -> str:
    from fsframework.estimators.recipe_selector import FeatureSelector
    from fsframework.evaluation.resampling import stability
    from fsframework.output.page import selection_report

    k, path, frequencies = len(selection.selected_groups or selection.selected), None, None
    objective = stages[0].solved_objective(data, data.keep, k - data.n_kept)
    if objective is not None and objective.alpha > 0:
        largest = max(alpha_max(objective)[0], objective.alpha)
        path = follow_path(objective, FastSolver(), np.geomspace(largest, objective.alpha / 2, 25).tolist())
        path = [on_features(objective, solution) for solution in path]
        path = [replace(solution, weights=feature_weights(data, solution.weights)) for solution in path]
    if arguments.resamples > 1:
        keep = inputs.kept_features(arguments, dataset)
        selector = FeatureSelector(k, stages, keep=keep, task=data.task, **inputs.data_options(arguments))
        try:
            frequencies = stability(selector, dataset, n_resamples=arguments.resamples)
        except InputError as error:
            inputs.note("The report has no selection frequencies, because a resample failed: %s", error)
    return selection_report(
        name=dataset.name,
        notes=dataset.notes,
        selection=selection,
        feature_names=data.table.names,
        target_names=data.target_names,
        recipe={"stages": describe(stages)},
        options=inputs.recorded_options(arguments),
        path=path,
        stability=frequencies,
    )
