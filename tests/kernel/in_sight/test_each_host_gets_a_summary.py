"""Front ends and tools that use the kernel in their own ways."""

import subprocess
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

import pytest
from drivers.core import distinct_line
from drivers.frontend import FakeKernel

from nbquiet.kernel.any_thread.compat import Host, host_of

FLOOD = "for i in range(1000): print('step', i)"


@pytest.mark.parametrize("options", [{"silent": True}, {"store_history": False}])
def test_a_front_ends_own_query_is_not_folded(kernel, options):
    result = kernel.finish(kernel.expect(kernel.client.execute(FLOOD, **options)))
    assert (result.kinds, result.stream().count("step")) == (["stdout"], 1000)


def test_a_comm_may_send_any_data(kernel):
    result = kernel.check(
        f"from ipykernel.comm import Comm\nComm(target_name='x').send('text')\n{FLOOD}"
    )
    assert "995 ×" in result.visible
    assert "fault" not in result.visible


@pytest.mark.posix
def test_a_childs_text_keeps_its_place_among_its_displays(kernel):
    result = kernel.check("""import multiprocessing
from IPython.display import clear_output
def job(): print("old"); clear_output(); print("a"); display("b"); print("c")
child = multiprocessing.get_context("fork").Process(target=job); child.start(); child.join()""")
    assert result.visible == "a\n'b'\nc\n"


def test_colabs_tagged_output_passes_and_its_clearing_keeps_the_summary(kernel):
    result = kernel.check("""%%quiet
from IPython.display import publish_display_data as publish
shell = get_ipython()
for turn in range(10):
    for i in range(100): print("step", i)
    publish({}, metadata={"outputarea": {"add_tags": ["status"]}})
    print("status", turn)
    publish({}, metadata={"outputarea": {"remove_tags": ["status"]}})
    shell.kernel.session.send(shell.display_pub.pub_socket, "clear_output", {"wait": False, "output_tags": ["status"]}, parent=shell.display_pub.parent_header)""")
    texts = [message["content"].get("text", "") for message in result.messages]
    assert ("".join(texts).count("step"), "".join(texts).count("status")) == (4, 10)
    assert str(result.messages).count('<div class="nbq-anchor"') == 1
    assert result.snapshots[-1].startswith("▾ 996 lines")


def test_a_stand_in_for_stdout_does_not_confuse_later_cells(new_kernel):
    kernel = new_kernel()
    kernel.check("import io, sys; sys.stdout = io.StringIO()")
    assert (
        "a secret"
        not in kernel.check("%%quiet --mute secret\nprint('a secret', file=sys.stderr)").visible
    )


def test_a_subshell_with_other_options_does_not_stop_the_folding(new_kernel):
    kernel = new_kernel()
    kernel.check(
        "%quiet off\nimport threading; begun, written = threading.Event(), threading.Event()"
    )
    session = kernel.client.session
    kernel.client.control_channel.send(session.msg("create_subshell_request"))
    request = session.msg(
        "execute_request", {"code": "begun.set(); written.wait()", "silent": False}
    )
    request["header"]["subshell_id"] = kernel.client.get_control_msg(timeout=30)["content"][
        "subshell_id"
    ]
    running = kernel.start(f"%%quiet\nprint('first'); begun.wait()\n{FLOOD}\nwritten.set()")
    kernel.until(running.stream)
    kernel.client.shell_channel.send(request)
    assert "996 ×" in kernel.finish(running).visible


def test_a_mocked_clock_is_the_users_own(new_kernel):
    kernel = new_kernel()
    code = """import threading, time
from unittest import mock
callers, clock = set(), time.monotonic
with mock.patch("time.monotonic", lambda: callers.add(threading.current_thread().name) or clock()):
    print("a"); time.sleep(0.3)"""
    assert kernel.check(code).visible == "a\n"
    assert "nbquiet" not in kernel.value("list(callers)")
    assert "995 ×" in kernel.check(FLOOD).visible


@pytest.mark.parametrize("before", ["", "input();"])
def test_a_host_that_ignores_updates_ends_on_a_true_summary_and_the_last_lines(kernel, before):
    cell = f"{before}import time\n{FLOOD}; time.sleep(0.001)"
    result = kernel.check(cell, answers=["a"] * bool(before), cell_id="")
    contents = (
        m["content"] for m in result.messages if m["msg_type"] in ("stream", "display_data")
    )
    fresh = "".join(content.get("text") or content["data"]["text/plain"] for content in contents)
    assert "step 999\n" in fresh
    assert fresh.rpartition("▾")[2].partition("\n")[0].endswith("· finished")
    assert (result.visible.count("▾"), "running" in result.visible) == (1, False)


