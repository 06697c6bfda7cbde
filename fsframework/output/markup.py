"""The elements of a page. Arguments named for text are escaped here, and ``parts`` are markup from here."""

import base64
import io
from collections.abc import Collection, Iterable, Mapping, Sequence
from html import escape

from matplotlib import rc_context
from matplotlib.figure import Figure

from fsframework.base.safe_text import printable

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"
_LONG_TABLE = 30
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c1c1c; background: #fff; max-width: 62rem;
  margin: 0 auto; padding: 1rem 1rem 3rem; overflow-wrap: break-word; }
h1 { font-size: 1.6rem; line-height: 1.25; margin: .3rem 0 .8rem; }
h2 { font-size: 1.25rem; margin-top: 2.2rem; border-bottom: 1px solid #ccc; }
h3 { font-size: 1rem; margin: 1.4rem 0 .4rem; }
ul { padding-left: 1.3rem; }
img { max-width: 100%; height: auto; vertical-align: top; margin-bottom: .8rem; }
.table { overflow-x: auto; }
.long { max-height: 75vh; overflow-y: auto; width: fit-content; max-width: 100%; }
table { border-collapse: collapse; font-size: .9rem; font-variant-numeric: tabular-nums; }
th, td { padding: .2rem .7rem; text-align: left; vertical-align: top; border-bottom: 1px solid #e4e4e4; }
th { position: sticky; top: 0; background: #f1f3f5; }
td { max-width: min(28rem, 45vw); }
.number { text-align: right; }
td.number { white-space: nowrap; }
pre { background: #f1f3f5; padding: .8rem; font-size: .85rem; white-space: pre-wrap; }
.small { font-size: .85rem; color: #444; }
.warning { border-left: 4px solid #d55e00; background: #fdf1e7; padding: .3rem .6rem; margin: .5rem 0; }
.sides { display: flex; flex-wrap: wrap; gap: 0 1rem; }
.sides > :first-child { flex: 1 1 22rem; min-width: 0; }
.sides img { margin: 0; }
.sides + section h2 { margin: .4rem 0; }
dl { display: grid; grid-template-columns: auto minmax(0, 1fr); gap: .3rem .8rem; margin: 0; }
dt { font-weight: 600; }
dd { margin: 0; }
@media screen and (max-width: 40rem) {
  h1 { font-size: 1.25rem; margin: 0 0 .6rem; }
  dl, .warning { font-size: .9rem; line-height: 1.35; }
  .stacks thead, .stacks td:empty { display: none; }
  .stacks table, .stacks tbody, .stacks tr { display: block; }
  .stacks tr { border-bottom: 1px solid #e4e4e4; padding: .3rem 0; }
  .stacks td { display: inline-block; border: 0; padding: 0 .7rem 0 0; max-width: 100%; box-sizing: border-box; }
  .stacks td:nth-child(-n+2) { font-weight: 600; }
  .stacks td:nth-child(n+4)::before { content: attr(data-name) " "; color: #595959; }
}
@media (max-width: 30rem) { table { font-size: .8rem; } th, td { padding: .2rem .3rem; } }
@media print {
  body { font-size: 10pt; max-width: none; padding: 0; }
  .table { overflow: visible; max-height: none; }
  .panels img { width: 49%; }
  th { position: static; }
  h2, h3, p { break-after: avoid; }
  img, tr, pre { break-inside: avoid; }
}
"""


def _escaped(text: object) -> str:
    # A file name that is not UTF-8 holds lone surrogates, which could not be written.
    return escape(printable(text).encode(errors="backslashreplace").decode())


def document(title: str, parts: Iterable[str]) -> str:
    """A whole page, which may load nothing and run nothing."""
    body = "\n".join(filter(None, parts))
    return (
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{_escaped(title)}</title>\n<style>{_STYLE}</style>\n</head>\n"
        f"<body>\n<h1>{_escaped(title)}</h1>\n{body}\n</body>\n</html>\n"
    )


def section(title: str, *parts: str, level: int = 2) -> str:
    """The parts under a heading, or nothing if they are all empty."""
    body = "\n".join(filter(None, parts))
    return f"<section>\n<h{level}>{_escaped(title)}</h{level}>\n{body}\n</section>" if body else ""


def paragraph(text: str, is_small: bool = False) -> str:
    kind = ' class="small"' * is_small
    return f"<p{kind}>{_escaped(text)}</p>"


def warning(text: str) -> str:
    return f'<p class="warning">{_escaped(text)}</p>'


def facts(texts: Mapping[str, str]) -> str:
    """A few sentences, each after its heading."""
    return f"<dl>{''.join(f'<dt>{_escaped(name)}</dt><dd>{_escaped(text)}</dd>' for name, text in texts.items())}</dl>"


def side_by_side(*parts: str) -> str:
    """Or one below the other, on a narrow screen."""
    return f'<div class="sides">{"".join(f"<div>{part}</div>" for part in parts if part)}</div>'


def bullets(texts: Sequence[str]) -> str:
    return f"<ul>{''.join(f'<li>{_escaped(text)}</li>' for text in texts)}</ul>" if texts else ""


def code(text: str) -> str:
    lines = "\n".join(map(_escaped, text.strip().split("\n")))
    return f"<pre>{lines}</pre>"


def table(
    header: Sequence[str], rows: Sequence[Sequence[object]], text_columns: Collection[str], stacks: bool = False
) -> str:
    """Columns other than ``text_columns`` are aligned as numbers.

    A table that does not fit scrolls. If it ``stacks``, a narrow screen shows each row as a block of named cells.
    """
    kinds = [
        ("" if name in text_columns else ' class="number"') + f' data-name="{_escaped(name)}"' * stacks
        for name in header
    ]

    def line(tag: str, cells: Sequence[object]) -> str:
        marked = (f"<{tag}{kind}>{_escaped(cell)}</{tag}>" for kind, cell in zip(kinds, cells, strict=True))
        return f"<tr>{''.join(marked)}</tr>\n"

    return (
        f'<div class="table{" long" * (len(rows) > _LONG_TABLE)}{" stacks" * stacks}"><table>\n'
        f"<thead>{line('th', header)}</thead>\n"
        f"<tbody>\n{''.join(line('td', row) for row in rows)}</tbody></table></div>"
    )


def image(figure: Figure, description: str) -> str:
    """The figure as an embedded SVG image, whose text the browser draws, in any script that it has a font for."""
    svg = io.BytesIO()
    # Without a date and with a fixed salt, the same figure gives the same bytes.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "fsframework"}):
        figure.savefig(svg, format="svg", metadata={"Date": None})
    encoded = base64.b64encode(svg.getvalue()).decode()
    return f'<img alt="{_escaped(description)}" src="data:image/svg+xml;base64,{encoded}">'


def panels(parts: Iterable[str]) -> str:
    """Images side by side, as many as fit."""
    return f'<div class="panels">{"".join(parts)}</div>'
