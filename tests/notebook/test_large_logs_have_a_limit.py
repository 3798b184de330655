"""A cell saves its log and its figures up to a limit, in small messages, and says what it lacks."""

import json
import re

import nbformat
import pytest
from drivers.saving import log_of, restored, save

from nbquiet.cli import notebook_commands
from nbquiet.core.rules import Rules


def test_a_training_log_takes_under_half_of_its_size(shared_kernels, tmp_path):
    kernel = shared_kernels("newest")
    result = kernel.check(
        "import random; random.seed(1)\nfor i in range(5000): print(f'step {i} loss {random.random():.4f}')"
    )
    stock = [{"output_type": "stream", "name": "stdout", "text": kernel.text()}]
    ours, theirs = (save(tmp_path / "a.ipynb", each).stat().st_size for each in (result, stock))
    assert ours < theirs / 2


def largest_message(result):
    return max(len(json.dumps(message["content"])) for message in result.messages)


def test_a_log_near_the_limit_is_saved_whole_in_small_messages(shared_kernels, tmp_path):
    kernel = shared_kernels("newest")
    result = kernel.check("import uuid\nprint(''.join(f'INFO:lib:got {uuid.uuid4()}\\n' for _ in range(150_000)))")  # fmt: skip
    assert largest_message(result) < 4_000_000 < result.wire_bytes
    assert log_of(save(tmp_path / "a.ipynb", result)) == kernel.text()


def test_clean_moves_a_large_log_that_a_kernel_saved(shared_kernels, tmp_path):
    code = "import random; random.seed(1)\nfor i in range({}): print('step', i, random.random())"
    results = [shared_kernels("newest").check(code.format(count)) for count in (3000, 40_000)]
    path = save(tmp_path / "a.ipynb", *results)
    stock, small = restored(path), nbformat.read(path, 4).cells[0]
    assert notebook_commands.clean(path, path, Rules()).said.startswith("folded 1 cell")
    assert path.stat().st_size < 128_000 < path.with_name("a.ipynb.nbquiet").stat().st_size
    assert (restored(path), nbformat.read(path, 4).cells[0]) == (stock, small)
    notebook_commands.pack(path, path, Rules())
    packed = path.read_bytes()
    assert "moved 1 unused log" in notebook_commands.clean(path, path, Rules()).said
    assert path.read_bytes() == packed


def test_colab_saves_a_smaller_log(new_kernel):
    kernel = new_kernel(load=False)
    kernel.check("type(get_ipython()).__module__ = 'google.colab._shell'\n%load_ext nbquiet")
    assert kernel.check("%config Quiet.embed_kb").visible.strip() == "2000"


def test_past_the_limit_the_notebook_has_both_ends_and_says_so(new_kernel, nbquiet, tmp_path):
    kernel = new_kernel()
    result = kernel.check("import random; random.seed(1)\nfor i in range(700_000): print('step', i, random.random(), random.random())")  # fmt: skip
    start, stop = re.search(
        r"lines ([\d,]+) to ([\d,]+) only on the machine", result.visible
    ).groups()
    start, stop = (int(number.replace(",", "")) for number in (start, stop))
    path = tmp_path / "a.ipynb"
    assert 300_000 < save(path, result).stat().st_size < 1_100_000
    done, whole = nbquiet("log", path, status=2), kernel.text().splitlines(keepends=True)
    gap = f"⋮ {stop - start + 1:,} lines that the notebook lacks\n"
    assert done.stdout == "".join([*whole[: start - 1], gap, *whole[stop:]])
    assert "did not fit in the notebook" in done.stderr
    before = path.read_bytes()
    assert "run nbquiet pack first" in nbquiet("restore", path, status=2).stderr
    assert path.read_bytes() == before


def test_past_32_mb_of_figures_the_first_and_the_last_stay_until_pack(
    new_kernel, nbquiet, tmp_path
):
    figure = "{'image/png': f'Z{i:03}' + os.urandom(250_000).hex(), 'text/plain': f'figure {i} .'}"
    result = new_kernel().check(f"import os\nfor i in range(90): display({figure}, raw=True)")
    assert (
        "86 figures folded · 43.5 MB · 24 figures only on the machine that ran it" in result.visible
    )
    assert largest_message(result) < 4_000_000
    held = save(path := tmp_path / "a.ipynb", result).read_text()
    missing = set(range(90)) - set(map(int, re.findall(r"Z(\d{3})[\da-f]{200}", held)))
    assert missing == set(range(34, 58))
    assert "packed 1 cell" in nbquiet("pack", path).stdout
    nbquiet("restore", path)
    outputs = nbformat.read(path, 4).cells[0].outputs
    assert [output.data["text/plain"] for output in outputs] == [f"figure {i} ." for i in range(90)]


@pytest.mark.parametrize("pause", [0, 0.04])
def test_on_colab_text_and_figures_stay_under_its_limit_with_the_summary_first(new_kernel, pause):
    kernel = new_kernel(load=False)
    kernel.check("type(get_ipython()).__module__ = 'google.colab._shell'\n%load_ext nbquiet")
    result = kernel.check(f"""import os, time
for i in range(300):
    print("figure", i); display({{"image/png": os.urandom(60_000).hex()}}, raw=True)
    time.sleep({pause})
for i in range(20_000): print("got", os.urandom(8).hex())""")
    assert result.wire_bytes < 10_000_000
    roles = [output.get("metadata", {}).get("nbquiet", {}).get("role") for output in result.outputs]
    assert [role for role in roles if role] == ["anchor", "snapshot", "log"]
