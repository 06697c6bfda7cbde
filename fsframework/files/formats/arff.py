"""Read ARFF files as Weka, Mulan and MEKA write them."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from fsframework.base.errors import InputError
from fsframework.files.formats.arff_labels import find_xml, meka_labels, mulan_labels, weka_target
from fsframework.files.formats.arff_syntax import ISO_DATE_FORMAT, Arff, Attribute, parse
from fsframework.files.formats.text import read_lines
from fsframework.files.limits import check_cells
from fsframework.files.names import IDENTIFIER_NAME, counted, find_name, listed
from fsframework.files.request import Request
from fsframework.files.tables.feature_block import FeatureBlock
from fsframework.files.tables.table import Table

# Java's SimpleDateFormat in strptime's terms.
_JAVA_FIELD = re.compile(r"'[^']*'|([a-zA-Z])\1*")
_DIRECTIVES = {"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d", "d": "%d"}
_DIRECTIVES |= {"HH": "%H", "H": "%H", "hh": "%I", "mm": "%M", "ss": "%S", "SSS": "%f", "a": "%p", "Z": "%z", "X": "%z"}


def read(path: Path, request: Request) -> Table:
    source, notes = path.name, list[str]()
    file = parse(read_lines(path, request.encoding), source)
    by_name = {attribute.name: attribute for attribute in file.attributes}
    names = list(by_name)
    xml = request.label_names or find_xml(path)
    labels = mulan_labels(xml, names, source) if xml else meka_labels(file, request, source)
    if labels:
        origin = xml.name if xml else "the -C option in the relation's name"
        notes.append(f"Took {counted(len(labels), 'label')} from {origin}.")
    elif not (request.has_labels_table or request.wanted):
        labels = weka_target(file, request, source, notes)
    labels = [] if request.wanted else labels  # a panel knows its own
    chosen = [] if request.has_labels_table else [find_name(name, names, source) for name in request.target]
    targets = [] if request.has_labels_table else chosen or labels
    mentioned = [*request.categorical, *request.ignore, *request.roles]
    if not request.has_labels_table:
        mentioned = [find_name(name, names, source) for name in mentioned]
        targets = chosen or [name for name in labels if name not in mentioned or name in request.categorical]
    if unused := sorted(set(labels).difference(targets, mentioned)):
        notes.append(f"Left out the other labels {listed(unused)}: labels are not features.")

    kept = ~np.isin(names, unused)
    in_frame, matrix = kept, None
    if scipy.sparse.issparse(file.matrix):
        in_frame = kept & (np.isin(names, [*targets, *mentioned]) | _needs_table_rules(file, notes))
        plain = np.flatnonzero(kept & ~in_frame)
        matrix = FeatureBlock(file.matrix[:, plain], [names[column] for column in plain], file.lines, order=names)
    frame = _frame(file, np.flatnonzero(in_frame), source)
    task = "classes" if len(targets) == 1 and by_name[targets[0]].kind == "nominal" else "auto"
    others = [xml] if xml else []
    return Table(frame, source, path, notes, target=tuple(targets), task=task, matrix=matrix, other_paths=others)


def _needs_table_rules(file: Arff, notes: list[str]) -> list[bool]:
    """For each attribute of a sparse file, whether its stored numbers cannot serve as a feature as they are."""
    if ones := [attribute.name for attribute in file.attributes if attribute.values == ["1", "0"]]:
        notes.append(f"A sparse row omits an attribute's first declared value, which is 1 for {listed(ones)}.")
    filled = np.diff(file.matrix.indptr) >= len(file.lines) - 1
    return [
        bool(full and IDENTIFIER_NAME.fullmatch(attribute.name))
        or (attribute.kind != "numeric" and attribute.values != ["0", "1"])
        for attribute, full in zip(file.attributes, filled, strict=True)
    ]


def _frame(file: Arff, columns: Any, source: str) -> Any:
    check_cells(f"The dense part of {source}", len(file.lines) * len(columns))
    values = file.matrix[:, columns]
    values = values.toarray() if scipy.sparse.issparse(values) else values
    attributes = [file.attributes[column] for column in columns]
    categories = {}
    for attribute, column in zip(attributes, values.T, strict=True):
        if attribute.kind != "numeric" and not attribute.is_binary:
            codes = np.nan_to_num(column, nan=-1).astype(int)
            cells = pd.Categorical.from_codes(codes, attribute.values)
            if attribute.kind == "text":  # "" is what a sparse row omits
                cells = cells.remove_categories("")
            categories[attribute.name] = _dates(cells, attribute, source) if attribute.date_format else cells
        elif attribute.values == ["1", "0"]:
            column[:] = 1 - column
    names = [attribute.name for attribute in attributes]
    frame = pd.DataFrame(values, index=file.lines, columns=names, copy=False)
    if not categories:
        return frame
    return pd.concat([frame.drop(columns=list(categories)), pd.DataFrame(categories, index=frame.index)], axis=1)[names]


def _dates(cells: Any, attribute: Attribute, source: str) -> Any:
    pattern = _JAVA_FIELD.sub(lambda field: _DIRECTIVES.get(field[0], field[0].strip("'")), attribute.date_format)
    try:
        is_iso = attribute.date_format == ISO_DATE_FORMAT
        return pd.to_datetime(cells.astype(object), format=ISO_DATE_FORMAT if is_iso else pattern, utc=True)
    except ValueError as error:
        place = f"{source}, column {attribute.name!r}"
        raise InputError(
            f"{place} has a date that is not {attribute.date_format}: {str(error).splitlines()[0]}"
        ) from None
