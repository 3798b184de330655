"""Makes the form in which a cell that has ended is saved."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from nbquiet.journal import store
from nbquiet.journal.label_index import Index
from nbquiet.journal.only_copies import ONLY_COPIES
from nbquiet.kernel.any_thread.execution import Execution
from nbquiet.kernel.any_thread.frontend_detection import Host, page_server_channel
from nbquiet.kernel.worker.summary.outputs import NOTHING, SummaryOutputs
from nbquiet.notebook.contents.drawn_part import DrawnPart
from nbquiet.notebook.contents.journal_replay import Replay
from nbquiet.notebook.contents.stock_outputs import END
from nbquiet.notebook.saving.forms import FormChooser, SavedForm
from nbquiet.notebook.saving.hidden_part import Copies, HiddenPartWriter, SaveLimits
from nbquiet.recording.recording import Recording
from nbquiet.unpatched import time

_SAVED_OUTPUTS = 32_000_000  # A cell saves at most this many bytes of hidden outputs.


def saved_form(
    execution: Execution, recording: Recording, drawn: DrawnPart, outputs: SummaryOutputs
) -> SavedForm:
    journal, earlier = recording.journal, outputs.large_log
    home = (
        "only on the machine that ran it"
        if journal.is_all_on_disk
        else "only in the kernel's memory"
    )
    summary = replace(recording.summary(), state=execution.outcome).located(home=home)
    chooser = partial(
        FormChooser,
        pager=page_server_channel(execution.cell.host),
        with_latex=execution.cell.host is not Host.CONSOLE,
        earlier=earlier,
        has_anchor="anchor" in outputs.ids,
    )
    if not (execution.settings.embed_kb and recording.needs_journal):
        until = time.localtime(time.time() + store.MOST_DAYS * 24 * 3600)
        expiry = f", until {time.strftime('%Y-%m-%d', until)}" if journal.is_all_on_disk else ""
        form = chooser(summary.located(home=f"log {home}{expiry}")).without_log()
        return replace(form, is_whole=not recording.needs_journal)
    if journal.is_all_on_disk:
        advice = f"{summary.whereabouts.advice} There, nbquiet pack puts them in the notebook."
        summary = summary.located(advice=advice)
    replay, limits = (
        Replay(Index(journal.reader())),
        SaveLimits(execution.settings.embed_kb * 1000, _SAVED_OUTPUTS),
    )
    hidden = HiddenPartWriter(replay, drawn, summary, limits, earlier.lines if earlier else END)
    log = hidden.log(Copies.ALL if summary.folds else Copies.NONE)
    if not (summary.folds or outputs.ids) and hidden.adds_nothing(log):
        return SavedForm(NOTHING, is_whole=True)
    if journal.path and not hidden.is_whole(log):
        ONLY_COPIES.add(journal.path, execution.cell.names)
    return chooser(summary.with_notice(ONLY_COPIES.notice() if summary.folds else "")).with_log(
        hidden, log
    )
