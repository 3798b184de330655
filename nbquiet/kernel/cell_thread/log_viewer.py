"""`%quiet show`: a log viewer made of stock ipywidgets, for hosts where the page server has no channel."""

from __future__ import annotations

import base64
import gzip
from collections import Counter
from itertools import pairwise
from typing import Any

from nbquiet.core.line_labels import CONTINUES, HIDDEN, MUTED
from nbquiet.journal.label_index import Index
from nbquiet.run import Run, index_of, summary_of
from nbquiet.text.mime_bundles import WIDGET, extent_of, shortened_display
from nbquiet.text.shortening import clip, plural
from nbquiet.text.terminal import plain_text
from nbquiet.view.escaping import coloured, escape, escape_lines, row_id, visible
from nbquiet.view.log_pages import PAGE_LINES, LogPages, Query

_MOST_GROUPS, _MOST_OPTIONS = 200, 5000
# A download of more bytes than these is gzipped, or is refused.
_LARGEST_PLAIN, _LARGEST_LOG = 2_000_000, 50_000_000
# A display of more characters shows only its ends, and one of more lines shows as text that scrolls.
_LARGEST_DISPLAY, _LONGEST_DISPLAY = 2_000_000, 200
# A viewer that is only drawn again, as after a reload, lacks the focus, and so downloads nothing.
_FOLLOW_LINK = "if (this.closest('.widget-vbox:focus-within')) this.previousSibling.click()"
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
        self._tables = summary.tables if (summary := summary_of(run)) else ()
        if index.reader.has_outputs:
            picker = self.picker = _DisplayPicker(index)
            self.search.observe(lambda _: picker.search(self.search.value), "value")
            self.box.children = (title, controls, picker.box, *self.box.children[2:])
        self._turn(0)

    def _offer(self, run_id: str) -> None:
        """A widget can start no download, so it gets a link that holds the log and follows itself."""
        if self._index.reader.text_bytes > _LARGEST_LOG:
            command = f"nbquiet log {run_id} &gt; run.log"
            self.link.value = f"This log is too large for a browser. Run <code>{command}</code>."
            return
        data = b"".join(lines for _, lines in self._index.unmuted(0))
        name = f"nbquiet-{run_id}.log"
        if len(data) > _LARGEST_PLAIN:
            data, name = gzip.compress(data, 1), f"{name}.gz"
        address = f"data:application/octet-stream;base64,{base64.b64encode(data).decode()}"
        link = f'<a download="{name}" href="{address}" style="color:#3d85e0">Save {name}</a>'
        self.link.value = ""  # The same value again would not be drawn again.
        self.link.value = f'{link}<img hidden src="data:," onerror="{_FOLLOW_LINK}">'

    def _turn(self, offset: int) -> None:
        page = self._pages.page(Query(row=self.group.value or None, text=self.search.value), offset)
        self._offset, total, lines = page["offset"], page["total"], page["lines"]
        digits = len(str(lines[-1][0] + 1)) if lines else 0
        rows, table = list[str](), None
        for number, text, *_ in lines:
            own = next((each for each in self._tables if each.start <= number < each.stop), None)
            if own and own != table and number > own.start:
                rows += (
                    f"{'':{digits}} │ <b>{escape(name)}</b>" for name in own.header.split("\n")
                )
            table = own
            rows.append(
                f'<span style="opacity:0.6">{number + 1:>{digits}} │ </span>{coloured(text, 2000)}'
            )
        style = _STYLE + (";white-space:pre" if table else "")
        self.lines.value = f'<pre style="{style}">{chr(10).join(rows)}</pre>'
        count = f"{self._offset + 1:,}–{self._offset + len(lines):,} of {total:,}"
        if page["partial"]:
            count += "+ (the search stopped there)"
        self.status.value = count if total else "No lines"
        for place, button in enumerate(self.buttons):
            button.disabled = self._offset == 0 if place < 2 else self._offset + PAGE_LINES >= total


class _DisplayPicker:
    """Lists a run's displays by their captions, and shows one."""

    def __init__(self, index: Index) -> None:
        import ipywidgets as widgets

        outputs = [
            each for each in index.reader.outputs() if isinstance(each, dict) and "data" in each
        ]
        self._outputs = [
            each for each in outputs if not (each.get("is_muted") or WIDGET in each["data"])
        ]
        places = [each.get("line", 0) for each in self._outputs]
        numbers = sorted({at - 1 for before, at in pairwise([0, *places]) if at > before})
        labels = dict(zip(numbers, index.labels_at(numbers), strict=True))
        lines = {
            n: plain_text(x) for n, x in index.reader.lines_at(numbers) if not labels[n] & MUTED
        }
        self._captions = [lines.pop(at - 1, "") for at in places]
        self.choice = widgets.Dropdown(description="Show", layout={"width": "55%"})
        self._shown = widgets.Output()
        self.choice.observe(self._show, "value")
        self.box = widgets.VBox([self.choice, self._shown])
        self.search("")

    def search(self, text: str) -> None:
        options = []
        for place, (output, caption) in enumerate(zip(self._outputs, self._captions, strict=True)):
            said = [
                caption,
                *(str(x) for kind, x in output["data"].items() if kind.startswith("text/")),
            ]
            if any(text.lower() in each.lower() for each in said):
                name = clip(
                    caption or str(output["data"].get("text/plain", "")).partition("\n")[0], 90
                )
                options.append((visible(f"{place + 1}. {name}"), place))
        self.choice.options = options[:_MOST_OPTIONS]
        self.choice.value = options[0][1] if options else None
        self.box.layout.display = None if options else "none"

    def _show(self, _: object) -> None:
        if self.choice.value is None:
            return
        output = self._outputs[self.choice.value]
        data, metadata = output["data"], output.get("metadata", {})
        lines, size = extent_of(data) or (0, 0)
        if lines > _LONGEST_DISPLAY or size > _LARGEST_DISPLAY:
            long = shortened_display(data, str)
            whole = f'<pre style="{_STYLE};white-space:pre">{escape_lines(long.whole)}</pre>'
            data = long.data if len(long.whole) > _LARGEST_DISPLAY else {"text/html": whole}
        self._shown.outputs = ({"output_type": "display_data", "data": data, "metadata": metadata},)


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
