"""The caller's options, as every reader receives them."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Request:
    """The arguments of `load`, with column names as tuples.

    ``labels`` arrives as ``label_names`` if it is an XML file, and otherwise as ``has_labels_table``. ``wanted``
    names the columns that a panel looks for, in a file that need not have a target.
    """

    target: tuple[str, ...] = ()
    features_in_rows: bool | None = None
    groups: str | None = None
    event: str | None = None
    adjust: tuple[str, ...] = ()
    offset: str | None = None
    layer: str | None = None
    ignore: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    encoding: str = "utf-8-sig"
    decimal: str | None = None
    header: bool | None = None
    task: str = "auto"
    sheet: str | None = None
    label_names: Path | None = None
    has_labels_table: bool = False
    wanted: tuple[str, ...] = ()

    @property
    def roles(self) -> list[str]:
        """The columns that are given a role other than target or feature."""
        return [*filter(None, [self.groups, self.event, self.offset]), *self.adjust]
