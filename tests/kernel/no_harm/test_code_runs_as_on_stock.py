"""Programs that work without nbquiet work with it, and do not notice it."""

import json

import nbformat
import pytest
import scrapbook
from drivers.saving import outputs_of, save

from nbquiet.cli import notebook_commands
from nbquiet.core.rules import Rules

FLOOD = "for i in range(3000): print('step', i, 'loss', 1 / (i + 1), flush=i % 500 == 0)"
MOCKED = """builtins.open builtins.print io.open json.load json.loads os.getcwd os.listdir os.makedirs
os.mkdir os.open os.remove os.scandir os.stat os.unlink os.urandom os.path.exists os.path.isdir
pathlib.Path.exists pathlib.Path.mkdir pathlib.Path.open pathlib.Path.read_text pathlib.Path.unlink
shutil.disk_usage socket.gethostname time.localtime time.monotonic time.sleep time.strftime time.time"""
SPIES = """import contextlib, pkgutil, sys, time, traceback
from unittest import mock
seen, wait, show = set(), time.sleep, print
def spy(name):
    real = pkgutil.resolve_name(name)
    def call(*args, **kwargs):
        callers = [frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(sys._getframe(1))]
        known = [each for each in callers if each.startswith(("nbquiet", "jupyter_client", "ipykernel", "IPython", "__main__"))]
        if known and known[0].startswith("nbquiet"): seen.add(f"{name} in {known[0]}")
        return real(*args, **kwargs)
    return mock.patch(name, call)
"""


def test_the_hooks_bind_as_the_stock_methods_do(kernel, stock_kernel):
    code = """import inspect, sys
class Tee:
    flush, show = sys.stdout.flush, get_ipython().showtraceback
Tee().flush(); Tee.flush()
print(inspect.ismethod(sys.stdout.flush), sys.stdout.flush.__self__ is sys.stdout, sys.stdout.flush.__name__)
try: 1 / 0
except ZeroDivisionError: Tee().show(exception_only=True)"""
    assert kernel.check(code).visible == stock_kernel.check(code).visible


@pytest.mark.every_stack
def test_the_users_mocks_see_none_of_nbquiets_calls(new_kernel, stack):
    kernel = new_kernel(stack)
    kernel.check(SPIES)
    code = f"""with contextlib.ExitStack() as patches:
    for name in {MOCKED.split()}: patches.enter_context(spy(name))
    {FLOOD.replace("print", "show")}
    display({{"text/html": "<table></table>"}}, raw=True)
    wait(1.5)"""
    for _ in range(2):  # A second run looks for the first.
        assert "lines folded" in kernel.check(code, cell_id="same").visible
    assert kernel.value("sorted(seen)") == []


def test_a_mocked_open_gets_only_the_users_file(new_kernel):
    code = f"""import builtins, time; from unittest import mock
with mock.patch("builtins.open", mock.mock_open()) as opened, mock.patch("time.time", side_effect=[1, 2]):
    start = time.time(); builtins.open("results.csv", "w")
    {FLOOD}
    took = time.time() - start"""
    kernel = new_kernel()
    assert "lines folded" in kernel.check(code).visible
    assert kernel.value("[[call.args for call in opened.call_args_list], took]") == [
        [["results.csv", "w"]],
        1,
    ]


@pytest.mark.every_stack
@pytest.mark.parametrize("printing", ["print(n, flush=True)", "print(n)", "display(n)"])
def test_a_recursion_that_prints_fails_as_on_stock(kernel, printing):
    code = f"import sys\ndef down(n):\n    if n > 900: {printing}\n    down(n + 1)\nlimit = sys.getrecursionlimit(); sys.setrecursionlimit(1000)\ntry: down(0)\nfinally: sys.setrecursionlimit(limit)"
    result = kernel.run(code)
    errors = [output for output in result.outputs if output["output_type"] == "error"]
    assert (result.status, errors[-1]["ename"]) == ("error", "RecursionError")
    assert "nbquiet/" not in json.dumps(result.outputs).replace("\\\\", "/")
    assert "nbquiet hit a fault" not in result.visible


def test_real_scrapbook_reads_back_every_value(shared_kernels, tmp_path):
    kernel = shared_kernels("newest")
    code = """import scrapbook
for i in range(300):
    for j in range(20): print("fitting", i, j)
    scrapbook.glue(f"score {i}", i / 2)
for i in range(60): scrapbook.glue(f"name {i}", f"model {i}", display=True)
scrapbook.glue("long", "line\\n" * 5000, display=True)"""
    ours, stock = kernel.check(code), shared_kernels("newest", load=False).check(code)
    assert "lines folded" in ours.visible
    cleaned = save(tmp_path / "cleaned.ipynb", stock)
    notebook_commands.clean(cleaned, cleaned, Rules())
    wanted = scrapbook.read_notebook(str(save(tmp_path / "stock.ipynb", stock))).scraps
    assert len(wanted) == 361
    for path in (save(tmp_path / "ours.ipynb", ours), cleaned):
        assert scrapbook.read_notebook(str(path)).scraps == wanted
    assert "lines folded" in str(nbformat.read(cleaned, 4))


def test_data_takes_no_room_from_figures(kernel, stock_kernel):
    code = """for i in range(250):
    display({"application/x-results+json": {"fold": i}}, raw=True)
    if i % 2: display({"image/png": "AAAA"}, raw=True)"""
    assert outputs_of(kernel.check(code)) == outputs_of(stock_kernel.check(code))


def test_data_passes_while_figures_fold(kernel):
    code = """for i in range(300):
    display({"application/x-results+json": {"fold": i}}, raw=True)
    display({"image/png": "AAAA"}, raw=True)"""
    result = kernel.check(code)
    data = [each.get("data", {}).get("application/x-results+json") for each in result.outputs]
    assert [each["fold"] for each in data if each] == list(range(300))
    assert "296 figures folded" in result.visible
