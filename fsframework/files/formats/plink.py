"""Give the first six columns of PLINK's table of genotypes (``--recode A``) their roles."""

from dataclasses import replace
from typing import Any

from fsframework.files.names import folded, listed
from fsframework.files.request import Request
from fsframework.files.tables.table import Table

PHENOTYPE = "PHENOTYPE"
SAMPLE_COLUMNS = ["FID", "IID", "PAT", "MAT", "SEX", PHENOTYPE]
MISSING = -9


def with_plink_roles(table: Table, request: Request) -> Table:
    """The phenotype is the target, and neither it nor the parents are features. Any other table stays as it is."""
    if list(table.frame.columns[: len(SAMPLE_COLUMNS)]) != SAMPLE_COLUMNS:
        return table
    named = set(map(folded, [*request.target, *request.roles, *request.ignore]))
    is_target = not (request.target or request.has_labels_table)
    unused = [name for name in ["PAT", "MAT", *[PHENOTYPE] * (not is_target)] if folded(name) not in named]
    table.notes.append(f"Read {table.source} as PLINK's table, and left out {listed(unused) or 'nothing'}.")
    frame = table.frame.assign(**{PHENOTYPE: without_missing_codes(table.frame[PHENOTYPE])})
    table = replace(table, frame=frame.drop(columns=unused), target=(PHENOTYPE,) * is_target, sample_column="IID")
    return replace(table, recode_target=without_missing_codes, missing_code=MISSING)


def without_missing_codes(phenotype: Any) -> Any:
    """A column with NaN for -9. With controls as 1 and cases as 2, a 0 is missing too."""
    are_cases = phenotype.dropna().isin([MISSING, 0, 1, 2]).all() and (phenotype == 2).any()
    return phenotype.mask(phenotype.isin([MISSING, *[0] * bool(are_cases)]))
