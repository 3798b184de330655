"""`%quiet show`: a log viewer made of stock ipywidgets, for hosts where the page server has no channel."""

from __future__ import annotations

import base64
import gzip
from collections import Counter
from typing import Any

from nbquiet.core.line_labels import CONTINUES, HIDDEN, MUTED
from nbquiet.journal.label_index import Index
from nbquiet.run import Run, index_of
from nbquiet.text.mime_bundles import extent_of, whole_text
from nbquiet.text.phrases import plural
from nbquiet.text.shortening import clip, start_and_end
from nbquiet.view.escaping import coloured, row_id, visible
from nbquiet.view.log_pages import PAGE_LINES, LogPages, Query

_MOST_GROUPS = 200
# A download of more bytes than these is gzipped, or is refused.
_LARGEST_PLAIN, _LARGEST_LOG = 2_000_000, 50_000_000
# A display of more characters shows only its ends, and the lines below have all of it.
_LARGEST_DISPLAY = 500_000
_STYLE = (
    "max-height:26em;overflow:auto;margin:0;font-size:12px;line-height:1.5;white-space:pre-wrap"
)


def show(run: Run, shell: Any) -> None:
    if not hasattr(shell, "kernel"):
        from IPython.core.page import page

        page("\n".join(map(visible, run.lines())))
        return
    from IPython.display import display

    display(LogViewer(run).box)


class LogViewer:
    def __init__(self, run: Run) -> None:
        import ipywidgets as widgets

        index = index_of(run)
        self._index, self._pages, self._offset = index, LogPages(index), 0
        self.group = widgets.Dropdown(
            options=_groups(index), description="Lines", layout={"width": "55%"}
        )
        self.search = widgets.Text(
            description="Search", continuous_update=False, layout={"width": "40%"}
        )
        self.lines, self.status = widgets.HTML(), widgets.HTML()
        self.download = widgets.Button(description="Download", layout={"width": "8em"})
        self.download.on_click(lambda _: self._offer(run.id))
        self.link = widgets.HTML()
        steps = {"First": lambda: 0, "Previous": lambda: self._offset - PAGE_LINES}
        steps |= {"Next": lambda: self._offset + PAGE_LINES, "Last": lambda: -1}
        self.buttons = [widgets.Button(description=name, layout={"width": "7em"}) for name in steps]
        for button, step in zip(self.buttons, steps.values(), strict=True):
            button.on_click(lambda _, step=step: self._turn(step()))
        for control in (self.group, self.search):
            control.observe(lambda _: self._turn(0), "value")
        state = (
            "" if run.finished else " · unfinished: its cell is still running, or its kernel died"
        )
        state += "".join(f" · {problem}" for problem in index.reader.problems)
        title = widgets.HTML(f"Run {run.id} · {plural(index.reader.line_count, 'line')}{state}")
        controls, paging = (
            widgets.HBox([self.group, self.search]),
            widgets.HBox(
                [*self.buttons, self.download, self.status], layout={"flex_flow": "row wrap"}
            ),
        )
        self.box = widgets.VBox([title, controls, self.lines, paging, self.link])
        if index.reader.has_outputs:
            self.box.children = (title, _display_picker(run), *self.box.children[1:])
        self._turn(0)

    def _offer(self, run_id: str) -> None:
        """A widget can start no download, so it gets a link that holds the log."""
        if self._index.reader.text_bytes > _LARGEST_LOG:
            command = f"nbquiet log {run_id} &gt; run.log"
            self.link.value = f"This log is too large for a browser. Run <code>{command}</code>."
            return
        data = b"".join(lines for _, lines in self._index.unmuted(0))
        name = f"nbquiet-{run_id}.log"
        if len(data) > _LARGEST_PLAIN:
            data, name = gzip.compress(data, 1), f"{name}.gz"
        address = f"data:application/octet-stream;base64,{base64.b64encode(data).decode()}"
        self.link.value = (
            f'<a download="{name}" href="{address}" style="color:#3d85e0">Save {name}</a>'
        )

    def _turn(self, offset: int) -> None:
        page = self._pages.page(Query(row=self.group.value or None, text=self.search.value), offset)
        self._offset, total, lines = page["offset"], page["total"], page["lines"]
        digits = len(str(lines[-1][0] + 1)) if lines else 0
        body = "\n".join(
            f'<span style="opacity:0.7">{number + 1:>{digits}}  </span>{coloured(text, 2000)}'
            for number, text, _ in lines
        )
        self.lines.value = f'<pre style="{_STYLE}">{body}</pre>'
        count = f"{self._offset + 1:,}–{self._offset + len(lines):,} of {total:,}"
        if page["partial"]:
            count += "+ (the search stopped there)"
        self.status.value = count if total else "No lines"
        for place, button in enumerate(self.buttons):
            button.disabled = self._offset == 0 if place < 2 else self._offset + PAGE_LINES >= total


def _display_picker(run: Run) -> Any:
    import ipywidgets as widgets

    bundles, shown = run.displays(), widgets.Output()
    number = widgets.BoundedIntText(1, min=1, max=max(1, len(bundles)), description="Display")

    def show(_: object = None) -> None:
        data = bundles[number.value - 1]
        if (extent := extent_of(data)) and extent[1] > _LARGEST_DISPLAY:
            data = {"text/plain": start_and_end(whole_text(data))}
        shown.outputs = ({"output_type": "display_data", "data": data, "metadata": {}},)

    if not bundles:
        return shown
    number.observe(show, "value")
    show()
    return widgets.VBox([widgets.HBox([number, widgets.Label(f"of {len(bundles):,}")]), shown])


def _groups(index: Index) -> list[tuple[str, str]]:
    counts: Counter[str] = Counter()
    patterns: dict[str, list[str]] = {}
    for label, lines in index.counts.most_common():
        if label & (HIDDEN | MUTED | CONTINUES) == HIDDEN:
            group = index.group(label)
            counts[group.row] += lines
            patterns.setdefault(group.row, []).append(group.pattern)
    options = [("The whole log", "")]
    for row, count in counts.most_common(_MOST_GROUPS):
        others = len(set(patterns[row])) - 1
        name = clip(patterns[row][0], 90)
        if others:
            name += f" and {plural(others, 'other pattern')}"
        options.append((visible(f"{count:,} × {name}"), row_id(row)))
    return options
