"""Hooks nbquiet into a shell, and follows the start and end of each cell."""

from __future__ import annotations

import itertools
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import FrameType
from typing import Any

from nbquiet import project_settings
from nbquiet.core.rules import Rules
from nbquiet.core.summary import State
from nbquiet.journal.store import ONLY_COPIES, working_folder
from nbquiet.kernel.any_thread import compat
from nbquiet.kernel.any_thread.compat import (
    Host,
    cell_id_of,
    host_of,
    names_of_cell,
    runs_cells_without_history,
    without_numbers,
)
from nbquiet.kernel.any_thread.execution import CellIdentity, Execution, Executions, FoldMode, Stage
from nbquiet.kernel.any_thread.frontend_channel import KernelFrontend, frontend_for
from nbquiet.kernel.any_thread.variables import Snapshot
from nbquiet.kernel.any_thread.write_queue import Parent
from nbquiet.kernel.cell_thread.config import Quiet, problems_in
from nbquiet.kernel.cell_thread.magic_options import Options, is_captured, options_of
from nbquiet.kernel.cell_thread.outcome import OutcomeWatch, hide_own_frames
from nbquiet.kernel.cell_thread.page_server import PageServer
from nbquiet.kernel.io_thread import ForkedChildren
from nbquiet.kernel.worker.router import Router
from nbquiet.kernel.writing_threads.message_hook import MessageHook
from nbquiet.kernel.writing_threads.stream_hooks import StreamHooks
from nbquiet.run import Run, set_viewer, summary_of
from nbquiet.run_catalog import CATALOG
from nbquiet.unpatched import time
from nbquiet.view.run_view import view_of

_PAGE_NEWS = "nbquiet_request"  # static/summary/reload.js sends such a message.


