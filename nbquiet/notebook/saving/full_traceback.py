"""The output under a folded traceback. It shows the whole one, and `restore` reads it back."""

from __future__ import annotations

from itertools import accumulate, pairwise

from nbquiet.notebook import outputs as saved
from nbquiet.notebook.outputs import Saved
from nbquiet.notebook.saving.carriers import MIME, Bundle, data_in
from nbquiet.text.phrases import plural
from nbquiet.text.shortening import clip
from nbquiet.text.terminal import decode, encode, screen_rows
from nbquiet.view import html

_LARGEST = 150_000  # The notebook holds a traceback of up to this many characters whole.


def is_held_whole(traceback: list[str]) -> bool:
    return sum(map(len, traceback)) <= _LARGEST


def bundle_of(traceback: list[str]) -> Bundle:
    text = "\n".join(traceback)
    title = f"Full traceback, {plural(screen_rows(text), 'row')}"
    bundle: Bundle = {"text/plain": f"{title}: in the notebook"}
    if is_held_whole(traceback):
        bundle[MIME] = {"traceback": " ".join(str(each.count("\n") + 1) for each in traceback)}
    else:
        text = clip(text, _LARGEST) + "\n(The middle is left out here. %tb prints all of it.)"
    return bundle | {"text/html": html.traceback_html(title, encode(text).split(b"\n"))}


def unfolded(outputs: list[Saved]) -> list[Saved]:
    """The same outputs, with each folded traceback whole again."""
    found: list[Saved] = []
    for output in outputs:
        follows_error = (
            found and isinstance(found[-1], dict) and saved.traceback_of(found[-1]) is not None
        )
        if follows_error and (whole := _traceback_in(output)):
            found[-1] = {**found[-1], "traceback": whole}
        else:
            found.append(output)
    return found


def _traceback_in(output: Saved) -> list[str]:
    if saved.run_of(output) != "":
        return []
    sizes = str(data_in(saved.data_of(output)).get("traceback", "")).split()
    lists = html.lists_in(saved.html_of(output))
    if not (sizes and lists and all(map(str.isdecimal, sizes))):
        return []
    starts = [0, *accumulate(map(int, sizes[:-1])), len(lists[0])]
    return [decode(b"\n".join(lists[0][start:stop])) for start, stop in pairwise(starts)]
