"""`--stop` ends a cell at a line, and a headless log keeps moving."""

import subprocess
import sys

import nbformat
import pytest

from nbquiet.project_settings import read

LOOP = """import time
for i in range(10**6):
    print("step", i, "loss", "nan" if i >= 300 else 0.5); time.sleep(0.002)"""
CHILD = "import time; [(print('step', i, 'nan' * (i == 300), flush=True), time.sleep(0.002)) for i in range(10**6)]"
SOURCES = {
    "a loop": LOOP,
    "a child": f'!{sys.executable} -c "{CHILD}"',
    "C code": "import os, time\nos.write(1, b'step 300 nan\\n'); time.sleep(600)",
    "the last statement": "print('step 300 nan')",
}


@pytest.mark.posix
@pytest.mark.every_stack
@pytest.mark.parametrize("source", SOURCES)
def test_a_line_stops_its_cell_and_no_other(new_kernel, stack, source):
    kernel = new_kernel(stack)
    result = kernel.finish(kernel.start(f"%%quiet --stop nan\n{SOURCES[source]}"), timeout=60)
    assert result.status == "error"
    assert any("step 300" in line and "nan" in line for line in result.stream().splitlines())
    assert all(words in result.visible for words in ("stopped by the rule nan", "· interrupted"))
    assert result.visible.count("nan") < 12
    assert kernel.check("import time; time.sleep(0.3); print('nan')").visible == "nan\n"


def test_the_setting_stops_any_cell_and_a_bad_expression_is_refused_by_name(new_kernel, tmp_path):
    kernel = new_kernel()
    assert "'(nan'" in kernel.run("%%quiet --stop (nan\npass").visible
    assert "Quiet.stop: '(nan'" in kernel.run("%config Quiet.stop = ['(nan']").visible
    kernel.check("%config Quiet.stop = ['nan']")
    assert "KeyboardInterrupt" in kernel.run(LOOP).traceback
    (file := tmp_path / "pyproject.toml").write_text("[tool.nbquiet]\nstop = ['.']")
    assert (read(file).values, len(read(file).problems)) == ({}, 1)


@pytest.mark.slow
def test_a_stopped_cell_is_the_last_run_though_nothing_has_folded(shared_kernels):
    kernel = shared_kernels("newest")
    kernel.run("%%quiet --stop broken\nimport time; print('it is broken'); time.sleep(9)")
    assert kernel.text() == "it is broken\n"


def test_a_headless_log_keeps_moving_and_the_notebook_has_no_trace_of_it(tmp_path):
    def run(seconds):
        hurry = f"import nbquiet.kernel.worker.summary.sender as s; s._SIGN_OF_LIFE = {seconds}"
        loop = "import time\nfor i in range(400): print('step', i); time.sleep(0.005)"
        cells = list(map(nbformat.v4.new_code_cell, [f"%load_ext nbquiet\n{hurry}", loop]))
        metadata = {"kernelspec": {"name": "python3", "display_name": "P", "language": "python"}}
        nbformat.write(
            nbformat.v4.new_notebook(cells=cells, metadata=metadata), tmp_path / "a.ipynb"
        )
        command = [
            sys.executable,
            "-Xutf8",
            "-m",
            "papermill",
            "--log-output",
            "a.ipynb",
            "b.ipynb",
        ]
        done = subprocess.run(
            command, cwd=tmp_path, check=True, capture_output=True, encoding="utf-8"
        )
        return done.stderr.count("B. Latest: step "), nbformat.read(tmp_path / "b.ipynb", 4).cells[
            1
        ]

    (often, watched), (never, plain) = run(0.3), run(300)
    assert (often > 1, never, watched.outputs) == (True, 0, plain.outputs)


@pytest.mark.posix
@pytest.mark.slow
def test_a_real_keras_fit_is_stopped(new_kernel):
    kernel = new_kernel()
    result = kernel.run("""%%quiet --stop "Epoch 30/"
import keras, numpy
model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)]); model.compile("sgd", "mse")
history = model.fit(numpy.ones((64, 4)), numpy.ones(64), epochs=10**6, verbose=2)""")
    assert "KeyboardInterrupt" in result.traceback
    assert "Epoch 30/" in result.stream()
    assert kernel.check("print(model.count_params())").visible == "5\n"


@pytest.mark.posix
def test_an_interrupt_that_lands_in_a_finalizer_still_ends_the_cell(kernel):
    result = kernel.run("""import time
class Hit:
    def __del__(self): raise KeyboardInterrupt
Hit(); time.sleep(30)""")
    assert "KeyboardInterrupt" in result.traceback
