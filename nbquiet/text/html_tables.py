"""Reads an HTML table by its rows, since its text form wraps its columns, and makes its short form."""

from __future__ import annotations

import html
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import NamedTuple

from nbquiet.text.shortening import clip

NOT_SAID = re.compile(r"<style\b[^<]*</style>|<[/!a-zA-Z][^<>]*>", re.IGNORECASE)
_ID, _STYLE = (re.compile(rf'\b{name}="([^"]*)"') for name in ("id", "style"))
_COLOUR = re.compile(r"(?<![\w-])(?:color|background(?:-color)?|font-weight): ?(?![^;]*url)[^;]+")
_TABLE = re.compile(r"(?i)<table\b")
_ROW = re.compile(r"(?i)<tr\b[^<>]*>")
_CELL = re.compile(r"(?i)<t([dh])\b([^<>]*)>([^<]*(?:<(?!/?t(?:[dhr]|able|head|body)\b)[^<]*)*)")
_SPAN = re.compile(r"(?i)(row|col)span=[\"']?(\d{1,7})")
_CAPTION = re.compile(r"(?is)<caption\b[^<>]*>(.*?)</caption>")
_WIDEST_SPAN, _WIDEST_PADDING = 1000, 80
_FIRST, _LAST = 15, 10  # A short form has so many rows of either end.
_COLUMNS, _WIDEST_CELL = 30, 200  # It has so many columns of either side.


class Table(NamedTuple):
    """A cell that spans rows or columns is repeated in each, so that every row stands alone."""

    caption: str
    header: list[list[str]]
    rows: list[list[str]]
    opening: str = ""  # This markup stands above the table, and may have a style sheet.
    sources: Sequence[str] = ()  # Each line has its row's markup here.

    def lines(self) -> list[str]:
        """The header's lines and the rows, with their columns aligned."""
        rows = [*self.header, *self.rows]
        columns = zip_longest(*rows, fillvalue="")
        widths = [min(max(map(len, column)), _WIDEST_PADDING) for column in columns]
        return [" | ".join(map(str.ljust, row, widths)).rstrip() for row in rows]

    def short_form(self, is_kept: Callable[[str], bool]) -> dict[str, str]:
        """Its first and last rows, of those whose lines are kept."""
        lines, count = self.lines(), len(self.header)
        places = [at for at, line in enumerate(lines) if is_kept(line)]
        header, rows = [at for at in places if at < count], [at for at in places if at >= count]
        ends = [rows[:_FIRST], rows[_FIRST:][-_LAST:]]
        hole = f"⋮ {len(rows) - sum(map(len, ends)):,} rows" * (len(rows) > _FIRST + _LAST)
        cells = [*self.header, *self.rows]
        head, start, end = ([_narrowed(cells[at]) for at in own] for own in (header, *ends))
        sheet = _style_sheet(self.opening)
        above, first, last = (
            "".join(_row_html(cells[at], self.sources[at], sheet, tag) for at in own)
            for own, tag in zip((header, *ends), ("th", "td", "td"), strict=True)
        )
        text = Table("", head, start + end).lines()
        text[len(head + start) : len(head + start)] = [hole] * bool(hole)
        gap = f'<tr><td colspan="{2 * _COLUMNS + 1}" style="text-align:left">{hole}</td></tr>'
        caption = self.caption if is_kept(self.caption) else ""
        markup = f"<caption>{html.escape(clip(caption, 500))}</caption>" * bool(caption)
        markup += f"<thead>{above}</thead><tbody>{first}{gap * bool(hole)}{last}</tbody>"
        return {
            "text/plain": "\n".join(text),
            "text/html": f'<table class="dataframe">{markup}</table>',
        }


def table_in(markup: str) -> Table | None:
    """None unless the markup is one table and little else."""
    if len(parts := _TABLE.split(markup)) != 2:
        return None
    opening, *rows = _ROW.split(parts[1])
    if not rows or len(_said(parts[0] + rows[-1].partition("</table>")[2])) > _WIDEST_CELL:
        return None
    grid, above = [], dict[int, tuple[str, int]]()
    for row in rows:
        cells = _CELL.findall(row)
        is_plain = not above and "span=" not in row.lower()
        grid.append([_said(text) for *_, text in cells] if is_plain else _spread(cells, above))
    heads = next((at + 1 for at, row in enumerate(rows[:50]) if "</thead" in row.lower()), 0)
    heads = heads or int(all(kind in "hH" for kind, *_ in _CELL.findall(rows[0])))
    caption = _said(found[1]) if (found := _CAPTION.search(opening)) else ""
    return Table(caption, grid[:heads], grid[heads:], parts[0], rows)


def _spread(cells: list[tuple[str, str, str]], above: dict[int, tuple[str, int]]) -> list[str]:
    """`above` has, by column, the cells that reach down into this row, and for how many more rows."""
    row: list[str] = []

    def take_from_above() -> None:
        while cell := above.pop(len(row), None):
            if cell[1] > 1:
                above[len(row)] = cell[0], cell[1] - 1
            row.append(cell[0])

    for _, attributes, text in cells:
        take_from_above()
        spans = {kind.lower(): int(size) for kind, size in _SPAN.findall(attributes)}
        for _ in range(min(spans.get("col", 1), _WIDEST_SPAN)):
            if spans.get("row", 1) > 1:
                above[len(row)] = _said(text), spans["row"] - 1
            row.append(_said(text))
    take_from_above()
    return row


def _said(markup: str) -> str:
    text = NOT_SAID.sub(" ", markup) if "<" in markup else markup
    return " ".join(html.unescape(text).split())


def _narrowed(row: list[str]) -> list[str]:
    row = row if len(row) <= 2 * _COLUMNS + 1 else [*row[:_COLUMNS], "…", *row[-_COLUMNS:]]
    return [clip(cell, _WIDEST_CELL) for cell in row]


def _style_sheet(markup: str) -> dict[str, str]:
    """What each selector declares. A `Styler` selects its cells by their ids."""
    sheet: dict[str, str] = defaultdict(str)
    for rule in markup.split("}"):
        selectors, _, declarations = rule.partition("{")
        for selector in selectors.rpartition(">")[2].split(","):
            sheet[selector.strip()] += f"{declarations};"
    return sheet


def _row_html(row: list[str], source: str, sheet: dict[str, str], tag: str) -> str:
    """A row with its colours. An index that reaches down from above is not in its source."""
    styles = [
        ";".join([*(sheet[f"#{name}"] for name in _ID.findall(own)), *_STYLE.findall(own)])
        for _, own, _ in _CELL.findall(source)
    ]
    colours = [""] * (len(row) - len(styles)) + [";".join(_COLOUR.findall(x)) for x in styles]
    cells = ""
    for text, colour in zip(_narrowed(row), _narrowed(colours), strict=False):
        style = f' style="{html.escape(colour)}"' if ":" in colour else ""
        cells += f"<{tag}{style}>{html.escape(text, False)}</{tag}>"
    return f"<tr>{cells}</tr>"
