"""The worker never starts the garbage collector, since that runs the user's finalizers."""

import pytest

DROPS = """import collections, gc, threading, time
threads = collections.Counter()
class Cyclic:
    def __init__(self): self.itself = self
    def __del__(self): threads[threading.current_thread().name] += 1
for i in range(2000): Cyclic(); print("step", i, "loss", 1 / (i + 1)); {pause}
time.sleep(0.4)
gc.collect();"""


@pytest.mark.parametrize("pause", ["pass", "time.sleep(0.0005)"])
def test_objects_that_are_dropped_between_prints_are_finalized_on_the_users_thread(kernel, pause):
    kernel.check(DROPS.format(pause=pause))
    threads = kernel.value("dict(threads)")
    assert sum(threads.values()) == 2000
    # ipykernel's own threads may start a collection, as they do without nbquiet.
    assert threads.get("nbquiet", 0) < 500


STARTERS = """import gc, threading, time
starters, kept = [], []
class Thing: pass
def note(phase, info): starters.append(threading.current_thread().name)
gc.callbacks.append(note)
for i in range(12):
    print("step", i); time.sleep(0.01)
    while gc.get_count()[0] < min(gc.get_threshold()[0], 5000): kept.append(Thing())
    time.sleep(0.12)
gc.callbacks.remove(note)"""


def test_the_worker_may_wake_one_object_short_of_a_collection(kernel):
    kernel.check(STARTERS)
    starters = kernel.value("starters")
    assert starters and "nbquiet" not in starters


@pytest.mark.parametrize("chosen", [0, 123, 200_000])
def test_the_users_threshold_stands(new_kernel, chosen):
    kernel = new_kernel()
    kernel.check(f"import gc; gc.set_threshold({chosen}, 11, 12)")
    kernel.check("for i in range(30_000): print('step', i, [[]])")
    kernel.check("%unload_ext nbquiet")
    assert kernel.value("list(gc.get_threshold())") == [chosen, 11, 12]
