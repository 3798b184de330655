"""A long log is folded from its excerpt, and says the same as if every line had been kept."""

import gc
import random
from dataclasses import replace

import pytest
from drivers.core import distinct_line, fold_writes, start, word
from drivers.logs import made_up_writes

from nbquiet.core.log import page, samples
from nbquiet.core.rules import Rule
from nbquiet.run import index_of
from nbquiet.text.lines.line import Line

TRACEBACK = "Traceback (most recent call last):"
SHAPES = {
    "a blank line after each": lambda i: f"step {i} loss {1 / (i + 1):.5f}\n",
    "blocks": lambda i: f"Epoch {i}:\n  loss {1 / (i + 1):.5f}\n  acc 0.9\n{'-' * 20}",
    "dicts": lambda i: str({"id": i, "name": word(i), "v": [i, 2]}),
    "words": word,
    "sentences": distinct_line,
    "paths": lambda i: f"/data/{word(i % 300)}/{word(i)}_{i}.jpg",
    "errors": lambda i: f"Error: could not parse {word(i)} {word(3 * i)}",
    "a logger's prose": lambda i: f"INFO:lib:{distinct_line(i)}",
    "warnings": lambda i: f"a.py:1: UserWarning: column {word(i)} is odd\n  warn()",
    "tracebacks": lambda i: f"{TRACEBACK}\n  File \"a\", line 1\nKeyError: '{word(i)}'",
    "broken tracebacks": lambda i: f"{TRACEBACK}\n  no frame\nKeyError: '{word(i)}'",
    "Java's traces": lambda i: (
        f"ERROR task {i}\njava.io.IOException: {word(i)}\n\tat a.B(B.java:1)"
    ),
    "tables": lambda i: f"Fold {i}\n  name  score  size\n  a  0.{i}  {i}\n  b  0.5  {i}",
    "lists": lambda i: str([i / 7] * (i % 30)),
    "csv": lambda i: f"{i},{word(i)},{i / 7},{word(7 * i)}",
    "nothing": lambda i: "",
    "many loggers": lambda i: (
        f"{('INFO', 'DEBUG', 'WARNING')[i % 3]}:{word(i % 11)}:got {word(i)} at {i}"
    ),
}
OF_ONE_MESSAGE = ["a blank line after each", "blocks", "dicts", "errors", "warnings", "tracebacks"]


