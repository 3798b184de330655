"""Chooses how a finished cell is saved, so that it is hardly ever larger than without nbquiet.

| Form     | Its hidden lines are            | It is used when                           |
|----------|---------------------------------|-------------------------------------------|
| plain    | text in `<details>`             | packing them would not pay for the script |
| scripted | packed, and a script reads them | it would, or figures are hidden           |
| bare     | packed, or not in the notebook  | neither of those fits                     |

The form follows from the sizes of the lines. The summary then has as much detail as there is room for.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from nbquiet.core.summary import Row, Summary, Turn, with_fewer_turns
from nbquiet.notebook.saving import carriers
from nbquiet.notebook.saving.carriers import MIME, Bundle
from nbquiet.notebook.saving.hidden_part import Copies, HiddenPartWriter, Listed, Log
from nbquiet.text.phrases import plural
from nbquiet.text.terminal import encode
from nbquiet.unpatched import json
from nbquiet.view import html
from nbquiet.view.escaping import row_id
from nbquiet.view.html import Detail
from nbquiet.view.live_push import charts_block
from nbquiet.view.script_bundle import script
from nbquiet.view.text import as_latex, summary_text

MOST_GROWTH, SHARE_OF_GROWTH = 5000, 0.05  # A cell may grow by the larger of these.
# The outputs' own fields take at most so many bytes, the least of them, and the anchor's.
_FIELDS, _LEAST_FIELDS, _ANCHOR_FIELDS = 800, 450, 230
_LEAST_SUMMARY, _LARGEST_SUMMARY = 2500, 45_000
_WITH_EXCERPTS = 5500  # A scripted summary has excerpts only while it stays this small.
_LARGEST_PLAIN = 500_000  # A click draws all the lines of a plain summary.
_WORTH_KEEPING = 100_000  # A smaller log is simply sent again.
_TO_READ = "The notebook holds all the lines. To read them, {}run nbquiet log {} in its folder."
_TO_SEE = "The notebook holds them. To see them, {}have nbquiet restore put them back."
_OR_TRUST = "open it in Jupyter and trust it, or "

_BRIEF = Detail(0, origins=False, ranks=False, rules=False)
_TERSE = replace(_BRIEF, words=False)
# A summary has the first of these that fits: so many rows, ranks and turns, with this in each row.
_DETAILS = (
    (8, None, 201, Detail(300, charts=2)),
    (8, None, 201, Detail(120, charts=1)),
    (8, None, 201, Detail(40)),
    (8, None, 201, Detail(0)),
    *((8, None, turns, Detail(0, ranks=False)) for turns in (201, 60, 30, 18)),
    *((rows, None, turns, _BRIEF) for rows, turns in ((8, 13), (4, 9), (2, 9))),
    *((2, None, turns, _TERSE) for turns in (13, 9, 7)),
    (2, 3, 5, _TERSE),
    (2, 1, 3, _TERSE),
)


class SentLog(NamedTuple):
    """A large log that need not be sent again if a thread adds to it after its cell has ended."""

    lines: int
    blocks: frozenset[int]  # These are their hashes.
    parts: int


@dataclass
class SavedForm:
    snapshot: Bundle
    carriers: list[Bundle] = field(default_factory=list)
    is_whole: bool = False  # The notebook holds all that the cell contains.
    has_lines: bool = False  # A page can read the whole log from it.
    sent: SentLog | None = None
    kept_parts: int = 0  # So many earlier carriers stay as they are, before these.


@dataclass
class FormChooser:
    """The summary's `home` and advice say where its run is, for whatever the notebook will lack."""

    summary: Summary
    pager: str = ""  # A kernel can serve the lines through this channel.
    with_latex: bool = True
    with_script: bool = True
    earlier: SentLog | None = None
    has_anchor: bool = False  # A cell that was watched keeps that output, even if it is empty.

    @property
    def _slack(self) -> int:
        """The bytes that were set aside for fields, and that the least summary may take."""
        return _FIELDS - _LEAST_FIELDS - _ANCHOR_FIELDS * self.has_anchor

    def without_log(self) -> SavedForm:
        """The user wants no hidden line and no chart in the notebook."""
        summary, room = self.summary, self.summary.size + MOST_GROWTH - _FIELDS
        is_scripted = self.pager and summary.lines and room > _script_size() + _LEAST_SUMMARY
        parts = [carriers.as_script(0, "", summary.run_id)] if is_scripted else []
        snapshot = self._snapshot(summary, room - _size(parts), {}, {}, width=0, charts=0)
        return SavedForm(snapshot, parts)

    def beside(self, side_file: str) -> SavedForm:
        """The form for a cell whose hidden part is in a side file."""
        advice = f"To read all its lines, run nbquiet log {self.summary.run_id} beside {side_file}."
        summary = self.summary.located(home=f"log in {side_file}", advice=advice)
        if summary.whereabouts.figures_advice:
            advice = f"They are in {side_file}, and nbquiet restore gives them back."
            summary = summary.located(figures_advice=advice)
        return SavedForm(self._snapshot(summary, _LARGEST_SUMMARY, {}, {}), is_whole=True)

    def with_log(self, hidden: HiddenPartWriter, log: Log) -> SavedForm:
        """The form that holds the log. `log` has all of its copies, and is packed again if they must go."""
        summary, is_whole = self._with_home(hidden, log), hidden.is_whole(log)
        stock = log.stock_size + hidden.outputs.size
        room = stock + MOST_GROWTH - _FIELDS - hidden.stand_in_size(log)
        allowed = room + max(0, (stock + log.copies) * SHARE_OF_GROWTH - MOST_GROWTH)
        # The lines, the script and the charts may take this much.
        most = allowed - _LEAST_SUMMARY - _size([*hidden.outputs.blocks, hidden.index_block(log)])
        needs_script = self.with_script and hidden.outputs.hidden_figures > 0
        plain, scripted = log.stock_size + log.hidden_copies, log.size + _script_size()
        if is_whole and summary.folds and not needs_script:
            is_smaller = plain <= min(scripted, _LARGEST_PLAIN, hidden.limits.log)
            if is_smaller and (form := self._plain(summary, hidden, room, allowed)):
                return form
        may_script = self.with_script and summary.lines > 0
        if is_whole and (scripted > most or log.size > hidden.limits.log or not may_script):
            log = hidden.log(Copies.NONE)
        if needs_script or (may_script and log.size + _script_size() <= most):
            charts, spare = charts_block(summary), most - log.size - _script_size()
            return self._scripted(
                summary, hidden, log, room, charts if _size(charts) <= spare else ""
            )
        return self._bare(summary, hidden, log, room)

    def _with_home(self, hidden: HiddenPartWriter, log: Log) -> Summary:
        summary, missing = self.summary, []
        if log.missing:
            missing.append(f"lines {log.missing.start + 1:,} to {log.missing.stop:,}")
        elif summary.lines and (lines := hidden.replay.widget_lines):
            missing.append(f"{plural(lines, 'line')} of an Output widget")
        else:
            summary = summary.located(advice=_TO_READ.format(_OR_TRUST, summary.run_id))
        if hidden.outputs.missing:
            missing.append(plural(hidden.outputs.missing, summary.noun or "output"))
        elif summary.whereabouts.figures_advice and hidden.outputs.hidden_figures:
            summary = summary.located(figures_advice=_TO_SEE.format(_OR_TRUST), has_figures=True)
        if missing:
            home = f"{' and '.join(missing)} {summary.whereabouts.home}"
        elif hidden.is_whole(log):
            home = "log saved in the notebook" if summary.lines else "saved in the notebook"
        else:
            home = "part of it could not be stored"
        if not (summary.facts or hidden.is_whole(log)):
            summary = summary.with_remark("Output thinned")
        return summary.located(home=home)

    def _plain(
        self, summary: Summary, hidden: HiddenPartWriter, room: int, allowed: float
    ) -> SavedForm | None:
        """The plain form, or None if even its least summary outgrows what is `allowed`."""
        lines: list[Listed] = []
        log = hidden.log(Copies.HIDDEN, lines)
        text = "".join([*hidden.blocks(log), hidden.index_block(log)])
        first, *parts = (carriers.as_data(*each) for each in enumerate(carriers.split([text])))
        data = {"parts": 1 + len(parts), **first[MIME]}
        fields = {"lines": str(hidden.replay.stop)}
        summary = summary.located(
            advice=self.summary.whereabouts.advice if hidden.replay.widget_lines else ""
        )
        snapshot = self._snapshot(
            summary, room - _size(parts), data, fields, lines=lines, rules=False
        )
        is_allowed = _size([snapshot, parts]) + _indents(snapshot) <= allowed + self._slack
        return SavedForm(snapshot, parts, is_whole=True, has_lines=True) if is_allowed else None

    def _scripted(
        self, summary: Summary, hidden: HiddenPartWriter, log: Log, room: int, charts: str
    ) -> SavedForm:
        blocks = hidden.blocks(log)
        closing = [hidden.index_block(log), charts]
        hashes = frozenset(map(hash, blocks))
        sent = self.earlier if self.earlier and self.earlier.blocks <= hashes else None
        kept = sent.parts if sent else 0
        due = [block for block in blocks if not (sent and hash(block) in sent.blocks)]
        texts = carriers.split([*due, *closing])
        parts = [carriers.as_script(*each, summary.run_id) for each in enumerate(texts, kept)]
        if not sent and sum(map(len, blocks)) > _WORTH_KEEPING:
            sent = SentLog(hidden.replay.stop, hashes, len(parts))
        has_lines = not (log.missing or log.lacks_copies or hidden.replay.widget_lines)
        fields = {"parts": str(kept + len(parts)), "saved": "whole" if has_lines else "part"}
        fields["figures"] = "true" if hidden.outputs.hidden_figures else ""
        room -= carriers.size_of(parts) + (log.size if kept else 0)
        snapshot = self._snapshot(summary, room, {"parts": kept + len(parts)}, fields, charts=0)
        return SavedForm(snapshot, parts, hidden.is_whole(log), has_lines, sent, kept)

    def _bare(self, summary: Summary, hidden: HiddenPartWriter, log: Log, room: int) -> SavedForm:
        texts = carriers.split([*hidden.blocks(log), hidden.index_block(log)])
        first, *parts = (carriers.as_data(*each) for each in enumerate(texts))
        summary = summary.located(
            advice=summary.whereabouts.advice.replace(_OR_TRUST, ""),
            figures_advice=summary.whereabouts.figures_advice.replace(_OR_TRUST, ""),
        )
        data = {"parts": 1 + len(parts), **first[MIME]}
        snapshot = self._snapshot(summary, room - _size(parts), data, {})
        return SavedForm(snapshot, parts, hidden.is_whole(log))

    def _snapshot(
        self,
        summary: Summary,
        room: int,
        data: dict[str, Any],
        fields: dict[str, str],
        lines: list[Listed] | None = None,
        **fixed: Any,
    ) -> Bundle:
        """`data` is for Python, `fields` are for a script, and `fixed` overrides each `Detail`."""
        text = summary_text(summary)
        if not text:
            return {"text/plain": "", MIME: data} if data else {"text/plain": ""}
        fields = {"pager": self.pager, **fields}
        # In a file that is all ASCII, the summary's signs take more room in each of its forms.
        room -= 3 * (len(json.dumps(text)) - _size(text))
        room = min(room, _LARGEST_SUMMARY + _size(data) + (0 if lines is None else room))
        for rows, ranks, turns, detail in _DETAILS:
            # Excerpts serve only a page that cannot run the script, so they get little room.
            is_costly = "saved" in fields and detail.width
            extra_rows = summary.rows[rows:] + summary.extra_rows
            listed = tuple(_with_ranks(row, ranks) for row in summary.rows[:rows])
            shown = replace(summary, rows=listed, extra_rows=extra_rows)
            outline = summary.outline if detail.words else _by_headings(summary.outline)
            shown = replace(shown, outline=with_fewer_turns(outline, turns))
            text = summary_text(shown)
            brief = text if detail.origins else text.partition("\n")[0]
            if lines is not None:
                fixed["lines"], owners = _in_lists(lines, shown)
                data = {**data, **owners}
            markup = html.saved_html(shown, replace(detail, **fixed), brief, **fields)
            bundle: Bundle = {"text/plain": text, "text/html": markup, MIME: data}
            if self.with_latex:
                bundle["text/latex"] = as_latex(brief)
            slack = self._slack if rows == 2 else 0  # Ranks go only if they must.
            if _size(bundle) + _indents(bundle) <= (
                min(room, _WITH_EXCERPTS) if is_costly else room + slack
            ):
                break
        return bundle


