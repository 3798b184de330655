"""Fold text without a kernel, and say what a reader would see."""

import re
from dataclasses import dataclass

from nbquiet import Run
from nbquiet.folding.policy import Rules
from nbquiet.folding.screen import SUMMARY
from nbquiet.folding.terminal import decode, encode
from nbquiet.recording import Recording, in_memory
from nbquiet.view.summary import summarize
from nbquiet.view.text import summary_text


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


@dataclass
class Folded:
    recording: Recording

    @property
    def shown(self):
        output = self.recording.folder.screen.output
        return decode(b"".join(data for stream, data in output if stream != SUMMARY))

    @property
    def hidden(self):
        return self.recording.folder.hidden_lines

    @property
    def model(self):
        return summarize(self.recording)

    @property
    def summary(self):
        return summary_text(self.model)

    @property
    def run(self):
        return Run("test", self.recording.journal.reader)

    @property
    def groups(self):
        return [(group.count, group.pattern) for group in self.run.groups]


def fold_writes(writes, **rules):
    recording = in_memory(Rules(**rules))
    for stream, text in writes:
        recording.write(stream, encode(text))
    recording.finish(always_keep=True)
    return Folded(recording)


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
