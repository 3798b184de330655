"""Displays, updates, animations and widgets, from the real libraries."""

import math
from itertools import groupby

import pytest

WIDGET = "application/vnd.jupyter.widget-view+json"
LAST = "__import__('nbquiet').last()"
ORDINARY = {
    "matplotlib": "import matplotlib.pyplot as plt\nfor i in range(12): print('plot', i); plt.figure(figsize=(1, 1)); plt.plot([i]); plt.show()",
    "pandas": "import pandas as pd\nfor i in range(50): display(pd.DataFrame({c: range(60) for c in 'abcdefghij'}))\npd.DataFrame({'a': range(10**6)})",
    "Plotly": "import plotly.graph_objects as go\nfor i in range(3): go.Figure(go.Scatter(y=list(range(99_999)))).show('plotly_mimetype')",
    "tqdm.notebook": "from tqdm.notebook import trange\nfor i in range(40):\n    for j in trange(3): pass",
    "Live": "import time; from rich.live import Live\nwith Live('start', auto_refresh=False) as live:\n    for i in range(8): live.update(f'frame {i}', refresh=True); time.sleep(0.05)",
    "interact": "import ipywidgets\nslider = ipywidgets.interact(lambda n=3: print('n is', n)).widget.children[0]\nslider.value = 5",
}  # fmt: skip


def received(result):
    """What each place ends up with: the cell, and each Output widget in order of use."""
    places, stack = {None: []}, [None]
    for message in result.messages:
        kind, content = message["msg_type"], message["content"]
        state = content["data"].get("state", {}) if kind == "comm_msg" else {}
        place = places.setdefault(stack[-1], [])
        if "msg_id" in state:
            stack.append(content["comm_id"]) if state["msg_id"] else stack.remove(
                content["comm_id"]
            )
        elif kind == "clear_output":
            place.clear()
        elif kind == "stream":
            place.append(content["text"])
        elif kind in ("display_data", "execute_result"):
            place.append("a widget\n" if WIDGET in content["data"] else content["data"])
    assert stack == [None]
    return [list(in_lines(place)) for place in places.values()]


def in_lines(place):
    """A timer may flush in the middle of a line, so adjacent texts are joined first."""
    for is_text, run in groupby(place, lambda item: isinstance(item, str)):
        items = list(run)
        yield from "".join(items).splitlines() if is_text else items


def counted(result):
    return sum(message["msg_type"] != "comm_open" for message in result.messages)


@pytest.mark.parametrize("library", ORDINARY)
def test_ordinary_use_is_as_without_nbquiet(shared_kernels, library):
    kernels = (shared_kernels("newest", load=load) for load in (False, True))
    stock, ours = (received(kernel.check(ORDINARY[library])) for kernel in kernels)
    assert ours == stock
    assert any(ours)


def test_a_huge_result_is_cut_and_its_value_is_not(kernel):
    result = kernel.check("class Long:\n    __repr__ = lambda _: 'row\\n' * 99_999 + 'end'\nLong()")
    assert result.outputs[0]["output_type"] == "execute_result"
    assert result.outputs[0]["data"]["text/plain"].endswith(
        "⋮ 99,975 lines\n" + "row\n" * 9 + "end"
    )
    assert kernel.value(f"{LAST}.displays() == [{{'text/plain': repr(Out[max(Out)])}}]")


def test_a_folded_display_that_is_updated_takes_the_latest_ones_place(kernel):
    result = kernel.check(
        "handles = [display(i, display_id=True) for i in range(300)]\n"
        "handles[1].update('second'); handles[100].update('changed')"
    )
    assert result.visible.startswith("0\n'second'\n2\n")
    assert result.visible.endswith("Quiet.max_outputs = 1000\n'changed'\n")
    texts = kernel.value(f"[bundle['text/plain'] for bundle in {LAST}.displays()]")
    assert (len(texts), texts[1], texts[100], texts[299]) == (300, "'second'", "'changed'", "299")
    result.messages += kernel.check("handles[50].update('later')").messages
    assert result.visible.endswith("'later'\n")
    assert 'data-figures="true"' in kernel.check("%quiet show").outputs[0]["data"]["text/html"]


def test_updates_are_thinned_and_each_display_gets_its_last(kernel):
    result = kernel.check(
        "handles = [display(0, display_id=True) for _ in range(5)]\n"
        "for i in range(2500): handles[i % 5].update(i)"
    )
    assert result.visible.split() == ["2495", "2496", "2497", "2498", "2499"]
    assert counted(result) < 400 + 50 * result.seconds


