"""A saved notebook holds what it would without nbquiet: no less, and no more."""

import os
import random
import re
from contextlib import suppress

import pytest
from drivers.kernel import start_kernel
from drivers.saving import all_held, log_of, outputs_of, restored, save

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


def per_stream(outputs):
    """Where a running cell's streams take turns is up to timing. Its text and other outputs are not."""
    texts = [
        "".join(o["text"] for o in outputs if o.get("name") == name)
        for name in ("stdout", "stderr")
    ]
    return texts, comparable([o for o in outputs if "name" not in o])


@pytest.mark.parametrize("seed", range(8))
def test_a_cell_that_is_saved_in_mid_run_or_killed_restores_with_no_journal(
    new_kernel, shared_kernels, tmp_path, seed
):
    rng, kernel, stock = random.Random(seed), new_kernel(), shared_kernels("newest", load=False)
    stock.check(SETUP)
    kernel.check(f"{SETUP}%config Quiet.journal_dir = None\n%quiet mute zqmuted")
    flood, muted = "say(''.join(f'first {i}\\n' for i in range(300)))", "say('zqmuted 1\\n')"
    code = "\n".join(
        ["\n".join(random_cell(rng)[1].split("\n")[:-1]), "say('\\n'); say('\\n', 'stderr')", flood]
    )
    running = kernel.start(f"{code}\n{muted}\nopen('paused', 'w').close(); time.sleep(600)")
    wanted = outputs_of(stock.check(code))
    kernel.until((tmp_path / "paused").exists)

    def is_saved():
        kernel.pump(0.2)
        while kernel.pump(0):
            pass
        with suppress(AssertionError):
            return per_stream(
                restored(save(tmp_path / "a.ipynb", running), is_running=True)[0]
            ) == per_stream(wanted)

    with suppress(AssertionError):
        kernel.until(is_saved, timeout=10)
    kernel.manager.shutdown_kernel(now=True)
    (back,) = restored(save(tmp_path / "a.ipynb", running), is_running=True)
    assert per_stream(back) == per_stream(wanted), code
    held = all_held(outputs_of(running))
    assert [x for x in re.findall(r"zq\w{9}", code) if x in held and x not in str(wanted)] == []
    assert "zqmuted 1" not in held and "later lines may be missing" in running.visible


def test_a_save_at_any_moment_holds_the_log_up_to_the_last_update(kernel, tmp_path):
    code = """import time
for i in range(4000): print("step", i, "zqerased" + "\\b" * 8 + "loss 0.5"); i % 100 or time.sleep(0.05)"""
    result = kernel.check(code)
    messages, counts = result.messages, []
    for count in range(1, len(messages) + 1):
        result.messages = messages[:count]
        is_update = "data-updated" in str(messages[count - 1]["content"])
        if is_update and messages[count - 1]["msg_type"] == "update_display_data":
            ((back,),) = restored(save(tmp_path / "a.ipynb", result), is_running=True)
            lines = back.text.split("\n")[:-1]
            assert lines == [f"step {i} loss 0.5" for i in range(len(lines))]
            assert len(lines) >= int(re.search(r"[\d,]+", result.snapshots[-1])[0].replace(",", ""))
            counts.append(len(lines))
        assert "zqerased" not in all_held([o for o in outputs_of(result) if "data" in o])
    assert len(set(counts)) > 1


