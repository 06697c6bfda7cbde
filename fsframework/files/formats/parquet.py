"""Read Parquet files."""

from pathlib import Path

from fsframework.base.errors import InputError
from fsframework.files.formats.libraries import guarded, optional
from fsframework.files.limits import check_cells
from fsframework.files.names import folded, listed, repeated
from fsframework.files.request import Request
from fsframework.files.tables.table import UNNAMED_FIRST_COLUMN, Table


def read(path: Path, request: Request) -> Table:
    pyarrow, parquet = optional("pyarrow", "parquet", path), optional("pyarrow.parquet", "parquet", path)
    with guarded(path, "a Parquet file"), parquet.ParquetFile(path) as file:
        schema = file.schema_arrow
        check_cells(path.name, file.metadata.num_rows * len(schema))
        if not file.metadata.num_rows:
            raise InputError(f"{path.name} has no rows.")
        if repeats := repeated(schema.names):
            raise InputError(f"{path.name} names more than one column {listed(repeats)}.")
        columns, ignored = file.read().columns, set(map(folded, request.ignore))
        for position, field in enumerate(schema):
            if pyarrow.types.is_decimal(field.type):
                columns[position] = columns[position].cast(pyarrow.float64())
            elif pyarrow.types.is_nested(field.type):
                if folded(field.name) not in ignored:
                    raise InputError(
                        f"{path.name}, column {field.name!r} holds a list or record in each cell. "
                        "Give each value its own column, or leave it out with --ignore."
                    )
                columns[position] = pyarrow.nulls(file.metadata.num_rows)
        frame = pyarrow.table(columns, names=schema.names).to_pandas(strings_to_categorical=True, date_as_object=False)
        index = [name for name in (schema.pandas_metadata or {}).get("index_columns", []) if name in schema.names]
    # pandas saves its index as the last columns, where it would be taken for the target.
    frame = frame[[*index, *(name for name in frame if name not in index)]]
    frame = frame.rename(columns={"__index_level_0__": UNNAMED_FIRST_COLUMN}).set_axis(frame.index + 1)
    return Table(frame, path.name, path, row_word="row", sample_column=frame.columns[0] if index else None)
