"""The heading says how a cell ended, also where IPython reports a success."""

import pytest

FLOOD = "for i in range(300): print('step', i)\n"
PYTHON = '!"{python}"'
ENDINGS = {
    "%run good.py": "finished",
    "%run bad.py": "failed",
    "%run bad.py\nprint('and on')": "failed",
    "%run exits.py": "failed",
    "%run stopped.py": "interrupted",
    f"{PYTHON} good.py": "finished",
    f"{PYTHON} bad.py": "failed",
    f"{PYTHON} bad.py\nprint('and on')": "failed",
    f"{PYTHON} killed.py": "failed",
    f"{PYTHON} bad.py\n{PYTHON} good.py": "ended",
    f"for name in ('bad', 'good'):\n    {PYTHON} " + "{name}.py": "ended",
    "class Odd:\n    def __repr__(self): raise ValueError\nOdd()": "failed",
    "try: 1 / 0\nexcept ZeroDivisionError: get_ipython().showtraceback()": "ended",
}
SCRIPTS = {
    "good": "pass",
    "bad": "raise ValueError",
    "exits": "raise SystemExit(3)",
    "stopped": "raise KeyboardInterrupt",
    "killed": "import os; os.kill(os.getpid(), 9)",
}


def ending_of(kernel, code):
    return kernel.run(FLOOD + code).snapshots[-1].partition("\n")[0].rpartition(" · ")[2]


@pytest.fixture
def kernel(kernel):
    kernel.check(
        f"for name, code in {SCRIPTS}.items(): __import__('pathlib').Path(name + '.py').write_text(code)"
    )
    kernel.check("from sys import executable as python")
    return kernel


def test_each_way_to_end_is_named(kernel):
    assert {code: ending_of(kernel, code) for code in ENDINGS} == ENDINGS


def test_an_earlier_cells_failure_is_not_this_ones(kernel):
    assert ending_of(kernel, "!exit 3") == "failed"
    assert ending_of(kernel, "!exit 3") == "failed"
    assert ending_of(kernel, "notes = '''\n!exit 3\n'''") == "finished"
    assert ending_of(kernel, "if False:\n    !exit 3") == "ended"
    assert ending_of(kernel, "1 / 0") == "failed"
    assert ending_of(kernel, "%tb") == "finished"
