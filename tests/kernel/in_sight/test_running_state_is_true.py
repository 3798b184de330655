"""What a front end is sent while a cell runs, and what the summary says of the cell."""

import pytest
from drivers.saving import all_held, outputs_of

FLOOD = "for i in range(300): print('step', i, 'secret' * (i == 150))\n"
WAIT = "import os, time\nwhile not os.path.exists({stop!r}): time.sleep(0.02)\n"


def kinds(result):
    return {message["msg_type"] for message in result.messages}


def status(result):
    return result.snapshots[-1].partition("\n")[0].rpartition(" · ")[2] if result.snapshots else ""


@pytest.fixture
def waiting(tmp_path):
    return WAIT.format(stop=str(tmp_path / "stop")), (tmp_path / "stop").touch


@pytest.mark.parametrize(
    ("cell_id", "has_widget"),
    [("lab", True), ("vscode-notebook-cell:/a.ipynb#W1", False), ("", False)],
)
def test_any_host_gets_the_lines_but_only_jupyterlab_gets_a_widget(
    kernel, waiting, cell_id, has_widget
):
    running = kernel.start(f"%%quiet --mute secret\n{FLOOD}{waiting[0]}time.sleep(1.2)", cell_id)
    kernel.until(
        lambda: "step 298 " in all_held(outputs_of(running)) and len(running.snapshots) > 1
    )
    assert status(running).startswith("running as of ")
    waiting[1]()
    assert status(kernel.finish(running)) == "finished"
    assert "step 150" not in all_held([message["content"] for message in running.messages])
    assert (
        "nbquiet" in str([m for m in running.messages if m["msg_type"] == "comm_open"])
    ) == has_widget


def test_with_embed_kb_0_no_update_holds_a_hidden_line(new_kernel):
    kernel = new_kernel()
    kernel.check("%config Quiet.embed_kb = 0")
    result = kernel.check(f"import time\n{FLOOD}time.sleep(1.5)\n{FLOOD}time.sleep(0.5)")
    held = all_held([message["content"] for message in result.messages])
    assert [i for i in range(5, 290) if f"step {i} " in held] == [150]  # That one is in sight.


def test_a_failed_and_an_interrupted_cell_say_so(kernel, waiting):
    assert status(kernel.run(f"{FLOOD}1 / 0")) == "failed"
    running = kernel.start(FLOOD + waiting[0])
    kernel.until(lambda: running.snapshots)
    kernel.manager.interrupt_kernel()
    assert status(kernel.finish(running)) == "interrupted"


def test_a_cell_at_a_prompt_is_waiting_and_then_running(kernel, waiting):
    running = kernel.start(f"{FLOOD}input('go on?')\n{waiting[0]}")
    kernel.client.get_stdin_msg(timeout=60)
    kernel.until(lambda: status(running).startswith("waiting for input"))
    kernel.client.input("yes")
    kernel.until(lambda: status(running).startswith("running"))
    waiting[1]()
    assert status(kernel.finish(running)) == "finished"


def test_a_quick_cells_journal_has_its_source(kernel):
    kernel.check(code := "print('step 1\\n' * 500)")
    header = "__import__('nbquiet').run.index_of(__import__('nbquiet').last()).reader.header"
    assert kernel.value(header)["source"] == code


@pytest.mark.parametrize("cell_id", ["edited", ""])
def test_a_rerun_becomes_the_last_run_even_if_nothing_folds(kernel, cell_id):
    for epochs in (400, 5):
        result = kernel.check(
            f"for epoch in range({epochs}): print('epoch', epoch)", cell_id=cell_id
        )
    assert result.kinds == ["stdout"]
    kernel.check("print('another cell')", cell_id="another")
    assert kernel.text().count("epoch") == 5
    assert kernel.value("__import__('nbquiet').runs()[-2].text().count('epoch')") == 400


def test_a_flood_folds_again_soon_after_a_prompt(kernel):
    again = "for i in range(60): print('step', 1000 + i, '', flush=True)"
    assert kernel.check(f"{FLOOD}input()\n{again}", answers=["yes"]).stream().count("step") < 30


def test_after_a_restart_in_mid_run_that_run_is_the_last(new_kernel, waiting):
    doomed = new_kernel()
    running = doomed.start(FLOOD + waiting[0])
    doomed.until(lambda: running.snapshots)
    doomed.manager.shutdown_kernel()
    assert new_kernel().text().count("step") == 300
