"""Answers the summary's questions about logs too large to travel in the notebook."""

from __future__ import annotations

import sys
from contextlib import suppress
from typing import Any

from ..catalog import CATALOG
from ..run import index_of
from ..view.html import static_file
from ..view.pages import Pages, Query
from .publisher import CHANNEL
from .quirks import is_colab
from .router import Router

_MOST_SUMMARIES = 5
_COLAB_NAME = "nbquiet.pager"


class Pager:
    """It only ever replies. Its channel opens when the first summary may need it."""

    def __init__(self, shell: Any, router: Router) -> None:
        self._shell, self._router = shell, router
        self._widget: Any = None
        self._opened = False
        self._pages: tuple[object, Pages] | None = None
        self._summaries: dict[str, str] = {}

    def remember(self, run_id: str, final_html: str) -> None:
        """Keep a last snapshot for a page that was reloaded while its cell ran."""
        self._summaries = dict([*self._summaries.items(), (run_id, final_html)][-_MOST_SUMMARIES:])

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
            _esm = static_file("channel.js")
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
            with suppress(KeyError, AttributeError):  # Colab does not export it
                sys.modules["google.colab.output._js"].unregister_callback(_COLAB_NAME)

    def answer(self, request: dict[str, Any]) -> dict[str, Any]:
        try:
            run_id = str(request["run"])
            cells = [
                cell for cell in list(self._router.cells.values()) if cell.journal.id == run_id
            ]
            if request["want"] == "summary":
                return {"html": cells[0].publisher.final_html if cells else self._summaries[run_id]}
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
