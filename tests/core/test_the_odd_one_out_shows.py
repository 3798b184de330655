"""In any loop one odd value shows, whatever surrounds it. Where there is none, nothing is news."""

import json
import random

import pytest
from drivers.core import SUMMARY, fold, fold_writes, notice, word

from nbquiet.run import index_of
from nbquiet.view.escaping import row_id
from nbquiet.view.log_pages import LogPages, Query

NAMES = (
    "rows size pier mode kept fare wind zone".split(),
    "строк размер режим зона ветер цена итог путь".split(),
)
# Each slot has its usual values, and an odd one if it can have any.
SLOTS = {
    "counter": (lambda i, r: i + 7, None),
    "name": (lambda i, r: word(r.randrange(10**6)), None),
    "two words": (lambda i, r: r.choice(["left", "right"]), "sideways"),
    "one word": (lambda i, r: "fresh", "stale"),
    "one Chinese word": (lambda i, r: "完成", "跳过"),
    "a word in a name": (lambda i, r: f"node{i % 4}_gpu{i % 2}_idle", "node1_gpu0_stalled"),
    "code": (lambda i, r: 200, 403),
    "two codes": (lambda i, r: r.choice([200, 200, 304]), 418),
    "small count": (lambda i, r: r.randint(0, 11), 500),
    "count": (lambda i, r: r.randint(900, 1100), 0),
    "wide count": (lambda i, r: r.randint(200, 900), 25_000),
    "zero": (lambda i, r: "0.0", "12.5"),
    "fraction": (lambda i, r: f"{r.random():.4f}", "47.1234"),
    "measurement": (lambda i, r: f"{r.gauss(50, 2):.2f}", "0.75"),
    "around zero": (lambda i, r: f"{r.gauss(0, 1):.3f}", "-96.500"),
    "long tail": (lambda i, r: f"{r.lognormvariate(0, 0.6):.3f}", "900.000"),
}
WRAPPINGS = "{} {}", "{}={}", "{}: {},", "{} ({})", "{} [{}]", "{}='{}'", "{} <{}>"
SURROUNDINGS = {
    "alone": lambda i, parts, pairs: f"checked item {i} " + " ".join(parts),
    "logged": lambda i, parts, pairs: f"2031-05-06 10:{i // 60 % 60:02}:{i % 60:02} INFO shop.crawl: got page " + " ".join(parts),
    "in colour": lambda i, parts, pairs: f"\x1b[32mitem {i}\x1b[0m was read " + " | ".join(parts),
    "JSON": lambda i, parts, pairs: json.dumps({"event": "tick", "kind": "poll", **pairs}, ensure_ascii=False),
    "a logged dump": lambda i, parts, pairs: "DEBUG:shop:took an item " + json.dumps({"kind": "poll", **pairs}, indent=2, ensure_ascii=False),
    "a block": lambda i, parts, pairs: "\n  ".join([f"Item {i}:", *(f"the item has {part}" for part in parts)]),
    "amid chatter": lambda i, parts, pairs: "INFO:lib:polling\n" * (i % 3) + f"checked item {i} " + " ".join(parts),
}  # fmt: skip


def loop(seed, *, is_planted):
    """The lines, and those of the turn that has the odd value."""
    rng = random.Random(seed)
    kinds = [rng.choice([kind for kind, (_, odd) in SLOTS.items() if odd is not None])]
    kinds += rng.sample([kind for kind in SLOTS if kind != kinds[0]], rng.randrange(3))
    slots = dict(zip(rng.sample(rng.choice(NAMES), len(kinds)), kinds, strict=True))
    order, wrapping = rng.sample(list(slots), len(slots)), rng.choice(WRAPPINGS)
    surround, turns = rng.choice(list(SURROUNDINGS.values())), rng.choice([150, 400, 3000])
    at, lines, planted = rng.randrange(5, turns - 5), [], ""
    for turn in range(turns):
        pairs = {name: SLOTS[slots[name]][0](turn, rng) for name in order}
        if turn == at and is_planted:
            pairs[name := next(iter(slots))] = SLOTS[kinds[0]][1]
        text = surround(turn, [wrapping.format(*pair) for pair in pairs.items()], pairs)
        if turn == at and is_planted:
            value = json.dumps(pairs[name], ensure_ascii=False)
            marks = wrapping.format(name, pairs[name]), f'"{name}": {value}'
            planted = next(x for x in text.split("\n") if any(mark in x for mark in marks))
        lines.append(text)
    return "".join(f"{line}\n" for line in lines), planted


@pytest.mark.parametrize("seed", range(120))
def test_one_planted_value_shows(seed):
    text, planted = loop(seed, is_planted=True)
    folded = fold_writes([(0, text)])
    assert planted in folded.shown.split("\n")
    assert len(folded.seen) < 45


@pytest.mark.parametrize("seed", range(120))
def test_with_none_planted_nothing_is_news(seed):
    """Only the first turns show, in which each usual form first comes, and the last."""
    text, _ = loop(seed, is_planted=False)
    (_, start), *later = index_of(fold_writes([(0, text)]).run).reader.in_sight
    assert [span for span in later if 90 < span[0] < text.count("\n") - 60] == []
    assert start < 40


