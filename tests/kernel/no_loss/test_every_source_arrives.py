"""Every source of text is folded, in order, and in the cell that the stock kernel would choose."""

from collections import Counter

import pytest

SOURCES = {
    "loguru": "from loguru import logger\nfor i in range(1000): logger.info('item {}', i)",
    "absl": "from absl import logging as alog\nfor i in range(1000): alog.get_absl_handler().emit(__import__('logging').makeLogRecord(dict(msg=f'item {i}', levelno=20, pathname='a.py')))",
    "warnings": "import warnings\nfor i in range(1000): warnings.warn('it' + f'em {i}')",
    "printf": "import ctypes; libc = ctypes.CDLL(None)\nfor i in range(1000): libc.printf(b'item %d\\n', i)\nlibc.fflush(None);",
    "subprocess": "import subprocess; subprocess.run('seq -f \"item %g\" 0 999', shell=True);",
    "bang": "!seq -f 'item %g' 0 999",
    "bash": "%%bash\nseq -f 'item %g' 0 999",
    # A sink with a file descriptor, as sys.stdout, would lead past the notebook, in a stock kernel too.
    "wurlitzer": "import ctypes, sys, types, wurlitzer\nwith wurlitzer.pipes(types.SimpleNamespace(write=sys.stdout.write), None):\n    for i in range(1000): ctypes.CDLL(None).printf(b'item %d\\n', i)",
    "spawn": "import multiprocessing\nwith multiprocessing.get_context('spawn').Pool(1) as pool:\n    pool.map(print, [f'item {i}' for i in range(1000)]); pool.close(); pool.join()",
    "joblib": "import functools, joblib\njoblib.Parallel(2)(joblib.delayed(functools.partial(print, end='', flush=True))(f'item {i}\\n') for i in range(1000));",
    "tasks": "import asyncio\nasync def say(i): print('item', i)\nawait asyncio.gather(*map(say, range(1000)));",
}  # fmt: skip
# The others need a POSIX program, or file descriptors, which ipykernel does not watch on Windows.
PORTABLE = ("loguru", "absl", "warnings", "tasks")


@pytest.mark.parametrize(
    "source", [x if x in PORTABLE else pytest.param(x, marks=pytest.mark.posix) for x in SOURCES]
)
def test_each_line_arrives_once_and_folds(kernel, source):
    result = kernel.check("%%quiet\n" + SOURCES[source])
    assert result.snapshots
    numbers = [
        line.split("item ")[1].split("\x1b")[0].strip()
        for line in kernel.text().splitlines()
        if "item " in line
    ]
    assert sorted(map(int, numbers)) == list(range(1000))
    assert (result.stream() + result.stream("stderr")).count("\n") < 20


def test_text_keeps_its_place_among_displays_prompts_and_errors(kernel):
    code = "import sys\nprint('a'); display('b'); print('c', file=sys.stderr); print('d'); print(input('e?')); 1 / 0"
    result = kernel.run(code, answers=["f"])
    assert result.prompts == [("e?", "a\n'b'\nc\nd\n")]
    assert result.kinds == ["stdout", "display_data", "stderr", "stdout", "error"]
    assert result.stream() == "a\nd\nf\n"


def test_streams_that_keep_alternating_are_batched(kernel):
    result = kernel.check(
        "import sys\nfor i in range(50): print('out', i); print('err', i, file=sys.stderr)"
    )
    assert len(result.outputs) < 50
    assert result.stream("stderr") == "".join(f"err {i}\n" for i in range(50))


@pytest.mark.parametrize(
    "start",
    [
        "threading.Thread(target=asyncio.run, args=[late()]).start()",
        "task = asyncio.ensure_future(late())",
    ],
)
def test_output_that_outlives_its_cell_goes_where_the_stock_kernel_sends_it(kernel, start):
    def homes(magic):
        first = kernel.check(f"""{magic}import asyncio, threading
go, done = threading.Event(), threading.Event()
async def late():
    while not go.is_set(): await asyncio.sleep(0.01)
    for i in range(1000): print("late", i)
    print("the last word"); done.set()
{start}""")
        second = kernel.check(
            f"{magic}go.set()  # {start!r}\nwhile not done.is_set(): await asyncio.sleep(0.01)"
        )
        kernel.until(lambda: "the last word" in first.stream() + second.stream())
        return first, second

    stock, ours = homes("%%quiet --off\n"), homes("")
    assert [bool(result.outputs) for result in ours] == [bool(result.outputs) for result in stock]
    kernel.until(lambda: any("saved in the notebook" in result.visible for result in ours))
    assert kernel.text().count("late") == 1000


