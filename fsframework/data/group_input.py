"""Turn what a caller gives as ``feature_groups`` into groups."""

import logging
from collections.abc import Hashable, Mapping
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from fsframework.base.errors import InputError
from fsframework.data.features import Features
from fsframework.data.groups import FeatureGroups

_COLLECTIONS = list, tuple, set, frozenset, range, np.ndarray


def as_feature_groups(given: Any, features: Features) -> FeatureGroups | None:
    """From an id for each feature, a mapping from a group's name to its features, a list of those, or a GMT file."""
    if given is None:
        return None
    if isinstance(given, str | PathLike):
        return _from_sets(_sets_in_data(Path(given), features), features)
    if isinstance(given, Mapping):
        return _from_sets(given, features)
    if not hasattr(given, "__len__") or isinstance(given, set | frozenset) or hasattr(given, "columns"):
        raise InputError(f"feature_groups takes an id for each feature, a dict or a GMT file, not {given!r:.60}.")
    if isinstance(given, np.ndarray) and given.shape == (features.shape[1], 1):
        given = given[:, 0]
    is_series = hasattr(given, "iloc")
    if len(given) and isinstance(next(iter(given)), _COLLECTIONS):
        return _from_sets(dict(given.items() if is_series else enumerate(given)), features)
    if is_series and given.index.tolist() != list(range(len(given))):
        ids = np.full(features.shape[1], None)
        if given.index.has_duplicates:  # a feature in several groups
            return _from_sets({name: list(rows.index) for name, rows in given.groupby(given, sort=False)}, features)
        ids[features.positions(given.index, "feature_groups")] = given.to_numpy(dtype=object)
        given = ids
    return _from_ids(given, features.shape[1])


def _from_ids(ids: Any, d: int) -> FeatureGroups:
    from pandas import factorize

    if len(ids) != d:
        raise InputError(f"feature_groups has {len(ids)} ids, but X has {d} features.")
    numbers, names = factorize(ids if isinstance(ids, np.ndarray) else np.array(list(ids), dtype=object))
    grouped = np.flatnonzero(numbers >= 0)
    members = grouped[np.argsort(numbers[grouped], kind="stable")]
    return FeatureGroups.covering(names.tolist(), members, np.bincount(numbers[grouped]), d)


def _from_sets(sets: Mapping[Hashable, Any], features: Features) -> FeatureGroups:
    members: list[int] = []
    sizes = np.empty(len(sets), dtype=np.intp)
    for g, (name, listed) in enumerate(sets.items()):
        positions = features.position_list(listed, f"The group {name!r} of feature_groups")
        if not positions:
            raise InputError(f"The group {name!r} of feature_groups has no features.")
        members += positions
        sizes[g] = len(positions)
    return FeatureGroups.covering(list(sets), np.array(members, dtype=np.intp), sizes, features.shape[1])


def _sets_in_data(path: Path, features: Features) -> dict[Hashable, list[str]]:
    """The sets of a GMT file, without what the data lack."""
    sets, known = read_gmt(path), set(features.names)
    names = {name for members in sets.values() for name in members}
    found: dict[Hashable, list[str]] = {}
    for title, members in sets.items():
        if in_data := [name for name in members if name in known]:
            found[title] = in_data
    if not found:
        example = f" Its names are like {min(names)!r}, and the features' like {features.names[0]!r}." if names else ""
        raise InputError(f"No set of {path} names a feature of the data.{example}")
    if (unknown := len(names - known)) or len(found) < len(sets):
        counts = f"{unknown} of its {len(names)} names and {len(sets) - len(found)} of its {len(sets)} sets"
        _note(f"{path}: left out {counts}, which are not in the data.")
    return found


@lru_cache(maxsize=1)  # each fold reads the file again
def _note(sentence: str) -> None:
    logging.getLogger("fsframework").warning("%s", sentence)


def read_gmt(path: Path) -> dict[str, list[str]]:
    """Each line holds a set's name, a description and then its members, separated by tabs."""
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except (OSError, UnicodeDecodeError) as error:
        cause = getattr(error, "strerror", "it is not UTF-8 text")
        raise InputError(f"Cannot read the feature groups {path}: {cause}.") from None
    sets: dict[str, list[str]] = {}
    for number, line in enumerate(lines, start=1):
        cells = [cell.strip().strip('"') for cell in line.split("\t")]
        if not any(cells) or line.startswith("#"):
            continue
        if len(cells) < 2 or not cells[0]:
            layout = "a set's name, a description and its members, separated by tabs"
            raise InputError(f"{path}, line {number}: a line of a GMT file holds {layout}.")
        if cells[0] in sets:
            raise InputError(f"{path}, line {number}: there is already a set named {cells[0]!r}.")
        sets[cells[0]] = [cell for cell in cells[2:] if cell]
    return sets