def text_of(shape, count, inserted=""):
    records = [f"{SHAPES[shape](i)}\n" for i in range(count)]
    records.insert(count * 3 // 4, inserted)
    return "".join(records)


def outcome(folded):
    index, model = index_of(folded.run), replace(folded.model, run_id="").located(advice="")
    return folded.seen, list(index.labels_between(0, index.reader.line_count)), folded.groups, model


def lines_parsed(text, monkeypatch):
    parsed, parse = [], Line.__init__
    with monkeypatch.context() as patch:
        patch.setattr(Line, "__init__", lambda *given: parsed.append(1) or parse(*given))
        folded = fold_writes([(0, text)])
    assert folded.run.text() == text
    return len(parsed), folded


@pytest.mark.parametrize("shape", SHAPES)
def test_twice_the_lines_take_hardly_more_parsing(shape, monkeypatch):
    fewer, more = (lines_parsed(text_of(shape, count), monkeypatch)[0] for count in (6000, 12_000))
    assert more - fewer < 100


# These records' further lines keep changing, or each has a new heading.
UNRULY = {
    "dumps": lambda i: f"{distinct_line(i)} {{" if i % 150 == 0 else f'  "{word(i % 150)}": {i},' if i % 150 < 149 else "}",
    "details": lambda i: f"  {distinct_line(i)}" if i % 5 else "WARNING:lib:a row was skipped:",
    "frames": lambda i: (TRACEBACK, f'  File "a", line 1, in {word(i)}', f"    {distinct_line(i)}", "KeyError: 1")[i % 4],
}  # fmt: skip


@pytest.mark.parametrize("shape", UNRULY)
def test_lines_that_never_repeat_are_not_all_parsed_and_an_alarm_still_shows(shape, monkeypatch):
    lines = list(map(UNRULY[shape], range(60_000)))
    lines.insert(55_500, "the upload failed")
    parsed, folded = lines_parsed("\n".join(lines), monkeypatch)
    assert parsed < 6000
    assert "the upload failed" in folded.seen


@pytest.mark.parametrize(("shape", "lines"), [("details", 5), ("frames", 4)])
def test_records_whose_lines_keep_changing_are_counted_exactly(shape, lines):
    folded = fold_writes([(0, "\n".join(map(UNRULY[shape], range(20_000))))])
    assert folded.run.groups[0].count == 20_000 // lines


@pytest.mark.parametrize("shape", ["paths", "lists", "sentences", "blocks", "errors"])
def test_only_text_that_the_ceiling_hides_says_how_to_raise_it(shape):
    summary = fold_writes([(0, text_of(shape, 4000))]).summary
    assert summary.count("To raise that limit") == (shape not in OF_ONE_MESSAGE)


def test_a_higher_ceiling_shows_lines_that_were_not_parsed():
    lines = list(map(distinct_line, range(20_000)))
    assert fold_writes([(0, "\n".join(lines))], max_lines=30_000, max_kb=9000).seen == lines


def test_a_frame_of_distinct_text_shows_however_many_came_before():
    folding = start()
    for frame in range(30):
        folding.recording.clear()
        lines = [distinct_line(100 * frame + i) for i in range(100)]
        folding.recording.write(0, "\n".join([*lines, ""]).encode())
    assert folding.finish().seen[-100:] == lines


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("needle", ["WARNING:lib:the disk is full", "the upload failed"])
def test_an_alarm_shows_however_late_it_comes(shape, needle):
    assert needle in fold_writes([(0, text_of(shape, 8000, f"{needle}\n"))]).seen


@pytest.mark.parametrize("shape", OF_ONE_MESSAGE)
def test_a_new_message_shows_among_repeats(shape):
    assert "saved a model" in fold_writes([(0, text_of(shape, 8000, "saved a model\n"))]).seen


def test_a_nan_and_the_extremes_are_found_where_words_vary():
    values = {7000: "0.001", 8000: "nan"}
    lines = [f"file {word(i)} has loss {values.get(i, f'0.{500 + i % 99}')}" for i in range(9000)]
    folded = fold_writes([(0, "\n".join(lines))])
    assert lines[8000] in folded.seen
    assert "lowest 0.001" in folded.summary


def long_log(seed):
    """A training run with other records in between, and some news and its best anywhere."""
    rng = random.Random(seed)
    noise = [
        SHAPES[name] for name in rng.sample(["dicts", "errors", "warnings", "tracebacks"], seed % 3)
    ]
    records = []
    spike, news = (
        rng.randrange(500, 2900),
        ["the disk is nearly full", "WARNING:app:a shard is late"],
    )
    for step in range(rng.randrange(3000, 6000)):
        loss = 90.5 if step == spike else 1 + rng.random() / 4
        records.append(f"epoch {step // 900} step {step} val_loss {loss:.5f}")
        records += (shape(step) for shape in noise if rng.random() < 0.3)
    for line in news:
        records.insert(rng.randrange(500, len(records) - 20), line)
    return "".join(f"{record}\n" for record in records), [
        *news,
        *(x for x in records if " 90.5" in x),
    ]


@pytest.mark.parametrize("seed", range(9))
def test_an_excerpt_gives_the_counts_the_news_and_the_best_of_the_whole(seed, monkeypatch):
    def facts(lines_a_page):
        monkeypatch.setattr(page, "FIRST_LINES", lines_a_page)
        monkeypatch.setattr(page, "LINES", lines_a_page)
        monkeypatch.setattr(samples, "MOST_LINES", lines_a_page)
        folded = fold_writes([(0, text)])
        rows = [(row.key, row.count, row.trend and row.trend.story) for row in folded.model.rows]
        return folded.seen, folded.groups, rows, [result.ranks for result in folded.model.results]

    text, news = long_log(seed)
    monkeypatch.setattr(page, "BYTES", 10**9)
    whole = facts(10**9)
    assert set(news) <= set(whole[0])
    assert facts(random.Random(seed).choice([500, 3000])) == whole


def test_a_line_that_once_continued_a_record_is_not_muted_with_another():
    text = "WARNING:app:\nloss nan\n" * 300 + "noise 1\n" * 300 + "loss nan\n"
    assert fold_writes([(0, text)], mute=(Rule("noise"),)).model.muted == 300


@pytest.mark.parametrize("seed", range(12))
def test_over_many_pages_the_result_does_not_depend_on_how_writes_are_cut_or_timed(
    seed, monkeypatch
):
    monkeypatch.setattr(page, "LINES", 700)
    monkeypatch.setattr(page, "BYTES", 20_000)
    rng, (writes, rules) = random.Random(seed), made_up_writes(seed)
    for shape in rng.sample(list(SHAPES), 3):
        writes.insert(rng.randrange(len(writes)), (rng.randrange(2), text_of(shape, 600)))
    for shape in UNRULY.values() if seed % 3 else ():
        writes.insert(rng.randrange(len(writes)), (0, "".join(f"{shape(i)}\n" for i in range(900))))
    cut, runs, now = start(**rules), [], 0
    for stream, text in writes:
        while text:
            size = rng.choice([1, 30, 900, 20_000, text.find("\n") + 1])
            runs.append((stream, text[:size].encode()))
            text = text[size:]
            if rng.random() < 0.3:
                cut.recording.write_runs(runs)
                runs = []
                cut.draw(now := now + rng.choice([0, 0.001, 0.3]))
    cut.recording.write_runs(runs)
    assert outcome(cut.finish(now)) == outcome(fold_writes(writes, **rules))


def distinct_writes(seed):
    """Stretches of text that shows, which floods, frames, blanks and the other stream break up."""
    rng, writes = random.Random(seed), []
    breaks = [
        "\n",
        "-----\n",
        "a 1%\rb 2%\n",
        "it failed\n",
        "step 1\n" * 200,
        "{\n",
        "  0.5  nan  3\n",
    ]
    for shape in rng.choices(["words", "sentences", "paths", "lists", "csv", "rows"], k=3):
        line = SHAPES.get(shape, lambda i: f"  {i}  {i % 7 / 8 + 900 * (i == 333):.3f}  {i % 5}")
        lines = [f"{line(i)}\n" for i in range(rng.choice([200, 500, 900]))]
        for at in range(0, len(lines), 90):
            writes += (
                (int(rng.random() < 0.1), "".join(lines[at : at + 90])),
                (0, rng.choice(breaks)),
            )
    return writes, {"strict": seed % 4 == 0, "max_lines": rng.choice([700, 2000]), "max_kb": rng.choice([40, 1000])}  # fmt: skip


@pytest.mark.parametrize("seed", range(30, 46))
def test_distinct_text_shows_the_same_however_it_is_cut(seed):
    (writes, rules), rng = distinct_writes(seed), random.Random(seed)
    sizes = ((stream, text, rng.choice([37, 200])) for stream, text in writes)
    cut = [(s, text[at : at + size]) for s, text, size in sizes for at in range(0, len(text), size)]
    assert outcome(fold_writes(cut, **rules)) == outcome(fold_writes(writes, **rules))


def test_streams_that_take_turns_fold_as_they_would_line_by_line():
    writes = [(i % 2, f"{'warn' if i % 2 else 'step'} {i}\n") for i in range(3000)]
    writes[2000:2000] = [(0, "half a "), (1, "new note\n"), (0, "line\n")]
    at_once = start()
    at_once.recording.write_runs([(stream, text.encode()) for stream, text in writes])
    assert outcome(at_once.finish()) == outcome(fold_writes(writes))
    assert {"half a line", "new note"} <= set(at_once.seen)


@pytest.mark.parametrize("shape", ["a blank line after each", "blocks", "dicts"])
def test_a_closed_page_is_freed_without_the_garbage_collector(shape):
    text, folded = "".join(f"{SHAPES[shape](i)}\n" for i in range(5000)), start()
    gc.collect()
    gc.disable()
    try:
        folded.put((0, text))
        assert gc.collect() == 0
    finally:
        gc.enable()
