"""Matching column names, and wording them in notes and errors."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from fsframework.base.errors import InputError, nearest_hint

TARGET_NAME = re.compile(r"class(es)?|labels?|targets?|y|outcome|response|class[ _.]?label", re.I)
IDENTIFIER_NAME = re.compile(
    r"(?i:(.*[ _.-])?(id|uuid)|(sample|patient|subject|row)[ _.-]?(id|name|number|no\.?)|unnamed: 0(\.\d+)?)"
    r"|.*[a-z]I[dD]|#?[FI]ID"
)
# These also name measurements, so such a column is an identifier only if its values agree.
POSSIBLE_IDENTIFIER_NAME = re.compile(r"sample|patient|subject|name|index|row|no\.?|nr|#|gene|probe", re.I)
PATIENT_NAME = re.compile(
    r"(patient|subject|participant|donor|individual|person|animal|mouse)([ _.-]?(id|name|number|no\.?))?|pid|usubjid",
    re.I,
)
# Columns that describe a study's design, and so are a target only if they are named.
DESIGN_NAME = re.compile(
    r"(is[ _.]?)?(train(ing)?|test|valid(ation)?|holdout)([ _.]?set)?|(sub)?set|split|fold|batch|plate", re.I
)
TIME_NAME = re.compile(r"(.*[ _.])?(fu|surv(ival)?)?time|(os|pfs|dfs|rfs)[ _.](days|months|years)", re.I)
EVENT_NAME = re.compile(r"(.*[ _.])?(event|censor(ed|ing)?)|(fu|vital|os|pfs|dfs|rfs)?[ _.]?status|dead|death|os", re.I)
GENE_NAME = re.compile(r"(gene|probe(set)?|transcript|#?otu)s?([ _.]?(id|name|symbol))?|id_ref|symbol", re.I)


def folded(text: str) -> str:
    """The text without differences of case, Unicode form or spacing."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def find_name(name: str, columns: Sequence[str], source: str, kind: str = "column") -> str:
    """The column with this name exactly or, failing that, apart from case and spacing."""
    if name in columns:
        return name
    wanted = folded(name)
    matches = [column for column in columns if folded(column) == wanted]
    if len(matches) > 1:
        raise InputError(f"In {source}, {name!r} could mean {listed(matches)}. Spell it exactly.")
    if not matches:
        raise InputError(f"{source} has no {kind} {name!r}. {nearest_hint(name, columns)}".strip())
    return matches[0]


def repeated(names: Iterable[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]


def numbered_apart(names: Sequence[str], notes: list[str]) -> list[str]:
    """Rename the later uses of a name as ``name (2)``, ``name (3)``, ..."""
    if not (repeats := repeated(names)):
        return list(names)
    notes.append(f"Numbered the repeats of {listed(repeats)}, as in {repeats[0] + ' (2)'!r}.")
    taken, uses, result = set(names), Counter[str](), []
    for name in names:
        uses[name] += 1
        while uses[name] > 1 and f"{name} ({uses[name]})" in taken:
            uses[name] += 1
        result.append(name if uses[name] == 1 else f"{name} ({uses[name]})")
    return result


def stem(path: Path) -> str:
    return (path.with_suffix("") if path.suffix.lower() == ".gz" else path).stem


def listed(items: Iterable[object], limit: int = 6) -> str:
    shown = [repr(item) for item in items]
    return ", ".join(shown[:limit]) + (f" and {len(shown) - limit:,} more" if len(shown) > limit else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
