"""A saved notebook holds what it would without nbquiet: no less, and no more."""

import os
import random
import re

import pytest
from drivers.kernel import start_kernel
from drivers.saving import all_held, outputs_of, restored, save

SETUP = """\
import sys, time
from IPython.display import HTML, clear_output, display, update_display
def say(text, name="stdout"): getattr(sys, name).write(text); getattr(sys, name).flush()
def figure(n): return {"image/png": f"AAAA{n:08}", "text/plain": f"<Figure {n}>"}
def fail(message):
    content = {"ename": "E", "evalue": message, "traceback": ["line 1", f"E: {message}"]}
    kernel = get_ipython().kernel
    try: raise ValueError
    except ValueError: kernel.session.send(kernel.iopub_socket, "error", content, get_ipython().parent_header)
"""
CELLS = int(os.environ.get("NBQUIET_CONTENTS", "14"))


def random_cell(rng):
    """Each word that begins with "zq" comes once in the code, and may get erased."""

    def word():
        return "zq" + "".join(rng.choices("bcdfghjk", k=9))

    def action():
        name, count = rng.choice(["stdout"] * 3 + ["stderr"]), rng.choice([3, 40, 130, 260])
        handle = f"{rng.getrandbits(32)}" if rng.random() < 0.2 else f"{seed}-{rng.randrange(2)}"
        return rng.choice(
            [
                f"say(''.join(f'step {{i}} loss {{1 / (i + 1):.4f}} {word()}\\n' for i in range({count * 12})), {name!r})",
                f"for i in range({count}): say(f'epoch {{i}} of {word()}\\n', {name!r})",
                f"for i in range({count}): say(f'INFO:lib:saved {{i}}\\n', 'stderr'); say(f'mine {{i}}\\n')",
                f"for i in range({count}): say(f'load {{i}} {word()}\\rdone {{i:<20}}\\n', {name!r})",
                f"for i in range({count * 2}): say(f'\\r{{i}}% ' + '#' * (i % 7), {name!r})",
                f"say('{word()}\\r' + {rng.choice(['XY', ' ' * 11, 'a longer line than that'])!r} + {rng.choice(['', chr(10)])!r}, {name!r})",
                f"say('a {word()}'); say('\\b' * {rng.choice([3, 11, 30])} + {rng.choice(['', 'b', chr(10)])!r})",
                f"say('Loading {word()}... ', {name!r})",
                f"say('<b>&amp; \\x1b[31m終わり\\x1b[0m `~^ {word()}\\r\\n\\n', {name!r})",
                f"clear_output(wait={rng.random() < 0.5})",
                f"display(figure({rng.randrange(9)}), raw=True, metadata={{'alt': '{word()}'}})",
                f"for i in range({count}): display(figure(i), raw=True)",
                f"for i in range({count}): display(HTML(f'<b>run {{i}} {word()}</b>'))",
                f"display({{'text/plain': '{word()}\\n' * {count * 12}}}, raw=True)",
                f"display({{'text/plain': '{word()}\\n' * {count * 12}}}, raw=True, display_id={handle!r})",
                f"update_display({{'text/plain': '{word()}\\n' * {count * 12}}}, raw=True, display_id={handle!r})",
                f"for i in range({count // 3}): fail('{word()}')",
            ]
        )

    seed = rng.getrandbits(32)
    lines = [action() for _ in range(rng.randrange(2, 9))]
    ending = rng.choice(["", "", f"'{word()}'", f"fail('{word()}')"])
    return rng.choice(["", "", "%%quiet\n"]), "\n".join([*lines, ending])


@pytest.fixture(scope="module")
def kernels(python_of, stack, tmp_path_factory):
    """One with nbquiet, and one that has never loaded it."""
    python, homes = python_of(stack), [tmp_path_factory.mktemp("kernel") for _ in range(2)]
    with (
        start_kernel(python, homes[0]) as ours,
        start_kernel(python, homes[1], load=False) as stock,
    ):
        for kernel in (ours, stock):
            kernel.check(SETUP)
        yield ours, stock


def comparable(outputs):
    """The two kernels count their cells apart. An output that was all erased shows nothing."""
    return [{**o, "execution_count": 0} for o in outputs if o.get("text") != ""]


def check(kernels, path, code, magic=""):
    ours, stock = kernels[0].check(magic + code), outputs_of(kernels[1].check(code))
    (back,) = restored(save(path, ours))
    assert comparable(back) == comparable(stock), code
    held, erased = all_held(outputs_of(ours)), set(re.findall(r"zq\w{9}", code))
    assert [word for word in erased if word in held and word not in str(stock)] == [], code
    return ours


@pytest.mark.parametrize("seed", range(3))
def test_any_cell_restores_to_the_stock_outputs_and_holds_nothing_erased(kernels, tmp_path, seed):
    rng = random.Random(seed)
    for _ in range(CELLS):
        magic, code = random_cell(rng)
        check(kernels, tmp_path / "a.ipynb", code, magic)
