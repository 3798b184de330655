"""Which lines are the same message."""

import re

import pytest
from drivers.core import distinct_line, fold, fold_writes, word
from drivers.logs import made_up_writes

import nbquiet
from nbquiet.core.line_labels import CONTINUES
from nbquiet.run import index_of

NAMES = ["encoder", "decoder", "embedding", "pooler", "classifier", "attention", "dropout"]


@pytest.mark.parametrize(
    ("lines", "pattern"),
    [
        (
            ["loss 0.5", "loss 3", "loss -1.2e-07", "loss +.5E3", "loss nan", "loss -inf"],
            "loss <n>",
        ),
        (["<Foo object at 0x7f15aa>", "<Foo object at 0xDEADBEEF>"], "<Foo object at <id>>"),
        (
            [
                "job 3f2a9c1e-77aa-4bbb-8ccc-0123456789ab done",
                "job abcdefab-1234-4abc-9def-aaaaaaaaaaa1 done",
            ],
            "job <id> done",
        ),
        (
            [
                "saved /tmp/a/cat.png",
                r"saved C:\Users\me\dog.png",
                "saved ./out",
                "saved data/x.csv",
            ],
            "saved <path>",
        ),
        (["GET https://a.example/x?y=1", "GET s3://bucket/key"], "GET <url>"),
        (["peer 10.0.0.7 left", "peer node.example.com left"], "peer <host> left"),
        (
            ["at 10:00:07 ok", "at 2024-03-01T23:59:59.5 ok", "at Sun Jul 10 03:55:15 ok"],
            "at <time> ok",
        ),
        (["read 12 kB in 3 ms", "read 1.5 GB in 2 min 3 s"], "read <n> kB in <n> ms"),
        (["エポック1の損失は0.5です", "エポック22の損失は1e-3です"], "エポック<n>の損失は<n>です"),
        (["эпоха 1: потеря 0.5", "эпоха 20: потеря 7"], "эпоха <n>: потеря <n>"),
        (["época 1 concluída em 3 s", "época 2 concluída em 41 s"], "época <n> concluída em <n> s"),
        ([f"loading layer {name} now" for name in NAMES], "loading layer <*> now"),
        (
            [f"загрузка слоя {name}" for name in "один два три четыре пять шесть".split()],
            "загрузка слоя <*>",
        ),
    ],
)
def test_values_vary_freely(lines, pattern):
    assert fold(lines).groups == [(len(lines), pattern)]


@pytest.mark.parametrize(
    ("usual", "changed"),
    [
        ("step {} status ok", "step {} status stalled"),
        ("INFO:io:wrote shard {}", "INFO:io:dropped shard {}"),
        ("WARNING:io:slow shard {}", "ERROR:io:slow shard {}"),
        ("ステップ{}は成功しました", "ステップ{}は失敗しました"),
        ("шаг {} выполнен", "шаг {} пропущен"),
        ("etapa {} concluída", "etapa {} cancelada"),
        ("check {} ✓", "check {} ✗"),
        ("{} | ok | 0.5", "{} | lost | 0.5"),
        ("step {} loss 0.5", "step {} loss nan"),
        ("INFO:tensorflow:loss = 0.5, step = {}", "INFO:tensorflow:loss = inf, step = {}"),
    ],
)
def test_one_changed_word_in_a_flood_shows(usual, changed):
    folded = fold((changed if i == 700 else usual).format(i) for i in range(1000))
    assert changed.format(700) in folded.shown
    assert folded.hidden > 650


def test_the_first_nan_shows_and_then_only_the_end():
    folded = fold(f"step {i} loss {'nan' if i > 500 else 0.5}" for i in range(1000))
    assert re.findall(r"step (\d+) loss nan", folded.shown) == ["501", "997", "998", "999"]


@pytest.mark.parametrize("stranger", ["failed", "quantizer"])
def test_a_learned_slot_does_not_swallow_a_surprise(stranger):
    lines = [f"layer {NAMES[i % 7]} took {i} ms" for i in range(1000)]
    assert f"layer {stranger} took" in fold([*lines, f"layer {stranger} took 3 ms", *lines]).shown


def detections(frame):
    seen = [
        f"{n % 3 + 1} {name}{'s' * (n % 3 > 0)}"
        for n, name in enumerate(NAMES, frame // 7)
        if (frame // 5 * 2654435761 >> n % 9) % 3
    ]
    return f"frame {frame}: {', '.join(seen or ['1 encoder'])}, 0.{frame} ms"


@pytest.mark.parametrize(
    "line",
    [
        detections,
        lambda i: detections(i).removeprefix("frame "),
        lambda i: f"round {i} chose {NAMES[: i % 7 + 1]} for 0.{i}",
        lambda i: f"epoch {i} loss 0.{i}" + " (new best)" * (i % 7 == 0),
        lambda i: f"epoch {i} loss 0.{i}" + f" lr 0.{i}" * (i % 3 == 0),
        lambda i: f"step {i:>5} |  loss {i / 7:<12.3f}| {'.' * (i % 9)} ok",
        lambda i: f"built {['conv2d', 'conv2d_1', 'conv3d_12'][i % 3]} in {i} ms",
        lambda i: (
            f"trial {i} with depth={i % 4}, solver={['adam', 'sgd'][i % 2]}, bias={i % 3 == 0}"
        ),
    ],
)
def test_one_message_is_one_pattern(line):
    assert [count for count, _ in fold(map(line, range(600))).groups] == [600]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("epoch {} train loss 0.5 acc 0.5", "epoch {} val loss 0.5 acc 0.5"),
        ("file {} found", "file {} not found"),
        ("job {} done", "job {} done with errors"),
        ("saving model {}", "saving best model {}"),
    ],
)
def test_two_messages_stay_two(one, other):
    assert [
        count for count, _ in fold((one, other)[i % 2].format(i) for i in range(600)).groups
    ] == [300, 300]


