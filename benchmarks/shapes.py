"""Ordinary shapes of noisy output in a real kernel, beside stock and /dev/null. Saving is included."""

import statistics
from contextlib import ExitStack
from functools import partial

import psutil

from . import medians, texts
from .kernels import kernel_on

SET_UP = f"""
import contextlib, json, os, random, sys, traceback, warnings
random.seed(0)
PATTERNS = {texts.PATTERNS!r}
WORDS = ["".join(random.choices("abcdefghijklmnopqrstuvwxyz", k=random.randint(3, 9))) for _ in range(20011)]
word, x = lambda i: WORDS[i % 20011], random.random
def fail(i):
    try: {{}}[word(i)]
    except KeyError: traceback.print_exc()
LEVELS = "DEBUG", "INFO", "WARNING"
@contextlib.contextmanager
def to_null():
    with open(os.devnull, "w") as null, contextlib.redirect_stdout(null):
        with contextlib.redirect_stderr(null): yield
"""
# Each loop has its count of turns, and what it does in turn `i`.
LOOPS = {
    "a step a line": (100_000, "print(f'step {i} loss {1 / (i + 1):.5f}')"),
    "a blank line after each": (100_000, r"print(f'step {i} loss {1 / (i + 1):.5f}\n')"),
    "rules between steps": (40_000, "print(f'step {i}'); print('-' * 40); print()"),
    "indented blocks": (60_000, r"print(f'Epoch {i}:\n  loss {1 / (i + 1):.5f}\n  acc 0.9')"),
    "colours": (100_000, r"print(f'\x1b[32mstep {i}\x1b[0m ok')"),
    "two streams": (30_000, "print('step', i); print('warn', i, file=sys.stderr)"),
    "20 patterns": (100_000, "print(random.choice(PATTERNS).format(n=i, m=i % 50 + 10, x=x()))"),
    "dicts": (60_000, "print({'id': i, 'name': word(i), 'v': [i, 2]})"),
    "words": (100_000, "print(word(i))"),
    "sentences": (60_000, "print(' '.join(random.choices(WORDS, k=12)))"),
    "paths": (100_000, "print(f'/data/{word(i % 300)}/{word(i)}_{i}.jpg')"),
    "lists": (10_000, "print([x() for _ in range(random.randint(1, 40))])"),
    "distinct errors": (60_000, "print(f'Error: cannot parse {word(i)} {word(-i)}: invalid {word(i * 3)}')"),
    "distinct warnings": (20_000, "warnings.warn(f'column {word(i)}_{word(random.getrandbits(20))} is odd')"),
    "27 loggers": (60_000, "print(f'{random.choice(LEVELS)}:{word(i % 9)}:loaded {word(i)} in {i % 97} ms')"),
    "small tables": (5_000, r"print(word(i), *(f'{k:4} {x():8.2f} {x():8.2f}' for k in range(8)), sep='\n')"),
    "tracebacks": (6_000, "fail(i)"),
    "time stamps": (60_000, "print(f'2031-03-04 10:{i % 60:02}:{i % 59:02} - INFO - batch {i}: {x():.2f}s')"),
    "requests": (60_000, "print(f'GET https://{word(i % 50)}.org/{word(i)} -> {200 if i % 211 else 404}')"),
    "epochs of batches": (60_000, "print(f'Epoch [{i // 500}/120] Step [{i % 500}/500] Loss: {x():.4f}')"),
    "JSON lines": (30_000, "print(json.dumps({'step': i, 'lr': 1e-3 / (i + 1), 'loss': x()}))"),
    "hashes": (60_000, "print(f'commit {random.getrandbits(160):040x} checked')"),
    "Chinese": (60_000, "print(f'第 {i} 轮 损失: {x():.4f} 准确率: {x():.3f}')"),
    "several values": (40_000, "print('row', i, word(i), x() > 0.5, round(x(), 3))"),
    "prose with a metric": (40_000, "print(' '.join(random.choices(WORDS, k=8)) if i % 30 else f'f1 {x()}')"),
    "arrays": (30_000, "print(f'[{x():.8f} {x():.8f} {x():.8f} {x():.8f}]')"),
    "questions": (20_000, r"print(f'Q: {word(i)} {word(-i)}?\nA: {word(i * 3)}.\nscore: {i % 5}\n')"),
}  # fmt: skip
WRITES = {
    "CSV": r"'\n'.join(f'{i},{word(i)},{x()},{word(i * 7)}' for i in range(100_000))",
    "JSON": "json.dumps([{'id': i, 'name': word(i), 'tags': [i, 2]} for i in range(15_000)], indent=2)",
    "newlines": r"'\n' * 100_000",
    "one line": "'ab 12 ' * 1_000_000",
}


def processor_seconds(kernel, cell):
    process = psutil.Process(kernel.value("os.getpid()"))
    before = sum(process.cpu_times()[:2])
    kernel.check(cell)
    return max(sum(process.cpu_times()[:2]) - before, 0.01)


def shapes(python):
    cells = {name: f"for i in range({turns}): {body}" for name, (turns, body) in LOOPS.items()}
    cells |= {f"one write of {name}": f"print({text})" for name, text in WRITES.items()}
    figures = {}
    with ExitStack() as stack:
        ours, stock = (stack.enter_context(kernel_on(python, load=load)) for load in (True, False))
        for kernel in (ours, stock):
            kernel.check(SET_UP)
        for name, cell in cells.items():
            contenders = {
                "stock": partial(processor_seconds, stock, cell),
                "nbquiet": partial(processor_seconds, ours, cell),
                "/dev/null": partial(processor_seconds, stock, f"with to_null():\n  {cell}"),
            }
            figures[name] = medians(contenders, 3)
    ratios = [figures[name]["stock"] / figures[name]["nbquiet"] for name in LOOPS]
    return figures | {"the loops' mean: times faster than stock": statistics.geometric_mean(ratios)}
