"""A flooded cell is redrawn short, but never at the cost of any output."""

import json
import random
import re
import subprocess
import sys

import nbformat
import pytest
from drivers.core import distinct_line
from nbclient import NotebookClient

SLOW = "for i in range(400): print('step', i, flush=True)\n"
SHORT = "step 0\nstep 1\nstep 397\nstep 398\nstep 399\n"
SCRIPT = "display({'text/html': '<script>go()</script>', 'text/plain': 'a script'}, raw=True)\n"


def clears(result):
    return sum(message["msg_type"] == "clear_output" for message in result.messages)


def times_sent(result, text):
    """As an output. A cell of some seconds also leaves its ending for a tab that was reloaded."""
    outputs = (message for message in result.messages if not message["msg_type"].startswith("comm"))
    return sum(text in str(message["content"]) for message in outputs)


def test_a_slow_flood_is_redrawn_as_it_folds_and_ends_and_a_fast_one_never(kernel):
    slow = kernel.check(SLOW)
    assert (clears(slow), slow.stream(), times_sent(slow, "'text': 'step 0")) == (2, SHORT, 3)
    fast = kernel.check("print(*(f'step {i}' for i in range(400)), sep='\\n')")
    assert (clears(fast), fast.stream()) == (0, SHORT)


def test_outputs_keep_their_places_and_their_latest_state(kernel):
    result = kernel.run(
        f"bundle = {{'text/plain': 'a table', 'text/html': '<table></table>'}}\ndisplay(bundle, raw=True); bundle.clear()\n"
        f"handle = display('old', display_id=True); handle.update('newer')\n{SLOW}handle.update('newest')\n1 / 0"
    )
    assert clears(result)
    assert result.visible.startswith("a table\n'newest'\nstep 0\n")
    assert (result.kinds[-2:], result.stream()) == (["stdout", "error"], SHORT)


UNSAFE = {
    "a script": SCRIPT,
    "an iframe": "from IPython.display import IFrame; display(IFrame('about:blank', 9, 9))\n",
    "media": "from IPython.display import Audio; display(Audio(b'RIFF'))\n",
    "an unknown type": "display({'application/x-map': {}, 'text/plain': 'a map'}, raw=True)\n",
    "megabytes of figures": "for _ in range(3): display({'image/png': 'A' * 900_000}, raw=True)\n",
    "an update that brings a script": "from IPython.display import HTML; display(0, display_id=True).update(HTML('<script></script>'))\n",
    "text that went around it": "import sys; type(sys.stdout).write(sys.stdout, 'unseen\\n'); type(sys.stdout).flush(sys.stdout)\n",
    "an Output widget": "import ipywidgets\nwith ipywidgets.Output(): print('inside')\n",
    "a full rate limit": "from ipykernel.comm import Comm; comm = Comm(target_name='x')\nfor _ in range(8000): comm.send({})\n",
}  # fmt: skip


@pytest.mark.parametrize("reason", UNSAFE)
def test_where_a_redraw_is_unsafe_the_cell_folds_forward(kernel, reason):
    result = kernel.check(UNSAFE[reason] + SLOW + "print('done')")
    assert clears(result) == 0
    assert "step 24\n" in result.stream()
    # Only a refused redraw tells of a full rate limit, and by then the usual start has shown.
    assert ("step 200" if reason == "a full rate limit" else "step 40") not in result.visible
    assert all(text in result.visible for text in ("step 399", "done"))


def test_a_script_after_the_flood_is_sent_once_below_the_short_form(kernel):
    result = kernel.check(SLOW + SCRIPT + SLOW)
    assert times_sent(result, "go()") == 1
    assert "step 399\na script\n" in result.visible
    assert "step 50" not in result.visible


def test_past_the_last_chance_of_a_redraw_scripts_bring_no_further_endings(kernel):
    result = kernel.check(
        f"for _ in range(30):\n    {SLOW}    print('---- a script:')\n    {SCRIPT}"
    )
    assert (times_sent(result, "go()"), clears(result)) == (30, 1)
    assert result.stream().count("step") < 60


def test_a_waiting_clear_comes_before_output_that_is_not_recorded(kernel):
    kernel.run("1 / 0")
    cell = "print('old'); from IPython.display import clear_output; clear_output(wait=True)\n%tb\nprint('after')"
    assert kernel.check(cell).kinds == ["error", "stdout"]


def test_displays_that_fold_do_not_count_as_sent(kernel):
    cell = "for i in range(1300): display({'text/html': f'<b>step {i}</b>', 'text/plain': 'x' * 1800}, raw=True)"
    assert len(kernel.check(cell).outputs) < 10


def test_after_input_nothing_is_taken_back(kernel):
    assert clears(kernel.check("input()\n" + SLOW, answers=["yes"])) == 0


def test_a_redraw_waits_until_the_rate_limit_has_room(new_kernel):
    kernel = new_kernel()
    busy = "from ipykernel.comm import Comm; comm = Comm(target_name='x')\nfor _ in range(1900): comm.send({})\n"
    running = kernel.start(f"{busy}{SLOW}import time; time.sleep(100)")
    kernel.until(lambda: clears(running) and running.snapshots and running.stream())
    assert running.stream() == "step 0\nstep 1\n"


