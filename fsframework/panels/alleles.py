"""Count the same allele of each variant in new samples as in the training samples.

PLINK often puts the rarer allele first, and which one that is can differ between cohorts.
"""

from fsframework.base.errors import InputError
from fsframework.files.names import listed
from fsframework.files.new_samples import Samples

_UNSEEN = ("0", ".")  # in place of an allele that no sample has


def count_as_trained(trained: dict[str, tuple[str, str]], samples: Samples) -> None:
    """Turn round, in place, the variants of the samples that count the other allele."""
    swapped = []
    for name, pair in trained.items():
        table, column = samples.require([name])[0]
        if (own := samples.alleles.get(column)) is None or _fits(own, pair):
            continue
        if not _fits(own[::-1], pair):
            raise InputError(
                f"The variant {name!r} has the alleles {'/'.join(own)} in {table.source}, but the panel was fitted on "
                f"{'/'.join(pair)}. Bring both files to the same strand and reference."
            )
        table.frame[column] = 2 - table.frame[column]
        swapped.append(name)
    if swapped:
        samples.tables[0].notes.append(f"Counted the second allele of {listed(swapped)}, as in the training samples.")


def _fits(own: tuple[str, str], trained: tuple[str, str]) -> bool:
    return all(new in _UNSEEN or new.upper() == old.upper() for new, old in zip(own, trained, strict=True))
