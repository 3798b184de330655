"""`Recording` takes commands from its driver, and answers with frozen facts.

The kernel, `clean`, `fold()` and `nbquiet fold` all drive one. They give it text and outputs as they
come, and ask it to `draw` whenever the reader should see more. Text goes to the journal before the
core sees it, and so does all that a redraw erases.
"""

from __future__ import annotations

import sys
from array import array
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from nbquiet.core.commands import Command, DrawReason, Marker, MayRedraw, Output, Text
from nbquiet.core.log.intake import Intake
from nbquiet.core.log.overwritten import Overwritten
from nbquiet.core.rules import Rules
from nbquiet.core.screen.screen import Screen
from nbquiet.core.summarize.build import summarize
from nbquiet.core.summarize.numbers import READINGS_ROW, has_series, results_in
from nbquiet.core.summary import (
    Earlier,
    State,
    Summary,
    Whereabouts,
    on_keeping,
    on_muting,
    on_reading,
)
from nbquiet.journal import format as fmt
from nbquiet.journal.sinks import Limits
from nbquiet.journal.writer import Journal
from nbquiet.recording.answer_types import KeptOutputs, Outline, Status, UnfinishedLine
from nbquiet.recording.hidden_part import HiddenPart, Saving
from nbquiet.recording.journaling import Journaling
from nbquiet.recording.output_intake import OutputIntake
from nbquiet.text import saved_outputs as saved
from nbquiet.text.lines.line import Origin
from nbquiet.text.mime_bundles import WIDGET, has_heading, size_of
from nbquiet.text.saved_outputs import Saved
from nbquiet.text.terminal import BS, CR, LF, encode

# Once outputs are sure to be stored, at most this many bytes of them wait.
_MOST_PENDING = 2_000_000


