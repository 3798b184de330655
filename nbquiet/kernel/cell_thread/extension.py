"""Hooks nbquiet into a shell, and follows the start and end of each cell."""

from __future__ import annotations

import asyncio
import itertools
import math
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from time import monotonic
from typing import Any

from nbquiet.catalog import CATALOG
from nbquiet.core.rules import Rules
from nbquiet.core.summarize.build import State
from nbquiet.journal.only_copies import ONLY_COPIES
from nbquiet.kernel.any_thread import compat
from nbquiet.kernel.any_thread.execution import Plan, Stage, Treatment
from nbquiet.kernel.any_thread.frontend import KernelOutlet, Parent, outlet_for
from nbquiet.kernel.any_thread.hosts import (
    Host,
    cell_id_of,
    host_of,
    is_voila,
    names_of_cell,
    without_numbers,
)
from nbquiet.kernel.cell_thread.config import Quiet, problems_in
from nbquiet.kernel.cell_thread.magic_options import Options, options_of
from nbquiet.kernel.cell_thread.page_server import Pager
from nbquiet.kernel.io_thread.forked_children import Children
from nbquiet.kernel.worker.router import Router
from nbquiet.kernel.writing_threads.message_hook import Messages
from nbquiet.kernel.writing_threads.stream_hooks import Hooks