@pytest.mark.posix
def test_eight_threads_and_four_processes_write_a_million_lines(new_kernel, stack):
    kernel = new_kernel(stack)
    result = kernel.check("""import multiprocessing, nbquiet, sys, threading
def in_thread(n):
    for i in range(100_000): print(f"line {n * 100_000 + i}")
def in_process(n):
    for start in range(800_000 + n * 50_000, 850_000 + n * 50_000, 500):
        print("\\n".join(f"line {i}" for i in range(start, start + 500)))
workers = [multiprocessing.get_context("fork").Process(target=in_process, args=[n]) for n in range(4)]
workers += [threading.Thread(target=in_thread, args=[n]) for n in range(8)]
for worker in workers: worker.start()
for worker in workers: worker.join()""")
    lines = Counter(kernel.text("stdout").splitlines())
    expected = Counter(f"line {i}" for i in range(1_000_000))
    assert (list(expected - lines)[:10], list(lines - expected)[:10]) == ([], [])
    assert result.stream().count("\n") < 400


@pytest.mark.parametrize(
    "call",
    [
        "display(f'item {i}')",
        "display(HTML(f'<b>item {i}</b>'))",
        "console.log(f'item {i}')",
        "display({'text/plain': f'item {i}' + '\\nmore' * 9}, raw=True)",
    ],
)
def test_a_flood_of_displays_folds_and_reads_back(kernel, call):
    result = kernel.check(
        f"from IPython.display import HTML\nfrom rich.console import Console\nconsole = Console(highlight=False)\nfor i in range(500): {call}"
    )
    assert len(result.outputs) < 50
    assert "item 499" in str(result.outputs[-1])
    assert kernel.text().count("item") == 500


def test_tables_figures_updates_and_animations_pass(kernel):
    result = kernel.check("""from IPython.display import HTML, SVG
for i in range(60): display(f"figure {i}"); display(SVG(f"<svg width='{i}'/>"))
for i in range(60): display(HTML(f"<table><tr><td>{i}</td></tr></table>"))
handle = display("start", display_id=True)
for i in range(100): handle.update(f"step {i}")""")
    assert (len(result.outputs), result.visible[-10:], result.snapshots) == (181, "'step 99'\n", [])
    result = kernel.check(
        "from IPython.display import clear_output\nfor i in range(100):\n    clear_output(wait=True); display(i)\n    for row in range(50): print('row', row)"
    )
    assert (result.snapshots, result.stream().count("row")) == ([], 50)


def test_a_shown_display_is_not_part_of_the_text(kernel):
    kernel.check("display('title')\nfor i in range(400): print(i)")
    assert kernel.text() == "".join(f"{i}\n" for i in range(400))
    assert kernel.value("len(__import__('nbquiet').last().groups)") == 1


def test_lone_surrogates_and_nuls_pass(kernel):
    result = kernel.check("%%quiet\nfor i in range(50): print('a\\ud800\\x00b', i)")
    assert result.stream().startswith("a\ufffd\x00b 0\n")
    assert kernel.text() == "".join(f"a\ud800\x00b {i}\n" for i in range(50))


def test_one_line_of_20_mb(kernel):
    result = kernel.check("print('word ' * 4_000_000, end='', flush=True); print(); print('after')")
    assert result.wire_bytes < 300_000
    assert result.visible.endswith("after\n")
    assert kernel.value("len(__import__('nbquiet').last().text())") == 20_000_007


def test_a_loop_that_clears_and_folds_does_not_resend_the_widget_each_time(kernel):
    result = kernel.check(
        "%%quiet\nfrom IPython.display import clear_output\nfor turn in range(300):\n    clear_output(wait=True)\n    for i in range(10): print('row', i)"
    )
    assert str(result.messages).count('<div class="nbq-anchor"') < 30
    assert "▾ 6 lines folded" in result.visible


def test_a_long_line_streamed_in_pieces_is_untouched(kernel):
    result = kernel.check("for i in range(3000): print(f'token{i} and more', end=' ', flush=True)")
    assert result.stream() == "".join(f"token{i} and more " for i in range(3000))
