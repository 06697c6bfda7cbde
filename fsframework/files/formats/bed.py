"""Read PLINK's binary genotypes: the calls from a .bed file, the variants from its .bim, the samples from its .fam."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fsframework.base.errors import InputError
from fsframework.files.formats.libraries import guarded, optional
from fsframework.files.formats.plink import MISSING, PHENOTYPE, SAMPLE_COLUMNS, without_missing_codes
from fsframework.files.names import counted, numbered_apart
from fsframework.files.request import Request
from fsframework.files.tables.feature_block import FeatureBlock
from fsframework.files.tables.table import Table
from fsframework.matrix.lazy_array import LazyArray
from fsframework.runtime.memory import require_memory
from fsframework.runtime.threads import thread_count

_VARIANT_COLUMNS = ["chromosome", "id", "centimorgans", "position", "first allele", "second allele"]
_NO_ID = "."
_SEXES = {"1": 1.0, "2": 2.0}  # any other code means unknown


def read(path: Path, request: Request) -> Table:
    """A call counts the variant's first allele, and takes one byte."""
    bed_reader, notes = optional("bed_reader", "bed", path), list[str]()
    fam, bim = path.with_suffix(".fam"), path.with_suffix(".bim")
    samples, variants = _lines(fam, SAMPLE_COLUMNS, path, request), _lines(bim, _VARIANT_COLUMNS, path, request)
    n, d = len(samples), len(variants)
    require_memory(n * d / 8, f"{path.name} ({n:,} x {d:,})")
    with guarded(path, f"a PLINK file of {counted(n, 'sample')} and {counted(d, 'variant')}"):
        calls = bed_reader.open_bed(path, iid_count=n, sid_count=d).read(dtype="int8", num_threads=thread_count())
    notes.append(f"Each feature counts the first allele of a variant in {bim.name}.")
    names, pairs = (
        _variant_names(variants, notes),
        zip(variants["first allele"], variants["second allele"], strict=True),
    )
    matrix = FeatureBlock(
        LazyArray.of(calls, least=0.0), names, samples.index, alleles=dict(zip(names, pairs, strict=True))
    )
    table = Table(_typed(samples), path.name, path, notes, "sample", sample_column="IID", matrix=matrix)
    if not table.frame[PHENOTYPE].dropna().eq(0).all():
        table.target = (PHENOTYPE,)
    return replace(
        table, family_column="FID", other_paths=[fam, bim], recode_target=without_missing_codes, missing_code=MISSING
    )


def _lines(path: Path, names: list[str], bed: Path, request: Request) -> Any:
    """A .fam or .bim file as text, with the lines numbered from 1."""
    if not path.is_file():
        raise InputError(f"{bed.name} needs PLINK's {path.name} beside it, but {path} does not exist.")
    with guarded(path, f"a PLINK {path.suffix} file"):
        frame = pd.read_csv(path, sep=r"\s+", header=None, dtype=str, na_filter=False, encoding=request.encoding)
    frame.index += 1
    if (is_wrong := (frame != "").sum(axis=1) != len(names)).any():
        raise InputError(f"{path.name}, line {is_wrong.idxmax()} does not have {len(names)} fields.")
    return frame.set_axis(names, axis=1)


def _typed(samples: Any) -> Any:
    """PLINK takes a phenotype that is no number for a missing one."""
    phenotype = without_missing_codes(pd.to_numeric(samples[PHENOTYPE], errors="coerce").astype(float))
    return samples.assign(SEX=samples["SEX"].map(_SEXES), **{PHENOTYPE: phenotype}).drop(columns=["PAT", "MAT"])


def _variant_names(variants: Any, notes: list[str]) -> list[str]:
    names, is_unnamed = variants["id"].copy(), variants["id"] == _NO_ID
    if is_unnamed.any():
        unnamed = variants[is_unnamed]
        names[is_unnamed] = unnamed["chromosome"].str.cat(unnamed[_VARIANT_COLUMNS[3:]], sep=":")
        count = counted(int(np.count_nonzero(is_unnamed)), "variant")
        notes.append(f"Named {count} without an id by place and alleles, as in {names[is_unnamed].iloc[0]!r}.")
    return numbered_apart(names.tolist(), notes)