@pytest.mark.parametrize("place", ["contextlib.nullcontext()", "ipywidgets.Output()"])
def test_an_animation_is_thinned_and_its_text_is_kept(kernel, place):
    result = kernel.check(f"""import contextlib, ipywidgets; from IPython.display import clear_output
place = {place}
for i in range(1000):
    with place: clear_output(wait=True); print("frame", i); display(i)""")
    assert received(result)[-1] == ["frame 999", {"text/plain": "999"}]
    assert counted(result) < 400 + 100 * result.seconds
    assert kernel.text("stdout") == "".join(f"frame {i}\n" for i in range(1000))


def test_the_last_frame_shows_while_the_cell_goes_on(new_kernel):
    kernel = new_kernel()
    running = kernel.start("""import time; from IPython.display import clear_output
for i in range(300): clear_output(wait=True); print("frame", i)
handle = display(0, display_id=True)
for i in range(300): handle.update(i)
time.sleep(100)""")
    kernel.until(lambda: running.visible == "frame 299\n299\n")


def test_hundreds_of_bars_fold_around_a_slider_and_a_running_bar(kernel):
    result = kernel.check("""import ipywidgets; from tqdm.notebook import trange
for i in range(130):
    for j in trange(2): pass
    if i == 60: display(ipywidgets.IntSlider()); running = trange(777)""")
    assert len(result.outputs) <= 9
    assert ("IntSlider" in result.visible, "0/777" in result.visible) == (True, True)
    assert "125 progress bars folded" in result.visible


def test_a_rush_of_widget_updates_ends_on_the_last_state(kernel):
    result = kernel.check(
        "import ipywidgets\nbar = ipywidgets.IntProgress(max=9999)\n"
        "for i in range(5000):\n    bar.value = i\n    if i == 4000: bar.description = 'late'"
    )
    state = {}
    for message in result.messages:
        state |= message["content"]["data"]["state"] if message["msg_type"] == "comm_msg" else {}
    assert state == {"value": 4999, "description": "late"}
    assert counted(result) < 900 + 400 * result.seconds


def test_text_in_an_output_widget_has_the_ceiling_and_can_be_read_back(kernel):
    result = kernel.check(
        "import ipywidgets\nwith ipywidgets.Output():\n    for i in range(20_000): print('step', i)"
    )
    cell, widget = received(result)
    assert widget[:2000] == [f"step {i}" for i in range(2000)]
    assert "%quiet show " + kernel.value(f"{LAST}.id") in widget[2000]
    assert (cell, widget[-1]) == ([], "step 19999")
    assert len(widget) < 2050
    assert kernel.text() == "".join(f"step {i}\n" for i in range(20_000))


def test_a_full_widget_marks_each_gap_between_its_latest_lines(kernel):
    result = kernel.check("""import ipywidgets, time
with ipywidgets.Output():
    for i in range(3003):
        print(f"step {i}\\n", end="")
        if i in (2499, 2999): time.sleep(1.5)""")
    lines = received(result)[1]
    marks = [line.startswith("⋮") for line in lines]
    assert (sum(marks) >= 2, lines[-1]) == (True, "step 3002")
    for at in range(1, len(lines)):
        if not any(marks[at - 1 : at + 1]):
            assert int(lines[at].split()[1]) == int(lines[at - 1].split()[1]) + 1


def test_so_has_that_of_a_widgets_callback(kernel):
    kernel.check("""import ipywidgets
box, button = ipywidgets.Output(), ipywidgets.Button()
button.on_click(box.capture()(lambda _: [print("row", i) for i in range(9000)]))""")
    data = {"method": "custom", "content": {"event": "click"}}
    click = kernel.client.session.msg(
        "comm_msg", {"comm_id": kernel.value("button.model_id"), "data": data}
    )
    callback = kernel.expect(click["header"]["msg_id"])
    kernel.client.shell_channel.send(click)
    kernel.until(lambda: callback.seconds)
    shown = received(callback)[1]
    # A mark and the last ten lines follow at once, after 1, 3, 7 and so on seconds, and at the end.
    endings = 2 + int(math.log2(1 + callback.seconds))
    assert len(shown) - 2000 in range(11, 11 * endings + 1, 11)
    assert shown[-1] == "row 8999"
    assert kernel.text().count("row") == 9000


