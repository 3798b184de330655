"""Fold text without a kernel, and say what a reader would see."""

import re
from dataclasses import dataclass, field, replace

from nbquiet import Run
from nbquiet.core.commands import Marker, Output, ReplaceLatest, Text
from nbquiet.core.rules import Rules
from nbquiet.notebook.forms import FormWriter
from nbquiet.recording.hidden_part import Saving
from nbquiet.recording.recording import Recording, in_memory
from nbquiet.text.terminal import decode, encode
from nbquiet.view.text import summary_text

SUMMARY = "(the summary)"


def on_screen(text):
    """Apply colour codes, carriage returns and backspaces as a notebook does."""
    rows = []
    for line in re.sub(r"\x1b\[[\d;?]*[A-Za-z]", "", text).replace("\r\n", "\n").split("\n"):
        row = ""
        for frame in line.split("\r"):
            while "\b" in frame:
                frame = re.sub("^\b+|[^\b]\b", "", frame)
            row = frame + row[len(frame) :]
        rows.append(row)
    return "\n".join(rows)


def rows(text):
    return sum(-(-len(line) // 120) or 1 for line in text.removesuffix("\n").split("\n"))


def word(number):
    """A different made-up word for each number."""
    letters = "klmnpqrstvwz"
    return "o".join(letters[number // 12**place % 12] for place in range(6))


def distinct_line(number):
    return " ".join(word(number * 7 + 1_000_003 * place) for place in range(4))


def figure(name, **options):
    return Output("display_data", {"data": {"image/png": "AAAA", "text/plain": name}}, **options)


def notice(text):
    return Output("display_data", {"data": {"text/plain": text}})


@dataclass
class Folded:
    """A recording, and a page that does with its pieces what a notebook would."""

    recording: Recording
    page: list = field(default_factory=list)
    redraws: int = 0

    def put(self, write):
        """A write is an output, or a stream with its text."""
        if isinstance(write, Output):
            self.recording.add(replace(write))
        else:
            self.recording.write(write[0], encode(write[1]))

    def receive(self, pieces):
        for piece in pieces:
            if piece is Marker.CLEAR:
                self.page, self.redraws = [], self.redraws + 1
            elif isinstance(piece, ReplaceLatest) and piece.slot in (
                slots := [getattr(p, "slot", None) for p in self.page]
            ):
                self.page[slots.index(piece.slot)] = piece
            elif (
                isinstance(piece, Text)
                and getattr(self.page and self.page[-1], "stream", -1) == piece.stream
            ):
                self.page[-1] = Text(piece.stream, self.page[-1].data + piece.data)
            else:
                self.page.append(piece)

    def draw(self, now=0.0, may_redraw=lambda *_: True):
        self.receive(self.recording.draw(now, may_redraw=may_redraw))

    def finish(self, now=0.0, may_redraw=lambda *_: True):
        self.receive(self.recording.finish(now, may_redraw))
        self.recording.close(always_keep=True)
        return self

    @property
    def shown(self):
        """The text that was sent to the streams."""
        return decode(b"".join(piece.data for piece in self.page if isinstance(piece, Text)))

    @property
    def seen(self):
        """Each line in sight, with a word for the summary and each output's plain text."""
        lines = []
        for piece in self.page:
            if isinstance(piece, Text):
                lines += on_screen(decode(piece.data)).removesuffix("\n").split("\n")
            elif piece is Marker.SUMMARY:
                lines.append(SUMMARY)
            elif isinstance(
                output := piece.content if isinstance(piece, ReplaceLatest) else piece, str
            ):
                lines += output.splitlines()
            else:
                content = output.content
                lines += content.get("traceback") or [
                    (output.short_data or content["data"])["text/plain"]
                ]
        return lines

    @property
    def hidden(self):
        return self.model.lines

    @property
    def model(self):
        return self.recording.summary()

    @property
    def summary(self):
        return summary_text(self.model)

    @property
    def saved(self):
        return FormWriter(self.recording).form(self.model, [], settles=True, is_live=False)

    @property
    def run(self):
        return Run("test", self.recording.journal.reader)

    @property
    def groups(self):
        return [(group.count, group.pattern) for group in self.run.groups]


def start(**rules):
    return Folded(in_memory(Rules(**rules), Saving()))


def fold_writes(writes, **rules):
    """Fold with hindsight, as `clean` does."""
    folded = start(**rules)
    for write in writes:
        folded.put(write)
    return folded.finish()


def fold_live(writes, may_redraw=lambda *_: True, **rules):
    """Draw after each write, as a kernel does for a cell that flushes twenty times a second."""
    folded = start(**rules)
    for tick, write in enumerate(writes):
        folded.put(write)
        folded.draw(tick / 20, may_redraw)
    return folded.finish(len(writes), may_redraw)


def fold(text, **rules):
    """Fold `text` whole, after checking that small writes give the same result."""
    if not isinstance(text, str):
        text = "".join(f"{line}\n" for line in text)
    whole = fold_writes([(0, text)], **rules)
    size = 1 if len(text) < 20_000 else 61
    cut = fold_writes([(0, text[at : at + size]) for at in range(0, len(text), size)], **rules)
    assert (cut.shown, cut.groups, cut.model.rows) == (whole.shown, whole.groups, whole.model.rows)
    assert whole.run.text() == text
    return whole
