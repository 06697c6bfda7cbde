"""Put the data's groups of features into an objective, and take its solution back to the features.

Groups that overlap get a latent block each: every feature has one row for each of its groups, and W is the sum of those
rows. The blocks are disjoint groups of an ordinary objective, whose data repeat the columns.
"""

from dataclasses import replace

import numpy as np

from fsframework.base.aliases import Array
from fsframework.data.blocks import Blocks
from fsframework.data.features import Features
from fsframework.data.groups import FeatureGroups
from fsframework.data.training import Data
from fsframework.problem.latent_terms import on_blocks
from fsframework.problem.objective import Objective
from fsframework.problem.partition import Partition
from fsframework.problem.solution import Block, Solution
from fsframework.runtime.memory import require_memory


def with_groups(objective: Objective) -> Objective:
    """The objective whose sparsity term acts on the data's groups. If they overlap, it has the blocks' rows."""
    data, groups, sparsity = objective.data, objective.data.feature_groups, objective.sparsity
    if groups is None or sparsity.vanishes or sparsity.ignores_groups:
        return objective
    if blocks := data.blocks:  # a category then enters the model where a single column of its importance would
        given = 1.0 if objective.penalty_weights is None else objective.penalty_weights
        objective = objective.with_(penalty_weights=given * np.sqrt(blocks.parts / blocks.shares))
    if not groups.overlap:
        return objective.with_(groups=Partition(groups.holding(np.arange(data.n_features))))
    features, latent = groups.members, data.cached("latent", lambda: _latent_data(data, groups))
    return objective.with_(
        data=latent,
        regularizers=[on_blocks(term, data, features) for term in objective.regularizers],
        penalty_weights=None if objective.penalty_weights is None else objective.penalty_weights[features],
        pinned=None if objective.pinned is None else objective.pinned[features],
        exempt=latent.rows_for(objective.exempt),
        floating=latent.rows_for(objective.floating),
        groups=Partition(groups.owners),
    )


def _latent_data(data: Data, groups: FeatureGroups) -> Data:
    features = groups.members
    require_memory(3 * data.X.n_entries(features), f"A block for each group ({len(features):,} columns in all)")
    names = [data.feature_names[j] for j in features]
    return replace(
        data,
        X=data.X.columns(features),
        features=Features(data.raw[:, features], names),
        keep=np.flatnonzero(np.isin(features, data.keep)),
        penalty_weights=None if data.penalty_weights is None else data.penalty_weights[features],
        left_out=np.flatnonzero(np.isin(features, data.left_out)),
        feature_groups=replace(groups, members=np.arange(len(features))),
        blocks=data.blocks and Blocks(*(each[features] for each in data.blocks)),
        encoding=None,
        stands_for=features,
    )


def on_features(objective: Objective, solution: Solution) -> Solution:
    """A solution of `with_groups`, with one row of weights for each feature, and with its active blocks."""
    data, groups = objective.data, objective.data.feature_groups
    if groups is None or objective.groups is None:
        return solution
    active = np.flatnonzero(groups.largest(solution.row_norms))
    places, ends = groups.places(active), groups.sizes[active].cumsum().tolist()
    features = (groups.members if data.stands_for is None else data.stands_for)[places]
    weights, names = solution.weights[groups.members[places]], groups.named(active, data.feature_names)
    bounds = zip(names, [0, *ends], ends, strict=False)
    blocks = {name: Block(features[start:end], weights[start:end]) for name, start, end in bounds}
    return replace(solution, weights=data.by_feature(solution.weights), blocks=blocks)


def on_rows(objective: Objective, solution: Solution) -> Solution:
    """The way back, for a start. Without blocks that add up to its weights, each feature's are shared out evenly."""
    data, groups, features = objective.data, objective.data.feature_groups, objective.data.stands_for
    if groups is None or features is None:
        return solution
    rows: Array = np.zeros((len(features), data.n_targets))
    for name, start, size in zip(
        groups.named(np.arange(len(groups)), data.feature_names), groups.starts, groups.sizes, strict=True
    ):
        block = (solution.blocks or {}).get(name)
        if block is not None and np.array_equal(block.features, features[start : start + size]):
            rows[start : start + size] = block.weights
    missing = solution.weights - data.by_feature(rows)
    return replace(solution, weights=rows + (missing / np.bincount(features)[:, None])[features])
