"""Prompts, widgets and other tools work as before."""

import json
import subprocess
import sys

import pytest


def test_what_is_printed_before_each_prompt_is_in_sight(kernel):
    result = kernel.check(
        "%%quiet\nfor i in range(8):\n    print('Pick a number:'); input()", answers="12345678"
    )
    assert [seen.count("Pick") for _, seen in result.prompts] == list(range(1, 9))


def test_the_debugger_is_not_folded(kernel):
    code = "%%quiet\nimport pdb\nfor i in range(100): print('step', i)\npdb.set_trace()\npass"
    result = kernel.check(code, answers=["!for n in range(20): print('step', n)", "c"])
    assert result.prompts[1][1].count("\nstep") - result.prompts[0][1].count("\nstep") == 20


@pytest.mark.parametrize("lines", [0, 1000])
def test_a_flushed_partial_line_shows_while_the_cell_waits(kernel, tmp_path, lines):
    code = f"import os, time\nfor i in range({lines}): print('step', i)\nprint('loading', end='', flush=True)\n"
    running = kernel.start(
        code
        + f"while not os.path.exists({str(tmp_path / 'go')!r}): time.sleep(0.01)\nprint(' done')"
    )
    kernel.until(lambda: running.stream().endswith("loading"))
    (tmp_path / "go").touch()
    assert kernel.finish(running).stream().endswith("loading done\n")


@pytest.mark.posix
def test_a_new_flushed_line_shows_even_if_the_gil_is_never_released(new_kernel):
    kernel = new_kernel()
    running = kernel.start(
        "import ctypes\nfor i in range(1000): print('step', i, flush=True)\nprint('calling C', flush=True)\nctypes.PyDLL(None).sleep(600)"
    )
    kernel.until(lambda: "calling C" in running.stream())
    assert not running.seconds


def test_text_inside_an_output_widget_passes_through_in_order(kernel):
    result = kernel.check("""%%quiet
import ipywidgets
out = ipywidgets.Output()
for i in range(50): print("outside", i)
with out:
    for i in range(50): print("inside", i)
    out.clear_output(wait=True)
print("after")""")
    events = [
        m["content"].get("text") or m["content"].get("data", {}).get("state", {}).get("msg_id")
        for m in result.messages
    ]
    start = events.index(result.request)
    end = events.index("", start)
    assert "".join(filter(None, events[start + 1 : end])) == "".join(
        f"inside {i}\n" for i in range(50)
    )
    assert result.visible.endswith("after\n")
    assert result.snapshots[-1].startswith("▾ 46 lines folded")


def test_interact_and_widget_callbacks_pass_through(kernel):
    result = kernel.check("""%%quiet
import ipywidgets
def flood(n=1):
    for i in range(50): print("row", i)
button = ipywidgets.Button(); button.on_click(lambda _: flood())
ipywidgets.interactive_output(flood, {});""")
    assert sum(m["content"].get("text", "").count("row") for m in result.messages) == 50
    click = kernel.client.session.msg(
        "comm_msg",
        {
            "comm_id": kernel.value("button.model_id"),
            "data": {"method": "custom", "content": {"event": "click"}},
        },
    )
    callback = kernel.expect(click["header"]["msg_id"])
    kernel.client.shell_channel.send(click)
    kernel.until(lambda: callback.seconds)
    assert (callback.kinds, callback.stream().count("row")) == (["stdout"], 50)


def test_tqdm_bars_stay_live_and_do_not_stack_up(new_kernel, stack):
    kernel = new_kernel(stack)  # A bar that another test has left open would move these down.
    result = kernel.check(
        "from tqdm import trange\nfor i in trange(20, mininterval=0):\n    for j in trange(50, leave=False, mininterval=0): pass"
    )
    assert result.snapshots == []
    assert len(result.visible.rstrip().splitlines()) <= 2  # A blank output holds the other frames.
    assert "20/20" in result.visible.rstrip().splitlines()[-1]
    result = kernel.check("from tqdm.notebook import trange\nbar = trange(5)\nfor i in bar: pass")
    assert "application/vnd.jupyter.widget-view+json" in result.outputs[0]["data"]
    assert kernel.value("bar.container.children[1].value") == 5


def test_the_notebook_magic_exports_the_shown_text(new_kernel, tmp_path):
    kernel = new_kernel()
    for cell in (
        "print('first')",
        "%%quiet\nfor i in range(99): print(i)",
        "%%quiet --off\nprint('third')",
        "%notebook out.ipynb",
    ):
        kernel.check(cell)
    cells = json.loads((tmp_path / "out.ipynb").read_text())["cells"][1:]
    assert ["".join(cell["outputs"][0]["text"]) for cell in cells] == [
        "first\n",
        "0\n96\n97\n98\n",
        "third\n",
    ]


@pytest.mark.parametrize("order", ["{load}\n{wrap}", "{wrap}\n{load}"])
def test_another_tools_wrapper_still_sees_the_shown_text(new_kernel, order):
    kernel = new_kernel("ipython8", load=False)
    wrap = "import sys; seen = []; sys.stdout.write = (lambda write: lambda text: seen.append(text) or write(text))(sys.stdout.write)"
    kernel.check(order.format(load="%load_ext nbquiet", wrap=wrap))
    assert kernel.check("%%quiet\nfor i in range(99): print(i)").stream() == "0\n96\n97\n98\n"
    assert {"0", "96", "97", "98"} <= set(kernel.value("''.join(seen)").split())


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_terminal_ipython_prints_the_summary_as_text(python_of, stack, monkeypatch, encoding):
    monkeypatch.setenv("PYTHONIOENCODING", encoding)
    script = "%load_ext nbquiet\nimport sys; print(chr(0x4E2D), file=sys.stderr)\nfor i in range(1000): print('step', i)\n\nimport nbquiet; print('read', len(list(nbquiet.last().lines())))\n"
    done = subprocess.run(
        [python_of(stack), "-m", "IPython", "--simple-prompt", "--no-banner"],
        input=script,
        capture_output=True,
        encoding=encoding,
    )
    assert done.stdout.count("step") == 6
    assert f"step 1\n{'⋮' if encoding == 'utf-8' else '?'} 995 lines\nstep 997\n" in done.stdout
    assert "995 ×  step 996" in done.stdout
    assert "read 1000" in done.stdout
    assert ("中" if encoding == "utf-8" else "\\u4e2d") in done.stderr


@pytest.mark.slow
def test_papermill_saves_a_finished_summary(tmp_path):
    import nbformat

    cells = [
        nbformat.v4.new_code_cell(source)
        for source in ("%load_ext nbquiet", "for i in range(9000): print('step', i)")
    ]
    metadata = {"kernelspec": {"name": "python3", "display_name": "Python", "language": "python"}}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=metadata), tmp_path / "in.ipynb")
    log = subprocess.run(
        [sys.executable, "-Xutf8", "-m", "papermill", "--log-output", "in.ipynb", "out.ipynb"],
        cwd=tmp_path,
        check=True,
        capture_output=True,
        encoding="utf-8",
    ).stderr
    assert "· finished" in log.rpartition("▾")[2]
    assert "step 8999" in log.rpartition("▾")[2]
    saved = nbformat.read(tmp_path / "out.ipynb", 4)
    nbformat.validate(saved)
    assert (
        saved.cells[1]
        .outputs[-3]
        .data["text/plain"]
        .startswith("▾ 8,995 lines folded · 88.8 KB · read it with nbquiet log n")
    )