def test_voilas_cells_fold(new_kernel, monkeypatch):
    monkeypatch.setenv("SERVER_SOFTWARE", "voila/0.5.10")
    kernel = new_kernel()
    assert (
        "995 ×"
        in kernel.finish(kernel.expect(kernel.client.execute(FLOOD, store_history=False))).visible
    )


def test_in_vs_code_no_widget_opens_and_no_stream_output_is_cut(kernel):
    cell = """import random, time; random.seed(1)
for i in range(30_000): print("step", i, random.random())
time.sleep(2)
for name in "abcdefghijklmnopqrstuvwxyz": print(name * 5, "=", 1); print("|", name, "|", 2, "|")"""
    result = kernel.check(cell, cell_id="vscode-notebook-cell:/a.ipynb#W1sZmlsZQ%3D%3D")
    assert not any(message["msg_type"].startswith("comm") for message in result.messages)
    assert max(output.get("text", "").count("\n") for output in result.outputs) < 30
    assert result.stream().count("\n") > 50


def test_colabs_echo_of_a_string_does_not_stop_it_folding(kernel):
    echo = "'application/vnd.google.colaboratory.intrinsic+json': {'type': 'string'}"
    assert (
        "295 ×"
        in kernel.check(
            f"for i in range(300): display({{'text/plain': f'step {{i}}', {echo}}}, raw=True)"
        ).visible
    )


def test_a_subshell_for_widgets_does_not_make_a_running_cell_look_idle(new_kernel, tmp_path):
    kernel, stop = new_kernel(), tmp_path / "stop"
    running = kernel.start(
        f"{FLOOD}\nimport os, time\nwhile not os.path.exists({str(stop)!r}): time.sleep(0.02)"
    )
    kernel.until(lambda: "comm_open" in str(running.messages))
    kernel.client.control_channel.send(kernel.client.session.msg("create_subshell_request"))
    states = []
    while states[-2:] != ["idle", "busy"]:
        states += filter(
            None, [kernel.client.get_iopub_msg(timeout=30)["content"].get("execution_state")]
        )
    stop.touch()
    assert kernel.finish(running).status == "ok"


def test_a_page_may_close_the_reload_widget(new_kernel, stack, tmp_path):
    kernel = new_kernel(stack)
    kernel.check(
        "import logging; heard = []; logging.Logger.warning = lambda _, *said: heard.append(said)"
    )
    messages = kernel.check(f"{FLOOD}\nimport time; time.sleep(2)").messages
    opened = next(each["content"] for each in messages if each["msg_type"] == "comm_open")
    kernel.client.shell_channel.send(
        kernel.client.session.msg("comm_close", {"comm_id": opened["comm_id"]})
    )
    assert kernel.value("str(heard)") == "[]"


def test_vs_code_is_known_whatever_its_kernel():
    shell = type("Shell", (), {"__module__": "google.colab._shell", "user_ns": {}})()
    assert host_of(shell, {}) is Host.COLAB
    assert host_of(shell, {"metadata": {"cellId": "vscode-notebook-cell:/a"}}) is Host.VS_CODE
    shell.user_ns["__vsc_ipynb_file__"] = "a.ipynb"
    assert host_of(shell, {"metadata": {"cellId": "saved-in-the-cell"}}) is Host.VS_CODE


def test_vs_code_gets_an_ending_that_needs_no_update(tmp_path):
    """It forgets every display id when its window is reloaded."""
    kernel = FakeKernel(journal_dir=str(tmp_path))
    result = kernel.begin(Host.VS_CODE)
    for turn in range(10):
        kernel.write("".join(f"step {1000 * turn + n} of many\n" for n in range(1000)))
        kernel.wait(1)
    kernel.end()
    result.messages = [m for m in result.messages if m["msg_type"] != "update_display_data"]
    assert "9,995 lines folded" in result.visible
    assert "log saved in the notebook · finished" in result.visible


def test_every_update_that_is_a_script_is_sent():
    kernel = FakeKernel(journal_dir=None)
    result = kernel.begin(Host.LAB)
    kernel.display({"application/javascript": "begin()"}, "plot")
    for n in range(200):
        kernel.display({"application/javascript": f"add({n})"}, "plot", "update_display_data")
    kernel.end()
    assert [m["msg_type"] for m in result.messages].count("update_display_data") == 200