def test_the_setting_turns_it_off_and_the_loading_cell_is_never_redrawn(new_kernel, stack):
    kernel = new_kernel(stack, load=False)
    loading = kernel.check("print('before')\n%load_ext nbquiet\n" + SLOW)
    assert (clears(loading), loading.stream()[:7]) == (0, "before\n")
    kernel.check("%config Quiet.redraw = False")
    result = kernel.check(SLOW)
    assert (clears(result), result.stream()[-9:]) == (0, "step 399\n")


def test_output_from_before_the_cells_code_is_not_erased(new_kernel):
    kernel = new_kernel(load=False)
    kernel.check("get_ipython().events.register('pre_run_cell', lambda _: display('a banner'))")
    kernel.check("%load_ext nbquiet")
    assert kernel.check(SLOW).visible.startswith("'a banner'\n")


def test_a_cell_that_has_ended_is_not_redrawn(new_kernel, tmp_path):
    kernel = new_kernel()
    wait = "while not os.path.exists('go'): time.sleep(0.01)"
    first = kernel.check(
        f"import os, threading, time\ndef late():\n    {wait}\n    {SLOW}threading.Thread(target=late).start()"
    )
    (tmp_path / "go").touch()
    kernel.until(lambda: "saved in the notebook" in first.visible)
    assert clears(first) == 0
    assert "step 399" in first.visible


def test_a_waiting_clear_of_the_users_leaves_the_last_frame_finished(kernel):
    result = kernel.check(
        SLOW + "from IPython.display import clear_output; clear_output(wait=True)"
    )
    assert result.stream() == SHORT
    assert "running" not in result.visible


def test_a_kernel_killed_in_mid_redraw_loses_nothing_and_reads_back_as_drawn(new_kernel, stack):
    doomed = new_kernel(stack)
    doomed.check("""import os
thread = get_ipython().kernel.iopub_thread; stock = thread.send_multipart
thread.send_multipart = lambda parts, **_: os.kill(os.getpid(), 9) if b"clear_output" in parts else stock(parts)""")
    doomed.start(
        "for i in range(400): os.write(log, b'.'); print('step', i, flush=True)".replace(
            "for", "log = os.open('count', os.O_WRONLY | os.O_CREAT)\nfor", 1
        )
    )
    doomed.until(lambda: not doomed.manager.is_alive())
    kernel = new_kernel(stack)
    count = kernel.value("__import__('os').path.getsize('count')")
    assert 100 < count < 400
    assert kernel.text() == "".join(f"step {i}\n" for i in range(count))
    kernel.check(
        "import nbquiet, nbquiet.view.log_pages as p; page = p.LogPages(nbquiet.run.index_of(nbquiet.last())).page(p.Query())"
    )
    assert kernel.value("[text for _, text, hidden in page['lines'] if not hidden]") == [
        "step 0",
        "step 1",
    ]


@pytest.mark.slow
def test_nbclient_saves_only_the_short_form_with_its_widget_and_its_display(tmp_path):
    cell = f"import ipywidgets\nslider = ipywidgets.IntSlider(); display(slider)\nhandle = display('old', display_id=True)\n{SLOW}slider.value = 7"
    sources = ("%load_ext nbquiet", cell, "handle.update('new')", SCRIPT + SLOW)
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    NotebookClient(notebook, timeout=120, resources={"metadata": {"path": tmp_path}}).execute()
    nbformat.validate(notebook)
    widget, updated, *rest = notebook.cells[1].outputs
    model = widget.data["application/vnd.jupyter.widget-view+json"]["model_id"]
    (state,) = notebook.metadata.widgets.values()
    assert (state["state"][model]["state"]["value"], updated.data["text/plain"]) == (7, "'new'")
    assert "".join(output.get("text", "") for output in rest) == SHORT
    assert str(notebook.cells[3].outputs).count("go()") == 1


@pytest.mark.parametrize("seed", range(4))
def test_the_kernel_and_clean_give_the_same_layout(shared_kernels, tmp_path, seed):
    rng, writes = random.Random(seed), []
    kinds = [
        "step {} loss 0.5",
        "INFO:lib:saved {}",
        "WARNING:lib:slow {}",
        "Epoch {}\nloss: 0.1",
        "{} | 1 | 2",
    ]
    for _ in range(8):
        kind = rng.choice(kinds)
        lines = [kind.format(i) for i in range(rng.choice([4, 70, 300]))] + [
            distinct_line(rng.randrange(99))
        ]
        writes += [("stderr" if kind[0] == "W" else "stdout", f"{line}\n") for line in lines]
    (tmp_path / "writes").write_text(json.dumps(writes))
    live = shared_kernels("newest").check(f"""import json, random, sys, time
for name, text in json.load(open({str(tmp_path / "writes")!r})):
    print(text, end="", file=getattr(sys, name), flush=random.random() < 0.3)
    time.sleep(0.15 * (random.random() < 0.003))""")
    outputs = [nbformat.v4.new_output("stream", name=name, text=text) for name, text in writes]
    path = tmp_path / "a.ipynb"
    nbformat.write(
        nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(outputs=outputs)]), path
    )
    subprocess.run(
        [sys.executable, "-m", "nbquiet", "clean", path], check=True, capture_output=True
    )

    def seen(outputs):
        texts = ((o.get("name"), o.get("text") or o["data"]["text/plain"]) for o in outputs)
        # How many rows a summary lists after its first two depends on the room in the file.
        cut = r" · (?:read it with |log |finished).*((?:\n  ▸.*){0,2})(?s:.*)"
        return [(name, re.sub(cut, r"\1", text)) for name, text in texts if text]

    assert seen(live.outputs) == seen(nbformat.read(path, 4).cells[0].outputs)
