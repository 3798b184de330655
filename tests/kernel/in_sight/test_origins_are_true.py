"""A log record or a warning is known by where it comes from, whatever its format."""

import html
import re

import pytest

LIBRARY = """
import logging, warnings
log = logging.getLogger("chatty.client")
class Careful(FutureWarning): pass
def fetch(names):
    for name in names: log.info("fetched %s from the cache", name)
def say(level, text): log.log(level, text)
def work(step): print("working on", "shard", step)
def shout(step): logging.info("busy with %d", step)
def start(step): (own := logging.getLogger("chatty.own")).setLevel("INFO"); own.info("started %d", step)
def warn(text, stacklevel=1): warnings.warn(text, Careful, stacklevel)
"""
SET_UP = """import logging, sys, warnings
sys.path.insert(0, "site-packages"); import chatty
logging.basicConfig(level="INFO", format="%(message)s", force=True); warnings.simplefilter("always", FutureWarning)
NAMES = [" ".join(["alpha", "beta", "gamma", "delta", "omega"][i // 5**k % 5] for k in range(1 + i % 4)) for i in range(400)]"""


@pytest.fixture
def chatty(new_kernel, stack, tmp_path):
    (tmp_path / "site-packages").mkdir()
    (tmp_path / "site-packages" / "chatty.py").write_text(LIBRARY)
    kernel = new_kernel(stack)
    kernel.check(SET_UP)
    return kernel


def codes(result):
    page = "".join(output.get("data", {}).get("text/html", "") for output in result.outputs)
    return [
        html.unescape(silence_code)
        for silence_code in re.findall(r'class="nbq-cure"[^>]*>([^<]*)', page)
    ]


def test_a_bare_record_has_its_true_level_logger_and_template(chatty):
    result = chatty.check(
        "chatty.fetch(NAMES)\nfor i in range(300): chatty.say(40 if i == 200 else 20, f'reply {i}')\nprint('done')"
    )
    assert "reply 200\n" in result.stream("stderr")
    assert result.stream("stderr").count("\n") < 12
    assert "info  chatty.client, 2 patterns" in result.visible
    assert "the logger chatty.client, at chatty.py:6" in str(result.outputs)
    assert chatty.value("[g.count for g in __import__('nbquiet').last().groups]") == [
        400,
        299,
        1,
        1,
    ]

    rich = chatty.check("""from rich.logging import RichHandler
logging.basicConfig(level="INFO", format="%(message)s", handlers=[RichHandler(show_level=False)], force=True)
for i in range(200): chatty.say(30 if i == 150 else 20, f"reply {i}")""")
    assert "reply 150" in rich.visible
    assert len(rich.outputs) < 10


def test_each_offered_line_turns_its_noise_off_as_pasted(chatty):
    for noise in (
        "chatty.fetch(NAMES)",
        "for i in range(400): chatty.shout(i)",
        "for i in range(400): chatty.start(i)",
        "for i in range(50): chatty.say(30, f'slow {i}')",
        "for name in NAMES: chatty.warn(f'{name} is odd')",
        "for i in range(50): chatty.warn(f'the axis (of {i}) will change', stacklevel=2)",
    ):
        (silence_code,) = codes(chatty.check(noise))
        chatty.check("del logging, warnings")
        chatty.check(silence_code + "\nimport logging, warnings")
        assert chatty.check(noise).messages == []
    assert "mine" in chatty.check("logging.info('mine')").visible
    assert "still heard" in chatty.check("warnings.warn('still heard', FutureWarning)").visible


def test_the_users_own_logger_is_the_users_output(chatty):
    own = "log = logging.getLogger('train')\nfor name in dict.fromkeys(NAMES): log.info('%s: %s', name[::-1], name)"
    assert chatty.check(own).kinds == ["stderr"]
    result = chatty.check(
        "%%quiet --keep-own\nfor i in range(300): print('step', i); log.warning('mine %d', i); chatty.fetch('a'); chatty.warn('w')"
    )
    assert (result.stream().count("step"), result.stream("stderr").count("mine")) == (300, 300)
    assert (
        result.stream("stderr").count("fetched a"),
        result.stream("stderr").count("Careful: w"),
    ) == (1, 1)


def test_a_librarys_prints_have_their_own_row_and_fold_under_keep_own(chatty):
    loop = "for i in range(300): chatty.work(i); print('mine', i)"
    rows = re.findall("▸ .*", chatty.check(loop).visible)
    assert [("working" in row, "mine" in row) for row in rows] == [(True, False), (False, True)]
    kept = chatty.check(f"%%quiet --keep-own\n{loop}").stream()
    assert kept.count("mine") == 300
    assert kept.count("working") < 8


def test_what_a_library_prints_for_the_user_has_no_origin(kernel):
    result = kernel.check("import pprint\nfor i in range(80): pprint.pprint({'a': i})")
    assert result.kinds == ["stdout"]


def test_the_users_prints_are_theirs_whatever_a_library_printed_before(kernel):
    library = """library = {"__name__": "shardlib"}
exec(compile('''
def index(count):
    for shard in range(count): print("indexed shard", shard)
def load(name): print("Already on disk:", name)
''', "/site-packages/shardlib.py", "exec"), library)
"""
    kernel.check(library)
    for count in (149, 150, 151):  # The library's last noted write may be any part of a print.
        code = f"%%quiet --keep-own\nlibrary['index']({count})\nfor i in range(200): library['load'](i)"
        assert kernel.check(code).stream().count("Already on disk") < 5
    code = "%%quiet --keep-own\nlibrary['index'](150)\nfor i in range(500, 530): print('indexed shard', i)"
    assert kernel.check(code).stream().count("indexed shard 5") == 30


@pytest.mark.parametrize(
    "say", ["chatty.say(30, {!r})", "chatty.say(20, {!r})", "chatty.warn({!r})"]
)
def test_an_offered_line_spares_the_cells_other_messages(chatty, say):
    noise, once = say.format("the cache is cold"), say.format("the data is stale")
    cell = f"for i in range(200):\n    {noise}\n    if i == 150: {once}"
    (code,) = codes(chatty.check(cell))
    alike = cell.replace("the data is stale", "the cache is cold and its data is stale")
    assert codes(chatty.check(alike)) == []
    chatty.check(code)
    after = chatty.check(cell).stream("stderr")
    assert ("the data is stale" in after, "the cache is cold" in after) == (True, False)


def test_a_librarys_prints_fold_from_few_rows_and_the_users_stay(chatty):
    shown = chatty.check("for i in range(25): chatty.work(i); print('mine', i, i**2)").stream()
    assert (shown.count("mine"), shown.count("working") < 4) == (25, True)