def test_vs_code_gets_no_update_that_would_replace_a_whole_cell(tmp_path):
    kernel = FakeKernel(journal_dir=str(tmp_path))
    result = kernel.begin(Host.VS_CODE, max_outputs=5)
    for turn in range(20):
        kernel.display({"text/plain": "x", ("image/png", "text/html")[turn % 2]: "<table>"})
        kernel.wait(2)
    kernel.end()
    own = [
        m for m in result.messages if m["content"].get("transient") and not m["content"]["metadata"]
    ]
    updates = [(a["content"], b["content"]) for a, b in pairwise(own) if "update" in b["msg_type"]]
    assert len(updates) > 5
    assert all(len(a["data"]) != len(b["data"]) for a, b in updates)
    after_clears = [b for a, b in pairwise(result.messages) if a["msg_type"] == "clear_output"]
    assert {each["msg_type"] for each in after_clears} == {"display_data"}


def test_in_vs_code_the_latest_figure_and_its_caption_are_updated_in_place(tmp_path):
    """VS Code draws each new output anew, and drops an update to an id that a clear has erased."""
    kernel = FakeKernel(journal_dir=str(tmp_path))
    result = kernel.begin(Host.VS_CODE)
    for turn in range(400):
        kernel.write(f"picture {turn}\n")
        kernel.display({"image/png": f"A{turn:03}"})
        kernel.wait(0.1)
    kernel.end()
    names, added = set(), 0
    for kind, content in ((m["msg_type"], m["content"]) for m in result.messages):
        name = content.get("transient", {}).get("display_id")
        assert kind != "update_display_data" or name in names
        names = set() if kind == "clear_output" else names | {name}
        added += kind == "display_data" and "image/png" in content["data"]
    assert added == 200 + 2 * 4
    assert result.stream().split("\n")[-2:] == ["picture 399", ""]


@pytest.mark.parametrize(("count", "sent"), [(150, 150), (240, 40 + 2 * 4)])
def test_vs_code_is_not_sent_a_burst_of_figures_that_is_about_to_fold(tmp_path, count, sent):
    kernel = FakeKernel(journal_dir=str(tmp_path))
    result = kernel.begin(Host.VS_CODE)
    for turn in range(count):
        kernel.write(f"picture {turn}\n", flush=True)
        kernel.display({"image/png": f"A{turn:03}"})
        kernel.wait(0.0002)
    kernel.wait(0.2)
    assert f"A{count - 1:03}" in str(result.messages) or count > 200  # A pause sends what waits.
    kernel.end()
    figures = [m["content"] for m in result.messages if m["msg_type"] == "display_data"]
    assert sum("image/png" in each["data"] for each in figures) == sent
    if count < 200:
        assert result.kinds == ["stdout", "display_data"] * count


@pytest.mark.parametrize(
    ("installed", "is_shared"), [("jupyter_server_ydoc", False), ("jupyter_docprovider", True)]
)
def test_the_packages_of_jupyterlab_3_6_do_not_make_a_notebook_shared(installed, is_shared):
    code = "from nbquiet.kernel.any_thread.compat import Host; print(Host.LAB.is_shared)"
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, f"{installed}.py").touch()
        said = subprocess.check_output([sys.executable, "-c", code], cwd=folder, text=True)
    assert said.strip() == str(is_shared)


def test_a_shared_notebook_gets_an_ending_that_updates_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(Host, "is_shared", True)
    kernel = FakeKernel(journal_dir=str(tmp_path))
    result = kernel.begin()
    for turn in range(10):
        kernel.write("".join(f"step {100 * turn + n}\n" for n in range(100)))
        kernel.wait(1)
    kernel.end()
    kinds = [message["msg_type"] for message in result.messages]
    assert "update_display_data" in kinds
    assert "update_display_data" not in kinds[-kinds[::-1].index("clear_output") - 1 :]
    assert "995 lines folded" in result.visible
    assert result.visible.endswith("step 999\n")


def test_a_summary_is_among_the_outputs_that_jupyterlab_draws(tmp_path):
    kernel = FakeKernel(journal_dir=str(tmp_path))
    result = kernel.begin()
    for figure in range(30):
        kernel.write(f"{distinct_line(figure)}\n")
        kernel.display({"image/png": "AAAA", "text/plain": "a figure"})
    kernel.write("".join(f"step {n}\n" for n in range(3000)))
    kernel.end()
    assert "lines folded" in str(result.outputs[:5])
    assert result.visible.count("a figure") == 30


def test_colabs_buttons_do_not_make_a_table_a_figure(tmp_path):
    kernel = FakeKernel(journal_dir=str(tmp_path))
    result, rows = kernel.begin(), "".join(f"<tr><td>{n}</td></tr>" for n in range(5000))
    buttons = '<div class="colab-df-buttons"><svg></svg><script></script></div>'
    kernel.display({"text/html": f"<div><table>{rows}</table>{buttons}</div>", "text/plain": ""})
    kernel.end()
    assert "4,975 rows" in result.visible
    assert max(len(output["data"].get("text/html", "")) for output in result.outputs) < 5000
