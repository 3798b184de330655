"""Brings every summary its script, and answers its questions about what the notebook does not hold."""

from __future__ import annotations

import sys
from contextlib import suppress
from typing import Any

from nbquiet.kernel.any_thread.compat import is_colab
from nbquiet.kernel.worker.router import Router
from nbquiet.run import Run, index_of, summary_of
from nbquiet.run_catalog import CATALOG
from nbquiet.run_changes import Changes
from nbquiet.unpatched import json
from nbquiet.view.escaping import visible
from nbquiet.view.log_pages import LogPages, Query
from nbquiet.view.script_bundle import built_file, script

_MOST_RUNS, _MOST_ENDINGS = 200, 5
_ENDINGS_SIZE = 50_000_000  # The endings of earlier cells may take this many characters.
_PART = 1_500_000  # One message has so many characters of an answer, and each may take two bytes.
_MOST_CHANGES = 40
_COLAB_NAME = "nbquiet.pager"


class PageServer:
    """The server only ever replies. Its channel opens when the first summary may need it."""

    def __init__(self, shell: Any, router: Router) -> None:
        self._shell, self._router = shell, router
        self._widget: Any = None
        self._opened = False
        # Each name that a summary has for its run has that run's id.
        self._runs: dict[str, str] = {}
        self._shown: dict[str, Run] = {}  # The catalog lacks those of `fold()`.
        self._pages: tuple[object, LogPages] | None = None
        # Each run has a size and a state.
        self._endings: dict[str, tuple[int, dict[str, Any]]] = {}
        self._long_answer: tuple[object, str] = None, ""

    def serve_finished_cells(self) -> None:
        """Open the channel if a page may need it, and keep the endings that a page may have missed."""
        for cell in list(self._router.cells.values()):
            summary, run_id = cell.summary, cell.recording.journal.id
            if (
                cell.finished
                and summary.is_displayed
                and self._runs.get(summary.saved_name) != run_id
            ):
                self._runs = dict([*self._runs.items()][-_MOST_RUNS:])
                self._runs |= {summary.saved_name: run_id, run_id: run_id}
                self._open()
                if summary.reload_widget and summary.reload_widget.count:
                    self._remember(run_id, summary.reload_widget.state())
        if self._widget:
            self._widget.runs = list(self._runs)

    def serve(self, run: Run) -> None:
        """Open the channel for a run that shows itself."""
        self._shown = dict([*self._shown.items()][-_MOST_ENDINGS:]) | {run.id: run}
        self._runs[run.id] = run.id
        self._open()
        if self._widget:
            self._widget.runs = list(self._runs)

    def _remember(self, run_id: str, state: dict[str, Any]) -> None:
        endings = self._endings
        size = sum(len(str(x)) for each in state["outputs"] for x in each.get("data", {}).values())
        endings.pop(run_id, None)
        while len(endings) >= _MOST_ENDINGS or sum(n for n, _ in endings.values()) > _ENDINGS_SIZE:
            del endings[next(iter(endings))]
        endings[run_id] = size, state

    def _open(self) -> None:
        if self._opened:
            return
        self._opened = True
        if is_colab(self._shell):
            self._open_in_colab()
            return
        try:
            import anywidget
        except ImportError:
            return  # Without anywidget, summaries point to `nbquiet log`.
        import traitlets

        names = self._runs

        class NbquietPageServer(anywidget.AnyWidget):
            _esm = built_file("page_server_widget.js")
            runs = traitlets.List(traitlets.Unicode(), list(names)).tag(sync=True)
            loader = traitlets.Unicode(script().loader).tag(sync=True)

        self._widget = NbquietPageServer()
        self._widget.on_msg(
            lambda widget, request, _: widget.send(
                {**self.answer(request), "id": request.get("id")}
            )
        )

    def close(self) -> None:
        if self._widget:
            self._widget.layout.close()
            self._widget.close()
        self._widget = None
        if self._opened and is_colab(self._shell):
            # Colab does not export the function that undoes a registration.
            with suppress(KeyError, AttributeError, ValueError):
                sys.modules["google.colab.output._js"].unregister_callback(_COLAB_NAME)

    def answer(self, request: dict[str, Any]) -> dict[str, Any]:
        """A part of the answer as JSON. The page asks again, `from` where that part ends."""
        question = {name: value for name, value in request.items() if name not in ("id", "from")}
        start = request.get("from", 0)
        is_begun = start and self._long_answer[0] == question
        text = self._long_answer[1] if is_begun else json.dumps(self._whole_answer(question))
        has_more = start + _PART < len(text)
        self._long_answer = (question, text) if has_more else (None, "")
        return {"json": text[start : start + _PART], "more": has_more}

    def _whole_answer(self, request: dict[str, Any]) -> dict[str, Any]:
        try:
            run_id = self._runs.get(request["run"]) or str(request["run"])
            journals = [cell.recording.journal for cell in list(self._router.cells.values())]
            if request["want"] == "ending":
                return self._endings[run_id][1]
            if request["want"] == "changes":
                return _changes(CATALOG.find(run_id))
            version = run_id, [each.text_bytes for each in journals if each.id == run_id]
            if self._pages is None or self._pages[0] != version:
                run = self._shown.get(run_id)
                self._pages = (
                    version,
                    LogPages(index_of(run if run and run.finished else CATALOG.find(run_id))),
                )
            pages = self._pages[1]
            if request["want"] == "figures":
                return {"figures": pages.figures()}
            if request["want"] == "figure":
                return pages.figure(request["number"])
            if request["want"] == "text":
                return pages.text_from(request["start"])
            return pages.page(Query(**request["query"]), request["offset"], request.get("line"))
        except Exception as error:  # The page is owed a reply, whatever went wrong.
            return {"error": str(error)}

    def _open_in_colab(self) -> None:
        """Notebooks that Colab saves with widgets in them can fail to render on GitHub."""
        from google.colab import output
        from IPython.display import JSON

        output.register_callback(_COLAB_NAME, lambda request: JSON(self.answer(request)))


def _changes(run: Run) -> dict[str, Any]:
    """How a cell differs from the run that its summary compares with. It is never part of an output."""
    summary = summary_of(run)
    if not (summary and summary.compared):
        return {"brief": "", "title": "", "lines": []}
    changes = Changes(CATALOG.find(summary.compared), run)
    if lines := changes.variables + (changes.lines or []):
        title = "Changed since the previous run:"
    else:
        title = "" if changes.lines is None else "The cell is as in the previous run."
    shown = [visible(line) for line in lines[:_MOST_CHANGES]]
    if len(lines) > _MOST_CHANGES:
        shown.append(f"⋮ {len(lines) - _MOST_CHANGES:,} more")
    return {"brief": visible(changes.in_brief()), "title": title, "lines": shown}
