"""The output under a folded traceback. It shows the whole one, and `restore` reads it back."""

from __future__ import annotations

from collections.abc import Callable
from itertools import accumulate, pairwise

from nbquiet.text import saved_outputs as saved
from nbquiet.text.saved_outputs import Bundle, Saved
from nbquiet.text.shortening import clip, plural
from nbquiet.text.terminal import decode, encode, screen_rows
from nbquiet.view import html
from nbquiet.view.escaping import list_in

_LARGEST = 150_000  # This output holds a traceback of up to so many characters whole.

# Given an output, it returns the lines of a whole traceback, and how many of them each entry has.
Reading = Callable[[Saved], tuple[list[bytes] | None, str]]


def is_held_whole(traceback: list[str]) -> bool:
    return sum(map(len, traceback)) <= _LARGEST


def bundle_of(traceback: list[str]) -> Bundle:
    text = "\n".join(traceback)
    title = f"Full traceback, {plural(screen_rows(text), 'row')}"
    entries = " ".join(str(each.count("\n") + 1) for each in traceback)
    if not is_held_whole(traceback):
        text = clip(text, _LARGEST) + "\n(The middle is left out here. %tb prints all of it.)"
        entries = ""
    markup = html.traceback_html(title, encode(text).split(b"\n"), entries=entries)
    return {"text/plain": f"{title}: in the notebook", "text/html": markup}


def _read(output: Saved) -> tuple[list[bytes] | None, str]:
    entries = html.fields_in(markup := saved.html_of(output)).get("entries", "")
    return list_in(markup) if entries else None, entries


def unfolded(outputs: list[Saved], read: Reading = _read) -> list[Saved]:
    """The same outputs, with each folded traceback whole again."""
    found: list[Saved] = []
    for output in outputs:
        are_outputs = found and isinstance(found[-1], dict) and isinstance(output, dict)
        follows_error = are_outputs and saved.traceback_of(found[-1]) is not None
        lines, entries = read(output) if follows_error else (None, "")
        sizes = entries.split()
        if lines and sizes and all(map(str.isdecimal, sizes)):
            starts = [0, *accumulate(map(int, sizes[:-1])), len(lines)]
            whole = [decode(b"\n".join(lines[start:stop])) for start, stop in pairwise(starts)]
            found[-1] = {**found[-1], "traceback": whole}
        else:
            found.append(output)
    return found
