"""A folded cell is hardly ever larger than a stock one, and past its limit it says what it lacks."""

import json
import random
import re
import uuid

import nbformat
import pytest
from drivers.core import distinct_line, word
from drivers.frontend import FakeKernel
from drivers.logs import made_up_writes
from drivers.saving import log_of, outputs_of, restored, save

from nbquiet.cli import notebook_commands
from nbquiet.core.rules import Rules

RNG = random.Random(0)


def lines(count, make):
    return "".join(f"{make(i)}\n" for i in range(count))


def unique(_):
    return f"request {uuid.UUID(int=RNG.getrandbits(128))} done"


TEXTS = {
    "a flood in much distinct text": lines(1500, distinct_line) + lines(500, "step {}".format),
    "ids in much distinct text": lines(1900, distinct_line) + lines(12_000, unique),
    "a few ids": lines(900, unique),
    "many ids": lines(14_000, unique),
    "a word a line": lines(30_000, word),
    "markup": lines(400, "got <a><b><c>&&&</c></b></a> {}".format),
    "colours": lines(600, lambda i: f"\x1b[32mstep\x1b[0m {i} {i * 0.61803 % 1}"),
    "many wide rows": lines(120, lambda i: f"WARNING:lib:{distinct_line(i % 40)} {'終わり' * 60} {i}"),
    **{f"chaos {seed}": "".join(text for _, text in made_up_writes(seed)[0]) for seed in range(4)},
}  # fmt: skip


def stream(text):
    return [{"output_type": "stream", "name": "stdout", "text": text}]


def size_of(path, *cells):
    return save(path, *cells).stat().st_size


def assert_hardly_larger(ours, stock):
    assert ours <= stock + max(5000, stock * 0.05)


@pytest.mark.parametrize("kind", TEXTS)
def test_no_cell_outgrows_stock_by_more_than_5_kb_or_5_percent(shared_kernels, tmp_path, kind):
    (source := tmp_path / "text").write_text(json.dumps(TEXTS[kind]))
    code = f"print(__import__('json').load(open({str(source)!r})), end='')"
    ours = outputs_of(shared_kernels("newest").check(f"%%quiet\n{code}"))
    (stock,) = restored(save(path := tmp_path / "a.ipynb", ours))
    assert_hardly_larger(size_of(path, ours), before := size_of(path, stock))
    assert_hardly_larger(len(json.dumps(ours)), len(json.dumps(stock)))
    notebook_commands.clean(path, path, Rules(strict=True))
    assert_hardly_larger(sum(each.stat().st_size for each in tmp_path.glob("a.ipynb*")), before)


@pytest.mark.parametrize("floods", range(380, 540, 40))
def test_a_cell_that_was_watched_is_hardly_larger_too(shared_kernels, tmp_path, floods):
    """These sizes are near the largest that the plain form may have, and an anchor is left over."""
    text = lines(1500, distinct_line) + lines(floods, "step {}".format)
    (source := tmp_path / "text").write_text(text)
    code = f"%%quiet\nimport time; print(open({str(source)!r}).read(), end='', flush=True); time.sleep(0.3)"
    ours = outputs_of(shared_kernels("newest").check(code))
    path = tmp_path / "a.ipynb"
    assert_hardly_larger(size_of(path, ours), size_of(path, stream(text)))


@pytest.mark.parametrize(("count", "most"), [(400, 1.15), (5000, 0.5)])
@pytest.mark.parametrize("more", ["", "accuracy {random.random():.4f}"])
def test_training_logs(shared_kernels, tmp_path, count, most, more):
    kernel = shared_kernels("newest")
    code = f"import random\nfor i in range({count}): print(f'step {{i}} loss {{random.random():.4f}} {more}')"
    ours = size_of(tmp_path / "a.ipynb", kernel.check(code))
    assert ours < most * size_of(tmp_path / "a.ipynb", stream(kernel.text()))


def largest_message(result):
    return max(len(json.dumps(message["content"])) for message in result.messages)


def test_a_log_near_the_limit_is_saved_whole_in_small_messages(shared_kernels, tmp_path):
    kernel = shared_kernels("newest")
    result = kernel.check("import uuid\nprint(''.join(f'INFO:lib:got {uuid.uuid4()}\\n' for _ in range(150_000)))")  # fmt: skip
    assert largest_message(result) < 4_000_000 < result.wire_bytes
    assert log_of(save(tmp_path / "a.ipynb", result)) == kernel.text()


def test_clean_moves_a_large_log_that_a_kernel_saved(shared_kernels, tmp_path):
    code = "import random\nfor i in range({}): print('step', i, random.random())"
    results = [shared_kernels("newest").check(code.format(count)) for count in (3000, 40_000)]
    path = save(tmp_path / "a.ipynb", *results)
    stock, small = restored(path), nbformat.read(path, 4).cells[0]
    assert notebook_commands.clean(path, path, Rules()).said.startswith("folded 1 cell")
    assert path.stat().st_size < 128_000 < path.with_name("a.ipynb.nbquiet").stat().st_size
    assert (restored(path), nbformat.read(path, 4).cells[0]) == (stock, small)
    notebook_commands.pack(path, path)
    assert not notebook_commands.clean(path, path, Rules()).has_changed


def test_colab_saves_a_smaller_log(new_kernel):
    kernel = new_kernel(load=False)
    kernel.check("type(get_ipython()).__module__ = 'google.colab._shell'\n%load_ext nbquiet")
    assert kernel.check("%config Quiet.embed_kb").visible.strip() == "2000"


def test_past_the_limit_the_notebook_has_both_ends_and_says_so(new_kernel, nbquiet, tmp_path):
    kernel = new_kernel()
    result = kernel.check("import random\nfor i in range(700_000): print('step', i, random.random(), random.random())")  # fmt: skip
    start, stop = re.search(
        r"lines ([\d,]+) to ([\d,]+) only on the machine", result.visible
    ).groups()
    start, stop = (int(number.replace(",", "")) for number in (start, stop))
    path = tmp_path / "a.ipynb"
    assert 900_000 < size_of(path, result) < 1_100_000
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
        "86 figures folded · 43.5 MB · 23 figures only on the machine that ran it" in result.visible
    )
    assert largest_message(result) < 4_000_000
    held = save(path := tmp_path / "a.ipynb", result).read_text()
    missing = set(range(90)) - set(map(int, re.findall(r"Z(\d{3})[\da-f]{200}", held)))
    assert missing == set(range(34, 57))
    assert "packed 1 cell" in nbquiet("pack", path).stdout
    nbquiet("restore", path)
    outputs = nbformat.read(path, 4).cells[0].outputs
    assert [output.data["text/plain"] for output in outputs] == [f"figure {i} ." for i in range(90)]


@pytest.mark.parametrize("length", range(100, 260, 20))
def test_a_tight_outline_loses_its_first_words_before_any_heading(tmp_path, length):
    kernel = FakeKernel(journal_dir=str(tmp_path))
    result = kernel.begin(strict=True)
    for turn in range(6):
        body = lines(length, lambda n, turn=turn: distinct_line(turn * length + n))
        kernel.write(f"== job {word(turn)}\n{body}")
    kernel.end()
    assert all(f"== job {word(turn)}" in result.snapshots[-1] for turn in range(6))
