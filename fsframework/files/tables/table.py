"""What the reader of a table-like format returns: named columns that have no roles yet."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fsframework.base.errors import InputError
from fsframework.files.names import GENE_NAME, counted, listed, numbered_apart, repeated

if TYPE_CHECKING:
    from fsframework.files.tables.feature_block import FeatureBlock

UNNAMED_FIRST_COLUMN = "(unnamed)"
# HTSeq and STAR write these among the genes.
_READ_COUNTER = (
    "__(?:no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)"
    "|N_(?:unmapped|multimapping|noFeature|ambiguous)"
)
_SWAP_MARKS = str.maketrans(",.", ".,")


@dataclass
class Table:
    """A DataFrame with distinct text column names, whose index holds each row's number in the file.

    Columns of text are left as they were written, with NaN only for empty cells. ``target`` and ``task`` are set by
    formats that declare them. ``grouping`` is the mark allowed between thousands. ``matrix`` holds the features that
    are not in the frame, and ``other_paths`` any further files that were read. ``was_transposed`` says that the
    reader has already made each sample a row. Without ``has_names``, the columns are named by their positions.
    ``family_column`` never names samples. ``recode_target`` applies the format's conventions to a target column of a
    second table, and ``missing_code`` stands for an empty cell in any covariate.
    """

    frame: Any
    source: str
    path: Path | None = None
    notes: list[str] = field(default_factory=list)
    row_word: str = "line"
    decimal: str = "."
    grouping: str = ""
    target: tuple[str, ...] = ()
    task: str = "auto"
    sample_column: str | None = None
    family_column: str | None = None
    rows_of_columns: dict[str, int] | None = None
    matrix: FeatureBlock | None = None
    other_paths: list[Path] = field(default_factory=list)
    was_transposed: bool = False
    has_names: bool = True
    recode_target: Callable[[Any], Any] | None = None
    missing_code: int | None = None

    def place(self, row: Any, column: str) -> str:
        """Where a cell stands in the file."""
        if self.rows_of_columns is not None:
            row, column = self.rows_of_columns[column], row
        return f"{self.source}, {self.row_word} {row}, column {column!r}"

    def text_columns(self) -> list[str]:
        dtypes = self.frame.dtypes
        return [name for name, dtype in zip(self.frame.columns, dtypes, strict=True) if dtype.kind not in "biuf"]

    def transposed(self, samples: list[str] | None = None) -> Table:
        """Turn rows into features named by the first column, and ``samples`` (or the others) into rows."""
        import pandas as pd

        if self.matrix is not None:
            raise InputError(f"Each row of {self.source} is a sample, so --features-in-rows does not apply.")
        first = self.frame.iloc[:, 0]
        if first.name == UNNAMED_FIRST_COLUMN and first.dtype.kind in "iu" and self.frame.shape[1] > 2:
            # pandas and R write row numbers before the column of names.
            second = self.frame.iloc[:, 1]
            if GENE_NAME.fullmatch(second.name):
                return replace(self, frame=self.frame.iloc[:, 1:]).transposed(samples)
        if (counters := first.astype(str).str.fullmatch(_READ_COUNTER)).any():
            self.notes.append(f"Left out {listed(first[counters])}, which count reads that match no feature.")
            return replace(self, frame=self.frame[~counters]).transposed(samples)
        if first.dtype.kind == "f" and (first.dropna() % 1 != 0).any():
            first = None
        if first is None or (samples is not None and first.name in samples):
            names = [f"x{position}" for position in range(len(self.frame))]
            samples = samples or list(self.frame.columns)
        elif first.isna().any():
            raise InputError(f"{self.place(first.isna().idxmax(), first.name)}: the feature has no name.")
        else:
            names = numbered_apart([str(name).strip() for name in first], self.notes)
            samples = samples or list(self.frame.columns[1:])
        if repeats := repeated(samples):
            raise InputError(f"{self.source} repeats the sample {listed(repeats)}.")
        values = self.frame[samples].to_numpy()
        if values.dtype == object:
            # One row of class names makes every column text, so the other rows are typed again here.
            columns = {name: self._as_numbers_if_plain(row) for name, row in zip(names, values, strict=True)}
            frame = pd.DataFrame(columns, index=samples)
        else:
            frame = pd.DataFrame(values.T, index=samples, columns=names)
        self.notes.append(f"Each row of {self.source} is a feature, with {counted(len(samples), 'sample')}.")
        return replace(self, frame=frame, rows_of_columns=dict(zip(names, self.frame.index, strict=True)))

    def _as_numbers_if_plain(self, cells: Any) -> Any:
        import pandas as pd

        plain = [None if cell == "NA" else cell for cell in cells]
        if self.decimal == ",":
            # Swapping the marks makes a cell with a full stop fail to parse.
            plain = [cell.translate(_SWAP_MARKS) if isinstance(cell, str) else cell for cell in plain]
        try:
            return pd.to_numeric(plain)
        except ValueError, TypeError:
            return cells