def _in_lists(
    lines: list[Listed], summary: Summary
) -> tuple[dict[str, list[bytes]], dict[str, Any]]:
    """The lists of a plain summary, and the fields by which a reader puts their lines back."""
    rows, turns = (
        [row_id(row.key) for row in summary.rows],
        [turn.start for turn in summary.outline],
    )
    lists = defaultdict(list)
    for number, row, line in lines:
        lists[html.list_of(number, row, rows, turns)].append(line)
    fields = {"turns": " ".join(map(str, turns))} if turns else {}
    return lists, {"rows": " ".join(rows), **fields}


def _by_headings(outline: tuple[Turn, ...]) -> tuple[Turn, ...]:
    """The turns without their first words, if their headings tell them apart."""
    are_distinct = len({turn.heading for turn in outline}) == len(outline)
    return tuple(turn._replace(words="") for turn in outline) if are_distinct else outline


def _with_ranks(row: Row, most: int | None) -> Row:
    """So few ranks also go without their bars."""
    ranks = tuple(rank._replace(bars="") for rank in row.ranking[:most])
    return replace(row, ranking=ranks) if most else row


def _indents(snapshot: Bundle) -> int:
    """In a file, each line of a display stands further in than a stream's line does."""
    markup: str = snapshot["text/html"]
    return max(0, markup.count("\n") - 12 * markup.count("&#10;"))


def _script_size() -> int:
    return len(script().loader)


def _size(value: object) -> int:
    text = json.dumps(value, ensure_ascii=False)
    return len(text) if text.isascii() else len(encode(text))
