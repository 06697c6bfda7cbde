"""Match a table of features to a table of labels by sample name."""

from collections.abc import Iterable
from dataclasses import replace

from fsframework.base.errors import InputError
from fsframework.files.names import counted, folded, listed, repeated
from fsframework.files.tables.cells import as_text
from fsframework.files.tables.identifiers import identifier_columns
from fsframework.files.tables.table import Table


def join_labels(table: Table, labels: Table, features_in_rows: bool | None) -> tuple[Table, Table]:
    """Both tables with one row for each sample that they share, in the order of ``table``."""
    key, axis = _best_match(table, labels, features_in_rows)
    samples, known = _names(table, axis), _names(labels, key)
    sample_keys, label_keys = _keys(samples), _keys(known)
    shared = set(sample_keys).intersection(label_keys) - {""}
    for source, names, keys in ((table.source, samples, sample_keys), (labels.source, known, label_keys)):
        if repeats := [names[keys.index(name)] for name in repeated(keys) if name in shared]:
            raise InputError(f"{source} has the sample {listed(repeats)} more than once.")
    kept = [position for position, name in enumerate(sample_keys) if name in shared]
    labels.notes.append(f"Matched {counted(len(kept), 'sample')} by the column {key!r} of {labels.source}.")
    first = 1 if axis is None else 0
    if lost := [name for name, k in zip(samples[first:], sample_keys[first:], strict=True) if k not in shared]:
        labels.notes.append(f"Left out {listed(lost)}, for which {labels.source} has no label.")
    if unused := [name for name, k in zip(known, label_keys, strict=True) if k not in shared]:
        labels.notes.append(f"{table.source} has no data for the labelled {listed(unused)}.")
    if axis is None:
        if marks := [name for name in table.text_columns() if set(as_text(table.frame[name])) - {""} == {"+"}]:
            labels.notes.append(
                f"The columns {listed(marks)} of {table.source} mark some rows with +, as MaxQuant does for decoys and "
                "contaminants. Those rows are still features: delete them first if they should not be."
            )
        table = table.transposed([samples[position] for position in kept])
    else:
        table = replace(table, frame=table.frame.iloc[kept], sample_column=axis)
    row_of = {name: position for position, name in enumerate(label_keys)}
    rows = [row_of[sample_keys[position]] for position in kept]
    return table, replace(labels, frame=labels.frame.iloc[rows], sample_column=key)


def starts_with_a_sample(table: Table, labels: Table, features_in_rows: bool | None) -> bool:
    """Whether the supposed header of ``labels`` is a sample's row, which its text alone cannot show."""
    key, axis = _best_match(table, labels, features_in_rows)
    samples = _names(table, axis)
    return _keys([key])[0] in _keys(samples[1:] if axis is None else samples)


def _names(table: Table, column: str | None) -> list[str]:
    """The cells of a column, or with None the header."""
    return list(table.frame.columns if column is None else as_text(table.frame[column]))


def _keys(names: Iterable[str]) -> list[str]:
    # The name 007 keeps its zeros in a header, and loses them in a column of numbers.
    # R writes the name A-1 as A.1 in a header.
    return [name.lstrip("0") or "0" if name.isdecimal() else folded(name).replace("-", ".") for name in names]


def _name_columns(table: Table) -> list[str]:
    return list(dict.fromkeys([*identifier_columns(table), table.frame.columns[0]]))


def _best_match(table: Table, labels: Table, features_in_rows: bool | None) -> tuple[str, str | None]:
    """The column of ``labels`` and the column of ``table`` (None for its header) sharing most names."""
    axes: list[str | None] = [] if features_in_rows is False else [None]
    # In PLINK's files the names of families come first, and must not be taken for those of samples.
    axes += [] if features_in_rows else [name for name in _name_columns(table) if name != table.family_column]
    on_axis = {axis: set(_keys(_names(table, axis))) - {""} for axis in axes}
    known = {key: set(_keys(_names(labels, key))) for key in _name_columns(labels)}
    overlaps = {(key, axis): known[key] & on_axis[axis] for key in known for axis in axes}
    # Row numbers agree in any two files, so shared names are better evidence than shared numbers.
    scores = {
        pair: (len(names) > 1 and not all(map(str.isdecimal, names)), len(names)) for pair, names in overlaps.items()
    }
    key, axis = max(scores, key=scores.__getitem__)
    if len(overlaps[key, axis]) < 2:
        found = " or ".join(listed(_names(table, axis)[:3]) for axis in axes[:2])
        raise InputError(
            f"The sample names in {labels.source} ({listed(_names(labels, key), 3)}) do not match those in "
            f"{table.source} ({found}, ...).{_near_match(_names(labels, key), [_names(table, axis) for axis in axes])}"
        )
    if axis is None and any(scores[key, other] == scores[key, None] for other in axes[1:]):
        raise InputError(
            f"The sample names in {labels.source} match both the rows and the columns of {table.source}. "
            "Say whether the features are in rows (--features-in-rows, or features_in_rows= in Python)."
        )
    return key, axis


def _near_match(known: list[str], axes: list[list[str]]) -> str:
    """A hint, if the first label's name is part of a longer name, or the other way round."""
    first = folded(known[0])
    for name in (name for names in axes for name in names if min(len(name), len(first)) > 1):
        if first in folded(name) or folded(name) in first:
            return f" Should {known[0]!r} be {name!r}?"
    return ""
