"""The outputs that make up one summary in its cell: the anchor, the snapshot and the carriers."""

from __future__ import annotations

from nbquiet.kernel.any_thread.execution import Execution
from nbquiet.kernel.any_thread.frontend_channel import Frontend
from nbquiet.kernel.worker.sending.output_sender import OutputSender
from nbquiet.notebook.saving import carriers
from nbquiet.notebook.saving.carriers import Bundle
from nbquiet.notebook.saving.forms import SavedForm, SentLog
from nbquiet.unpatched import os
from nbquiet.view import html

NOTHING = {"text/plain": ""}


class SummaryOutputs:
    """Each output has a *slot*, whose first word is its role. A clear replaces this object."""

    def __init__(
        self, execution: Execution, frontend: Frontend, sender: OutputSender, run_id: str
    ) -> None:
        self._execution, self._frontend, self._sender, self._run_id = (
            execution,
            frontend,
            sender,
            run_id,
        )
        self.ids: dict[str, str] = {}  # Each slot that has been sent has its display id here.
        self.has_anchor = False  # A running snapshot has an anchor to go to.
        self.snapshots = 0
        self.large_log: SentLog | None = None
        self._carried: dict[str, int] = {}  # Each carrier's slot has a hash of what it holds.

    def send_anchor(self) -> int:
        """Returns the bytes that it took. A carrier in the anchor's slot serves as an anchor too."""
        self.has_anchor = True
        if "anchor" in self._carried:
            return 0
        return self.send("anchor", html.anchor_bundle(self._run_id))

    def send_form(self, form: SavedForm) -> int:
        """The first script takes the anchor's slot, which is among the outputs that a page draws."""
        numbered = enumerate(form.carriers, form.kept_parts)
        slots = {carriers.slot_of(index, each): each for index, each in numbered}
        hashes = dict(list(self._carried.items())[: form.kept_parts])
        hashes |= {slot: hash(tuple(map(str, bundle.values()))) for slot, bundle in slots.items()}
        unused = {
            *self._carried,
            *(self.ids.keys() & {"log"}),
            *(["anchor"] if self.has_anchor else []),
        }
        due: dict[str, Bundle] = dict.fromkeys(unused - hashes.keys(), NOTHING)
        due |= {
            slot: each for slot, each in slots.items() if hashes[slot] != self._carried.get(slot)
        }
        # A live view gives up its anchor only once it has the last snapshot.
        last = {"anchor": due.pop("anchor")} if "anchor" in due and "anchor" in self.ids else {}
        is_seen = "snapshot" in self.ids or "text/html" in form.snapshot
        due |= {"snapshot" if is_seen else "log": form.snapshot} | last
        self._frontend.limit.await_room(len(due))
        self._carried, self.has_anchor, self.large_log = hashes, False, form.sent
        return sum(self.send(slot, bundle) for slot, bundle in due.items())

    def empty(self) -> None:
        self.send("snapshot", {"text/plain": "⋮ (the summary is below)"}, role="mark")
        for slot in self.ids.keys() - {"snapshot"}:
            self.send(slot, NOTHING)

    def send(self, slot: str, bundle: Bundle, *, role: str = "") -> int:
        """The first message for each slot displays it, and the others update it."""
        kind = "update_display_data" if slot in self.ids else "display_data"
        private = {} if self._execution.settings.embed_kb else {"private": True}
        content = {
            "data": bundle,
            "metadata": html.metadata(self._run_id, role=role or slot.split()[0], **private),
            "transient": {"display_id": self.ids.setdefault(slot, os.urandom(8).hex())},
        }
        self._frontend.send(kind, content, self._execution.header)
        self._sender.sent.add(kind, content)
        return sum(len(str(value)) for value in bundle.values())