class Extension:
    def __init__(self, shell: Any) -> None:
        self.shell = shell
        for name, problem in problems_in(shell.config).items():
            print(f"nbquiet ignores a setting: {problem}", file=sys.stderr)
            del shell.config["Quiet"][name]
        self.settings = Quiet(parent=shell)
        folder = working_folder()
        project = project_settings.read(project_settings.nearest(Path(folder)) if folder else None)
        self.settings.take(project)
        for problem in project.problems:
            print(f"nbquiet: {problem}", file=sys.stderr)
        self.forked = False
        self.frontend = frontend_for(shell)
        self._executions = Executions(self._stray_execution)
        self.router = Router(self.frontend, shell, self._executions)
        self.hooks = StreamHooks(self.frontend, self.router)
        self._page_server = PageServer(shell, self.router)
        self._children: ForkedChildren | None = None
        self._journaled: set[str] = set()  # The cells with these names have had a journal.
        self._watches: dict[int, OutcomeWatch] = {}  # Each thread has that of its latest cell.
        self._terminal_cells = itertools.count()
        self._undo = ExitStack()

    def install(self, options: Options | None = None) -> None:
        """Hook in. The cell that is running counts as begun, with `options`."""
        shell, frontend, undo = self.shell, self.frontend, self._undo
        undo.callback(self.hooks.unhook)
        for stream in frontend.streams:
            stream.flush()
            self.hooks.worker.call(partial(compat.detach_thread, stream.file))
        CATALOG.directory = self.settings.directory
        CATALOG.catch_up = self._catch_up
        undo.callback(setattr, CATALOG, "catch_up", lambda: None)
        undo.callback(self._page_server.close)
        set_viewer(self._view_of)
        undo.callback(set_viewer, lambda _: None)
        self.hooks.hook()
        undo.callback(compat.bypass_tee(shell))
        undo.callback(
            compat.override(sys, "unraisablehook", partial(self._unraisable, sys.unraisablehook))
        )
        undo.callback(hide_own_frames(shell, self._note_traceback))
        if isinstance(frontend, KernelFrontend):
            messages = MessageHook(frontend, self.hooks, self.router, self._on_reply)
            self._children = ForkedChildren(
                frontend.io_thread, frontend.session, messages.admit_from_child
            )
            undo.callback(messages.hook())
            undo.callback(self._children.hook())
            undo.callback(compat.listen_on_control(shell.kernel, _PAGE_NEWS, self._hear_from_page))
        for event, callback in (("pre_run_cell", self._begin), ("post_run_cell", self._end)):
            shell.events.register(event, callback)
            undo.callback(shell.events.unregister, event, callback)
        execution = self._execution(self._new_header(), options)
        execution.saw_all_output = False
        self._start(execution)

    def uninstall(self) -> None:
        for execution in self._executions.running.values():
            execution.advance(Stage.ENDING)
        self._executions.running.clear()
        # The cells end while the hooks still see all of their output.
        self.hooks.call(self.router.end_all)
        self._undo.close()
        self.settings.mend(self.shell.config)

    @contextmanager
    def part_of_cell(self, options: Options) -> Iterator[None]:
        """Fold the running cell with other options for a while."""
        execution = self._own_execution()
        if execution is None or execution.mode is FoldMode.FAULTED:
            yield
            return
        before = execution.rules, execution.folds
        rules = options.rules(self.settings.current(), strict=True)
        rules = replace(
            rules, keep=execution.rules.keep + rules.keep, mute=execution.rules.mute + rules.mute
        )
        try:
            self._switch(execution, rules, not options.off)
            yield
        finally:
            self._switch(execution, *before)

    def _view_of(self, run: Run) -> dict[str, Any]:
        """A run that is still going has its summary only in the worker."""
        summaries = [summary_of(run)]

        def look() -> None:
            for cell in self.router.cells.values():
                if cell.recording.journal.id == run.id and not cell.finished:
                    cell.settle(time.monotonic())
                    summaries.append(cell.recording.summary())

        self.hooks.worker.call(look)
        if isinstance(self.frontend, KernelFrontend):
            self._page_server.serve(run)
        summary = summaries[-1]
        if summary and not self.settings.current().embed_kb:
            summary = summary.without_lines()
        return view_of(run, summary)

    def step_aside(self) -> None:
        """Leave the rest of the running cell alone, so that no `mute` hides a magic's error."""
        if execution := self._own_execution():
            self._switch(execution, execution.rules, False)

    def become_child(self) -> None:
        self.hooks.become_child()
        if self._children:
            self._children.become_child()

    def apply_rules(self) -> None:
        """Let a change to `keep` or `mute` count for the rest of the running cell too."""
        if execution := self._own_execution():
            new = Options().rules(self.settings.current(), strict=execution.rules.strict)
            keep, mute = (
                tuple(rule for rule in old if not rule.is_setting)
                for old in (execution.rules.keep, execution.rules.mute)
            )
            rules = replace(
                execution.rules, keep=keep + new.keep, mute=mute + new.mute, hide=new.hide
            )
            self._switch(execution, rules, execution.folds)

    def _switch(self, execution: Execution, rules: Rules, folds: bool) -> None:
        def switch() -> None:
            execution.rules = rules
            if execution.mode is not FoldMode.FAULTED:
                execution.mode = FoldMode.FOLD if folds else FoldMode.PASS
            if cell := self.router.cells.get(execution.request):
                cell.recording.change_rules(rules)
                if not folds:
                    cell.step_aside(time.monotonic(), for_good=True)

        self.hooks.worker.call(switch)
        if execution.running:
            self._choose_mode()

    def _choose_mode(self) -> None:
        """Step aside while no running cell folds. Subshells can run several at once."""
        folds = [execution.folds for execution in list(self._executions.running.values())]
        self.hooks.set_direct(not any(folds) if folds else not self.frontend.is_live)

    def _header(self) -> Parent:
        if not self.frontend.is_live:
            return self.frontend.parent_header
        request = self.shell.parent_header or {}  # While ipykernel 6 starts, it has None here.
        return dict(request.get("header", {}))

    def _own_execution(self) -> Execution | None:
        """The execution of the cell that is asking."""
        return self._executions.of(self._header())

    def _new_header(self) -> Parent:
        if not self.frontend.is_live:
            self.frontend.parent_header = {
                "msg_id": str(next(self._terminal_cells)),
                "msg_type": "execute_request",
            }
        return {"msg_id": "", **self._header()}

    def _execution(self, header: Parent, options: Options | None) -> Execution:
        settings, given = self.settings.current(), options or Options()
        folds = not given.off if options else settings.auto
        rules = given.rules(settings, strict=options is not None and folds)
        request = getattr(self.shell, "parent_header", None) or {}
        cell = CellIdentity(host_of(self.shell, request), cell_id_of(request))
        return Execution(header, settings, rules, FoldMode.FOLD if folds else FoldMode.PASS, cell)

    def _stray_execution(self, header: Parent) -> Execution:
        """The execution for a widget's callback, or for a thread of a forgotten cell."""
        execution = self._execution(header, None)
        return replace(execution, cell=CellIdentity(), stage=Stage.ENDED, saw_all_output=False)

    def _begin(self, info: Any) -> None:
        running = self._executions.running.get(threading.get_ident())
        if running and running.request == self._header().get("msg_id"):
            return  # A cell runs another cell, as `%%capture` does.
        try:
            options = options_of(info.raw_cell)
            execution = self._execution(self._new_header(), options)
            is_cell = options or info.store_history or runs_cells_without_history()
            if self.frontend.is_live and not is_cell:
                execution.mode = FoldMode.PASS  # A program will read this query of the front end's.
            execution.source = info.raw_cell
            execution.cell = execution.cell._replace(
                names=names_of_cell(execution.cell.cell_id, info.raw_cell),
                number=compat.execution_count(self.shell, info),
                is_rerun=execution.folds and _name_of(execution) in self._journaled,
            )
            CATALOG.notebook = compat.notebook_of(execution.cell.cell_id)
            if execution.folds and not is_captured(info.raw_cell):
                execution.snapshot = Snapshot(info.raw_cell, self.shell.user_ns)
            elif execution.cell.names:
                execution.cell = execution.cell._replace(is_rerun=False)
                CATALOG.note_gap(execution.identity, execution.directory)
            self.hooks.hook()
            self._start(execution)
            ONLY_COPIES.release(execution.directory, execution.cell.names)
        except Exception as error:
            self.hooks.report(error)

    def _start(self, execution: Execution) -> None:
        execution.thread = threading.get_ident()
        self._watches[execution.thread] = OutcomeWatch(self.shell)
        execution.advance(Stage.RUNNING)
        execution.last_output = time.monotonic()
        self._executions.add(execution)
        self.hooks.origins.forget()
        self._executions.running[execution.thread] = execution
        self.forked = self.hooks.queue.has_faulted = False
        self.hooks.worker.begin_cell(shows_late_output=execution.cell.host is not Host.OTHER)
        if execution.source is not None:
            self.hooks.on_direct_text = partial(
                compat.add_to_history, self.shell, execution.cell.number
            )
        self._choose_mode()
        if execution.rules.strict:
            self.hooks.worker.wake()

    def _hear_from_page(self, content: dict[str, Any]) -> None:
        request, news = str(content.get("request")), str(content.get("news"))
        self.hooks.worker.wake(partial(self.router.hear_from_page, request, news))

    def _unraisable(self, stock: Callable[[Any], object], error: Any) -> None:
        """Python drops an interrupt that lands in a garbage collection, so it is sent again.

        nbquiet puts collections off, which makes them longer, and more likely to be hit.
        """
        execution = self._executions.running.get(threading.get_ident())
        if error.exc_type is not KeyboardInterrupt or not execution or self.hooks.queue.is_retired:
            stock(error)
            return

        def again() -> None:
            if execution.may_be_interrupted:
                compat.interrupt(execution.thread, with_children=False)

        self.hooks.worker.wake(again)

    def _note_traceback(self, error: BaseException | None, caller: FrameType) -> None:
        if watch := self._watches.get(threading.get_ident()):
            watch.note_traceback(error, caller)

    def _end(self, result: Any) -> None:
        execution = self._executions.running.get(threading.get_ident())
        info = getattr(result, "info", None)
        if execution is None:
            return
        if execution.source is None or info is None or info.raw_cell == execution.source:
            execution.may_be_interrupted = False
            execution.outcome = self._watches[execution.thread].outcome(result)
        if execution.outcome is State.INTERRUPTED:
            self.hooks.worker.note_interrupt()
        # This cell loaded the extension, so in a kernel its reply ends it.
        if execution.source is None:
            if not self.frontend.is_live:
                self._conclude()
        elif info is None or info.raw_cell == execution.source:
            self._conclude()
            if execution.stopped_by and result and result.success:  # `!cmd` swallows an interrupt.
                result.error_in_exec = KeyboardInterrupt(
                    f"stopped by the rule {execution.stopped_by}"
                )

    def _on_reply(self, header: Parent) -> None:
        self.hooks.hook()
        if threading.get_ident() in self._executions.running:
            self._conclude()
        elif self.hooks.pending:
            self._despite_interrupts(partial(self._finish, header.get("msg_id", "")))

    def _conclude(self) -> None:
        execution = self._executions.running.pop(threading.get_ident())
        execution.may_be_interrupted = False
        request, name = execution.request, _name_of(execution)
        if self.hooks.queue.is_retired:  # A forked child has run off the end of the cell.
            return
        try:
            try:
                self._await_other_writers()
            finally:
                execution.advance(Stage.ENDING)
            if self.hooks.pending or request in self.router.cells or execution.cell.is_rerun:
                self._despite_interrupts(partial(self._finish, request))
            execution.advance(Stage.ENDED)
            # The journal has these by now, and an execution is kept for long.
            execution.source = execution.snapshot = None
            self.hooks.on_direct_text = None
            self._choose_mode()
            if (cell := self.router.cells.get(request)) and cell.recording.journal.persisted:
                self._journaled.add(name)
            if execution.cell.host in (Host.LAB, Host.COLAB):
                self._page_server.serve_finished_cells()
        except KeyboardInterrupt:
            pass  # The cell is over, which is all that the interrupt asked for.
        except Exception as error:
            self.hooks.report(error)

    def _await_other_writers(self) -> None:
        if self.forked and self._children:
            self._children.catch_up()
            # The flush returns once the I/O thread has got that far.
            self.frontend.streams[0].flush()
        for stream in self.frontend.streams:
            compat.await_descriptor_text(stream.file)

    def _despite_interrupts(self, job: Any) -> None:
        """An interrupt only limits the wait."""
        while True:
            with suppress(KeyboardInterrupt):
                self.hooks.worker.call(job)
                return

    def _finish(self, request: str) -> None:
        self.router.finish(request, time.monotonic())

    def _catch_up(self) -> None:
        if not self.hooks.queue.is_retired:
            self.hooks.worker.call(self.router.seal)


def _name_of(execution: Execution) -> str:
    """What a cell keeps when it is edited and run again: its id, or all but its numbers."""
    return execution.cell.cell_id or without_numbers(execution.source or "")
