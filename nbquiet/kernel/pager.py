"""Answers the summary's questions about logs too large to travel in the notebook."""

from __future__ import annotations

import sys
from contextlib import suppress
from typing import Any

from ..catalog import CATALOG
from ..run import index_of
from ..view.pages import Pages, Query
from ..view.payloads import compact_module
from .hosts import is_colab
from .publisher import CHANNEL, Publisher
from .router import Router

_MOST_ENDINGS, _MOST_CHARTS = 5, 100
_COLAB_NAME = "nbquiet.pager"


class Pager:
    """It only ever replies. Its channel opens when the first summary may need it."""

    def __init__(self, shell: Any, router: Router) -> None:
        self._shell, self._router = shell, router
        self._widget: Any = None
        self._opened = False
        self._pages: tuple[object, Pages] | None = None
        self._endings: dict[str, dict[str, Any]] = {}  # by run
        self._charts: dict[str, str] = {}

    def remember(self, run_id: str, publisher: Publisher) -> None:
        """Keep a cell's ending for a page that was away, and the charts that were not saved."""
        self._charts = dict([*self._charts.items(), (run_id, publisher.charts)][-_MOST_CHARTS:])
        if publisher.beacon and publisher.beacon.count:
            ending = run_id, publisher.beacon.state()
            self._endings = dict([*self._endings.items(), ending][-_MOST_ENDINGS:])

    def open(self) -> None:
        if self._opened:
            return
        self._opened = True
        if is_colab(self._shell):
            self._open_in_colab()
            return
        try:
            import anywidget
        except ImportError:
            return  # summaries then point to %quiet show
        import traitlets

        class NbquietPager(anywidget.AnyWidget):
            _esm = compact_module("channel.js")
            channel = traitlets.Unicode(CHANNEL).tag(sync=True)

        self._widget = NbquietPager()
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
            with suppress(KeyError, AttributeError, ValueError):  # Colab does not export it
                sys.modules["google.colab.output._js"].unregister_callback(_COLAB_NAME)

    def answer(self, request: dict[str, Any]) -> dict[str, Any]:
        try:
            run_id = str(request["run"])
            cells = [
                cell for cell in list(self._router.cells.values()) if cell.journal.id == run_id
            ]
            if request["want"] == "ending":
                return self._endings[run_id]
            if request["want"] == "charts":
                return {"charts": self._charts.get(run_id, "")}
            version = run_id, cells[0].journal.text_bytes if cells else None
            if self._pages is None or self._pages[0] != version:
                self._pages = version, Pages(index_of(CATALOG.find(run_id)))
            pages = self._pages[1]
            if request["want"] == "text":
                return pages.text_from(request["start"])
            return pages.page(Query(**request["query"]), request["offset"], request.get("line"))
        except Exception as error:  # a reply is owed, whatever went wrong
            return {"error": str(error)}

    def _open_in_colab(self) -> None:
        """Notebooks that Colab saves with widgets in them can fail to render on GitHub."""
        from google.colab import output
        from IPython.display import JSON

        output.register_callback(_COLAB_NAME, lambda request: JSON(self.answer(request)))