class Extension:
    def __init__(self, shell: Any) -> None:
        self.shell = shell
        for name, problem in problems_in(shell.config).items():
            print(f"nbquiet ignores a setting: {problem}", file=sys.stderr)
            del shell.config["Quiet"][name]
        self.settings = Quiet(parent=shell)
        self.forked = False
        self.outlet = outlet_for(shell)
        self.router = Router(self.outlet, shell, self._plan_stray)
        self.hooks = Hooks(self.outlet, self.router)
        self._pager = Pager(shell, self.router)
        self._running = self.router.running
        self._children: Children | None = None
        self._journaled: set[str] = set()  # the names of cells that have had a journal
        self._terminal_cells = itertools.count()
        self._undo = ExitStack()

    def install(self, options: Options | None = None) -> None:
        """Hook in. The cell that is running counts as begun, with `options`."""
        shell, outlet, undo = self.shell, self.outlet, self._undo
        undo.callback(self.hooks.unhook)
        for stream in outlet.streams:
            stream.flush()
            self.hooks.worker.call(partial(compat.detach_thread, stream.file))
        CATALOG.directory = self.settings.directory
        CATALOG.catch_up = self._catch_up
        undo.callback(setattr, CATALOG, "catch_up", lambda: None)
        undo.callback(self._pager.close)
        self.hooks.hook()
        undo.callback(compat.bypass_tee(shell))
        if isinstance(outlet, KernelOutlet):
            messages = Messages(outlet, self.hooks, self.router, self._on_reply)
            self._children = Children(outlet.io_thread, outlet.session, messages.admit_from_child)
            undo.callback(messages.hook())
            undo.callback(self._children.hook())
        for event, callback in (("pre_run_cell", self._begin), ("post_run_cell", self._end)):
            shell.events.register(event, callback)
            undo.callback(shell.events.unregister, event, callback)
        plan = self._plan(self._new_header(), options)
        plan.watched = False
        self._start(plan)

    def uninstall(self) -> None:
        for plan in self._running.values():
            plan.advance(Stage.ENDING)
        self._running.clear()
        self.hooks.call(self.router.end_all)  # while all that reaches the cells is still watched
        self._undo.close()
        self.settings.mend(self.shell.config)

    @contextmanager
    def part_of_cell(self, options: Options) -> Iterator[None]:
        """Fold the running cell with other options for a while."""
        plan = self._own_plan()
        if plan is None or plan.treatment is Treatment.FAULTED:
            yield
            return
        before = plan.rules, plan.folds
        rules = self._rules(options, strict=True)
        rules = replace(rules, keep=plan.rules.keep + rules.keep, mute=plan.rules.mute + rules.mute)
        try:
            self._switch(plan, rules, not options.off)
            yield
        finally:
            self._switch(plan, *before)

    def step_aside(self) -> None:
        """Leave the rest of the running cell alone, so that no `mute` hides an error of ours."""
        if plan := self._own_plan():
            self._switch(plan, plan.rules, False)

    def become_child(self) -> None:
        self.hooks.become_child()
        if self._children:
            self._children.become_child()

    def apply_rules(self) -> None:
        """Let a change to `keep` or `mute` count for the rest of the running cell too."""
        if plan := self._own_plan():
            new = self.settings.rules(strict=plan.rules.strict)
            keep, mute = (
                tuple(rule for rule in old if not rule.is_setting)
                for old in (plan.rules.keep, plan.rules.mute)
            )
            rules = replace(plan.rules, keep=keep + new.keep, mute=mute + new.mute)
            self._switch(plan, rules, plan.folds)

    def _switch(self, plan: Plan, rules: Rules, folds: bool) -> None:
        def switch() -> None:
            plan.rules = rules
            if plan.treatment is not Treatment.FAULTED:
                plan.treatment = Treatment.FOLD if folds else Treatment.PASS
            if cell := self.router.cells.get(plan.header["msg_id"]):
                cell.recording.change_rules(rules)
                if not folds:
                    cell.step_aside(monotonic(), for_good=True)

        self.hooks.worker.call(switch)
        if plan.running:
            self._choose_way()

    def _choose_way(self) -> None:
        """Step aside while no running cell folds. Subshells can run several at once."""
        folds = [plan.folds for plan in list(self._running.values())]
        self.hooks.set_direct(not any(folds) if folds else not self.outlet.is_live)

    def _header(self) -> Parent:
        if not self.outlet.is_live:
            return self.outlet.parent_header
        return dict(
            (self.shell.parent_header or {}).get("header", {})
        )  # None as ipykernel 6 starts

    def _own_plan(self) -> Plan | None:
        """The plan of the cell that is asking."""
        return self.router.plans.get(self._header().get("msg_id", ""))

    def _new_header(self) -> Parent:
        if not self.outlet.is_live:
            self.outlet.parent_header = {
                "msg_id": str(next(self._terminal_cells)),
                "msg_type": "execute_request",
            }
        return {"msg_id": "", **self._header()}

    def _rules(self, options: Options, *, strict: bool) -> Rules:
        rules = self.settings.rules(strict=strict, keep=options.keep, mute=options.mute)
        return replace(rules, keep_own=options.keep_own)

    def _plan(self, header: Parent, options: Options | None) -> Plan:
        settings, given = self.settings, options or Options()
        folds = not given.off if options else settings.auto
        request = getattr(self.shell, "parent_header", None) or {}
        return Plan(
            header,
            self._rules(given, strict=options is not None and not given.off),
            settings.directory(),
            settings.embed_kb * 1000,
            settings.stall_seconds,
            settings.redraw,
            Treatment.FOLD if folds else Treatment.PASS,
            host_of(self.shell, request),
            cell_id_of(request),
        )

    def _plan_stray(self, header: Parent) -> Plan:
        """For output that no known cell has: a widget's callback, or a thread of a forgotten cell."""
        plan = replace(self._plan(header, None), host=Host.OTHER, watched=False)
        plan.advance(Stage.ENDED)
        return plan

    def _begin(self, info: Any) -> None:
        running = self._running.get(threading.get_ident())
        if running and running.header["msg_id"] == self._header().get("msg_id"):
            return  # a cell run by a cell, as under %%capture
        try:
            options = options_of(info.raw_cell)
            plan = self._plan(self._new_header(), options)
            if self.outlet.is_live and not (options or info.store_history or is_voila()):
                plan.treatment = Treatment.PASS  # a front end's own query, for a program to read
            plan.source, plan.count = info.raw_cell, compat.execution_count(self.shell, info)
            plan.is_rerun = plan.folds and _name_of(plan) in self._journaled
            plan.names = names_of_cell(plan.cell_id, info.raw_cell)
            self.hooks.hook()
            self._start(plan)
            ONLY_COPIES.release(plan.directory, plan.names)
        except Exception as error:
            self.hooks.report(error)

    def _start(self, plan: Plan) -> None:
        plan.thread = threading.get_ident()
        plan.advance(Stage.RUNNING)
        plan.started = plan.last_output = monotonic()
        self.router.add_plan(plan)
        self.hooks.origins.forget()
        self._running[plan.thread] = plan
        self.forked = self.hooks.has_faulted = False
        self.hooks.worker.interrupted_at = math.inf
        if plan.source is not None:
            self.hooks.on_direct_text = partial(compat.add_to_history, self.shell, plan.count)
        self._choose_way()
        if plan.rules.strict:
            self.hooks.worker.wake()

    def _end(self, result: Any) -> None:
        plan, info = self._running.get(threading.get_ident()), getattr(result, "info", None)
        if plan is None:
            return
        if plan.source is None or info is None or info.raw_cell == plan.source:
            plan.outcome = _outcome(result)
        if plan.outcome is State.INTERRUPTED:
            self.hooks.worker.note_interrupt()
        if plan.source is None:  # it loaded the extension, so in a kernel its reply ends it
            if not self.outlet.is_live:
                self._conclude()
        elif info is None or info.raw_cell == plan.source:
            self._conclude()

    def _on_reply(self, header: Parent) -> None:
        self.hooks.hook()
        if threading.get_ident() in self._running:
            self._conclude()
        elif self.hooks.pending:
            self._despite_interrupts(partial(self._finish, header.get("msg_id", "")))

    def _conclude(self) -> None:
        plan = self._running.pop(threading.get_ident())
        request, name, plan.source = plan.header["msg_id"], _name_of(plan), None
        if self.hooks.retired:  # a forked child has run off the end of the cell
            return
        try:
            try:
                self._await_other_writers()
            finally:
                plan.advance(Stage.ENDING)
            if self.hooks.pending or request in self.router.cells or plan.is_rerun:
                self._despite_interrupts(partial(self._finish, request))
            plan.advance(Stage.ENDED)
            self.hooks.on_direct_text = None
            self._choose_way()
            if (cell := self.router.cells.get(request)) and cell.journal.persisted:
                self._journaled.add(name)
            self._offer_pager(plan)
        except KeyboardInterrupt:
            pass  # the cell is over, which is all that the interrupt asked for
        except Exception as error:
            self.hooks.report(error)

    def _await_other_writers(self) -> None:
        if self.forked and self._children:
            self._children.catch_up()
            self.outlet.streams[0].flush()  # returns once the I/O thread has got that far
        for stream in self.outlet.streams:
            compat.await_descriptor_text(stream.file)

    def _offer_pager(self, ended: Plan) -> None:
        if ended.host not in (Host.LAB, Host.COLAB):
            return
        for cell in list(self.router.cells.values()):
            publisher = cell.publisher
            may_be_missed = bool(publisher.beacon and publisher.beacon.count)
            if cell.finished and (may_be_missed or publisher.needs_pager):
                self._pager.remember(cell.journal.id, publisher)
                self._pager.open()

    def _despite_interrupts(self, job: Any) -> None:
        """An interrupt only limits the wait."""
        while True:
            with suppress(KeyboardInterrupt):
                self.hooks.worker.call(job)
                return

    def _finish(self, request: str) -> None:
        self.router.finish(request, monotonic())

    def _catch_up(self) -> None:
        if not self.hooks.retired:
            self.hooks.worker.call(self.router.seal)


def _name_of(plan: Plan) -> str:
    """What a cell keeps when it is edited and run again: its id, or all but its numbers."""
    return plan.cell_id or without_numbers(plan.source or "")


def _outcome(result: Any) -> State:
    if result is None:
        return State.UNKNOWN
    if isinstance(result.error_in_exec, KeyboardInterrupt | asyncio.CancelledError):
        return State.INTERRUPTED
    return State.FINISHED if result.success else State.FAILED
