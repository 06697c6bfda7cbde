"""The caller's options, as every reader receives them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Request:
    """The arguments of `load`, with column names as tuples."""

    target: tuple[str, ...] = ()
    features_in_rows: bool | None = None
    groups: str | None = None
    ignore: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    encoding: str = "utf-8-sig"
    decimal: str | None = None
    header: bool | None = None
    task: str = "auto"