def test_so_has_that_under_a_colab_tag(kernel):
    result = kernel.check("""from IPython.display import publish_display_data as publish
publish({}, metadata={"outputarea": {"add_tags": ["log"]}})
for i in range(9000): print("row", i)
publish({}, metadata={"outputarea": {"remove_tags": ["log"]}})""")
    assert result.stream().count("row") == 2010
    assert result.stream().endswith("row 8999\n")
    assert result.messages[-1]["content"]["metadata"]["outputarea"]["remove_tags"] == ["log"]
    assert kernel.text().count("row") == 9000


def test_colabs_tags_are_never_held_back(kernel):
    result = kernel.check("""from IPython.display import publish_display_data as publish
def tag(verb, name): publish({}, metadata={"outputarea": {verb: [name]}})
for i in range(400):
    tag("add_tags", "outer"); tag("add_tags", "inner"); print(i); tag("remove_tags", "inner"); tag("remove_tags", "outer")""")
    assert [message["content"].get("text") for message in result.messages[2::5]] == [
        f"{i}\n" for i in range(400)
    ]


def test_a_script_that_colab_runs_finds_the_last_frame_and_is_not_erased(kernel):
    result = kernel.check("""from IPython.display import clear_output; k = get_ipython().kernel
for i in range(100): clear_output(wait=True); display(i)
k.session.send(k.iopub_socket, "colab_request", {}, get_ipython().parent_header, metadata={"colab_request_type": "cell_javascript_eval"})
for i in range(400): print("step", i, flush=True)""")
    at = [message["msg_type"] for message in result.messages].index("colab_request")
    assert result.messages[at - 1]["content"]["data"] == {"text/plain": "99"}
    assert all(message["msg_type"] != "clear_output" for message in result.messages[at:])


ANIMATION = "for i in range(100):\n        with out: clear_output(wait=True); print('frame', i)"


def test_a_widget_gets_its_last_frame_before_it_is_closed(kernel):
    result = kernel.check(
        f"import ipywidgets; from IPython.display import clear_output\nout = ipywidgets.Output()\n{ANIMATION}\nout.close()"
    )
    assert (result.messages[-1]["msg_type"], received(result)) == ("comm_close", [[], ["frame 99"]])


def test_a_threads_widget_is_known_after_another_cell_has_run(new_kernel):
    kernel = new_kernel()
    first = kernel.check(f"""import ipywidgets, threading; from IPython.display import clear_output
out, pinned, go = ipywidgets.Output(), threading.Event(), threading.Event()
def work():
    with out: pinned.set()
    go.wait()
    {ANIMATION}
(thread := threading.Thread(target=work)).start(); pinned.wait();""")
    second = kernel.check("go.set(); thread.join(); __import__('time').sleep(0.5)")
    first.messages = sorted(first.messages + second.messages, key=lambda m: m["header"]["date"])
    assert received(first) == [[], ["frame 99"]]


def test_figures_do_not_pile_up_in_the_kernel(new_kernel):
    kernel = new_kernel()
    kernel.check("""import gc, sys, nbquiet.core.commands as output
def held():
    outputs = [o for o in gc.get_objects() if type(o) is output.Output]
    return len(outputs), sum(bool(o.content) for o in outputs)
for i in range(8000): display({"image/png": "AAAA" * 500, "text/plain": str(i)}, raw=True, display_id=True)
found = held()""")
    outputs, with_content = kernel.value("found")
    assert (outputs < 4000, with_content < 10) == (True, True)


def test_a_huge_error_message_is_in_no_one_message(kernel):
    result = kernel.run("raise ValueError('too long ' * 600_000)")
    assert max(len(str(message["content"])) for message in result.messages) < 4_000_000


def test_appending_to_an_output_widget_is_thinned_and_ends_whole(kernel):
    result = kernel.check("""import ipywidgets; display(out := ipywidgets.Output())
for i in range(600): out.append_stdout(f"step {i} of the training loop is done\\n")""")
    states = [m["content"]["data"]["state"] for m in result.messages if m["msg_type"] == "comm_msg"]
    assert len(states[-1]["outputs"]) == 600
    assert len(states) < 300


def test_an_unfinished_line_before_many_displays_shows_once(kernel):
    result = kernel.check("print('Loading... ', end='')\nfor i in range(150): display(i)")
    assert result.visible.count("Loading") == 1
