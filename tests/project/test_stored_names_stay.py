"""Some of the code's names are stored in journals and notebooks, so no refactoring may change them."""

from drivers.core import distinct_line, fold_writes

from nbquiet.core.rules import Rule
from nbquiet.core.summary import State
from nbquiet.run import index_of


def test_a_journals_header_names_each_setting_of_its_layout():
    settings = {"strict": True, "keep_own": True, "tracebacks": False, "log_lines": 3, "plain_lines": 4}  # fmt: skip
    settings |= {"repeats": 5, "strict_repeats": 6, "max_lines": 70, "max_outputs": 8}
    folded = fold_writes([(0, "a\n")], keep=(Rule("k"),), mute=(Rule("m"),), **settings)
    stored = settings | {"keep": ["k"], "mute": ["m"], "max_bytes": 500_000}
    assert stored.items() <= index_of(folded.run).reader.header.items()


def test_the_outcomes_keep_their_words():
    assert [State(word) for word in ("", "finished", "failed", "interrupted")] == [
        State.UNKNOWN,
        State.FINISHED,
        State.FAILED,
        State.INTERRUPTED,
    ]


def test_the_rows_keep_their_keys():
    text = "step 1\n" * 200 + "INFO:lib:opened\n" * 200
    text += "".join(f"{distinct_line(number)}\n" for number in range(100))
    groups = index_of(fold_writes([(0, text)], max_lines=40).run).groups
    assert {group.row for group in groups.values()} == {"group 0", "logger 20 lib", "ceiling"}
