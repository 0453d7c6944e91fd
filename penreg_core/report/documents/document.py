"""A document as a list of blocks, and the same as HTML. All text in it is plain."""

import base64
import re
from collections.abc import Sequence
from html import escape
from typing import NamedTuple

import pandas as pd
import plotly.graph_objects as go

from penreg_core.figures.static import image
from penreg_core.report.text.wording import number, p_value


class Heading(NamedTuple):
    text: str
    level: int = 2  # 1 is the title


class Table(NamedTuple):
    caption: str
    frame: pd.DataFrame


class Figure(NamedTuple):
    caption: str
    figure: go.Figure


class Lines(NamedTuple):
    """Kept as they are, in a fixed-width font."""

    lines: Sequence[str]


Block = str | Heading | Table | Figure | Lines

_STYLE = """
body { font: 11pt/1.5 system-ui, sans-serif; color: #1B2A33; background: white; max-width: 50rem;
  margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word; }
h1, h2, h3 { color: #14566E; break-after: avoid; } h2 { margin-top: 2.2rem; }
table { border-collapse: collapse; width: 100%; font-size: 9.5pt; margin: 1.2rem 0; }
caption, figcaption { text-align: left; font-size: 9.5pt; padding: 0.3rem 0; }
caption { break-after: avoid; }
th, td { text-align: left; padding: 0.2rem 0.5rem; border-bottom: 1px solid #D8E0E5; }
th { border-bottom: 1.5px solid #1B2A33; }
.number { text-align: right; } td.number { white-space: nowrap; }
figure { margin: 1.2rem 0; } figure, tr { break-inside: avoid; }
img { width: 100%; max-width: 44rem; }
pre { background: #F2F5F7; padding: 0.8rem; white-space: pre-wrap; font-size: 9pt; }
@page { margin: 2cm; } @media print { body { margin: 0; max-width: none; } }
"""
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def is_p_column(name: object) -> bool:
    return bool(re.fullmatch(r"p|p, .*|(Selective|Adjusted) p", str(name)))


def cells_of(frame: pd.DataFrame) -> list[list[str]]:
    def text(name: object, cell: object) -> str:
        if not isinstance(cell, float):
            return f"{cell:,}" if isinstance(cell, int) else str(cell)
        return "" if pd.isna(cell) else p_value(cell) if is_p_column(name) else number(cell, 4)

    return [
        list(map(text, frame.columns, row, strict=True))
        for row in frame.astype(object).to_numpy().tolist()
    ]


def with_numbers(blocks: Sequence[Block]) -> list[Block]:
    counts, numbered = {Table: 0, Figure: 0}, list[Block]()
    for block in blocks:
        if isinstance(block, Table | Figure):
            counts[type(block)] += 1
            block = block._replace(
                caption=f"{type(block).__name__} {counts[type(block)]}. {block.caption}"
            )
        numbered.append(block)
    return numbered


def to_html(blocks: Sequence[Block]) -> bytes:
    title = next(block.text for block in blocks if isinstance(block, Heading))
    head = (
        '<!doctype html><html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        f"<title>{escape(title)}</title><style>{_STYLE}</style></head><body>"
    )
    return "\n".join([head, *map(_as_html, with_numbers(blocks)), "</body></html>"]).encode()


def _as_html(block: Block) -> str:
    match block:
        case Heading(text, level):
            return f"<h{level}>{escape(text)}</h{level}>"
        case Lines(lines):
            return "<pre>" + escape("\n".join(lines)) + "</pre>"
        case Figure(caption, figure):
            svg = NOT_IN_XML.sub("", image(figure, "svg").decode()).encode()
            source = f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
            picture = f'<img src="{source}" alt="{escape(caption)}">'
            return f"<figure>{picture}<figcaption>{escape(caption)}</figcaption></figure>"
        case Table(caption, frame):
            kinds = [' class="number"' if dtype.kind in "if" else "" for dtype in frame.dtypes]

            def row(tag: str, cells: Sequence[str]) -> str:
                pairs = zip(kinds, map(escape, cells), strict=True)
                return f"<tr>{''.join(f'<{tag}{kind}>{cell}</{tag}>' for kind, cell in pairs)}</tr>"

            head = f"<caption>{escape(caption)}</caption><thead>{row('th', list(frame))}</thead>"
            body = "".join(row("td", cells) for cells in cells_of(frame))
            return f"<table>{head}<tbody>{body}</tbody></table>"
    return f"<p>{escape(block)}</p>"