class Recording:
    """One cell's output, journaled and folded. With `saving`, it is packed for a notebook too."""

    def __init__(
        self,
        rules: Rules,
        journal: Journal,
        saving: Saving | None = None,
        *,
        summary_comes_last: bool = False,
    ) -> None:
        self.journal = journal
        # A summary compares with the run that this gives.
        self.earlier: Callable[[], Earlier | None] = lambda: None
        self._intake = Intake(rules)
        self._log, self._overwritten = self._intake.log, self._intake.overwritten
        self._erased = Overwritten(rules)  # This has the numbers that the user has cleared away.
        self._screen = Screen(self._intake, summary_comes_last=summary_comes_last)
        self._journaling = Journaling(journal, self._intake, self._screen, saving)
        self._outputs = OutputIntake(journal, self._journaling, self._intake)
        self._all_rules = rules  # This has every `keep` and `mute` rule that has applied.
        self._ending: Summary | None = None
        journal.header |= rules.stored()

    # These commands bring in what the cell does.

    def write(self, stream: int, data: bytes) -> None:
        self.write_runs([(stream, data)])

    def write_runs(self, runs: list[tuple[int, bytes]], *, written_ahead: bool = False) -> None:
        """Take pieces of text, each with its stream. With `written_ahead`, they are on disk already."""
        self._journaling.set_destination(to_widget=False)
        self._journaling.write(runs, written_ahead=written_ahead)

    def flush(self, stream: int) -> None:
        self._journaling.flush(stream)

    def begin_stream_output(self, fields: Saved) -> None:
        """Note that the next text is a file's stream output, which has these fields."""
        self._journaling.begin_output()
        if self.hidden:
            self.hidden.add_fields(fields)

    def add(self, output: Output, in_file: Saved | None = None) -> None:
        """Take a display, a result or an error. If it is `in_file`, the journal needs no copy."""
        size = output.size = output.size or size_of(output.data)
        output.takes_caption = not (
            WIDGET in output.data or has_heading(output.data) or output.is_data
        )
        self._journaling.begin_output()
        self._journaling.set_destination(to_widget=False)
        self._screen.expect(output)
        first, pending = self._log.number, self._journaling.events.outputs
        text, is_muted = self._outputs.add(output)
        output.lines = range(first, self._log.number)
        output.text_field = _field_with(text, output.data)
        if self.hidden and not is_muted:
            self.hidden.add(
                output, in_file or saved.of(output.kind, output.content), self._all_rules
            )
        if not in_file:
            pending.add(_stored(output, is_muted=is_muted), size)
        if pending.size > _MOST_PENDING and self.needs_journal:
            self._journaling.persist_if_needed()
            pending.store(with_updates=False)

    def update(self, output: Output) -> None:
        """Take the new content of a display."""
        self._journaling.events.outputs.update(output.content)
        self._outputs.update(output)
        self._overwritten.update_display(
            fmt.display_id_of(output.content), output.data.get("text/html")
        )
        if self.hidden:
            self.hidden.update(output.content, self._all_rules)

    def add_frame(self, text: str) -> None:
        """Take what a bar says just now, where a widget draws it."""
        self._overwritten.add_lines([encode(" ".join(text.split()))])

    def replace_latest(self, output: Output) -> bool:
        """Show an output in place of the latest display, if there is one."""
        if record := self._log.figures.display:
            # It has no number, so no other figure's caption stands above it.
            record.output = output
        return record is not None

    def store_only(self, what: Text | Output) -> None:
        """Store what is never drawn in the cell."""
        journaling = self._journaling
        journaling.is_required = True
        if isinstance(what, Text):
            journaling.end_lines()
            journaling.set_destination(to_widget=True)
            journaling.events.written[what.stream] += len(what.data)
            self._outputs.store_only(*what)
        else:
            what.lines = range(self._log.number, 0)
            journaling.events.outputs.add(_stored(what, is_in_widget=True), what.size)
            journaling.seal()

    def learn_origin(self, line: bytes, origin: Origin | None) -> None:
        """From here on, lines like this one have this origin."""
        self._log.keys.learn_origin(line, origin)

    def change_rules(self, rules: Rules) -> None:
        self._log.change_rules(rules)
        self._overwritten.rules = self._erased.rules = rules
        self._screen.forget_verdicts()
        keep = tuple(dict.fromkeys(self._all_rules.keep + rules.keep))
        mute = tuple(dict.fromkeys(self._all_rules.mute + rules.mute))
        self._all_rules = replace(rules, keep=keep, mute=mute)
        self.journal.change_header(self._all_rules.stored())

    def clear(self) -> None:
        """Note that the user has cleared the cell."""
        journaling = self._journaling
        journaling.clear()
        self._outputs = OutputIntake(self.journal, journaling, self._intake)
        self._erased.add_lines(self._log.sampled_texts())
        self._log.clear()
        self._screen.clear()

    def restart(self, *, for_debugger: bool = False) -> None:
        """Begin a new layout at a prompt, since the user will have read all that is above it."""
        self._log.restart(keeps_floods=not for_debugger)
        if for_debugger:
            self._log.change_rules(replace(self._log.rules, strict=False))
        self._screen.restart()

    # These commands are about the screen.

    def draw(
        self, now: float, why: DrawReason = DrawReason.RUNNING, may_redraw: MayRedraw | None = None
    ) -> list[Command]:
        """What to send to the reader. Without `may_redraw`, nothing is ever taken back."""
        commands, self._ending = self._screen.update(now, why, may_redraw), None
        is_redraw = bool(commands) and commands[0] is Marker.CLEAR
        self._journaling.is_required |= is_redraw or self._screen.drawing.has_summary
        if is_redraw:
            self._journaling.seal()
        self._journaling.store_drawing()
        return commands

    def draw_unfinished(self, stream: int, *, force: bool = False) -> list[Command]:
        """What to send for a stream's unfinished line. Call this after `draw`."""
        return self._screen.draw_open_line(stream, force=force)

    def finish(
        self,
        now: float = 0.0,
        may_redraw: MayRedraw | None = None,
        why: DrawReason = DrawReason.FINAL,
    ) -> list[Command]:
        """End the run, and draw it a last time. Text that comes later continues it."""
        self._journaling.end_lines()
        return self.draw(now, why, may_redraw)

    def fit_to(self, rows: int) -> list[Command]:
        """Draw a finished run again, in about so many rows. It gives nothing if that hides no more."""
        self._log.rules = replace(self._log.rules, most_rows=rows)
        self._log.version += 1
        self.request_final_redraw()
        self._ending = None
        return self._screen.update(0.0, DrawReason.FINAL, lambda *_: True)

    def request_final_redraw(self) -> None:
        """Note that something on screen is not where it was asked for."""
        self._screen.live_lines.needs_final_redraw = True

    def note_other_output(self) -> None:
        """Note that other output follows what is drawn, so no line can be drawn over any more."""
        self._screen.live_lines.interrupt()

    # These commands are about the journal.

    def require_journal(self) -> None:
        """Keep the journal even if nothing folds, since some text may never be drawn."""
        self._journaling.is_required = True

    def require_journal_if_folding(self) -> None:
        """Keep the journal if the text so far would fold, although it has not been drawn yet."""
        self._journaling.is_required |= self._screen.current_layout().hides

    def sync(self) -> None:
        """Make what was written survive a crash, if the journal is needed."""
        self._journaling.sync()

    def seal(self) -> None:
        """Make what was written readable."""
        self._journaling.seal(is_for_reading=True)
        if (readings := self._overwritten.readings).lines:
            self.journal.add((fmt.READINGS, readings))

    def close(
        self, *, always_keep: bool = False, in_memory: bool = False, outcome: State = State.UNKNOWN
    ) -> None:
        """Close the journal of a finished run.

        If the screen has everything, it is dropped, or at most kept `in_memory`.
        """
        if self.needs_journal or always_keep:
            self.journal.persist()
        else:
            self.journal.discard()
            if not in_memory:
                self._journaling.events.outputs.drop_unnamed()
                return
        self.seal()
        # A fault here must not cost the journal its end. It comes again when the driver asks.
        with suppress(Exception):
            self._ending = self._summarize(running=False, with_charts=True)
            self.journal.add((fmt.SUMMARY, self._ending.stored()))
        results = self._ending.results if self._ending else ()
        if self._journaling.events.cleared.lines:  # A summary knows only what has come since.
            self._erased.add_lines(self._log.sampled_texts())
            results = results_in(self._erased.readings, self._log.rules.metric) or results
        self._journaling.close(outcome.value, results)

    def abandon(self) -> None:
        """End the run after a fault. Lines without labels get them when they are read."""
        self._ending = None
        self.journal.persist()
        for stream in self.journal.open_streams():
            self.journal.break_line(stream)
        self.journal.seal(array("I"), {})
        with suppress(Exception):
            self._journaling.seal()
        self.journal.close({"faulted": True})

    # These questions change nothing.

    @property
    def hidden(self) -> HiddenPart | None:
        return self._journaling.hidden

    @property
    def needs_journal(self) -> bool:
        """Whether anything was written that the screen does not have."""
        return self._journaling.is_needed

    @property
    def has_series(self) -> bool:
        """Whether the cell has printed a metric twice, or a measurement at each of a few steps."""
        return has_series(self._log) or len(self._overwritten.readings.lines) > 1

    @property
    def has_unseen_curve(self) -> bool:
        """Whether the cell has overwritten a curve, which a summary can show though nothing folds."""
        has_readings = bool(self._overwritten.readings.lines)
        return has_readings and any(row.key == READINGS_ROW for row in self.summary().rows)

    @property
    def stopped_by(self) -> str:
        """The `stop` rule that a line has matched."""
        return rule.pattern if (rule := self._intake.stopped_by) else ""

    @property
    def may_redraw(self) -> bool:
        """Whether the latest drawing could have been a redraw."""
        return self._log.may_redraw

    @property
    def is_thinned(self) -> bool:
        """Whether frames of a progress bar were left out."""
        return self._journaling.is_thinned

    @property
    def slow_rules(self) -> list[str]:
        """A notice for each rule that was set aside."""
        rules = (
            self._all_rules.keep
            + self._all_rules.mute
            + self._all_rules.hide
            + self._all_rules.stop
        )
        slow = dict.fromkeys(rule.named for rule in rules if rule.is_set_aside)
        return [f"nbquiet set a rule aside for this cell, since it is too slow: {p}" for p in slow]

    def status(self) -> Status:
        screen = self._screen
        return Status(
            self._log.number,
            screen.drawing.lines,
            screen.hidden_lines,
            screen.hidden_figures,
            screen.drawing.has_summary,
            screen.layout.folds,
            screen.has_news,
            screen.holds_traceback,
            screen.is_waiting_for_time,
        )

    def unfinished(self, stream: int) -> UnfinishedLine:
        line, screen = self._intake.open_lines[stream], self._screen
        return UnfinishedLine(
            self._journaling.events.written[stream] - line.size,
            bool(line.size or self._intake.nested_bars[stream].bars),
            line.is_bar,
            screen.live_lines.is_on_screen(stream),
            screen.is_behind(stream),
        )

    def undrawn_text(self, stream: int) -> bytes:
        """What the screen lacks of a stream's unfinished line."""
        line = self._intake.open_lines[stream]
        return bytes(line.data[self._screen.live_lines.sent(line) :])

    def will_hide(self, stream: int, data: bytes) -> bool:
        """Whether this text would most likely be folded or thinned, if it came next."""
        if data.endswith(b"\n") and not self._intake.open_lines[stream].size:
            keys, muted = self._log.keys.known(data[:-1]), self._log.places.muted_keys
            return all(key in muted or self._screen.likely_folds(key) for key in keys)
        return self._screen.live_lines.is_thinning and LF not in data and (CR in data or BS in data)

    def would_end_redraws(self, output: Output) -> bool:
        """Whether no redraw will be possible once this output is drawn, although one is now."""
        if self._log.figures.is_past_ceiling:
            return False
        return self._screen.drawing.may_resend() and not self._screen.drawing.may_resend(output)

    def kept_outputs(self) -> KeptOutputs:
        figures = self._log.figures
        first = tuple(record.output for record in figures.first if record.output)
        return KeptOutputs(figures.is_past_ceiling, first, figures.latest)

    def caption_of(self, figure: int) -> range:
        self._log.read_captions()
        return self._log.figures.captions.of(figure)

    def outline(self) -> Outline:
        screen, layout = self._screen, self._screen.current_layout()
        names = {group: screen.row_of(group, layout) for group in set(layout.groups.values())}
        rows = tuple(
            (names[layout.groups[key]] if key in layout.groups else "", key.line.level)
            for key in self._log.keys.heads
        )
        in_sight = tuple(screen.drawing.in_sight)
        return Outline(self._log.labelled, rows, in_sight, bool(self._all_rules.mute))

    def summary(self, *, running: bool = False, with_charts: bool = True) -> Summary:
        summary = None if running else self._ending
        summary = summary or self._summarize(running=running, with_charts=with_charts)
        run = self.journal.id
        if self.journal.is_all_on_disk:
            advice = on_reading(run)
        else:
            advice = (
                f"To read all its lines, run %quiet show {run} in a cell, before the kernel stops."
            )
        whereabouts = Whereabouts(advice=advice)
        if summary.figures and self._log.figures.is_past_ceiling:
            to_see = f"To see them, run %quiet show {run} where the cell ran."
            whereabouts = whereabouts._replace(figures_advice=to_see)
        notices = (*self.slow_rules, *_losses(self.journal))
        return replace(summary, whereabouts=whereabouts, notices=notices)

    def _summarize(self, *, running: bool, with_charts: bool) -> Summary:
        summary = summarize(
            self.journal.id,
            self._log,
            self._screen,
            self._overwritten.readings,
            running=running,
            with_charts=with_charts,
            earlier=self.earlier,
            is_cleared=bool(self._journaling.events.cleared.lines),
        )
        rules = self._all_rules
        matched = [rule for rule in rules.mute if rule.has_matched and summary.muted]
        matched += (rule for rule in rules.hide if rule.has_matched and summary.lines)
        kept = (
            rule for rule in rules.keep if rule.has_matched and rule.is_setting and summary.folds
        )
        if self.stopped_by:
            summary = summary.with_remark(f"stopped by the rule {self.stopped_by}")
        said = dict.fromkeys([*summary.rules, *map(on_muting, matched), *map(on_keeping, kept)])
        return replace(summary, rules=tuple(said), tables=self._outputs.tables)


