"""Draw users' names as the text they are: short enough to fit, never as mathtext, never hidden."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from typing import Any
from unicodedata import east_asian_width

from matplotlib import font_manager, rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fsframework.base.safe_text import printable

_CJK_FONTS = (
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "Source Han Sans SC", "WenQuanYi Zen Hei", "Droid Sans Fallback"),
    *("PingFang SC", "Hiragino Sans", "Arial Unicode MS", "Microsoft YaHei", "Yu Gothic", "Malgun Gothic"),
)
_NOT_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")


def short(name: object, width: int = 28) -> str:
    """The name in at most that many columns. The middle goes, because similar names tend to differ at an end."""
    text = _NOT_XML.sub("\ufffd", printable(name))
    widths = [2 if east_asian_width(character) in "WF" else 1 for character in text]
    if sum(widths) <= width:
        return text
    head = sum(total <= width // 2 for total in accumulate(widths))
    tail = sum(total <= (width - 1) // 2 for total in accumulate(reversed(widths)))
    return f"{text[:head]}…{text[-tail:]}"


@cache
def _installed_cjk_fonts() -> list[str]:
    # Matplotlib logs a complaint about every family that it is asked for and cannot find.
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return [name for name in _CJK_FONTS if name in installed]


def literal(size: float = 9) -> dict[str, Any]:
    """The text properties under which a string is drawn as it is."""
    families = [*rcParams["font.family"], *_installed_cjk_fonts()]
    return {"parse_math": False, "usetex": False, "fontfamily": families, "fontsize": size}


def set_title(ax: Axes, *lines: str) -> None:
    """Title the axes with those lines that are not empty."""
    ax.set_title("\n".join(filter(None, lines)), **literal(10))


def add_legend(owner: Axes | Figure, entries: Sequence[tuple[Artist, str]], **options: Any) -> None:
    """Add a legend. The names go in afterwards, because matplotlib drops those that start with an underscore."""
    legend = owner.legend([handle for handle, _ in entries], ["name"] * len(entries), frameon=False, **options)
    for text, (_, name) in zip(legend.get_texts(), entries, strict=True):
        text.set(text=short(name, 24), **literal())