FLOOD = "for i in range({}): print('step', i, 'loss', 1 / (i + 1))\n"
CASES = {
    "an outline": "for i in range(30): say(f'== job {chr(65 + i)}\\n' + ''.join(f'{hex(7919 * (40 * i + k)).translate(dict(zip(range(48, 58), range(103, 113))))}!\\n' for k in range(40)))",
    "a true overwrite": FLOOD.format(300) + "print('abcdef\\rXY')",
    "a bar that is only thinned": "for i in range(3000): say('\\r' + 'zqlongerframe' * (i == 1500) + str(i))",
    "a bar between prints": "for i in range(3000):\n    say(f'\\r{i} of all', 'stderr')\n    if i % 500 == 0: say(f'passed {chr(97 + i // 500)}\\n')",
    "nested bars": "for i in range(900): say(f'\\n\\r{i}/900 [==>  ]\\x1b[A', 'stderr')",
    "a token under backspaces": "for i in range(300): print('step', i, 'zqtokentoke' + '\\b' * 11)",
    "a display in a line": FLOOD.format(300) + "print('a\\r', end=''); display(1); print('b')",
    "a long line": "print('word ' * 300_000)",
    "a long result": "class Long: __repr__ = lambda _: 'a word or two ' * 99_999\nLong()",
    "a long table": "HTML('<table>' + ''.join(f'<tr><td>{i}</td><td>a &amp; b</td></tr>\\n' for i in range(3000)))",
    "long JSON": "display({'application/json': {str(i): [i, 'a', None] for i in range(40_000)}}, raw=True)",
    "a cell that folds forward": "display(HTML('<script></script>'))\n" + FLOOD.format(3000),
}  # fmt: skip


@pytest.mark.parametrize("case", CASES)
def test_each_edge_restores_to_the_stock_outputs(kernels, tmp_path, case):
    check(kernels, tmp_path / "a.ipynb", CASES[case])


def test_unflushed_text_is_erased_as_in_the_stock_kernel_and_keeps_its_order(kernel, tmp_path):
    """Stock sends each stream's text in one piece, so the other stream's does not cut a line."""
    code = "print('zqtoken', end='\\r'); print('x', file=__import__('sys').stderr); print('.' * 7, flush=True)"
    result = kernel.check(f"{FLOOD.format(300)}print(flush=True); {code}")
    ((_, err, out),) = restored(save(tmp_path / "a.ipynb", result))
    assert (err.text, out.text) == ("x\n", ".......\n")
    assert "zqtoken" not in all_held(outputs_of(result))


def test_what_was_cleared_is_in_no_chart_and_no_rule(kernels, tmp_path):
    code = "for i in range(300): print('step', i, 'loss', 0.7654321 / (i + 1), 'zqtokentoke')\nclear_output()\n"
    ours = check(kernels, tmp_path / "a.ipynb", f"{code}for i in range(5000): print('step', i, 'loss', 2 + i % 7 / 8, 'public')")  # fmt: skip
    assert "lowest 2.0, step 0" in ours.visible
    assert "7654321" not in all_held(outputs_of(ours))


def test_a_folded_traceback_comes_back(kernels, tmp_path):
    ours = kernels[0].run(code := "import json\njson.dumps([[[[{1}]]]], indent=1)")
    assert "frames in" in ours.traceback
    (back,) = restored(save(tmp_path / "a.ipynb", ours))
    (stock,) = outputs_of(kernels[1].run(code))
    assert [output.traceback[3:] for output in back] == [
        stock["traceback"][3:]
    ]  # from under the cell


def test_a_later_cell_updates_a_hidden_display(kernels, tmp_path):
    first = "all = [display(figure(i), raw=True, display_id=True) for i in range(250)]"
    second = "all[100].update({'text/plain': 'newer'}, raw=True)"
    cells = first, *["print('between')"] * 5, second
    ours, stock = (outputs_of(*map(each.check, cells)) for each in kernels)
    assert restored(save(tmp_path / "a.ipynb", ours)) == [stock]
    assert "AAAA00000100" not in all_held(ours)


def test_a_host_that_saves_text_as_it_came_restores_too(kernel, tmp_path):
    result = kernel.check(FLOOD.format(300) + "print('10%\\r100%')")
    outputs = [{k: v for k, v in o.items() if k != "transient"} for o in result.outputs]
    ((back,),) = restored(save(tmp_path / "a.ipynb", outputs))
    assert back.text == kernel.text().replace("10%\r", "")


