"""The outputs that make up one summary in its cell: the anchor, the summary itself, and the carriers."""

from __future__ import annotations

from itertools import zip_longest

from nbquiet.kernel.any_thread.execution import Execution
from nbquiet.kernel.any_thread.frontend_channel import Frontend
from nbquiet.kernel.worker.sending.output_sender import OutputSender
from nbquiet.notebook import carriers
from nbquiet.notebook.carriers import Carrier
from nbquiet.notebook.forms import Form
from nbquiet.text.saved_outputs import Bundle
from nbquiet.unpatched import json, os
from nbquiet.view import html

_MOVED = "⋮ (the summary is below)"


class SummaryOutputs:
    """Each output has a *slot*, whose first word is its role. A clear replaces this object."""

    def __init__(self, execution: Execution, frontend: Frontend, sender: OutputSender) -> None:
        self._execution, self._frontend, self._sender = execution, frontend, sender
        self.ids: dict[str, str] = {}  # Each slot that has been sent has its display id here.
        self.carried: list[int | None] = []  # Each carrier has a hash of what it holds.

    def size_of(self, form: Form) -> int:
        """The bytes of the blocks that `send_form` would send."""
        due = (block for carrier in self._due(form).values() for block in carrier)
        return sum(block.size for block in (*due, *form.blocks))

    def send_form(self, form: Form, **fields: str) -> int:
        """Send what has changed, and return the bytes that it took.

        A new summary comes before its carriers, since Colab stops showing a cell that grows large.
        An update comes after them, so a file that is saved in between lacks nothing.
        """
        has_summary = bool(form.summary.heading or form.summary.notices or "snapshot" in self.ids)
        due = {}
        for part, carrier in self._due(form).items():
            due[f"log {part}"] = carriers.bundle_of(part, carrier, has_summary=has_summary)
            self.carried[part : part + 1] = [hash(tuple(carrier))]
        if "snapshot" in self.ids:
            due["snapshot"] = form.bundle(**fields)
        elif has_summary:
            anchor = {"anchor": html.ANCHOR} if form.carriers else {}
            due = anchor | {"snapshot": form.bundle(**fields)} | due
        if not form.summary.updated:
            self._frontend.limit.await_room(len(due))
        return sum(self.send(slot, bundle) for slot, bundle in due.items())

    def _due(self, form: Form) -> dict[int, Carrier]:
        """The carriers that have changed. One that is no longer needed stays, with no blocks."""
        pairs = enumerate(zip_longest(form.carriers, self.carried))
        return {part: new or [] for part, (new, old) in pairs if hash(tuple(new or ())) != old}

    def empty(self) -> None:
        markup = f'{html.OPENING}moved">{_MOVED}</div>'
        self.send("snapshot", {"text/plain": _MOVED, "text/html": markup}, role="mark")
        for part in range(len(self.carried)):
            self.send(f"log {part}", carriers.NOTHING)

    def send(self, slot: str, bundle: Bundle, *, role: str = "") -> int:
        """The first message for each slot displays it, and the others update it."""
        kind = "update_display_data" if slot in self.ids else "display_data"
        content = {
            "data": bundle,
            "metadata": html.metadata(role or slot.split()[0]),
            "transient": {"display_id": self.ids.setdefault(slot, os.urandom(8).hex())},
        }
        self._frontend.send(kind, content, self._execution.header)
        self._sender.sent.add(kind, content)
        return len(json.dumps(bundle)) if slot == "snapshot" else sum(map(len, bundle.values()))