def test_a_list_may_later_be_merged_with_lines_that_begin_otherwise():
    lines = ["alpha has red, green, blue"]
    lines += [
        f"beta has red, green, blue{more}"
        for more in ("", ", pink", ", pink, cyan", ", pink, cyan, gold")
    ]
    lines += [f"{name} has red, green, blue" for name in ("gamma", "delta", "omega")]
    lines += ["beta has red, green, blue, gold"]
    assert fold(lines).seen == lines


def test_results_with_different_names_stay_apart():
    assert len(fold(f"{name}: 0.5" for name in NAMES).groups) == len(NAMES)


def test_a_long_list_reads_as_one_short_row_whatever_its_length():
    def record(size):
        return (
            "INFO:tensorflow:Shards: ["
            + ", ".join(f"<tpu.Variable object at {0x7F15AC00 + 56 * i:#x}>" for i in range(size))
            + "]"
        )

    folded = fold([record(150), record(90), record(160)], strict=True)
    assert len(folded.groups) == 1
    assert "Shards: [<tpu.Variable object at …> × 160]\n" in folded.summary + "\n"


@pytest.mark.slow
def test_patterns_are_bounded_with_one_overflow_group():
    lines = [f"{distinct_line(i)} [ok]" for i in range(12_000)] + ["ERROR the disk broke"]
    folded = fold_writes([(0, "\n".join(lines))], max_lines=20_000)
    (others,) = [count for count, pattern in folded.groups if pattern == "other lines"]
    assert len(folded.groups) == len(lines) - others + 1 < 2000
    assert sum(count for count, _ in folded.groups) == len(lines)
    assert folded.shown.endswith("ERROR the disk broke")


def test_past_the_ceiling_lines_with_no_repeats_are_only_counted_but_not_warnings_or_floods():
    lines = [distinct_line(i) for i in range(6000)]
    odd = ["a.py:1: UserWarning: careful", "E0301 10:00:00.1 7 a.cc:1] no device", "the job failed"]
    lines[4000:4000], lines[5000:5000], lines[5500:5500] = (
        odd[:1],
        odd[1:],
        [f"step {i}" for i in range(300)],
    )
    folded = fold(lines)
    assert set(odd + lines[-10:]) <= set(folded.seen)
    counts = {pattern: count for count, pattern in folded.groups}
    assert (counts["step <n>"], counts["other lines"] > 2900) == (300, True)


@pytest.mark.parametrize(
    "lines",
    [
        [f"step {i} (x) of /tmp/{i}.txt took {i}.5 s" for i in range(30)],
        [f"INFO:tensorflow:{word(i % 3)} {i}" for i in range(30)],
        [f"loading layer {NAMES[i % 7]} now" for i in range(30)],
        [f"Requirement already satisfied: {word(i)}" for i in range(30)],
        [f"  step {i:4} loss {-1 / 7**i} at {hex(i * 977)}" for i in range(30)],
        [f"Epoch {i // 2}/15" if i % 2 else f"5/5 - {i}ms/step - loss: 0.{i}" for i in range(30)],
        [
            f"Trial {i} finished with {{'kind': '{NAMES[i % 3]}', 'rate': {9**-i}, 'n': {i}}}."
            for i in range(30)
        ],
    ],
)
def test_a_rows_rule_matches_its_lines_and_no_others(lines):
    others = [
        "ERROR: step 250 diverged, loss is nan",
        "Epoch 7: saving",
        "final step 9 loss 0.1",
        "0.93",
    ]
    (row,) = fold(lines, strict=True).model.rows
    assert all(re.search(row.regex, line) for line in lines)
    assert not any(re.search(row.regex, line) for line in others)


@pytest.mark.parametrize("seed", range(30))
def test_any_rule_that_is_offered_is_exact(seed):
    writes, _ = made_up_writes(seed)
    folded = fold_writes([(stream, text.replace("\r", "")) for stream, text in writes], strict=True)
    index = index_of(folded.run)
    heads = list(index.select(lambda label: not label & CONTINUES))
    for row in (row for row in folded.model.rows if row.regex):
        for _, label, line in heads:
            assert bool(re.search(row.regex, line.decode())) == (index.group(label).row == row.key)


def test_a_row_of_bare_numbers_offers_no_rule():
    assert fold(map(str, range(30)), strict=True).model.rows[0].regex == ""


def test_fold_refuses_what_is_not_text():
    with pytest.raises(TypeError, match="takes a str, not bytes"):
        nbquiet.fold(b"x")


def test_a_flood_whose_words_vary_is_learnt_after_much_distinct_text():
    prose = [distinct_line(i) for i in range(500)]
    folded = fold([*prose, *(f"now loading the layer {word(i)} of the model" for i in range(900))])
    assert folded.seen[:500] == prose
    assert len(folded.seen) < 600