def test_output_that_nbquiet_never_saw_stays_in_its_place(new_kernel, tmp_path):
    result = new_kernel(load=False).check(f"print('before'); display(0)\n%load_ext nbquiet\n{FLOOD.format(3000)}")  # fmt: skip
    ((before, shown, text),) = restored(save(tmp_path / "a.ipynb", result))
    assert (before.text, shown.data["text/plain"], text.text.count("step")) == (
        "before\n",
        "0",
        3000,
    )


def test_a_clear_outside_a_quiet_block_erases_too(new_kernel, tmp_path):
    kernel = new_kernel()
    kernel.check(f"{SETUP}import nbquiet\n%quiet off")
    block = "with nbquiet.quiet():\n    for i in range(99): print('{}', i)\n"
    result = kernel.check(block.format("secret") + "clear_output()\n" + block.format("public"))
    assert log_of(save(tmp_path / "a.ipynb", result)) == "".join(f"public {i}\n" for i in range(99))
    assert "secret" not in all_held(outputs_of(result))


def test_an_output_widgets_text_is_not_the_cells(kernel, tmp_path):
    result = kernel.check(
        "import ipywidgets; box = ipywidgets.Output()\nwith box:\n    for i in range(4000): print('inside', i)\nprint('outside')"
    )
    assert "inside 3000" in kernel.text()
    # The front end takes all that comes while the widget is on, and a clear of it must leave nothing.
    last_switch = max(at for at, each in enumerate(result.messages) if "'msg_id': ''" in str(each))
    result.messages = result.messages[last_switch:]
    assert (result.visible, len(result.outputs)) == ("outside\n", 1)


@pytest.mark.parametrize(
    "shown",
    [
        "{'text/plain': text}",
        "{'text/plain': 'a table', 'text/html': text.replace('\\n', '<br>\\n')}",
    ],
)
def test_mute_reaches_into_a_long_display(kernel, tmp_path, shown):
    text = "text = ''.join('token abc\\n' if i % 999 == 0 else f'row {i}\\n' for i in range(3000))"
    result = kernel.check(f"%%quiet --mute ^token\n{text}\ndisplay({shown}, raw=True)")
    assert "4 muted" in result.visible
    assert "token abc" not in all_held(outputs_of(result))
    ((back,),) = restored(save(tmp_path / "a.ipynb", result))
    assert back.data["text/plain"].count("row") == 2996


def test_a_threads_late_lines_are_added_without_sending_the_log_again(kernel, tmp_path):
    result = kernel.check(f"""import os, random, threading, time; random.seed(1)
for i in range(40_000): print('step', i, random.random())
def late():
    while not os.path.exists({str(tmp_path / "go")!r}): time.sleep(0.02)
    os.sys.stdout.write(''.join(f'step {{i}} 0.5\\n' for i in range(300)))
threading.Thread(target=late).start()""")
    sent, endings = len(result.messages), lambda: str(result.snapshots).count("in the notebook")
    (tmp_path / "go").touch()
    kernel.until(lambda: endings() == 2)
    while kernel.pump(0.3):
        pass
    sizes = [len(str(message["content"])) for message in result.messages]
    assert max(sizes[sent:]) < max(sizes[:sent]) / 20
    ((back,),) = restored(save(tmp_path / "a.ipynb", result))
    assert back.text == kernel.text()
    assert back.text.count("\n") == 40_300


@pytest.mark.parametrize("note", ["'note'", "'zqerased\\rrewritten'", "'note\\nmore'"])
def test_streams_that_take_turns_restore_to_the_stock_text(kernels, tmp_path, note):
    code = f"""for i in range(20_000):
    print('step', i); print({note}, i, file=sys.stderr)
    if i % 7000 == 0: say('half a ')"""
    ours, stock = kernels[0].check(code), outputs_of(kernels[1].check(code))
    (back,) = restored(save(tmp_path / "a.ipynb", ours))
    for name in ("stdout", "stderr"):
        mine, theirs = ("".join(o["text"] for o in x if o["name"] == name) for x in (back, stock))
        assert mine.split("\n") == theirs.split("\n")
    assert "zqerased" not in all_held(outputs_of(ours))
