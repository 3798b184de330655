"""In every state a cell shows exactly what states/ says, and nothing else.

After a change that is meant, look at `python scripts/dev.py pictures`, and copy its texts there.
"""

import re
from contextlib import suppress
from pathlib import Path

import pytest
from drivers.states import CELLS, seen, walk

LEEWAY = 0.05  # Fonts differ a little between machines.


def expected(kind):
    text = (Path(__file__).parent / "states" / f"{kind}.txt").read_text("utf-8")
    states = re.findall(r"(?ms)^# ([^\n]+): (\d+) px\n(.*?)\n$", text + "\n")
    return {name: (said, pytest.approx(int(px), rel=LEEWAY)) for name, px, said in states}


@pytest.mark.parametrize("kind", CELLS)
def test_a_cell_shows_just_what_is_expected_in_each_state(lab, kind):
    wanted, errors = expected(kind), []

    def note(text, place):  # The server sends JupyterLab's scripts, and none of nbquiet's.
        if not re.search(r"/static/|/api/|/extensions/", place):
            errors.append(text)

    lab.page.on("console", lambda m: m.type == "error" and note(m.text, m.location["url"]))
    lab.page.on(
        "pageerror",
        lambda error: note(error.stack, error.stack.partition(" at ")[2].partition("\n")[0]),
    )
    for state in walk(lab, kind):
        with suppress(AssertionError):
            lab.until(lambda state=state: seen(lab) == wanted[state])
        assert (state, *seen(lab)) == (state, *wanted.pop(state))
    assert (wanted, errors) == ({}, [])
