"""Seeded text to fold."""

import random

PATTERNS = [
    "step {n} loss {x}",
    "epoch {n} val_acc {x:.4f} lr {x:.2e}",
    "INFO:tensorflow:global_step/sec: {x:.3f}",
    "INFO:tensorflow:Saving checkpoints for {n} into /tmp/model/ckpt-{n}",
    "WARNING:tensorflow:Gradients do not exist for variable {n}",
    "Gradient overflow.  Skipping step, loss scaler 0 reducing loss scale to {x}",
    "2024-03-01 10:{m}:{m},{n} INFO loader: read block {n} of 100000",
    "2024-03-01 10:{m}:{m},{n} DEBUG pool: worker {m} is idle for {x:.1f} s",
    "I0301 10:{m}:{m}.{n} 140230 trainer.py:209] examples/sec: {x:.1f}",
    "[LightGBM] [Warning] No further splits with positive gain, best gain: -inf",
    "[{n}]\tvalid_0's rmse: {x:.5f}",
    "Processed {n} / 100000 examples",
    "cache hit ratio {x:.3f} after {n} lookups",
    "<Tensor object at 0x7f{n:x}> moved to cuda:{m}",
    "24/03/01 10:{m}:{m} INFO executor.Executor: Finished task {n}.0 in stage {m}.0",
    "reward {x:.2f}, episode length {n}",
    "fetched https://example.org/items/{n} in {m} ms",
    "Setting `pad_token_id` to `eos_token_id`:50256 for open-end generation.",
    '{{"level": "info", "step": {n}, "grad_norm": {x}}}',
    "queue depth {m}, oldest request {n} ms",
]


def flood(count):
    rng = random.Random(1)
    return [
        rng.choice(PATTERNS).format(n=n, m=rng.randrange(10, 60), x=rng.random())
        for n in range(count)
    ]


def no_repeats(count):
    """Sentences of six to twelve words, drawn from 5,000 made-up ones."""
    rng = random.Random(2)
    words = [
        "".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=rng.randint(3, 9))) for _ in range(5000)
    ]
    return [" ".join(rng.choices(words, k=rng.randint(6, 12))) for _ in range(count)]
