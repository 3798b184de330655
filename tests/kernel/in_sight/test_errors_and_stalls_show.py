"""Tracebacks, hangs and crashes."""

import html

import pytest
from drivers.core import rows

DEEP = """import copy
class Broken:
    def __deepcopy__(self, memo): raise ValueError({message})
nested = Broken()
for kind in (list, tuple) * 3: nested = {{"inner": kind([nested])}}
def mine(): copy.deepcopy(nested)
"""


def test_library_frames_become_one_line_and_the_rest_is_a_click_away(kernel):
    result = kernel.run(DEEP.format(message="'bad value'") + "mine()")
    error, whole = result.outputs
    assert (error["ename"], error["evalue"]) == ("ValueError", "bad value")
    assert "frames in copy" in result.traceback
    assert "def mine()" in result.traceback
    assert "raise ValueError" in result.traceback
    assert rows(result.traceback) <= 40
    assert "_deepcopy_dict" in html.unescape(whole["data"]["text/html"])
    assert "_deepcopy_dict" in kernel.check("%tb").traceback
    assert "_deepcopy_dict" in kernel.value(
        "__import__('nbquiet').last()._index.reader.tracebacks[0]"
    )


def test_chained_errors_each_fold(kernel):
    result = kernel.run(
        DEEP.format(message="'bad value'") + "try: mine()\nexcept ValueError: mine()"
    )
    assert result.traceback.count("frames in copy") == 2
    assert "During handling" in result.traceback


def test_an_exception_group_folds(shared_kernels):
    code = (
        DEEP.format(message="'bad value'")
        + "try: mine()\nexcept ValueError as error: caught = error\n"
    )
    result = shared_kernels("newest").run(
        code
        + "try: ExceptionGroup\nexcept NameError: from exceptiongroup import ExceptionGroup\nraise ExceptionGroup('several', [caught, KeyError(1)])"
    )
    assert result.status == "error"
    assert all(
        text in result.visible
        for text in ("frames in copy", "ValueError: bad value", "KeyError: 1", "in mine")
    )
    assert "_deepcopy_dict" not in result.visible


def test_a_long_message_keeps_its_head_and_end(kernel):
    result = kernel.run("raise ValueError('\\n'.join(f'row {i}' for i in range(500)))")
    assert "ValueError: row 0\nrow 1\n" in result.traceback
    assert result.traceback.endswith("row 498\nrow 499")
    assert rows(result.traceback) < 30
    assert result.outputs[0]["evalue"].count("row") == 500


@pytest.mark.posix
def test_a_failed_script_is_not_quoted(kernel):
    result = kernel.run("%%bash\n" + "true 'a long line of the script'\n" * 5 + "exit 3")
    assert "exit status 3" in result.traceback
    assert "long line" not in result.traceback


def test_short_tracebacks_are_untouched_and_the_setting_turns_it_off(new_kernel):
    kernel = new_kernel()
    assert kernel.run("import json; json.dumps(1, indent=1, nothing=1)").kinds == ["error"]
    kernel.check("%config Quiet.tracebacks = False")
    assert "_deepcopy_dict" in kernel.run(DEEP.format(message="1") + "mine()").traceback


def test_a_stall_names_the_waiting_line_until_it_ends(new_kernel, stack):
    kernel = new_kernel(stack)
    kernel.check("%config Quiet.stall_seconds = 0.5\nimport threading; event = threading.Event()")
    result = kernel.check(
        "%%quiet\nfor i in range(99): print('step', i)\nevent.wait(2)\nprint('step', 99)\nevent.wait(0.3)"
    )
    notices = [snapshot.partition("No output for")[2] for snapshot in result.snapshots]
    assert any(
        "Running line 3: event.wait(2)  (in threading.wait)\n" in notice for notice in notices
    )
    assert notices[-2:] == ["", ""]
    silent = kernel.check("%%quiet\nevent.wait(1.5);")
    assert "Running line 2" in silent.snapshots[0]
    assert silent.visible.strip() == ""
    assert kernel.check("event.wait(1);").messages == []


@pytest.mark.parametrize(
    "death",
    ["os.kill(os.getpid(), 9)", pytest.param("ctypes.string_at(0)", marks=pytest.mark.posix)],
)
def test_what_was_flushed_survives_a_crash(new_kernel, stack, tmp_path, death):
    doomed = new_kernel(stack)
    doomed.start(
        f"import ctypes, os\nfor i in range(20_000): print('step', i, flush=True)\nprint('half', end='', flush=True)\n{death}"
    )
    doomed.until(lambda: not doomed.manager.is_alive())
    kernel = new_kernel(stack)
    assert kernel.text() == "".join(f"step {i}\n" for i in range(20_000)) + "half"
    assert kernel.value("[(g.count, g.pattern) for g in __import__('nbquiet').last().groups]") == [
        [20_000, "step <n>"],
        [1, "half"],
    ]
    assert "unfinished" in str(kernel.check("%quiet show").messages)
    kernel.check(
        "import os; os.mkdir('elsewhere' + str(os.getpid())); os.chdir('elsewhere' + str(os.getpid()))"
    )
    assert "LookupError" in kernel.run("__import__('nbquiet').last()").traceback


def test_a_recursion_that_prints_has_a_short_traceback_of_the_users_frames(kernel):
    result = kernel.run("def deeper(n): print('depth', n); deeper(n + 1)\ndeeper(0)")
    assert result.traceback.count("\n") < 40
    assert "stream_hooks" not in str(result.outputs)


@pytest.mark.parametrize(
    "loop", ["while True: print('step', flush=True)", pytest.param("!yes", marks=pytest.mark.posix)]
)
def test_a_stopped_flood_says_so_without_nbquiets_frames(kernel, loop):
    running = kernel.start(loop)
    kernel.until(lambda: len(running.snapshots) > 1)  # The first may come before a flood is sure.
    kernel.manager.interrupt_kernel()
    assert "· interrupted" in kernel.finish(running).snapshots[-1]
    assert "nbquiet" not in str([output.get("traceback") for output in running.outputs])
