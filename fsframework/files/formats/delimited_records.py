"""Find the separator of delimited text, and cut its lines into records."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

from fsframework.base.errors import InputError

# In order of preference: a comma can also be a decimal mark, and a space part of a name.
SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}
# A quote opens a cell only at the cell's start, so 5" is plain text.
_QUOTED = re.compile(r'"(?<![^\t;,| ]")[^"]*(?:""[^"]*)*"')
_SVMLIGHT_ROW = re.compile(r"([-+.,\deE]++(\s+|$))?(qid:\d+\s*)?(\d+:[-+.\w]++\s*+)*+")


@dataclass(slots=True)
class Record:
    """One row's text, the line on which it starts, and its number of cells."""

    line: int
    text: str
    width: int
    separator: str

    def cells(self, limit: int | None = None) -> list[str]:
        if '"' in self.text:
            cells = next(csv.reader([self.text], delimiter=self.separator, skipinitialspace=True))
        else:
            cells = self.text.split(self.separator, limit or -1)
        return [cell.strip() for cell in cells[:limit]]


def spread[Item](items: Sequence[Item], count: int = 40) -> Sequence[Item]:
    """About ``count`` items, evenly spaced."""
    return items[:: max(1, len(items) // count)]


def is_svmlight(lines: list[str]) -> bool:
    """Whether the text is not a table but svmlight, which is often saved as .txt or .dat."""
    rows = [row for line in spread(lines) if (row := line.partition("#")[0].strip())]
    return all(map(_SVMLIGHT_ROW.fullmatch, rows)) and any(":" in row for row in rows)


def find_separator(lines: list[str]) -> str | None:
    """The separator that gives the most lines the same number of cells."""
    filled = [line for line in lines if line and not line.isspace()]
    if filled and (declared := re.fullmatch(r'"?sep=([\t;,|])"?', filled[0])):
        return declared[1]
    sample = [_QUOTED.sub("_", line) for line in spread(filled)]
    agreement: dict[str, int] = {}
    for separator in SEPARATORS:
        if separator == " " and 2 * max(agreement.values()) >= len(sample):
            break
        counts = [len(line.split()) - 1 if separator == " " else line.count(separator) for line in sample]
        agreement[separator] = max(Counter(filter(None, counts)).values(), default=0)
    best = max(agreement, key=agreement.__getitem__)
    return best if agreement[best] else None


def split_records(lines: list[str], separator: str, source: str) -> list[Record]:
    """The records that have any content. Cells are counted here, and parsed later by pandas."""
    records = []
    blank = re.compile(rf'[\s"{separator}]*|```\w*')
    position = 0
    while position < len(lines):
        text, start = lines[position], position
        position += 1
        if separator == " ":
            text = " ".join(text.split())
        if blank.fullmatch(text):
            continue
        bare = _QUOTED.sub("", text) if '"' in text else text
        width = bare.count(separator) + 1
        if '"' in bare:
            # The final marker is reached only from inside a quote that never closes.
            rest = chain([text], (lines[index] for index in range(position, len(lines))), [""])
            reader = csv.reader(rest, delimiter=separator, skipinitialspace=True)
            try:
                width = len(next(reader))
                position = start + reader.line_num
            except csv.Error:
                position = len(lines) + 1
            if position > len(lines):
                raise InputError(f"{source}, line {start + 1} opens a quote that is never closed.")
            text = "\n".join([text, *lines[start + 1 : position]])
        records.append(Record(start + 1, text, width, separator))
    return records