def in_memory(rules: Rules, saving: Saving | None = None) -> Recording:
    """A recording for text that is already in memory, so its journal needs no limit and no packing."""
    journal = Journal("", None, Limits(in_memory=sys.maxsize, compression=0))
    return Recording(rules, journal, saving)


def _losses(journal: Journal) -> Iterator[str]:
    cause = journal.problem
    if journal.has_lost_outputs:
        yield f"Some displays can no longer be read back: {cause}."
    if lost := journal.lost:
        yield f"Lines {lost.start + 1:,} to {lost.stop:,} can no longer be read back: {cause}."
    elif cause:
        yield f"Only this process holds the newest lines: {cause}."


def _stored(output: Output, **flags: bool) -> dict[str, Any]:
    """An output as the journal has it."""
    notes = {"lines": len(output.lines), "field": output.text_field, "site": output.site, **flags}
    stored = {"output_type": output.kind, "line": output.lines.start, **output.content}
    return stored | {name: note for name, note in notes.items() if note}


def _field_with(text: str | None, data: dict[str, Any]) -> tuple[str, str] | None:
    """The MIME type whose value is `text`, and the newline that it may have after that."""
    for kind, value in data.items():
        if text is not None and isinstance(value, str) and value.startswith(text):
            if value[len(text) :] in ("", "\n"):
                return kind, value[len(text) :]
    return None
