"""`%quiet list`: this folder's runs, newest first."""

from __future__ import annotations

from itertools import islice

from nbquiet.core.rules import compiled
from nbquiet.journal import store
from nbquiet.run_catalog import CATALOG
from nbquiet.run_list import ListedRun, RunList, aligned
from nbquiet.view.escaping import escape, visible

_MOST_RUNS = 30
_LEFT = 'style="text-align:left"'


def run_table(regex: str) -> dict[str, str]:
    """A display of the runs whose source or text matches, if there is a `regex`."""
    CATALOG.catch_up()
    runs, folder, pattern = RunList(CATALOG.directory()), store.working_folder(), compiled(regex)
    notes = (note for note in runs.notes() if folder in (note.folder, note.home))
    found = list(
        islice((n for n in notes if not regex or runs.matches(n, pattern)), _MOST_RUNS + 1)
    )
    if not found:
        return {"text/plain": f"No run of this folder {'matches' if regex else 'is stored'}."}
    rows = [runs.row(note, with_code=True) for note in found[:_MOST_RUNS]]
    commands = ("" if "expired" in row.ended else f"%quiet show {row.run}" for row in rows)
    table = [(*row[1:], command) for row, command in zip(rows, commands, strict=True)]
    header = *(name.title() for name in ListedRun._fields[1:]), "To open it"
    more = f"These are the newest {_MOST_RUNS}. In a terminal, nbquiet log --list has all."
    more *= len(found) > _MOST_RUNS
    markup = "".join(f"<th {_LEFT}>{name}</th>" for name in header).join(
        ["<thead><tr>", "</tr></thead>"]
    )
    for *cells, command in table:
        said = [
            *map(escape, cells),
            f'<code style="user-select:all">{command}</code>' * bool(command),
        ]
        markup += "".join(f"<td {_LEFT}>{cell}</td>" for cell in said).join(["<tr>", "</tr>"])
    return {
        "text/plain": "\n".join([*map(visible, aligned([header, *table])), more]).rstrip(),
        "text/html": f'<table class="tex2jax_ignore mathjax_ignore">{markup}</table>{more}',
    }