def test_a_few_far_values_all_show():
    bad = {20: 4.5, 77: 30, 90: 15, 101: 60, 110: 20}
    lines = [f"feature_{i}: {bad.get(i, 0):.1f}% missing" for i in range(130)]
    assert {lines[at] for at in bad} <= set(fold(lines).seen)


def test_each_distinct_error_shows_while_they_fit_and_the_rest_are_counted():
    def folded(kinds):
        errors = (f"Failed on file_{i}: KeyError('{word(i % kinds)}')" for i in range(600))
        return fold(line for error in errors for line in (error, "Processed file_1"))

    assert len({line[-14:] for line in folded(7).seen if "KeyError" in line}) == 7
    shown = {line[-14:] for line in folded(25).seen if "KeyError" in line}
    assert 3 <= len(shown) < 8
    assert f"{25 - len(shown)} more that differ" in folded(25).summary


@pytest.mark.parametrize(
    ("line", "values"),
    [
        ("case {} was right={}", ["True", "False"]),
        ("case {} a=True b=False c={}", ["True", "False"]),
        ("fetched ({1}) <GET https://shop.example/{0}>", ["200", "304", "404"]),
        ("样本 {} 结果 {}", ["正确", "错误"]),
    ],
)
def test_a_slots_few_values_are_counted_and_each_lists_its_lines(line, values):
    rng = random.Random(2)
    lines = [line.format(i, rng.choice(values)) for i in range(900)]
    folded = fold(lines)
    (row,) = folded.model.rows
    hidden, pages = set(lines) - set(folded.seen), LogPages(index_of(folded.run))
    assert len(row.kinds) == len(values)
    for kind in row.kinds:
        (value,) = (each for each in values if each in kind.label)
        wanted = [x for i, x in enumerate(lines) if x in hidden and x == line.format(i, value)]
        page = pages.page(Query(row_id(row.key), text=kind.text, whole=True))
        assert (kind.records, page["total"]) == (len(wanted), len(wanted))
        assert [each[1] for each in page["lines"]] == wanted[:100]


@pytest.mark.parametrize("days", [90, 900])
def test_news_brings_the_users_heading(days):
    def day(number):
        steps = (f"INFO:solver:pivot {i} of the model" for i in range(30))
        outcome = "unbounded" if number == days - 32 else "optimal"
        return [f"dispatch for day {number}", *steps, f"INFO:solver:the outcome is {outcome}"]

    seen = fold_writes([(0, "".join(f"{line}\n" for n in range(days) for line in day(n)))]).seen
    at = seen.index("INFO:solver:the outcome is unbounded")
    assert seen[at - 1] == f"dispatch for day {days - 32}"


def agent(said):
    rng, lines = random.Random(8), []
    for turn in range(40):
        lines.append(f"===== Turn {turn} =====")
        lines += (" ".join(word(rng.randrange(999)) for _ in range(9)) for _ in range(16))
        lines += said.get(turn, json.dumps({"status": 200, "success": True}, indent=2)).split("\n")
    return fold_writes([(0, "\n".join([*lines, "Final answer: the early boat\n"]))])


@pytest.mark.parametrize(
    "failure",
    [
        '{\n  "status": "error",\n  "rows": []\n}',
        '{\n  "status": 200,\n  "success": false\n}',
        '{\n  "status": 500,\n  "success": true\n}',
        "Observation: ERROR",
        "❌ Could not reach the timetable",
        "Error: HTTP 503",
    ],
)
def test_a_failed_turn_shows_is_marked_and_is_found_as_an_error(failure):
    folded = agent({9: "Error: HTTP 429", 23: failure})
    assert {"===== Turn 23 =====", *failure.split("\n")} <= set(folded.seen)
    assert [turn.heading for turn in folded.model.outline if turn.failures] == ["Turn 9", "Turn 23"]
    assert "✗ 2 failed" in folded.summary
    assert "▸ Turn 0 " in folded.summary  # It has no second number.
    first, second = LogPages(index_of(folded.run)).page(Query(level=40))["lines"]
    assert (first[1], second[1] in failure) == ("Error: HTTP 429", True)


@pytest.mark.parametrize(
    "prose",
    [
        "There is no error in the fares.",
        "The old harbour has failed to attract any of the larger ships.",
    ],
)
def test_an_alarming_word_in_prose_is_no_news(prose):
    folded = agent({23: prose})
    assert prose not in folded.seen
    assert "failed" not in folded.summary


def test_under_quiet_the_users_results_outrank_a_librarys_warnings():
    noise = [
        f"WARNING:lib:the {word(i)} {word(3 * i)} of {word(7 * i)} {'is so ' * (i % 9)}"
        for i in range(90)
    ]
    results = [f"{word(i * 991)} gives {word(i)} {word(i * 13)}" for i in range(15)]
    lines = [
        line for i, result in enumerate(results) for line in [*noise[6 * i : 6 * i + 6], result]
    ]
    seen = fold(lines, strict=True).seen
    assert set(results) <= set(seen)
    assert SUMMARY in seen


def test_empty_displays_fold_and_have_no_row():
    writes = [each for i in range(150) for each in (notice(""), (0, f"round {i} is over\n"))]
    assert ["round" in row.latest[0][0] for row in fold_writes(writes).model.rows] == [True]
